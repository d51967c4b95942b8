"""The seeded choices that make up one case: dtypes, shapes, attributes and data."""

import inspect
import math
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from case import Array, Feed

Shape = list[int]
raw = tf.raw_ops

# The first dtype of each tuple is the usual one.
F32, BOOL, INDEX = ("float32",), ("bool",), ("int32", "int64")
REAL = (*F32, "float64")
FLOAT, WIDE, INT = (*REAL, "float16"), REAL + INDEX, (*INDEX, "int8", "uint8")
SIGNED, NUMBER, ANY = FLOAT + INDEX, FLOAT + INT, FLOAT + INT + BOOL
SPECIALS = (np.nan, np.inf, -np.inf, 0.0, -0.0)


class Batch(int):
    """A leading dimension that placeholders declare as None. No Const or attr may depend on its
    value.
    """


class Draw:
    """The choices of one case. `rng` decides the graph and `data` the feed, so two feeds can share
    one graph.

    Of every four cases the second is `wide` (a size that crosses SIMD widths, NaN and Inf where the
    recipe allows) and the fourth is `edge` (a scalar or an empty tensor where the recipe allows).
    """

    def __init__(
        self, key: str, op: str, index: int, dtypes: Sequence[str], second_feed: bool = False
    ) -> None:
        self.key, self.op, self.index = key, op, index
        self.rng = random.Random(f"{key}/{index}")
        self.data = np.random.RandomState([self.rng.getrandbits(32), int(second_feed)])
        self.wide, self.edge = index % 4 == 1, index % 4 == 3
        sizes = self.rng.sample(range(1, 6), 2)
        self.batch = Batch if self.rng.random() < 0.4 else int  # Also marks sizes computed from n.
        self.n, self.least_n = self.batch(sizes[second_feed]), min(sizes)
        self.dtype = (
            self.pick(*(dtypes if self.edge else dtypes[1:] or dtypes))
            if index % 4 > 1
            else dtypes[0]
        )
        self.itype = self.deal("int32", "int64")
        self.feed: Feed = {}
        self.dynamic = False

    def __call__(self, *inputs: Any, **attrs: Any) -> Any:
        """Adds the op under test. Inputs that are not tensors become Consts."""
        op = getattr(raw, self.op)
        return op(**dict(zip(inspect.signature(op).parameters, inputs)), **attrs)

    def pick(self, *options: Any) -> Any:
        return self.rng.choice(options)

    def deal(self, *options: Any, topic: str = "") -> Any:
        """Like pick, but each run of len(options) cases of the op sees every option."""
        lap, place = divmod(self.index, len(options))
        return random.Random(f"{self.key}/{lap}/{topic}/{options}").sample(options, len(options))[
            place
        ]

    def flags(self, *names: str) -> dict[str, bool]:
        """Boolean attrs, dealt so that every combination comes up."""
        bits = self.deal(*range(2 ** len(names)), topic=names[0])
        return {name: bool(bits >> i & 1) for i, name in enumerate(names)}

    def between(self, lo: int, hi: int) -> int:
        return self.rng.randint(lo, hi)

    def dims(self, count: int, lo: int = 1, hi: int = 4) -> Shape:
        return [self.between(lo, hi) for _ in range(count)]

    def width(self) -> int:
        return self.pick(17, 33) if self.wide else self.between(1, 8)

    def least(self, dim: int) -> int:
        """A size that `dim` reaches in every feed."""
        return self.least_n if isinstance(dim, Batch) else dim

    def shape(self, lo: int = 0, hi: int = 4, empty: bool = True) -> Shape:
        """A shape of rank lo to hi that starts with the batch size."""
        if hi == 0 or (self.edge and lo == 0 and self.pick(True, not empty)):
            return []
        rank = self.between(max(lo, min(hi, 1 if self.edge else 2)), hi)
        shape = [self.n, *self.dims(rank - 1, 1 if rank > 3 else 2, 3 if rank > 3 else 5)]
        if self.wide:
            shape[-1] = self.width()
        if self.edge and empty:
            shape[self.rng.randrange(rank)] = 0
        return shape

    def shrunk(self, shape: Shape) -> Shape:
        """A shape that broadcasts to `shape`."""
        return [
            self.pick(dim, dim, 1) for dim in shape[self.pick(0, self.between(0, len(shape))) :]
        ]

    def pair(self, shape: Shape) -> list[Shape]:
        """Two shapes that broadcast together: equal, one smaller, or each stretching the other."""
        crossed = [[dim if i % 2 == side else 1 for i, dim in enumerate(shape)] for side in (0, 1)]
        small = self.shrunk(shape)
        pairs = [[shape, shape], [shape, small], [small, shape], crossed]
        return self.pick(*pairs[:3]) if self.wide else pairs[self.deal(1, 2, 3)]

    def axis(self, rank: int) -> int:
        return self.rng.randrange(rank) - rank * int(self.deal(0, 1, topic="negative axis"))

    def axes(self, rank: int) -> list[int]:
        count = self.between(0 if self.edge else 1, rank)
        return [axis - self.pick(0, rank) for axis in self.rng.sample(range(rank), count)]

    def ints(self, values: Any) -> Array:
        """The value of a Const of this case's index type."""
        return np.array(values, self.itype)

    def put(self, values: Any, shape: Shape, dtype: str = "") -> tf.Tensor:
        """A placeholder that is fed `values`."""
        name, batched = f"x{len(self.feed)}", bool(shape) and isinstance(shape[0], Batch)
        self.feed[name] = np.asarray(values).astype(dtype or self.dtype, order="C").reshape(shape)
        self.dynamic |= batched
        return raw.Placeholder(
            dtype=dtype or self.dtype, shape=[None, *shape[1:]] if batched else shape, name=name
        )

    def x(
        self,
        shape: Shape,
        span: tuple[float, float] | None = None,
        dtype: str = "",
        *,
        step: float = 0,
        special: bool = False,
        nonzero: bool = False,
    ) -> tf.Tensor:
        """A placeholder fed from the closed range `span`: by default (-3, 3), or half the range of
        an integer type.

        Floats are multiples of `step` if given, which makes ties; `special` adds NaN, Inf and zeros
        to a wide case.
        """
        kind, size = np.dtype(dtype or self.dtype), math.prod(shape)
        if kind.kind == "f":
            low, high = span or (-3, 3)
            values: Array = self.data.uniform(low, high, size)
            values = np.round(values / step) * step if step else values
            if special and self.wide:
                spots = self.data.permutation(size)[: max(size // 4, min(size // 2, len(SPECIALS)))]
                values[spots] = np.resize(self.data.permutation(SPECIALS), len(spots))
        elif kind.kind == "b":
            values = self.data.randint(0, 2, size)
        else:
            lo, hi = span or (np.iinfo(kind).min // 2 + 1, np.iinfo(kind).max // 2)
            values = self.data.randint(
                max(int(lo), np.iinfo(kind).min), int(hi) + 1, size, np.int64
            )
        return self.put(np.where(values == 0, 1, values) if nonzero else values, shape, kind.name)

    def term(self, shape: Shape) -> tf.Tensor:
        """A placeholder whose values can be summed in any order."""
        return self.x(shape, (-1, 1) if self.dtype in FLOAT else (-9, 9))

    def factor(self, shape: Shape) -> tf.Tensor:
        """A placeholder whose values can all be multiplied without overflow."""
        size = math.prod(shape)
        few = 1 + self.data.randint(1, 3, size) * (self.data.permutation(size) < 16)
        magnitudes = np.exp(self.data.uniform(-0.3, 0.3, size)) if self.dtype in FLOAT else few
        return self.put(magnitudes * self.data.choice([-1, 1], size), shape)


Recipe = Callable[[Draw], Any]  # Returns a tensor, a sequence of tensors, or a hand-made graph.
