"""Putting crafted dot products to a `linear`, always at one shape, since shape picks the kernel."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import BF16, FP16, FP32, Format, get_format

# Takes x, w and a bias or None, as float32 arrays whose values the probed dtype holds, and
# returns x @ w.T + bias in the numpy or ml_dtypes dtype of its output.
Linear = Callable[[NDArray[Any], NDArray[Any], NDArray[Any] | None], NDArray[Any]]

NUMPY_DTYPES = {FP16: np.float16, BF16: ml_dtypes.bfloat16, FP32: np.float32}
MIN_K = 4
MAX_K = 2**14
MAX_OPERAND = 2**20  # elements of x, of w and of the output
MAX_PRODUCTS = 2**26


class Shape(NamedTuple):
    """x is m × k and w is n × k."""

    m: int
    k: int
    n: int


def checked_shape(shape: Any) -> Shape:
    try:
        m, k, n = map(operator.index, shape)
    except (TypeError, ValueError):
        raise InputError(f"A shape is three whole numbers, not {quoted(shape)}.") from None
    if min(m, n) < 1 or not MIN_K <= k <= MAX_K:
        raise InputError(f"M and N must be at least 1, and K from {MIN_K} to {MAX_K:,}.")
    if max(m * k, n * k, m * n) > MAX_OPERAND or m * k * n > MAX_PRODUCTS:
        raise InputError(
            f"{m} × {k} × {n} is too large to probe. M × K, N × K and M × N can each be "
            f"{MAX_OPERAND:,}, and M × K × N can be {MAX_PRODUCTS:,}."
        )
    return Shape(m, k, n)


class Product(NamedTuple):
    k: int
    x: float
    w: float


class Trial(NamedTuple):
    """A dot product that is zero but for a few products, and what came back."""

    products: tuple[Product, ...]
    bias: float | None
    result: float


def product(k: int, value: float) -> Product:
    """`value` as two factors of like size, which reach twice as far as one factor can."""
    factor = 2.0 ** (math.frexp(value)[1] // 2)
    return Product(k, value / factor, factor)


class Bench:
    """Runs dot products on the output's diagonal, as many in one call as will fit."""

    def __init__(self, linear: Linear, dtype: Format, shape: Shape) -> None:
        self.linear, self.dtype, self.shape = linear, dtype, shape
        self._x = np.zeros((shape.m, shape.k), np.float32)
        self._w = np.zeros((shape.n, shape.k), np.float32)
        zeros = linear(self._x, self._w, None) if callable(linear) else None
        if not isinstance(zeros, np.ndarray) or zeros.shape != (shape.m, shape.n):
            raise InputError(
                "The probe needs a function of x, w and bias that returns x @ w.T + bias, "
                f"here as a numpy array of shape {(shape.m, shape.n)}."
            )
        self.output = get_format(zeros.dtype)
        alike = self._cells_like_the_first()
        self.share_alike = float(alike.mean())
        self._rows = np.flatnonzero(alike.diagonal())

    def run(self, *products: Product, bias: float | None = None) -> Trial:
        return self.run_all([products], bias)[0]

    def run_all(self, dots: list[tuple[Product, ...]], bias: float | None = None) -> list[Trial]:
        offsets = None if bias is None else np.full(self.shape.n, bias, np.float32)
        results = []
        for first in range(0, len(dots), len(self._rows)):
            batch = np.array(dots[first : first + len(self._rows)])
            rows = self._rows[: len(batch)]
            cells = rows[:, None], batch[..., 0].astype(int)
            self._x[cells], self._w[cells] = batch[..., 1], batch[..., 2]
            results += self.linear(self._x, self._w, offsets)[rows, rows].astype(float).tolist()
            self._x[cells] = self._w[cells] = 0
        return [Trial(dot, bias, result) for dot, result in zip(dots, results, strict=True)]

    def _cells_like_the_first(self) -> NDArray[np.bool_]:
        """A kernel may add in another order at the output's edges. Give every cell the same
        products, which cancel in pairs: what is left is rounding error, and betrays the order.
        """
        (m, k, n), random, bits = self.shape, np.random.default_rng(0), self.dtype.precision
        alike = np.ones((m, n), bool)
        for _ in range(3):
            size = (2, k // 2)
            x, w = np.ldexp(
                random.integers(1, 2**bits, size), random.integers(-3, 4, size) - bits
            ).astype(np.float32)
            shuffled = random.permutation(k)
            x, w = (
                np.resize(np.r_[a, b, np.float32(0)], k)[shuffled] for a, b in ((x, x), (w, -w))
            )
            left = self.linear(np.tile(x, (m, 1)), np.tile(w, (n, 1)), None).astype(np.float64)
            alike &= np.isclose(left, left[0, 0], rtol=0, atol=0, equal_nan=True)
        return alike
