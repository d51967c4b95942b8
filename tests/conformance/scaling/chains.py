"""Chains of n nodes."""

from scaling.common import Lines, shape


@shape(1000)
def transpose_chain(n: int) -> Lines:
    yield "x0 = input f32[a,3,4]"
    for i in range(n):
        yield f"t{i} = Transpose(x{i}, perm=[1,2,0]); x{i + 1} = Tanh(t{i})"


@shape(300)
def transpose_far_apart(n: int) -> Lines:
    yield "x = input f32[a,3,4]; x0 = Transpose(x, perm=[0,2,1])"
    for i in range(n):
        yield f"a{i} = Mul(x{i}, random f32[3]); t{i} = Tanh(a{i}); x{i + 1} = Add(t{i}, x{i})"
    yield f"y = Transpose(x{n}, perm=[0,2,1])"


@shape(1000)
def reshape_chain(n: int) -> Lines:
    yield "x0 = input f32[a,12]"
    for i in range(n):
        yield f"r{i} = Reshape(x{i}, i64[{('-1,3,4', '-1,2,6', '-1,12')[i % 3]}]); x{i + 1} = Tanh(r{i})"


@shape(1000)
def cast_chain(n: int) -> Lines:
    yield "x0 = input f32[a,12]"
    for i in range(n):
        yield f"x{i + 1} = Cast(x{i}, to={(11, 1, 10, 1)[i % 4]})"


@shape(1000)
def affine_chain(n: int) -> Lines:
    yield "x0 = input f32[a,4]"
    for i in range(n):
        yield f"m{i} = Mul(x{i}, random(0.99, 1.01) f32[4]); x{i + 1} = Add(m{i}, random(0, 1) f32[4])"


@shape(300)
def concat_chain(n: int) -> Lines:
    """A result that grows by one part at each step."""
    yield "x = input f32[a,1]; c0 = Relu(x)"
    for i in range(n):
        yield f"m{i} = Mul(x, f32({i + 2})); c{i + 1} = Concat(c{i}, m{i}, axis=1)"


@shape(300)
def slice_chain(n: int) -> Lines:
    yield "x0 = input f32[a,t]"
    for i in range(n):
        yield f"p{i} = Pad(x{i}, i64[0,1,0,0]); t{i} = Cos(p{i}); x{i + 1} = Slice(t{i}, i64[0], i64[-1], i64[1])"


@shape(1000)
def shape_arithmetic(n: int) -> Lines:
    yield "x = input f32[a,b]; s = Shape(x); d0 = Gather(s, i64[0]); e = Gather(s, i64[1])"
    for i in range(n):
        yield f"p{i} = Add(d{i}, e); q{i} = Add(p{i}, i64[{i % 5}]); d{i + 1} = Div(q{i}, i64[2])"
    yield f"y = Expand(f32[1], d{n})"


@shape(100)
def down_and_up(n: int) -> Lines:
    """Each level halves, doubles and crops, as a U-Net does."""
    yield "x0 = input f32[1,2,t]"
    for i in range(n):
        yield f"p{i} = MaxPool(x{i}, kernel_shape=[2], strides=[2], ceil_mode=1); r{i} = Resize(p{i}, _, f32[1,1,2])"
        yield f"s{i} = Shape(x{i}, start=2); c{i} = Slice(r{i}, i64[0], s{i}, i64[2])"
        yield f"a{i} = Add(c{i}, x{i}); x{i + 1} = Sin(a{i})"


@shape(300)
def data_dependent_sizes(n: int) -> Lines:
    yield "x0 = input f32[a]"
    for i in range(n):
        yield f"k{i} = Greater(x{i}, f32(-5)); c{i} = Compress(x{i}, k{i}); s{i} = Add(c{i}, x{i}); x{i + 1} = Sin(s{i})"


@shape(1000)
def constant_chain(n: int) -> Lines:
    yield "x = input f32[a,4]; c0 = random f32[4]"
    for i in range(n):
        yield f"c{i + 1} = Cos(c{i})"
    yield f"y = Add(x, c{n})"


@shape(1000)
def unknown_ops(n: int) -> Lines:
    yield "x0 = input f32[a,4]"
    for i in range(n):
        yield f"u{i} = my.Op{i}(x{i}); x{i + 1} = Identity(u{i})"


@shape(1000)
def long_names(n: int) -> Lines:
    """Names of 2,000 characters that differ only in the middle."""
    name = ("scope/" * 166 + "n{}/" + "scope/" * 166 + "{}").format
    yield f"{name(0, 'x')} = input f32[a,4]"
    for i in range(n):
        yield f"{name(i, 'i')} = Identity({name(i, 'x')}); {name(i + 1, 'x')} = Sin({name(i, 'i')})"


@shape(1000)
def same_node_name(n: int) -> Lines:
    yield "x0 = input f32[a,4]"
    for i in range(n):
        yield f"i{i} = Identity(x{i}) as node; x{i + 1} = Sin(i{i}) as node"
