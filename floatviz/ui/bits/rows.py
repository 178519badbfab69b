"""One value in several formats, and what there is to say of each."""

from collections.abc import Sequence

from markupsafe import Markup

from floatviz.exact import printing
from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode
from floatviz.exact.rounding import Rounded, round_number
from floatviz.exact.stored import Stored, decode
from floatviz.exact.values import OffScale, Value, is_nan
from floatviz.exact.words import listed
from floatviz.ui import layout, markup, reading
from floatviz.ui.markup import tag

# None where a NaN meets a format that has none.
Numbers = dict[Format, Stored | None]


def read_bits(text: str) -> Stored:
    format, colon, code = text.partition(":")
    if not colon:
        raise InputError(f"{quoted(text)} should be a format and its bits, such as fp16:7E01.")
    return decode(code, format)


def in_each_format(
    value: Value, edited: Stored | None, formats: Sequence[Format], mode: Mode, saturate: bool
) -> Numbers:
    numbers: Numbers = {
        format: round_number(value, format, mode=mode, saturate=saturate)
        if format.has_nan or not is_nan(value)
        else None
        for format in formats
    }
    # The edited bits stand as they are: even a cast to their own format would quiet a NaN.
    return numbers | {edited.format: edited} if edited else numbers


def cast(numbers: Numbers) -> list[Rounded]:
    return [
        number if isinstance(number, Rounded) else round_number(number, number.format)
        for number in numbers.values()
        if number
    ]


def finding(value: Value, numbers: Numbers) -> Markup:
    outcomes: dict[str, list[str]] = {}
    for format, number in numbers.items():
        outcomes.setdefault(_outcome(number), []).append(format.name)
    if "is rounded" in outcomes:  # last, so that the ending follows it
        outcomes["is rounded"] = outcomes.pop("is rounded")
    clauses = [f"{outcome} in {listed(names)}" for outcome, names in outcomes.items()]
    subject = "This number" if isinstance(value, OffScale) else reading.read_as(value, 20)
    off = [
        number
        for number in cast(numbers)
        if _outcome(number) == "is rounded" and number.relative_error
    ]
    ending = "."
    if off:
        worst = max(off, key=lambda number: number.relative_error or 0)
        share = printing.percent(worst.relative_error or 0)
        ending = (
            f": {worst.format} moves it most, by {share}." if len(off) > 1 else f", by {share}."
        )
    return layout.finding_html(tag("b", subject), " ", "; ".join(clauses), ending, source="exact")


def _outcome(number: Stored | None) -> str:
    if number is None:
        return "does not exist"
    if not isinstance(number, Rounded) or number.is_exact:
        return "stays NaN" if number.kind == "nan" else "is exact"
    if "overflow" in number.flags:
        return "overflows"
    if not number.is_finite or number.cut is None:
        return f"becomes {printing.brief(number.value, 6)}"
    return "underflows to zero" if number.kind == "zero" else "is rounded"


def changed_bits(number: Stored | None) -> int:
    """The bits in which rounding differs from simply cutting the number short."""
    if not isinstance(number, Rounded) or number.cut is None or "invalid" in number.flags:
        return 0
    return number.code ^ number.in_mode(Mode.TOWARD_ZERO).code


def dropped_bits(number: Stored | None, room: int) -> str:
    """The first of the bits that did not fit."""
    if (
        not isinstance(number, Rounded)
        or number.is_exact
        or not number.is_finite
        or not number.format.fraction_bits
    ):
        return ""
    cut = number.cut
    return cut.dropped_bits(room) if cut and "overflow" not in number.flags else ""


def summary(number: Stored | None) -> Markup:
    if number is None:
        return markup.join()
    return markup.facts(
        {
            "Class": _kind(number),
            "Error": reading.error(number) if isinstance(number, Rounded) else None,
            "Gap": markup.mono(printing.about(number.gap)) if number.gap else None,
        }
    )


def _why(number: Stored, typed: str) -> Markup | None:
    if not isinstance(number, Rounded) or number.is_exact:
        return None
    changed = changed_bits(number).bit_count()
    link = markup.link(
        f"Why rounding changed {changed} bit{'s' * (changed > 1)}" if changed else "Why this value",
        "rounding",
        x=typed,
        format=number.format,
        mode=None if number.mode is Mode.NEAREST_EVEN else number.mode,
        saturate=number.saturate or None,
    )
    return tag("span.why", tag("span.warn", "▲ ") if changed else None, link)


def _kind(number: Stored) -> str:
    if number.kind != "nan":
        return number.kind
    if number.payload is None:
        return "NaN"
    return f"{'signalling' if number.signalling else 'quiet'} NaN, payload 0x{number.payload:X}"


def details(format: Format, number: Stored | None, typed: str) -> Markup:
    if number is None:
        return tag("p.note", f"{format} has no NaN: all of its codes are finite numbers.")
    notes = [_kind_note(number)]
    if format.name == "e4m3":
        notes.append("This is the textbook format, which ends at 240. The fp8 of GPUs is e4m3fn.")
    meaning = formula(number) if number.is_finite else tag("p.formula", tag("b", number.decimal))
    return markup.join(
        tag("div.meaning", meaning, _why(number, typed)),
        [tag("p.note", note) for note in notes if note],
    )


def formula(number: Stored) -> Markup:
    format = number.format
    sign = ["(−1)", tag("sup.sign", int(number.negative)), " × "] if format.signed else None
    fraction = number.bits[format.width - format.fraction_bits :]
    hidden = tag("span.hidden-bit", number.hidden_bit, title="The hidden bit, which is not stored")
    field = tag("span.exponent", number.exponent_field) if number.hidden_bit else 1
    bias = tag("span", format.bias, title="The bias")
    return tag(
        "p.formula",
        [sign, hidden, "." if fraction else None, tag("span.fraction", fraction), tag("sub", 2)],
        [" × 2", tag("sup", field, "−", bias), " = ", tag("b", number.decimal)],
    )


def _kind_note(number: Stored) -> str | None:
    format = number.format
    if number.kind == "subnormal":
        return (
            f"Subnormal, and no bug. Below {printing.power(format.min_exponent)} the "
            "exponent can go "
            f"no lower, so its field is all zeros and the hidden bit turns to 0. Values then fade "
            f"evenly toward zero: this one has {number.fraction_field.bit_length()} of the usual "
            f"{format.precision} significant bits."
        )
    if number.kind == "zero" and number.negative:
        return "Zero keeps its sign: -0 equals 0, but 1 / -0 is -inf."
    if number.kind == "infinity":
        return "An exponent of all ones with a fraction of zero means infinity."
    if number.payload is not None:
        return (
            "An exponent of all ones with any other fraction than zero means NaN. "
            "The first fraction bit makes it quiet; the rest are its payload."
        )
    return f"{format} has {format.specials.value}." if number.kind == "nan" else None
