"""What the shapes are built with."""

from collections.abc import Callable, Iterator

Lines = Iterator[str]
Shape = Callable[[int], Lines]

SHAPES: dict[str, tuple[Shape, int, str]] = {}


def shape(n: int, ending: str = "onnx") -> Callable[[Shape], Shape]:
    """Registers a shape with its smaller size, and the ending of its file."""

    def register(function: Shape) -> Shape:
        SHAPES[function.__name__] = (function, n, ending)
        return function

    return register


def names(prefix: str, n: int) -> str:
    return ", ".join(f"{prefix}{i}" for i in range(n))
