"""Which stretch of the line is in view, and where on it each number lies.

A position runs from 0 at the left to 1 at the right. A stop is a number that dragging can choose.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from floatviz.exact.formats import FP64, Format
from floatviz.exact.values import (
    INFINITY,
    MINUS_INFINITY,
    Value,
    floor_log2,
    is_finite,
    negated,
    power_of_two,
)

MAX_ZOOM = 1_100  # a little past both ends of fp64
_STEPS = 128
_EASY_TO_HIT = 8  # a format's values and ties are stops if its gap is this many steps or more


@dataclass(frozen=True)
class Window:
    """An even scale over one cell, with half a cell more on each side if it `has_margin`.

    Cells are 2^-zoom wide and start from zero. So where that is a format's gap, the cell runs
    from one of its values to the next.
    """

    zoom: int
    cell: int
    has_margin: bool = True

    @classmethod
    def around(cls, number: Fraction, zoom: int, *, has_margin: bool = True) -> Self:
        whole_cells = math.floor(abs(number) * power_of_two(zoom))
        return cls(zoom, -whole_cells - 1 if number < 0 else whole_cells, has_margin)

    @property
    def cell_width(self) -> Fraction:
        return power_of_two(-self.zoom)

    @property
    def cell_ends(self) -> tuple[Fraction, Fraction]:
        return self.cell * self.cell_width, (self.cell + 1) * self.cell_width

    @property
    def ends(self) -> tuple[Fraction, Fraction]:
        low, high = self.cell_ends
        margin = self.cell_width / 2 if self.has_margin else 0
        return low - margin, high + margin

    @property
    def digits(self) -> int:
        """Enough significant digits to tell one stop from the next."""
        return len(str(abs(self.cell))) + 4

    def holds(self, number: Value) -> bool:
        low, high = self.ends
        return low <= number <= high

    def position(self, number: Value) -> float:
        """Below 0 or above 1 for a number that is out of view."""
        if not is_finite(number):
            return float(number)
        # In integers, since this is asked of every stop and every value.
        top, bottom = number.as_integer_ratio()
        top, bottom = top << max(self.zoom, 0), bottom << max(-self.zoom, 0)
        cells = min(max(top - self.cell * bottom, -bottom), 2 * bottom) / bottom
        return cells / 2 + 0.25 if self.has_margin else cells

    def stops(self, formats: Sequence[Format]) -> list[Value]:
        """Short decimals, but exactly on the values and ties that are far enough apart to see."""
        low, high = self.ends
        step = (high - low) / _STEPS
        unit = _decimal_unit(step / 2)
        first, step_exponent = int(low / step), _exponent(step)

        def is_landmark(count: int) -> bool:
            exponent = abs(count).bit_length() - 1 + step_exponent
            gaps = (max(exponent, each.min_exponent) - each.fraction_bits for each in formats)
            steps_in_gaps = (1 << gap - step_exponent for gap in gaps if gap > step_exponent)
            return any(n >= _EASY_TO_HIT and count % (n // 2) == 0 for n in steps_in_gaps)

        units_in_step = step / unit
        inner = [
            count * step if is_landmark(count) else round(count * units_in_step) * unit
            for count in range(first + 1, first + _STEPS)
        ]
        return [low, *inner, high]

    def inside(self, cells: Fraction) -> Fraction:
        """A short decimal near the point that is so many cells from the start of this one."""
        unit = _decimal_unit(self.cell_width / 8)
        return round((self.cell + cells) * self.cell_width / unit) * unit


@dataclass(frozen=True)
class WholeRange:
    """Every power of two from 2^lowest to 2^highest gets equal room, on each side of zero.

    Zero is in the middle and the infinities are at the ends, each a little apart.
    """

    lowest: int
    highest: int

    digits = 6
    ends = (MINUS_INFINITY, INFINITY)
    _APART = 0.025

    @classmethod
    def of(cls, formats: Sequence[Format]) -> Self:
        lowest = min(_exponent(format.smallest) for format in formats)
        highest = max(format.max_exponent for format in formats) + 1
        room = 2 + (highest - lowest) // 30  # to underflow and to overflow in
        return cls(lowest - room, highest + room)

    def position(self, number: Value) -> float:
        if number == 0:
            return 0.5
        distance = 0.5
        if is_finite(number):
            top, bottom = number.as_integer_ratio()
            exponent = math.log2(abs(top)) - math.log2(bottom)
            share = (exponent - self.lowest) / (self.highest - self.lowest)
            distance = self._APART + min(max(share, 0), 1) * (0.5 - 2 * self._APART)
        return 0.5 - distance if number < 0 else 0.5 + distance

    def stops(self, formats: Sequence[Format]) -> list[Value]:
        count = _STEPS * 3 // 4
        step = (self.highest - self.lowest) / count
        sizes: list[Value] = []
        for place in range(count + 1):
            whole, part = divmod(self.lowest + place * step, 1)
            size = power_of_two(int(whole)) * Fraction(2**part)
            unit = _decimal_unit(size if step > 2 else size / 10)
            sizes.append(round(size / unit) * unit)
        sizes = [*dict.fromkeys(sizes), INFINITY]
        return [*map(negated, reversed(sizes)), Fraction(0), *sizes]


Scale = Window | WholeRange


def _exponent(number: Fraction) -> int:
    return floor_log2(abs(number.numerator), number.denominator)


def _decimal_unit(size: Fraction) -> Fraction:
    """The power of ten at or below `size`."""
    return Fraction(10) ** math.floor(math.log10(size.numerator) - math.log10(size.denominator))


def zoom_on_neighbours(number: Fraction, format: Format) -> int:
    """The zoom at which a cell is the format's gap at this number."""
    exponent = _exponent(number) if number else format.min_exponent
    return -_exponent(format.gap_at(exponent))


