"""What a long-lived process relies on: threads, Ctrl-C and memory."""

import contextlib
import ctypes
import gc
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tenon

ENDLESS = """
    x = input f32[2]
    y = Loop(i64(4611686018427387904), bool(true), x, body={
        i = input i64[]; go = input bool[]; a = input f32[2]
        more = Identity(go); b = Neg(a)
        output more, b
    })
"""


def test_threads_do_not_meet(model):
    def batch_of(size):
        return tenon.infer_shapes(tenon.optimize(model, shape={"batch": size}).model)["y"].shape

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(batch_of, range(1, 17))) == [[size, 32] for size in range(1, 17)]


def test_ctrl_c_stops_a_call():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    timer = threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT])  # It needs the GIL.
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        tenon.run(ENDLESS, max_iterations=2**62, max_steps=2**62)
    for thread in threading.enumerate():
        if thread.name == "tenon":
            thread.join()


def test_an_interrupted_call_writes_nothing(model, tmp_path):
    def interrupt(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tenon.optimize(model, output=tmp_path / "out.onnx", runtime=[interrupt, "tenon"])
    assert not list(tmp_path.iterdir())


class MallocInfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "a b c d mapped e f used g h".split()]


def resources():
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = MallocInfo
    heap = mallinfo2()
    return np.array([heap.used + heap.mapped, len(os.listdir("/proc/self/fd"))])


@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer has its own heap")
def test_a_thousand_calls_give_their_memory_back_without_the_collector(model, path, x):
    def ten_calls():
        tenon.optimize(model).model
        tenon.optimize(path)
        tenon.simplify(model)
        tenon.run(model, {"x": x})
        tenon.infer_shapes(model)
        tenon.verify(model, path, per_tensor=True, feeds={"x": x})
        tenon.verify("x = input f32[2]\ny = Neg(x)", np.abs)
        for keywords in {"passes": "no-such"}, {"seed": "x"}, {"feeds": {"x": x.T}}:
            with contextlib.suppress(tenon.InvalidError):
                tenon.optimize(model, **keywords)

    for _ in range(10):
        ten_calls()
    gc.collect()
    gc.disable()
    try:
        before = resources()
        for _ in range(100):
            ten_calls()
        contexts = [o for o in gc.get_objects() if isinstance(o, tenon._library.Context)]
    finally:
        gc.enable()
    gc.collect()
    memory, descriptors = resources() - before
    assert not contexts and descriptors == 0 and memory < 100_000
