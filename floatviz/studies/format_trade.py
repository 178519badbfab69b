"""What each of several formats trades away: range for precision, or precision for range."""

import math
from collections.abc import Sequence

from floatviz.exact.formats import Format
from floatviz.exact.printing import about, brief
from floatviz.exact.results import Result
from floatviz.exact.rounding import round_number
from floatviz.exact.stored import Stored
from floatviz.exact.words import counted, listed

_MOST_NAMED = 4


class FormatTrade(Result):
    formats: Sequence[Format]

    @property
    def finding(self) -> str:
        """Two formats of one width show the trade best. Failing that, the extremes do."""
        for width in sorted({format.width for format in self.formats}, reverse=True):
            rivals = [format for format in self.formats if format.width == width]
            fine = max(rivals, key=lambda format: (format.precision, format.largest))
            wide = max(rivals, key=lambda format: (format.largest, format.precision))
            if fine != wide:
                return (
                    f"{fine} and {wide} both have {width} bits, but share them out differently: "
                    f"{_keeps(fine)}, while {_keeps(wide)}."
                )
        by_width = sorted(self.formats, key=lambda format: -format.width)
        return ", while ".join(map(_keeps, dict.fromkeys([by_width[0], by_width[-1]]))) + "."

    @property
    def spacing(self) -> str:
        """A sentence on where each format starts to miss whole numbers."""
        doubling = "The gap between neighbours doubles at every power of two"
        starts = [
            f"{format.first_missing_integer - 1:,} in {format}"
            for format in self.formats
            if format.largest > 2**format.precision
        ]
        if not starts:
            return f"{doubling}, though in these formats it is never more than 1."
        where = listed(starts[:_MOST_NAMED])
        return f"{doubling}, so whole numbers start to be skipped after {where}."


class OneFormat(Result):
    format: Format

    @property
    def finding(self) -> str:
        format = self.format
        is_named = format.name != f"e{format.exponent_bits}m{format.fraction_bits}"
        known = f" That is {format}." if is_named else ""
        return (
            f"With {format.width} bits in all, this format keeps about "
            f"{format.precision * math.log10(2):.1f} decimal digits. Its sizes run from "
            f"{brief(format.smallest, 3)} to {brief(format.largest, 5)}.{known}"
        )

    @property
    def census(self) -> str:
        """A sentence on how many values there are. A code counts the values below its own."""
        format = self.format
        lowest, below_one = Stored(format, 0).value, round_number(1, format, mode="up").code
        mirrored = " (and their negatives)" if format.signed else ""
        return (
            f"{format} has {format.largest_code + 1} values from {brief(lowest, 3)} to "
            f"{brief(format.largest, 6)}{mirrored}, and {below_one} of them are below 1."
        )


def end_of(format: Format) -> str:
    """Its largest value: in full if that is short, as 65504 is."""
    return about(format.largest, 5 if format.largest < 10**6 else 2)


def _keeps(format: Format) -> str:
    bits = counted(format.precision, "significant bit")
    return f"{format} keeps {bits} and goes up to {end_of(format)}"
