"""The scales and the formats in which a cast loses nothing to overflow or underflow."""

from fractions import Fraction
from typing import NamedTuple

from floatviz.exact.formats import Format
from floatviz.exact.printing import power
from floatviz.exact.results import Result, Table
from floatviz.exact.values import floor_log2, power_of_two
from floatviz.exact.words import listed
from floatviz.simulate.casts import Profile, first_to_overflow
from floatviz.studies.tensor import words
from floatviz.studies.tensor.one_tensor import TensorAudit


class Ends(NamedTuple):
    """Exponents of the powers of two by which a tensor may be multiplied before a cast."""

    none_vanish_from: int
    all_normal_from: int
    none_overflow_to: int


class SafeScales(Result):
    profile: Profile
    format: Format

    @property
    def ends(self) -> Ends | None:
        """None if the tensor has nothing that a scale would change."""
        held, format = self.profile, self.format
        if not held.largest:
            return None
        half_gap = format.smallest / 2  # a tie here goes down to 0, and up to the smallest normal
        return Ends(
            _last_within(held.smallest, half_gap) + 1,
            _first_to_reach(held.smallest, format.smallest_normal - half_gap),
            _first_to_reach(held.largest, first_to_overflow(format)) - 1,
        )

    @property
    def span(self) -> str:
        if (ends := self.ends) is None:
            return "any"
        low, _, high = ends
        return f"{power(low)} to {power(high)}" if low <= high else "none"

    @property
    def finding(self) -> str:
        if (ends := self.ends) is None:
            return "No scale changes this tensor: it has no finite value other than 0."
        low, normal, high = ends
        if low > high:
            return (
                f"No power of two fits all of this tensor into {self.format}: the largest with no "
                f"overflow is {power(high)}, and nothing vanishes only from {power(low)}."
            )
        nothing = "nothing finite" if self.profile.not_finite else "nothing"
        sentence = f"In {self.format} {nothing} overflows or vanishes at scales from {self.span}"
        if normal <= high:
            sentence += f", and from {power(normal)} nothing is subnormal"
        return f"{sentence}."


class FormatComparison(Result, eq=False):
    """One tensor, at one scale, cast to several formats."""

    audits: dict[Format, TensorAudit]

    @property
    def finding(self) -> str:
        first = next(iter(self.audits.values()))
        if first.profile.nans == first.profile.size:
            return "There is nothing to compare: every value is NaN."
        where = f"At a scale of {power(first.exponent)}" if first.exponent else "With no scaling"
        whole = [
            format
            for format, audit in self.audits.items()
            if not (audit.damage.overflowed or audit.damage.vanished or audit.lost_infinities)
        ]
        if not whole:
            return f"{where}, values overflow or vanish in every format here."
        return f"{where}, nothing overflows or vanishes in {listed(whole)}."

    @property
    def table(self) -> Table:
        rows = []
        for format, audit in self.audits.items():
            held, harm = audit.profile, audit.damage
            counts = (harm.overflowed + audit.lost_infinities, harm.subnormal, harm.vanished)
            shares = [words.share(count, held.size) for count in counts]
            error = words.error(harm.relative_error)
            rows.append((format, *shares, error, SafeScales(held, format).span))
        return Table(("Format", "Overflow", "Subnormal", "Vanish", "Error", "Safe scales"), rows)

    def _figure(self) -> Table:
        return self.table


def _last_within(size: float, limit: Fraction) -> int:
    """The largest e for which size × 2^e ≤ limit."""
    return floor_log2(*(limit / Fraction(size)).as_integer_ratio())


def _first_to_reach(size: float, limit: Fraction) -> int:
    exponent = _last_within(size, limit)
    return exponent if Fraction(size) * power_of_two(exponent) == limit else exponent + 1
