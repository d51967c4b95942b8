"""onnxsim's `simplify`, in terms of `optimize`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, Optional, Union, cast

from ._commands import info, optimize, verify
from ._errors import InvalidError, UnsupportedError, warn
from ._models import ModelLike, Path, is_path
from ._results import Verification

InputShapes = Mapping[Optional[str], Sequence[Union[int, str]]]

# For each of tenon's passes, the optimisers of onnxsim's whose work it does.
_OPTIMISERS = {
    "fold-affine": "fuse_bn_into_conv fuse_add_bias_into_conv fuse_matmul_add_bias_into_gemm",
    "merge-affine": "fuse_bn_into_conv fuse_add_bias_into_conv",
    "products": "fuse_pad_into_conv",
    "pads": "fuse_pad_into_pool",
    "transposes": "fuse_consecutive_transposes fuse_transpose_into_gemm",
    "slices": "fuse_consecutive_slices fuse_consecutive_concats",
    "views": "fuse_consecutive_squeezes fuse_consecutive_unsqueezes fuse_concat_into_reshape",
    "cse": "eliminate_common_subexpression eliminate_duplicate_initializer",
    "dead-branch": "eliminate_if_with_const_cond",
}
_NEVER_DONE = {"fuse_qkv", "extract_constant_to_initializer"}


def _passes_for(optimiser: str) -> list[str]:
    passes = [name for name, optimisers in _OPTIMISERS.items() if optimiser in optimisers.split()]
    if not passes and optimiser not in _NEVER_DONE:
        known = sorted(_NEVER_DONE.union(*map(str.split, _OPTIMISERS.values())))
        raise UnsupportedError(
            f"tenon cannot skip '{optimiser}', only {', '.join(known)}; "
            "tenon.optimize(model, skip=...) takes tenon's own passes and rules"
        )
    return passes


def _named(model: ModelLike, shapes: InputShapes | None) -> Any:
    """The key None stands for the only input."""
    if not shapes or None not in shapes:
        return shapes
    inputs = list(info(model, freeze_defaults=True).inputs)
    if len(inputs) != 1:
        raise InvalidError(f"the model has the inputs {inputs}; say which one the shape is for")
    return {inputs[0] if name is None else name: dims for name, dims in shapes.items()}


def simplify(
    model: ModelLike,
    check_n: int = 0,
    perform_optimization: bool = True,
    skip_fuse_bn: bool = False,
    overwrite_input_shapes: InputShapes | None = None,
    test_input_shapes: InputShapes | None = None,
    skipped_optimizers: Sequence[str] | None = None,
    skip_constant_folding: bool = False,
    skip_shape_inference: bool = False,
    input_data: Mapping[str, Any] | None = None,
    dynamic_input_shape: bool = False,
    custom_lib: str | None = None,
    include_subgraph: bool = True,
    unused_output: Sequence[str] | None = None,
    tensor_size_threshold: str | None = None,
    mutable_initializer: bool = False,
    *,
    input_shapes: InputShapes | None = None,
    check_rtol: float | None = None,
    check_atol: float | None = None,
    output_path: Path | None = None,
) -> tuple[Any, bool]:
    """Gives the simplified model and whether it passed its check, as `onnxsim.simplify` does.

    For a path the model is an `onnx.ModelProto`, and else the kind of object that went in. The
    check always runs. If it fails, the model comes back as it was, with False. If it cannot be
    made, there is a warning, and False only if `check_n` asked for one.

    A keyword of onnxsim's that tenon cannot honour is an error.
    """
    if skip_shape_inference or custom_lib or not include_subgraph:
        raise UnsupportedError(
            "tenon.simplify supports no skip_shape_inference, custom_lib or include_subgraph=False"
        )
    if is_path(model):
        import onnx  # Before the work, in case it is missing.

    skipped = [*(skipped_optimizers or ()), *["fuse_bn_into_conv"] * skip_fuse_bn]
    skip = [name for optimiser in skipped for name in _passes_for(optimiser)]
    skip += ["constant-fold"] * skip_constant_folding
    shapes = _named(model, input_shapes or overwrite_input_shapes)
    shared: dict[str, Any] = {
        "drop_outputs": unused_output,
        "freeze_defaults": not mutable_initializer,
        "feeds": input_data,
        "rtol": check_rtol,
        "atol": check_atol,
        "report": False,
    }
    result = optimize(
        model,
        passes=None if perform_optimization else "prune,constant-fold,prune",
        skip=skip,
        shape=shapes,
        max_growth=tensor_size_threshold,
        **shared,
    )

    last: Verification = result
    test_shapes = _named(model, test_input_shapes)
    samples = 0 if test_shapes else result.samples
    while last.verdict == "passed" and samples < max(check_n, bool(test_shapes)):
        pinned = {**(shapes or {}), **(test_shapes or {})}
        last = verify(model, result._allowed_model(), shape=pinned, seed=samples + 1, **shared)
        samples += max(last.samples, 1)
    if last.verdict != "passed" or last.warning:
        warn(f"{last.verdict}: {last.reason or last.warning}")
    if last.verdict == "failed":
        return onnx.load(os.fspath(cast(Path, model))) if is_path(model) else model, False

    ok = last.verdict == "passed" or check_n == 0
    if output_path is not None:
        result.save(output_path)
    if not is_path(model):
        return result.model, ok
    if output_path is not None:  # It may be over 2 GB.
        return onnx.load(os.fspath(output_path)), ok
    return result.model.to_proto(onnx.ModelProto), ok
