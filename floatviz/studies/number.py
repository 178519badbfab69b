"""What becomes of one number in each of several formats."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from markupsafe import Markup

from floatviz.exact import printing
from floatviz.exact.drawing import bit_diagram
from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode
from floatviz.exact.results import Result
from floatviz.exact.rounding import Rounded, round_number
from floatviz.exact.stored import Stored
from floatviz.exact.values import OffScale, Value, is_finite, is_nan
from floatviz.exact.words import listed

_BY_MODE = {
    Mode.NEAREST_EVEN: "",
    Mode.NEAREST_AWAY: "with ties away from zero, ",
    Mode.TOWARD_ZERO: "by truncating, ",
    Mode.UP: "by rounding up, ",
    Mode.DOWN: "by rounding down, ",
    Mode.STOCHASTIC: "by rounding at random, ",
}
_IT = "{number}"  # in a sentence, where the number goes: by its digits at first, and later as “it”


class InEachFormat(Result):
    value: Value
    numbers: Mapping[Format, Stored | None]  # None where a NaN meets a format that has none
    pattern: Stored | None = None  # if the value was given by its bits

    @property
    def stored(self) -> list[Stored]:
        return [number for number in self.numbers.values() if number]

    @property
    def finding_parts(self) -> tuple[str, str, str]:
        """What comes before the number, the number, and what follows it."""
        before, _, after = " ".join(self._sentences()).partition(_IT)
        subject = "this number" if isinstance(self.value, OffScale) else read_as(self.value, 20)
        return before, subject.replace("nan", "NaN"), after.replace(_IT, "it")

    @property
    def finding(self) -> str:
        return "".join(self.finding_parts)

    def _sentences(self) -> Iterator[str]:
        if self.pattern:
            yield f"In {self.pattern.format}, the bits 0x{self.pattern.hex} mean {_IT}."
        exact: list[Format] = []
        rounded: list[Rounded] = []
        formats_by_fate: dict[str, list[Format]] = {}
        for format, number in self.numbers.items():
            if number is None:
                formats_by_fate.setdefault(f"cannot hold {_IT} at all", []).append(format)
            elif not isinstance(number, Rounded):
                continue
            elif number.is_exact:
                exact.append(format)
            elif _is_merely_rounded(number):
                rounded.append(number)
            else:
                formats_by_fate.setdefault(_fate(number), []).append(format)
        if exact:
            manner = " exactly" if is_finite(self.value) else ""
            yield f"{listed(exact)} can hold {_IT}{manner}."
        for fate, formats in formats_by_fate.items():
            yield f"{listed(formats)} {fate}."
        if rounded:
            yield _on_rounding(rounded, are_all=len(rounded) == len(self.numbers))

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
    if not isinstance(number, Stored):
        return InEachFormat(value, numbers)
    numbers[number.format] = number  # as it is: even a cast to its own format would quiet a NaN
    return InEachFormat(value, numbers, number)


def _is_merely_rounded(number: Rounded) -> bool:
    in_range = number.cut and "overflow" not in number.flags
    return bool(in_range) and not number.is_exact and number.kind in ("normal", "subnormal")


def _on_rounding(numbers: list[Rounded], are_all: bool) -> str:
    worst = max(numbers, key=lambda number: abs(number.error or Fraction(0)))
    digits = 20 if worst.format.precision > 30 else 12
    stores = f"{_BY_MODE[worst.mode]}it stores {printing.brief(worst.value, digits)}"
    if len(numbers) == 1:
        return f"{worst.format} cannot hold {_IT} exactly: {stores}."
    formats = listed(number.format for number in numbers)
    who = "None of these formats can" if are_all else f"{formats} cannot"
    is_alone = sum(number.value == worst.value for number in numbers) == 1
    rank = "is furthest off" if is_alone else "is as far off as any"
    return f"{who} hold {_IT} exactly. {worst.format} {rank}: {stores}."


def _fate(number: Rounded) -> str:
    """What follows the names of the formats in which the number is out of range."""
    how = _BY_MODE[number.mode]
    result = {"nan": "NaN", "infinity": number.decimal.replace("inf", "infinity")}.get(
        number.kind, printing.brief(number.value, 6)
    )
    if number.kind == "zero":
        return f"cannot go small enough for {_IT}: {how}it underflows to zero"
    if "overflow" not in number.flags:
        return f"cannot hold {_IT}: it becomes {result}"
    too_large = f"cannot go large enough for {_IT}"
    if not number.is_finite:
        return f"{too_large}: {how}it overflows to {result}"
    if number.saturate or not number.format.has_nan:
        return f"{too_large}: it saturates at {result}"
    return f"{too_large}: {how}it stops at {result}"


def read_as(value: Value, length: int = 30) -> str:
    """Its leading digits, and the ratio too if that is short and the digits never end."""
    if isinstance(value, Fraction) and not isinstance(value, OffScale):
        ratio = printing.exact(value) if value.denominator < 10**9 else ""
        if "/" in ratio and len(ratio) < 30:
            return f"{ratio} = {printing.brief(value)}"
    return printing.brief(value, length)
