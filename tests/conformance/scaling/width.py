"""Nodes and graphs with n operands, inputs or outputs."""

from scaling.common import Lines, names, shape


@shape(1000)
def fan_in_concat(n: int) -> Lines:
    yield "x = input f32[n,2]"
    for i in range(n):
        yield f"a{i} = Mul(x, f32({i + 2})); r{i} = Relu(a{i})"
    yield f"y = Concat({names('r', n)}, axis=1)"


@shape(1000)
def fan_in_sum(n: int) -> Lines:
    yield "x = input f32[n,2]; s0 = Relu(x)"
    for i in range(n):
        yield f"a{i} = Mul(x, f32({i + 2})); t{i} = Sin(a{i}); s{i + 1} = Add(s{i}, t{i})"


@shape(1000)
def column_slices(n: int) -> Lines:
    """A table taken apart by column, as pipelines for tabular data do."""
    yield f"x = input f32[n,{n}]"
    for i in range(n):
        yield f"s{i} = Slice(x, i64[{i}], i64[{i + 1}], i64[1]); a{i} = Mul(s{i}, f32({i + 2}))"
    yield f"y = Concat({names('a', n)}, axis=1)"


@shape(1000)
def some_column_slices(n: int) -> Lines:
    """The same, but one column is not used."""
    yield f"x = input f32[n,{n + 1}]"
    for i in range(n):
        yield f"s{i} = Slice(x, i64[{i}], i64[{i + 1}], i64[1]); a{i} = Mul(s{i}, f32({i + 2}))"
    yield f"y = Concat({names('a', n)}, axis=1)"


@shape(1000)
def split_wide(n: int) -> Lines:
    yield f"x = input f32[n,{n}]; {names('s', n)} = Split(x, axis=1)"
    for i in range(n):
        yield f"d{i} = Identity(s{i}); a{i} = Mul(d{i}, f32({i + 2}))"
    yield f"y = Concat({names('a', n)}, axis=1)"


@shape(1000)
def many_outputs(n: int) -> Lines:
    yield "x = input f32[n,4]"
    for i in range(n):
        yield f"a{i} = Mul(x, f32({i + 2})); y{i} = Identity(a{i})"
    yield f"output {names('y', n)}"


@shape(1000)
def many_inputs(n: int) -> Lines:
    for i in range(n):
        yield f"x{i} = input f32[n,1]; a{i} = Identity(x{i})"
    yield f"y = Concat({names('a', n)}, axis=1)"


@shape(100)
def many_unnamed_batches(n: int) -> Lines:
    """One input for each feature, each with its own unnamed batch dim."""
    for i in range(n):
        yield f"x{i} = input f32[?,1]; a{i} = Identity(x{i})"
    yield f"y = Concat({names('a', n)}, axis=1)"


@shape(1000)
def many_id_inputs(n: int) -> Lines:
    for i in range(n):
        yield f"x{i} = input i64[n]; a{i} = Gather(random f32[10,2], x{i})"
    yield f"y = Concat({names('a', n)}, axis=1)"


@shape(1000)
def many_initializers(n: int) -> Lines:
    yield "x0 = input f32[n,4]"
    for i in range(n):
        yield f"w{i} = random f32[4]; a{i} = Add(x{i}, w{i}); x{i + 1} = Tanh(a{i})"


@shape(1000)
def many_defaults(n: int) -> Lines:
    """Initialisers that are inputs too, as keep_initializers_as_inputs writes them."""
    yield "x0 = input f32[n,4]"
    for i in range(n):
        yield f"w{i} = input f32[4] default random f32[4]; a{i} = Add(x{i}, w{i}); x{i + 1} = Tanh(a{i})"


@shape(300)
def near_equal_constants(n: int) -> Lines:
    """Masks of one size that differ in one element."""
    yield "x0 = input f32[n,512]"
    for i in range(n):
        mask = ",".join(str(i + 2) if k == 301 else "1" for k in range(511)) + ",0"
        yield f"a{i} = Mul(x{i}, f32[{mask}]); x{i + 1} = Tanh(a{i})"
