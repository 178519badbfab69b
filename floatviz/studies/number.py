"""What becomes of one number in each of several formats."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from markupsafe import Markup

from floatviz.exact import printing
from floatviz.exact.drawing import bit_diagram
from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode
from floatviz.exact.results import Result
from floatviz.exact.rounding import Rounded, round_number
from floatviz.exact.stored import Stored
from floatviz.exact.values import OffScale, Value, is_nan
from floatviz.exact.words import listed

_ROUNDED = {
    Mode.NEAREST_EVEN: "rounded",
    Mode.NEAREST_AWAY: "rounded (ties away from zero)",
    Mode.TOWARD_ZERO: "truncated",
    Mode.UP: "rounded up",
    Mode.DOWN: "rounded down",
    Mode.STOCHASTIC: "rounded at random",
}


class InEachFormat(Result):
    value: Value
    numbers: Mapping[Format, Stored | None]  # None where a NaN meets a format that has none

    @property
    def stored(self) -> list[Stored]:
        return [number for number in self.numbers.values() if number]

    @property
    def subject(self) -> str:
        return "This number" if isinstance(self.value, OffScale) else read_as(self.value, 20)

    @property
    def predicate(self) -> str:
        """What the finding says of its subject."""
        moved = [
            number
            for number in self.stored
            if isinstance(number, Rounded) and _is_merely_rounded(number)
        ]
        # The formats that merely round it come last, so that the ending follows them.
        merely_round = [number.format for number in moved]
        formats_by_outcome: dict[str, list[Format]] = {}
        for format in sorted(self.numbers, key=merely_round.__contains__):
            formats_by_outcome.setdefault(_outcome(self.numbers[format]), []).append(format)
        clauses = "; ".join(
            f"{outcome} in {listed(formats)}" for outcome, formats in formats_by_outcome.items()
        )
        errors = {each.format: each.relative_error for each in moved if each.relative_error}
        if not errors:
            return f"{clauses}."
        worst = max(errors, key=errors.__getitem__)
        share = printing.percent(errors[worst])
        if len(errors) == 1:
            return f"{clauses}, by {share}."
        return f"{clauses}: {worst} moves it most, by {share}."

    @property
    def finding(self) -> str:
        return f"{self.subject} {self.predicate}"

    def _figure(self) -> Markup | None:
        return Markup(bit_diagram(self.stored)) if self.stored else None


def in_each_format(
    number: Value | Stored,
    formats: Sequence[Format],
    *,
    mode: Mode = Mode.NEAREST_EVEN,
    saturate: bool = False,
) -> InEachFormat:
    """A value in each format. Given a bit pattern, its own format is among them."""
    value = number.value if isinstance(number, Stored) else number
    numbers: dict[Format, Stored | None] = dict.fromkeys(formats)
    for format in formats:
        if format.has_nan or not is_nan(value):
            numbers[format] = round_number(value, format, mode=mode, saturate=saturate)
    if isinstance(number, Stored):  # as it is: even a cast to its own format would quiet a NaN
        numbers[number.format] = number
    return InEachFormat(value, numbers)


def _is_merely_rounded(number: Rounded) -> bool:
    in_range = number.cut and "overflow" not in number.flags
    return bool(in_range) and not number.is_exact and number.kind in ("normal", "subnormal")


def _outcome(number: Stored | None) -> str:
    if number is None:
        return "does not exist"
    if not isinstance(number, Rounded) or number.is_exact:
        return "stays NaN" if number.kind == "nan" else "is exact"
    how, result = _ROUNDED[number.mode], printing.brief(number.value, 6)
    is_usual = number.mode is Mode.NEAREST_EVEN
    if _is_merely_rounded(number):
        return f"is {how}"
    if number.kind == "zero":
        return "underflows to zero" if is_usual else f"is {how} to zero"
    if number.is_finite:
        saturates = number.saturate or not number.format.has_nan or number.cut is None
        return f"saturates at {result}" if saturates else f"is too large, and {how} to {result}"
    if "overflow" not in number.flags:
        return f"becomes {result}"
    return "overflows" if is_usual else f"is {how}, and overflows"


def read_as(value: Value, length: int = 30) -> str:
    """Its leading digits, and the ratio too if that is short and the digits never end."""
    if isinstance(value, Fraction) and not isinstance(value, OffScale):
        ratio = printing.exact(value) if value.denominator < 10**9 else ""
        if "/" in ratio and len(ratio) < 30:
            return f"{ratio} = {printing.brief(value)}"
    return printing.brief(value, length)
