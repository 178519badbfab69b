"""One rounding, drawn: the bits that are cut, the two neighbours, and every mode's choice."""

from markupsafe import Markup

from floatviz.exact.modes import Mode
from floatviz.exact.printing import power
from floatviz.exact.rounding import Cut, Rounded, round_number
from floatviz.exact.values import OffScale
from floatviz.studies.number import read_as
from floatviz.ui import address, layout, markup, reading
from floatviz.ui.markup import tag
from floatviz.ui.rounding import neighbours

_DROPPED_SHOWN = 8


def why(rounded: Rounded, seed: int = 0, *, can_move: bool = True) -> None:
    cut = rounded.cut
    has_pictures = (
        cut
        and not isinstance(rounded.exact, OffScale)
        and (rounded.format.signed or rounded.exact > 0)
    )
    layout.finding(rounded.reason, source="calculated")
    neighbours.show(rounded, seed, can_move=can_move)
    markup.show(
        _expansion(rounded, cut) if cut and has_pictures else None,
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
        _row("Exact", rounded, cut.kept, cut.exponent, tail),
        _result_row("Truncated", rounded.in_mode(Mode.TOWARD_ZERO)),
        _result_row(
            "Rounded",
            rounded if rounded.mode is not Mode.TOWARD_ZERO else rounded.in_mode(Mode.NEAREST_EVEN),
        ),
    ]
    legend = (
        "The bits before the dashed line are kept. G, the guard bit, is the first one dropped and "
        "is worth half a gap. R, the round bit, is the next. Sticky is 1 if any later bit is."
    )
    picture = tag("div.expansion", rows, style=f"--bits:{rounded.format.precision + 1}")
    return markup.join(tag("div.fitted", picture), tag("p.note", legend))


def _group(kind: str, bits: str, label: str, short: str | None = None) -> Markup:
    return tag(f"span.group.{kind}", tag("small", short or label), tag("b", bits), title=label)


def _row(name: str, rounded: Rounded, kept: int, exponent: int, tail: object) -> Markup:
    bits = f"{kept:0{rounded.format.precision}b}"
    negative = rounded.exact < 0 or (rounded.negative and rounded.is_finite)
    scale = tag("span.exponent.mono", f"{power(exponent)} ×")
    sign = tag("span.sign.mono", "−" if negative else None)
    significand = tag("b.fraction", f"{bits[0]}.{bits[1:]}", title="The bits that are kept")
    return tag(
        "div",
        tag("span.muted", name),
        tag("span", sign, scale),
        tag("span", significand, tag("span.tail", tail)),
    )


def _result_row(name: str, result: Rounded) -> Markup:
    value = tag("span", "=\N{NO-BREAK SPACE}", markup.number(result, 17))
    if not result.is_finite:
        beyond = tag("span", "out of range ", value)
        return tag("div", tag("span.muted", name), tag("span"), beyond)
    carried = tag("span.warn", "carried into the exponent") if result.carried else None
    return _row(name, result, result.significand, result.exponent, [value, carried])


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
