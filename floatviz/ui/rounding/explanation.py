"""One rounding, drawn: the bits that are cut, the two neighbours, and every mode's choice."""

from fractions import Fraction

from markupsafe import Markup

from floatviz.exact.modes import Mode
from floatviz.exact.printing import brief, power
from floatviz.exact.rounding import Cut, Rounded, round_number
from floatviz.exact.values import OffScale
from floatviz.studies.number import read_as
from floatviz.ui import address, layout, markup, reading
from floatviz.ui.markup import tag

_DROPPED_SHOWN = 12


def why(rounded: Rounded) -> None:
    cut = rounded.cut
    has_pictures = (
        cut
        and not isinstance(rounded.exact, OffScale)
        and (rounded.format.signed or rounded.exact > 0)
    )
    layout.finding(rounded.reason, source="calculated")
    markup.show(
        [_expansion(rounded, cut), _number_line(rounded, cut)] if cut and has_pictures else None,
        markup.facts(
            {
                "Your number": markup.mono(read_as(rounded.exact)),
                "Stored": [markup.number(rounded, 20), " ", markup.mono(f"(0x{rounded.hex})")],
                "Error": reading.error(rounded),
                "IEEE 754 flags": ", ".join(rounded.flags) or "none",
            }
        ),
    )


def _expansion(rounded: Rounded, cut: Cut) -> Markup:
    """The exact bits over the truncated and the rounded ones, column for column."""
    dropped = cut.dropped_bits(_DROPPED_SHOWN)
    goes_on = (cut.dropped * 2**_DROPPED_SHOWN).denominator > 1
    sticky = int((cut.dropped * 4).denominator > 1)
    tail = [
        _group("guard", dropped[0], f"guard {dropped[0]}", "G"),
        _group("guard", dropped[1], f"round {dropped[1]}", "R"),
        _group("dropped", f"{dropped[2:]}…" if goes_on else dropped[2:], f"sticky = {sticky}"),
    ]
    rows = [
        _row("Exact", rounded, cut.kept, cut.exponent, tail, "kept"),
        _result_row("Truncated", rounded.in_mode(Mode.TOWARD_ZERO)),
        _result_row(
            "Rounded",
            rounded if rounded.mode is not Mode.TOWARD_ZERO else rounded.in_mode(Mode.NEAREST_EVEN),
        ),
    ]
    legend = (
        "G, the guard bit, is the first one dropped and is worth half a gap. R, the round bit, "
        "is the next. Sticky is 1 if any later bit is."
    )
    picture = markup.scrolls("The number in binary", tag("div.expansion", rows))
    return markup.join(picture, tag("p.note", legend))


def _group(kind: str, bits: str, label: str, short: str | None = None) -> Markup:
    cells = [tag("b", bit) for bit in bits]
    return tag(f"span.group.{kind}", tag("small", short or label), tag("span", cells), title=label)


def _row(
    name: str, rounded: Rounded, kept: int, exponent: int, tail: object, label: str = ""
) -> Markup:
    bits = f"{kept:0{rounded.format.precision}b}"
    negative = rounded.exact < 0 or (rounded.negative and rounded.is_finite)
    significand = _group("fraction", f"{bits[0]}.{bits[1:]}", label)
    scale = tag("span.exponent.mono", f"{power(exponent)} ×")
    sign = tag("span.sign.mono", "−" if negative else None)
    return tag(
        "div",
        tag("span.muted", name),
        tag("span", sign, scale),
        significand,
        tag("span.tail", tail),
    )


def _result_row(name: str, result: Rounded) -> Markup:
    value = ["=\N{NO-BREAK SPACE}", markup.number(result, 17)]
    if not result.is_finite:
        return tag(
            "div",
            tag("span.muted", name),
            tag("span"),
            tag("span.beyond", "out of range"),
            tag("span.tail", value),
        )
    carried = (
        tag("span.warn", "\N{NO-BREAK SPACE}carried into the exponent") if result.carried else None
    )
    return _row(name, result, result.significand, result.exponent, [value, carried])


def _number_line(rounded: Rounded, cut: Cut) -> Markup | None:
    """The two neighbours, with the number where it really lies between them."""
    format, exact = rounded.format, Fraction(rounded.exact)
    inner = cut.kept * cut.gap
    if inner > format.largest or not (cut.kept or format.has_zero):
        return None
    side = -1 if exact < 0 else 1
    low, high = sorted((side * inner, side * (inner + cut.gap)))
    digits = format.precision // 3 + 12

    def mark(kind: str, value: Fraction, *label: object) -> Markup:
        return tag(
            f"div.{kind}", tag("span", *label), style=f"--at:{float((value - low) / cut.gap):.4f}"
        )

    def neighbour(kind: str, value: Fraction) -> Markup:
        beyond = abs(value) > format.largest
        won = not rounded.is_finite if beyond else value == rounded.value
        shown = (
            markup.mono(brief(value, digits))
            if beyond
            else markup.number(round_number(value, format), digits)
        )
        parity = "odd" if value / cut.gap % 2 else "even"
        remark = "out of range" if beyond else parity
        if won:
            return mark(f"{kind}.won", value, shown, tag("small", f"✓ chosen, {remark}"))
        return mark(kind, value, shown, tag("small", remark))

    middle = (low + high) / 2
    return tag(
        "div.number-line",
        neighbour("low", low),
        mark("middle", middle, markup.mono(brief(middle, digits)), tag("small", "midpoint")),
        neighbour("high", high),
        mark("number-mark", exact, markup.mono(brief(exact, digits + 4))),
    )


def every_mode(rounded: Rounded, seed: int) -> None:
    results = [
        round_number(rounded.exact, rounded.format, mode=mode, saturate=rounded.saturate, seed=seed)
        for mode in Mode
    ]
    here = address.current()
    rows = [
        (
            tag("a", result.mode, href=here.changed(mode=result.mode), data_link="stay"),
            markup.number(result, 20),
            markup.bits(result),
            reading.error(result),
            ", ".join(result.flags) or "none",
        )
        for result in results
    ]
    head = ("Mode", "Stored", "Bits", "Error", "IEEE 754 flags")
    markup.show(markup.table("Every rounding mode", head, rows, [list(Mode).index(rounded.mode)]))
