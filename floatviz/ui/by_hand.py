"""An addition or a multiplication on paper, with the binary points in line."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from markupsafe import Markup

from floatviz.exact.by_hand import Line, Working
from floatviz.exact.printing import power
from floatviz.ui import markup
from floatviz.ui.markup import tag

_LONGEST_RUN = 16  # 1e300 + 1e-300 has two thousand columns, nearly all alike
_BAND = 8  # columns that stay together


def show(working: Working) -> None:
    markup.show(paper(working))


def paper(working: Working) -> Markup:
    lines = [line for stage in working.stages for line in stage.lines]
    kept = working.result.format.fraction_bits
    shown = _columns([line.bits[1] for line in lines], kept)
    stages = []
    for stage in working.stages:
        rows = _bands(stage.lines, shown, kept if stage.is_cut else None)
        spoken = "; ".join(_spoken(line, shown) for line in stage.lines)
        note = tag("p", tag("b", stage.name), " ", stage.note)
        element = "div.stage.total" if stage.is_total else "div.stage"
        stages.append(tag(element, note, tag("div.lines", rows, role="img", aria_label=spoken)))
    whole = max((len(line.bits[0]) for line in lines), default=1)
    style = f"--whole:{whole + 2}ch"
    return tag("div.fitted", tag("div.by-hand", stages, style=style))


def _columns(fractions: list[str], kept: int) -> list[int | None]:
    """The places after the point that are drawn. None stands for a long run of equal columns."""
    places = range(max(map(len, fractions), default=0))
    shown: list[int | None] = list(places[: kept + 2])
    for _, alike in groupby(
        places[kept + 2 :], lambda at: [bits[at : at + 1] for bits in fractions]
    ):
        run = list(alike)
        shown += run if len(run) <= _LONGEST_RUN else [*run[:3], None, *run[-3:]]
    return shown


def _fraction(line: Line, shown: list[int | None]) -> str:
    _, fraction = line.bits
    bits = ""
    for place in shown:
        if place is not None and place >= len(fraction):
            break
        bits += "…" if place is None else fraction[place]
    return bits


def _spoken(line: Line, shown: list[int | None]) -> str:
    sign = "−" if line.negative else ""
    number = f"{line.bits[0]}.{_fraction(line, shown)}".rstrip(".")
    return f"{sign}{number} × {power(line.exponent)} {line.label}".strip()


def _bands(lines: Sequence[Line], shown: list[int | None], kept: int | None) -> list[Markup]:
    """The lines, cut into bands of columns. These wrap together, as the staves of a score do."""
    fractions = [_fraction(line, shown) for line in lines]
    wholes = [
        [tag("span.sign", "−" if line.negative else None), line.bits[0], "." if bits else " "]
        for line, bits in zip(lines, fractions, strict=True)
    ]
    bands = [_band("digits.whole", wholes)]
    width = max(map(len, fractions), default=0)
    cut = width if kept is None else min(kept, width)
    starts = [*range(0, cut, _BAND), *range(cut, width, _BAND)]
    for start, end in pairwise([*starts, width]):
        kind = "digits" if start < cut else "digits.dropped"
        if start == cut:
            kind += ".first"
        bands.append(_band(kind, [bits[start:end] for bits in fractions]))
    ends = [
        [tag("span.exponent", f"× {power(line.exponent)}"), tag("span.muted", line.label)]
        for line in lines
    ]
    # The exponents never wrap without some of their digits.
    return [*bands[:-1], tag("div.last", bands[-1], _band("ends", ends))]


def _band(kind: str, rows: Sequence[object]) -> Markup:
    return tag(f"div.{kind}", [tag("div", row) for row in rows])