def zooms(number: Value, formats: Sequence[Format]) -> range:
    """From a view that takes in zero, to two neighbours in the finest format.

    A number that is not finite, or far outside every format, has only the whole range.
    """
    if not is_finite(number):
        return range(0)
    number = Fraction(number)
    if number and not FP64.smallest / 2**20 <= abs(number) <= FP64.largest * 2**20:
        return range(0)
    levels = [zoom_on_neighbours(number, format) for format in formats]
    with_zero = -_exponent(number) - 1 if number else min(levels)
    return range(min(with_zero, *levels) - 3, max(levels) + 1)


def scale_for(
    number: Value,
    formats: Sequence[Format],
    *,
    zoom: int | None = None,
    around: Fraction | None = None,
) -> Scale:
    """The view at `zoom`, which stays `around` an earlier number while it holds this one.

    Without a zoom that suits the number, it shows a few values of the coarsest format.
    """
    levels = zooms(number, formats)
    if not levels:
        return WholeRange.of(formats)
    if zoom is not None and around is not None:
        window = Window.around(around, zoom)
        if window.holds(number):
            return window
    number = Fraction(number)
    if zoom is None or zoom not in levels:
        zoom = min(zoom_on_neighbours(number, format) for format in formats) - 2
    return Window.around(number, zoom)


def between_neighbours(
    number: Value, format: Format, *, around: Fraction | None = None
) -> Window | None:
    """The number's two neighbours, or those `around` an earlier one while it is between them.

    None if neither neighbour is a value of the format.
    """
    for anchor in (around, number):
        if anchor is None or not zooms(anchor, [format]):
            continue
        anchor = Fraction(anchor)
        window = Window.around(anchor, zoom_on_neighbours(anchor, format), has_margin=False)
        inner = min(window.ends, key=abs)
        exists = abs(inner) <= format.largest and (inner != 0 or format.has_zero)
        if exists and (format.signed or anchor > 0) and window.holds(number):
            return window
    return None
