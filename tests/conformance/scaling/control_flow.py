"""Functions and control flow."""

from scaling.common import Lines, names, shape


@shape(500)
def many_functions(n: int) -> Lines:
    for i in range(n):
        yield f"function local.F{i}(x) -> (y) {{ a = Mul(x, f32({i % 3 + 1})); y = Sin(a); output y }}"
    yield "x0 = input f32[a,4]"
    for i in range(n):
        yield f"x{i + 1} = local.F{i}(x{i})"


@shape(500)
def many_calls(n: int) -> Lines:
    yield "function local.F(x) -> (y) { a = Mul(x, f32(0.9)); y = Sin(a); output y }"
    yield "x0 = input f32[a,4]"
    for i in range(n):
        yield f"x{i + 1} = local.F(x{i})"


def ifs(n: int, condition: str) -> Lines:
    yield f"c = {condition}; x0 = input f32[a,4]"
    for i in range(n):
        yield f"x{i + 1} = If(c, then_branch={{ i = Identity(x{i}); t = Sin(i); output t }},"
        yield f"    else_branch={{ e = Cos(x{i}); output e }})"


@shape(500)
def many_ifs(n: int) -> Lines:
    yield from ifs(n, "input bool[]")


@shape(500)
def many_constant_ifs(n: int) -> Lines:
    yield from ifs(n, "const bool(true)")


@shape(100)
def model_in_a_branch(n: int) -> Lines:
    """Two networks in one If, with the weights outside, as merged decoders are."""
    yield "c = input bool[]; x0 = input f32[a,16]"
    for i in range(n * 10):
        yield f"w{i} = random f32[16]"
    for opening in ("y = If(c, then_branch={", "}, else_branch={"):
        yield opening
        for i in range(n * 10):
            yield f"i{i} = Identity(x{i}); a{i} = Add(i{i}, w{i}); x{i + 1} = Sin(a{i})"
        yield f"output x{n * 10}"
    yield "})"


@shape(300)
def many_loops(n: int) -> Lines:
    yield "x0 = input f32[a,4]"
    for i in range(n):
        yield f"x{i + 1} = Loop(i64(3), bool(true), x{i}, body={{ k = input i64[]; c = input bool[]; v = input f32[*]"
        yield "    i = Identity(v); s = Sin(i); d = Identity(c); output d, s })"


@shape(100)
def loop_variables(n: int) -> Lines:
    """One loop whose n variables each pass their value on to the next."""
    yield "x = input f32[a,4]"
    yield f"{names('y', n)} = Loop(i64(3), bool(true), {', '.join(['x'] * n)}, body={{"
    yield "k = input i64[]; c = input bool[]"
    for i in range(n):
        yield f"v{i} = input f32[*]"
    yield "d = Identity(c); s0 = Concat(v0, v0, axis=0)"
    for i in range(1, n):
        yield f"s{i} = Sin(v{i - 1})"
    yield f"output d, {names('s', n)} }})\noutput y{n - 1}"


@shape(1000, "pb")
def control_chain(n: int) -> Lines:
    yield "tensorflow\nx0 = input f32[?,4]; n0 = NoOp(^x0)"
    for i in range(n):
        yield f"n{i + 1} = NoOp(^n{i}, ^x{i}); x{i + 1} = Sin(x{i}, ^n{i + 1})"
    yield f"output x{n}"


@shape(1000, "pb")
def control_hub(n: int) -> Lines:
    """n checks, a NoOp that waits for them all, and n nodes that wait for it."""
    yield "tensorflow\nx0 = input f32[4]; m = Max(x0, i32(0))"
    for i in range(n):
        yield f"l{i} = Less(m, f32({i + 10000})); a{i} = Assert(l{i}, m, T=[f32])"
    yield f"hub = NoOp({names('^a', n)})"
    for i in range(n):
        yield f"i{i} = Identity(x{i}, ^hub); x{i + 1} = Sin(i{i})"
    yield f"output x{n}"


