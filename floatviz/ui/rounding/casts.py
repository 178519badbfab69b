"""Casts as programs do them: through other formats, in torch, and as code to run."""

from collections.abc import Sequence
from fractions import Fraction

from markupsafe import Markup

from floatviz.device import remote
from floatviz.exact import printing
from floatviz.exact.formats import FP32, FP64, Format
from floatviz.exact.rounding import Rounded, round_number
from floatviz.exact.stored import decode
from floatviz.server.jobs import Job
from floatviz.ui import layout, markup, reading, snippets
from floatviz.ui.markup import tag


def _hops(direct: Rounded, via: Sequence[Format], seed: int) -> list[Rounded]:
    """The casts on the way are nearest-even, as a program's are; the last is in the chosen mode."""
    hops, value = [], direct.exact
    for format in via:
        hops.append(round_number(value, format))
        value = hops[-1].value
    return [
        *hops,
        round_number(value, direct.format, mode=direct.mode, saturate=direct.saturate, seed=seed),
    ]


def chain(direct: Rounded, via: Sequence[Format], seed: int) -> None:
    hops = _hops(direct, via, seed)
    route, last = " and ".join(format.name for format in via), hops[-1]
    if last.code == direct.code:
        sentence = [
            "Directly or by way of ",
            route,
            ", the result is the same: ",
            markup.number(last),
            ".",
        ]
    else:
        cut = last.cut
        made_a_tie = cut and cut.dropped == Fraction(1, 2) and direct.mode.startswith("nearest")
        cause = (
            "lands exactly on a tie that the number was not on"
            if made_a_tie
            else "has already changed the number"
        )
        sentence = [
            f"Rounding twice gives {printing.brief(last.value)} where rounding once gives ",
            f"{printing.brief(direct.value)}: the cast to {route} {cause}.",
        ]
    layout.finding(sentence, source="exact")
    markup.show(_route("Directly", [direct]), _route(f"Via {route}", hops))


def by_way_of_fp32(direct: Rounded, seed: int) -> None:
    chain(direct, [FP32], seed)
    layout.note("Choose other formats to pass through under Options.")


def _route(name: str, hops: Sequence[Rounded]) -> Markup:
    boxes = [
        [
            "→",
            tag("div", markup.chip(hop.format), markup.number(hop), tag("small.muted", hop.reason)),
        ]
        for hop in hops
    ]
    return tag(
        "div.chain", tag("span.muted", name), markup.mono(reading.read_as(hops[0].exact)), boxes
    )


def in_torch(direct: Rounded) -> None:
    from floatviz.ui import live

    format = direct.format
    if format.name not in snippets.TORCH_DTYPES:
        layout.note(f"torch has no dtype that casts to {format}.")
        return
    as_float64 = round_number(direct.exact, FP64)
    dtype = snippets.TORCH_DTYPES[format.name]
    device, codes = live.run(Job.of(remote.casts.cast, as_float64.code, dtype).shared())
    nearest = round_number(direct.exact, format)
    results = {start: decode(code, format) for start, code in codes.items()}
    differing = [start for start, result in results.items() if result.decimal != nearest.decimal]
    verdict = (
        f"From {' or '.join(differing)}, torch gives something else."
        if differing
        else "So does torch."
    )
    layout.finding(
        "One rounding to nearest-even gives ",
        markup.number(nearest),
        f". {verdict}",
        source=live.measured_on(device),
    )
    rows = [
        (
            markup.mono(f"{start} → {dtype}"),
            markup.number(result, 20),
            markup.bits(result),
        )
        for start, result in results.items()
    ]
    markup.show(markup.table("torch's casts", ("torch's cast", "Result", "Bits"), rows))
    if differing:
        layout.note(
            "torch passes through float32 on the way to a narrower dtype, and so rounds twice. "
            "It also has rules of its own at the ends of the fp8 formats."
        )


def snippet(direct: Rounded, via: Sequence[Format], seed: int) -> str:
    return snippets.for_casts(direct.exact, [_hops(direct, via, seed)], seed)
