"""An addition or a multiplication on paper, with the binary points in line."""

from itertools import groupby

from markupsafe import Markup

from floatviz.exact.by_hand import Line, Working
from floatviz.exact.printing import power
from floatviz.ui import markup
from floatviz.ui.markup import tag

_LONGEST_RUN = 16  # 1e300 + 1e-300 has two thousand columns, nearly all alike


def show(working: Working) -> None:
    markup.show(paper(working))


def paper(working: Working) -> Markup:
    lines = [line for stage in working.stages for line in stage.lines]
    kept = working.result.format.fraction_bits
    shown = _columns([line.bits[1] for line in lines], kept)
    stages = []
    for stage in working.stages:
        rows = [_row(line, shown, kept if stage.is_cut else None) for line in stage.lines]
        note = tag("p", tag("b", stage.name), " ", stage.note)
        element = "div.stage.total" if stage.is_total else "div.stage"
        stages.append(tag(element, note, tag("div.lines", rows)))
    whole = max((len(line.bits[0]) for line in lines), default=1)
    style = f"--whole:{whole + 1}ch;--fraction-width:{len(shown) + 1}ch"
    return markup.scrolls("The working in binary", tag("div.by-hand", stages, style=style))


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


def _row(line: Line, shown: list[int | None], kept: int | None) -> Markup:
    whole, fraction = line.bits
    bits = ""
    for place in shown:
        if place is not None and place >= len(fraction):
            break
        bits += "…" if place is None else fraction[place]
    dropped = tag("span.dropped", bits[kept:], title="dropped") if kept is not None else None
    return tag(
        "div",
        tag("span.whole", tag("span.sign", "−" if line.negative else None), whole),
        tag("span.digits", "." if bits else None, bits[:kept], dropped),
        tag("span.exponent", f"× {power(line.exponent)}"),
        tag("span.muted", line.label),
    )