@shape(300, "pb")
def check_in_each_layer(n: int) -> Lines:
    yield "tensorflow\nx0 = input f32[4]"
    for i in range(n):
        yield f"m{i} = Max(x{i}, i32(0)); l{i} = Less(m{i}, f32(10000)); a{i} = Assert(l{i}, m{i}, T=[f32])"
        yield f"i{i} = Identity(x{i}, ^a{i}); x{i + 1} = Sin(i{i})"
    yield f"output x{n}"


def switches(n: int, condition: str) -> Lines:
    yield f"tensorflow\nc = {condition}; x0 = input f32[?,4]"
    for i in range(n):
        yield f"s{i} = Switch(x{i}, c); t{i} = Identity(s{i}:1); k{i} = Const(^t{i}, dtype=f32, value=f32(0.9))"
        yield f"a{i} = Mul(t{i}, k{i}); b{i} = Cos(s{i}); x{i + 1} = Merge(a{i}, b{i})"
    yield f"y = Identity(x{n}); output y"


@shape(500, "pb")
def many_switches(n: int) -> Lines:
    yield from switches(n, "input bool[]")


@shape(500, "pb")
def many_constant_switches(n: int) -> Lines:
    yield from switches(n, "const bool(true)")


@shape(200, "pb")
def many_frames(n: int) -> Lines:
    yield "tensorflow\nx0 = input f32[?,4]"
    for i in range(n):
        p, frame = f"w{i}/", f'frame_name="w{i}"'
        for v, start, dtype in (("k", "i32(0)", "i32"), ("v", f"x{i}", "f32")):
            yield f"{p}{v}e = Enter({start}, {frame}); {p}{v}m = Merge({p}{v}e, {p}{v}n, T={dtype})"
            yield f"{p}{v}s = Switch({p}{v}m, {p}c); {p}{v}i = Identity({p}{v}s:1)"
            yield f"{p}{v}n = NextIteration({p}{v}b, T={dtype})"
        yield f"{p}3 = Enter(i32(3), {frame}, is_constant=true); {p}1 = Enter(i32(1), {frame}, is_constant=true)"
        yield f"{p}l = Less({p}km, {p}3); {p}c = LoopCond({p}l); {p}kb = AddV2({p}ki, {p}1); {p}vb = Sin({p}vi)"
        yield f"x{i + 1} = Exit({p}vs)"
    yield f"output x{n}"


@shape(100, "pb")
def frame_variables(n: int) -> Lines:
    """As loop_variables, in a TensorFlow 1 loop."""
    yield 'tensorflow\nx = input f32[?,4]; e = Enter(x, frame_name="w")'
    yield 'most = Enter(i32(100), frame_name="w", is_constant=true)'
    yield "size = Size(m0); more = Less(size, most); go = LoopCond(more)"
    yield 'axis = Enter(i32(0), frame_name="w", is_constant=true)'
    for i in range(n):
        yield f"m{i} = Merge(e, n{i}, T=f32); s{i} = Switch(m{i}, go)"
        yield f"b{i} = " + (f"Sin(s{i - 1}:1)" if i else "ConcatV2(s0:1, s0:1, axis)")
        yield f"n{i} = NextIteration(b{i}, T=f32)"
    yield f"y = Exit(s{n - 1}); output y"


@shape(500, "pb")
def many_tf_functions(n: int) -> Lines:
    yield "tensorflow"
    for i in range(n):
        yield f"function F{i}(x: f32) -> (y: f32) {{ a = Identity(x); y = Sin(a); output y }}"
    yield "x0 = input f32[?,4]"
    for i in range(n):
        yield f"x{i + 1} = StatefulPartitionedCall(x{i}, Tin=[f32], Tout=[f32], f=@F{i})"


@shape(300, "pb")
def many_tf_ifs(n: int) -> Lines:
    yield "tensorflow\nfunction A(x: f32) -> (y: f32) { a = Identity(x); y = Sin(a); output y }"
    yield "function B(x: f32) -> (y: f32) { a = Identity(x); y = Cos(a); output y }"
    yield "c = input bool[]; x0 = input f32[?,4]"
    for i in range(n):
        yield f"x{i + 1} = If(c, x{i}, Tout=[f32], then_branch=@A, else_branch=@B)"
