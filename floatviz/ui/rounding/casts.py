"""Casts as programs do them: through other formats, in torch, and as code to run."""

from collections.abc import Sequence

from markupsafe import Markup

from floatviz.device import remote
from floatviz.exact.formats import FP32, FP64, Format
from floatviz.exact.rounding import Rounded, round_number
from floatviz.exact.stored import decode
from floatviz.server.jobs import Job
from floatviz.studies.casts_of_a_number import TorchCasts, detour
from floatviz.studies.number import read_as
from floatviz.ui import layout, live, markup, snippets
from floatviz.ui.markup import tag


def chain(direct: Rounded, via: Sequence[Format], seed: int) -> None:
    study = detour(direct, via, seed)
    layout.finding(study.finding, source="calculated")
    markup.show(_route("Directly", [direct]), _route(f"Via {study.route}", study.hops))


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
    return tag("div.chain", tag("span.muted", name), markup.mono(read_as(hops[0].exact)), boxes)


def in_torch(direct: Rounded) -> None:
    format = direct.format
    if format.name not in snippets.TORCH_DTYPES:
        layout.note(f"torch has no dtype that casts to {format}.")
        return
    as_float64 = round_number(direct.exact, FP64)
    dtype = snippets.TORCH_DTYPES[format.name]
    device, codes = live.run(Job.of(remote.libraries.cast, as_float64.code, dtype).shared())
    results = {start: decode(code, format) for start, code in codes.items()}
    study = TorchCasts(round_number(direct.exact, format), results)
    layout.finding(study.finding, source=live.measured_on(device))
    rows = [
        (
            markup.mono(f"{start} → {dtype}"),
            markup.number(result, 20),
            markup.bits(result),
        )
        for start, result in results.items()
    ]
    markup.show(markup.table("torch's casts", ("torch's cast", "Result", "Bits"), rows))


def snippet(direct: Rounded, via: Sequence[Format], seed: int) -> str:
    return snippets.for_casts(direct.exact, [detour(direct, via, seed).hops], seed)
