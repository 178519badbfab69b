"""One value in several formats, and what there is to say of each."""

from markupsafe import Markup

from floatviz.exact import printing
from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode
from floatviz.exact.rounding import Rounded
from floatviz.exact.stored import Stored, decode
from floatviz.exact.words import counted
from floatviz.studies.working.specials import why_these_bits
from floatviz.ui import markup, reading, terms
from floatviz.ui.markup import tag


def read_bits(text: str) -> Stored:
    format, colon, code = text.partition(":")
    if not colon:
        raise InputError(f"{quoted(text)} should be a format and its bits, such as fp16:7E01.")
    return decode(code, format)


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


def legend() -> Markup:
    return tag(
        "p.note",
        "The exponent is stored with a bias added, so that it needs no sign. The boxed ",
        tag("span.hidden-bit", 1),
        " is the hidden bit, which comes before the fraction (or mantissa) but is not stored. ",
        "“Prints as” is the shortest decimal that leads back to the same bits.",
        tag(
            "span.tips",
            " Grey bits did not fit. Click or drag to flip bits; "
            "the arrow keys, Space, 0 and 1 work too, until Escape.",
        ),
    )


def summary(number: Stored | None) -> Markup:
    if number is None:
        return markup.join()
    return markup.facts(
        {
            "Kind": terms.explained(markup.join(_kind(number))),
            "Error": reading.error(number) if isinstance(number, Rounded) else None,
            "Gap": markup.figure(printing.about(number.gap)) if number.gap else None,
        }
    )


def _why(number: Stored, typed: str) -> Markup | None:
    if not isinstance(number, Rounded) or number.is_exact:
        return None
    changed = changed_bits(number).bit_count()
    link = markup.link(
        f"Why rounding changed {counted(changed, 'bit')}" if changed else "Why this value",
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
            f"This number is subnormal: it is below {printing.power(format.min_exponent)}, and the "
            "exponent can go no lower. So the exponent field is all zeros, and the hidden bit is "
            f"0 instead of 1. That leaves {number.fraction_field.bit_length()} of the "
            f"usual {format.precision} significant bits."
        )
    if number.kind == "zero":
        return "Zero keeps its sign: -0 equals 0, but 1 / -0 is -inf." if number.negative else None
    return " ".join(why_these_bits(number)) or None
