"""Networks of n layers."""

from collections.abc import Sequence

from scaling.common import Lines, names, shape


def layer_norm(y: str, x: str) -> Lines:
    yield f"{y}m = ReduceMean({x}, axes=[-1]); {y}c = Sub({x}, {y}m); {y}p = Pow({y}c, f32(2))"
    yield f"{y}v = ReduceMean({y}p, axes=[-1]); {y}e = Add({y}v, f32(1e-5)); {y}s = Sqrt({y}e)"
    yield f"{y}d = Div({y}c, {y}s); {y}g = Mul({y}d, random(0.5, 1) f32[16]); {y} = Add({y}g, random f32[16])"


def dense(y: str, x: str) -> Lines:
    yield f"{y}w = MatMul({x}, random(-0.2, 0.2) f32[16,16]); {y} = Add({y}w, random f32[16])"


def computed_reshape(y: str, x: str, rest: str) -> Lines:
    yield f"{y}s = Shape({x})"
    for axis in (0, 1):
        yield f"{y}g{axis} = Gather({y}s, i64({axis})); {y}u{axis} = Unsqueeze({y}g{axis}, i64[0])"
    yield f"{y}t = Concat({y}u0, {y}u1, i64[{rest}], axis=0); {y} = Reshape({x}, {y}t)"


def decoder(n: int, cached: str | None) -> Lines:
    yield "x0 = input f32[batch,seq,16]"
    for i in range(n):
        p = f"l{i}/"
        yield from layer_norm(p + "n", f"x{i}")
        for part in "qkv":
            yield from dense(f"{p}{part}d", p + "n")
            yield from computed_reshape(f"{p}{part}r", f"{p}{part}d", "2,8")
            if cached and part != "q":
                yield f"{p}{part}p = input f32[batch,2,{'past' if cached == 'shared' else f'past{i}'},8]"
                yield f"{p}{part}h = Transpose({p}{part}r, perm=[0,2,1,3])"
                yield f"{p}{part} = Concat({p}{part}p, {p}{part}h, axis=2)"
            else:
                yield f"{p}{part} = Transpose({p}{part}r, perm=[0,2,1,3])"
        yield f"{p}kt = Transpose({p}k, perm=[0,1,3,2]); {p}a = MatMul({p}q, {p}kt); {p}b = Div({p}a, f32(2.83))"
        yield f"{p}c = Softmax({p}b, axis=-1); {p}d = MatMul({p}c, {p}v); {p}e = Transpose({p}d, perm=[0,2,1,3])"
        yield from computed_reshape(p + "f", p + "e", "16")
        yield from dense(p + "o", p + "f")
        yield f"x{i + 1} = Add(x{i}, {p}o)"
    yield f"output x{n}" + ("".join(f", l{i}/k, l{i}/v" for i in range(n)) if cached else "")


@shape(10)
def transformer(n: int) -> Lines:
    yield from decoder(n, None)


@shape(10)
def transformer_cached(n: int) -> Lines:
    yield from decoder(n, "shared")


@shape(10)
def transformer_own_symbols(n: int) -> Lines:
    """Each layer's cache has a length of its own, as when an exporter leaves dims unnamed."""
    yield from decoder(n, "own")


@shape(100)
def resnet_dynamic(n: int) -> Lines:
    yield "x0 = input f32[n,4,h,w]"
    for i in range(n):
        yield f"c{i} = Conv(x{i}, random(-0.1, 0.1) f32[4,4,3,3], pads=[1,1,1,1])"
        yield f"b{i} = BatchNormalization(c{i}, random f32[4], random f32[4], random f32[4], random(1, 2) f32[4])"
        yield f"a{i} = Add(b{i}, x{i}); x{i + 1} = Tanh(a{i})"


@shape(200)
def residual_sum(n: int) -> Lines:
    """A residual stream: each sum is read by the next layer and by the next sum."""
    yield "x0 = input f32[n,16]"
    for i in range(n):
        yield f"t{i} = Tanh(x{i})"
        yield from dense(f"d{i}", f"t{i}")
        yield f"x{i + 1} = Add(x{i}, d{i})"


@shape(200)
def unrolled_rnn(n: int) -> Lines:
    yield f"x = input f32[b,{n},16]; h0 = input f32[b,16]; w = random(-0.1, 0.1) f32[16,16]"
    for i in range(n):
        yield f"g{i} = Gather(x, i64({i}), axis=1); m{i} = MatMul(h{i}, w); a{i} = Add(g{i}, m{i})"
        yield f"h{i + 1} = Tanh(a{i}); u{i} = Unsqueeze(h{i + 1}, i64[1])"
    yield f"y = Concat({names('u', n)}, axis=1)"


@shape(200)
def trees(n: int) -> Lines:
    """n trees of 63 nodes."""
    nodes = [(t, k) for t in range(n) for k in range(63)]
    leaves = [(t, k) for t, k in nodes if k >= 31]
    lists: dict[str, Sequence[object]] = {
        "nodes_treeids": [t for t, _ in nodes],
        "nodes_nodeids": [k for _, k in nodes],
        "nodes_featureids": [(t + k) % 8 for t, k in nodes],
        "nodes_values": [(t * k % 19 - 9) / 10 for t, k in nodes],
        "nodes_modes": ['"BRANCH_LEQ"' if k < 31 else '"LEAF"' for _, k in nodes],
        "nodes_truenodeids": [2 * k + 1 if k < 31 else 0 for _, k in nodes],
        "nodes_falsenodeids": [2 * k + 2 if k < 31 else 0 for _, k in nodes],
        "target_treeids": [t for t, _ in leaves],
        "target_nodeids": [k for _, k in leaves],
        "target_ids": [0] * len(leaves),
        "target_weights": [k / 64 for _, k in leaves],
    }
    attrs = ", ".join(f"{key}=[{','.join(map(str, values))}]" for key, values in lists.items())
    yield "import ai.onnx.ml 3\nx = input f32[n,8]"
    yield f"y = ai.onnx.ml.TreeEnsembleRegressor(x, n_targets=1, {attrs})"
