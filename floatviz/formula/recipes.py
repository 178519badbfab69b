"""Functions that are made of others, such as softmax. Nothing is rounded inside one.

Each is written once, for any arithmetic: the true one in truth.py, or float64 in arrays.py. The
forms are those in which float64 loses least.
"""

from fractions import Fraction
from typing import Any, Protocol

Column = Any  # the elements of one value, as the arithmetic holds them

HALF = Fraction(1, 2)


class Arithmetic(Protocol):
    def __call__(self, operation: str, *operands: Column | int | Fraction) -> Column:
        """An operation of the table on each element. A single number goes with every element."""

    def fold(self, operation: str, x: Column) -> Column:
        """`+`, `maximum` or `minimum` of all the elements."""

    def count(self, x: Column) -> int: ...

    def pick(self, x: Column, index: Column) -> Column: ...

    def join(self, *parts: Column) -> Column: ...


def rsqrt(do: Arithmetic, x: Column) -> Column:
    return do("/", 1, do("sqrt", x))


def hypot(do: Arithmetic, x: Column, y: Column) -> Column:
    return do("sqrt", do("+", do("*", x, x), do("*", y, y)))


def atan2(do: Arithmetic, y: Column, x: Column) -> Column:
    """The angle of the point (x, y). As in IEEE 754, two zeros or two infinities have one too."""
    up, across = do("abs", y), do("abs", x)
    slope = do("where", do("==", up, across), do("sign", up), do("/", up, across))
    angle = do("atan", slope)
    angle = do("where", do("signbit", x), do("-", do("acos", -1), angle), angle)
    return do("where", do("signbit", y), do("neg", angle), angle)


def lerp(do: Arithmetic, start: Column, end: Column, share: Column) -> Column:
    return do("fma", share, do("-", end, start), start)


def sigmoid(do: Arithmetic, x: Column) -> Column:
    return do("/", 1, do("+", 1, do("exp", do("neg", x))))


def silu(do: Arithmetic, x: Column) -> Column:
    return do("*", x, sigmoid(do, x))


def gelu(do: Arithmetic, x: Column) -> Column:
    below = do("erfc", do("/", do("neg", x), do("sqrt", 2)))
    return do("*", do("*", x, HALF), below)


def gelu_tanh(do: Arithmetic, x: Column) -> Column:
    """x/2 × (1 + tanh(u)) is x × sigmoid(2u), in which nothing cancels."""
    cubic = do("+", x, do("*", Fraction("0.044715"), do("^", x, 3)))
    scale = do("sqrt", do("/", 2, do("atan", 1)))  # twice sqrt(2/pi)
    return do("*", x, sigmoid(do, do("*", scale, cubic)))


def softplus(do: Arithmetic, x: Column) -> Column:
    return do("+", do("maximum", x, 0), do("log1p", do("exp", do("neg", do("abs", x)))))


def log_sigmoid(do: Arithmetic, x: Column) -> Column:
    return do("neg", softplus(do, do("neg", x)))


def mean(do: Arithmetic, x: Column) -> Column:
    return do("/", do.fold("+", x), do.count(x))


def dot(do: Arithmetic, x: Column, y: Column) -> Column:
    return do.fold("+", do("*", x, y))


def norm(do: Arithmetic, x: Column) -> Column:
    return do("sqrt", dot(do, x, x))


def variance(do: Arithmetic, x: Column, correction: Column) -> Column:
    centred = do("-", x, mean(do, x))
    return do("/", dot(do, centred, centred), do("max", do("-", do.count(x), correction), 0))


def deviation(do: Arithmetic, x: Column, correction: Column) -> Column:
    return do("sqrt", variance(do, x, correction))


def softmax(do: Arithmetic, x: Column) -> Column:
    powers = do("exp", do("-", x, do.fold("maximum", x)))
    return do("/", powers, do.fold("+", powers))


def log_softmax(do: Arithmetic, x: Column) -> Column:
    shifted = do("-", x, do.fold("maximum", x))
    return do("-", shifted, do("log", do.fold("+", do("exp", shifted))))


def logsumexp(do: Arithmetic, x: Column) -> Column:
    largest = do.fold("maximum", x)
    shift = do("where", do("isinf", largest), 0, largest)
    return do("+", shift, do("log", do.fold("+", do("exp", do("-", x, shift)))))


def rms_norm(do: Arithmetic, x: Column, eps: Column, weight: Column = 1) -> Column:
    return do("*", do("/", x, do("sqrt", do("+", mean(do, do("*", x, x)), eps))), weight)


def layer_norm(
    do: Arithmetic, x: Column, eps: Column, weight: Column = 1, bias: Column = 0
) -> Column:
    return do("+", rms_norm(do, do("-", x, mean(do, x)), eps, weight), bias)
