"""The terms of a sum. They come in chunks, so that a long sum is never all in memory."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import starmap
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP64, Format
from floatviz.exact.modes import random_draw
from floatviz.simulate.arithmetic import Stage
from floatviz.simulate.arrays import Floats, as_array
from floatviz.simulate.sums.kernels import wide_products
from floatviz.simulate.sums.method import MAX_TERMS, Method, checked_count, checked_method

CHUNK = 40_000  # stays in the processor's cache, and holds whole groups
GROUP = 10
_KEPT_TERMS = 1_000_000  # drawing costs more than adding, and each remedy reads the terms again


@dataclass(frozen=True, eq=False)
class Listed:
    """`values`, each times its own factor if there are `factors`, `repeat` times over."""

    values: NDArray[Any]
    factors: NDArray[Any] | None
    repeat: int
    _remembered: dict[object, list[Floats]] = field(default_factory=dict, init=False)

    @property
    def size(self) -> int:
        return self.values.size * self.repeat

    def given(self) -> Iterator[Floats]:
        """The terms in float64."""
        return self.stored(checked_method(FP64))

    def stored(self, method: Method) -> Iterator[Floats]:
        """What the adder is handed: the stored values, or their products."""
        if self.factors is None:
            return self._repeated(self.stored_once(method, Stage.VALUES))
        return _products(self.pairs(method), method)

    def pairs(self, method: Method) -> Iterator[tuple[Floats, Floats]]:
        """The stored values beside their stored factors."""
        values = self._repeated(self.stored_once(method, Stage.VALUES))
        factors = self._repeated(self.stored_once(method, Stage.FACTORS))
        return zip(values, factors, strict=True)

    def stored_once(self, method: Method, stage: Stage) -> Iterable[Floats]:
        """The values, or the factors, in the storage format and before any repeat."""
        given = self.values if self.factors is None or stage is Stage.VALUES else self.factors
        pieces = _rounded(chunks(given), method.storage, method, stage)
        if not given.dtype.hasobject:
            return pieces
        # Exact values round slowly, and the trace and each remedy ask for them again.
        key = (stage, method.storage, method.mode, method.saturate, method.seed)
        if key not in self._remembered:
            self._remembered[key] = list(pieces)
        return self._remembered[key]

    def _repeated(self, pieces: Iterable[Floats]) -> Iterator[Floats]:
        if self.repeat == 1:
            return iter(pieces)
        period = self.values.size
        # Long enough to hold a whole chunk, wherever in the list the chunk begins.
        tiled = np.tile(gathered(pieces, period), min(CHUNK // period + 2, self.repeat))
        return (
            tiled[first % period :][: min(CHUNK, self.size - first)]
            for first in range(0, self.size, CHUNK)
        )


def list_of(values: Any, factors: Any = None, repeat: int = 1) -> Listed:
    values, repeat = _flat(values), checked_count(repeat, "repeat")
    if factors is not None and (factors := _flat(factors)).size != values.size:
        if 1 not in (values.size, factors.size):
            raise InputError(
                f"A dot product needs two lists of one length, but these have {values.size:,} "
                f"and {factors.size:,} numbers."
            )
        values, factors = (array.copy() for array in np.broadcast_arrays(values, factors))
    if values.size * repeat > MAX_TERMS:
        raise InputError(
            f"A sum can have up to {MAX_TERMS:,} terms; this has {values.size * repeat:,}."
        )
    return Listed(values, factors, repeat if values.size else 1)


def _flat(values: Any) -> NDArray[Any]:
    # A copy, since the true sum is worked out later, when the caller may have changed theirs.
    return as_array(values).flatten()


# Term k of each series.
SERIES: dict[str, Callable[[Floats], Floats]] = {
    "harmonic": lambda k: 1 / k,
    "alternating": lambda k: (k.astype(np.int64) % 2 * 2 - 1) / k,
    "squares": lambda k: 1 / (k * k),
    "counting": lambda k: k,
}


@dataclass(frozen=True)
class Generated:
    """The first `size` terms of a series, or of "uniform", "normal" or "lognormal" draws."""

    name: str
    size: int
    seed: int = 0

    def given(self) -> Iterator[Floats]:
        return iter(_kept(self)) if self.size <= _KEPT_TERMS else self._made()

    def stored(self, method: Method) -> Iterator[Floats]:
        return _rounded(self.given(), method.storage, method, Stage.VALUES)

    def _made(self) -> Iterator[Floats]:
        random = np.random.Generator(np.random.PCG64(self.seed))
        for first in range(0, self.size, CHUNK):
            size = min(CHUNK, self.size - first)
            if self.name in SERIES:
                yield SERIES[self.name](np.arange(first + 1.0, first + size + 1.0))
            elif self.name == "uniform":
                # numpy guarantees a bit generator's stream, but not what Generator makes of it.
                yield (random.bit_generator.random_raw(size) >> 11) / 2**53
            else:
                yield getattr(random, self.name)(size=size)


@lru_cache(maxsize=2)
def _kept(terms: Generated) -> list[Floats]:
    return list(terms._made())


@dataclass(frozen=True)
class Grouped:
    """Fewer and larger terms: each ten of `terms`, added beforehand in float64."""

    terms: Listed | Generated

    @property
    def size(self) -> int:
        return math.ceil(self.terms.size / GROUP)

    def stored(self, method: Method) -> Iterator[Floats]:
        # Products are never held in the storage format, so neither are their groups.
        format = method.accumulator if is_dot(self.terms) else method.storage
        return _rounded(map(_group_sums, self.terms.given()), format, method, Stage.VALUES)


@np.errstate(all="ignore")
def _group_sums(terms: Floats) -> Floats:
    return np.add.reduceat(terms, np.arange(0, terms.size, GROUP))


Terms = Listed | Generated


def is_dot(terms: Terms | Grouped) -> TypeGuard[Listed]:
    return isinstance(terms, Listed) and terms.factors is not None


def fuses_wide_products(terms: Terms | Grouped, method: Method) -> TypeGuard[Listed]:
    """Then no float64 holds a term: the sum can be worked in order, but not sorted or logged."""
    return is_dot(terms) and method.fused and not method.products_fit_float64


def chunks(array: NDArray[Any]) -> list[NDArray[Any]]:
    if array.size <= CHUNK:
        return [array]
    return [array[first : first + CHUNK] for first in range(0, array.size, CHUNK)]


def gathered(pieces: Iterable[Floats], size: int, dtype: Any = np.float64) -> NDArray[Any]:
    """np.concatenate, without holding the pieces beside the whole."""
    whole, filled = np.empty(size, dtype), 0
    for piece in pieces:
        whole[filled : filled + piece.size] = piece
        filled += piece.size
    return whole


def cut_at(pieces: Iterable[Floats], marks: Sequence[int]) -> Iterator[tuple[Floats, bool]]:
    """The same terms, cut after each of the rising `marks`, and whether a piece ends at one."""
    passed, place = 0, 0
    for piece in pieces:
        while place < len(marks) and marks[place] <= passed + piece.size:
            length = marks[place] - passed
            yield piece[:length], True
            piece, passed, place = piece[length:], marks[place], place + 1
        yield piece, False
        passed += piece.size


def _rounded(
    pieces: Iterable[NDArray[Any]], format: Format, method: Method, stage: Stage
) -> Iterator[Floats]:
    for place, piece in enumerate(pieces):
        yield method.round_array(piece, format, random_draw(method.stream(stage), place))


def _products(pairs: Iterable[tuple[Floats, Floats]], method: Method) -> Iterator[Floats]:
    if method.products_fit_float64:
        exact = starmap(_exact_products, pairs)
        return (
            exact if method.fused else _rounded(exact, method.accumulator, method, Stage.PRODUCTS)
        )
    if method.fused:
        raise InputError(
            f"Fused products of {method.storage} numbers can only be added in sequential order, "
            "and not followed step by step. For that, store them in a format of at most 9 "
            "exponent and 25 fraction bits, such as fp32."
        )
    rule = method.rule(Stage.PRODUCTS)
    return (
        wide_products(a, b, rule._replace(seed=random_draw(rule.seed, place)))
        for place, (a, b) in enumerate(pairs)
    )


@np.errstate(invalid="ignore")
def _exact_products(a: Floats, b: Floats) -> Floats:
    return a * b
