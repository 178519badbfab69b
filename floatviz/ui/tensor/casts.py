"""What a cast does to a tensor, and the scales that make it fit."""

from collections.abc import Sequence

from floatviz.exact.formats import Format
from floatviz.exact.printing import power
from floatviz.studies.tensor import words
from floatviz.studies.tensor.scales import FormatComparison, SafeScales
from floatviz.ui import address, layout, markup
from floatviz.ui.markup import chip, tag
from floatviz.ui.tensor import findings, magnitudes, picker
from floatviz.ui.tensor.sources import Picked

DEFAULT_FORMATS = ("fp16", "bf16", "e4m3fn", "e5m2")
MAX_SCALE_EXPONENT = 40


def overview(picked: Picked, format: Format, formats: Sequence[Format], exponent: int) -> None:
    audit = findings.audit(picked, format, exponent)
    findings.show(audit, format)
    if audit.profile.binades:
        formats = list(dict.fromkeys([format, *formats]))
        magnitudes.show(audit.profile, formats, exponent, audit.damage.overflowed)
    picker.describe(picked)


def scales(picked: Picked, format: Format) -> None:
    safe, state = SafeScales(picked.profile, format), address.current()
    links = {power(exponent): _scale(exponent, state) for exponent in safe.ends or ()}
    findings.show(safe, format, links=links, source="calculated")
    if picked.source.kind == "gradients":
        layout.note(
            "This is loss scaling: multiply the loss by a power of two, and every gradient shifts "
            "by as much. The scale is divided out again in fp32."
        )
    else:
        layout.note(
            "Multiplying by a power of two moves every value without rounding it. "
            "Whatever uses the result must divide the scale out again."
        )


def _scale(exponent: int, state: address.Address) -> object:
    if abs(exponent) > MAX_SCALE_EXPONENT or state.embedded:
        return power(exponent)
    return tag("a", power(exponent), href=state.changed(scale=exponent), data_link="")


def comparison(picked: Picked, format: Format, formats: Sequence[Format], exponent: int) -> None:
    audits = findings.audits(picked, [format, *formats], exponent)
    compared, held = FormatComparison(audits), picked.profile
    layout.finding(compared.finding, source="simulated")
    head, rows, _ = compared.table
    rows = [(chip(name), *figures) for name, *figures in rows]
    markup.show(markup.table("What each format does to the tensor", head, rows, marked=[0]))
    if held.largest:
        layout.note(
            ["Magnitudes run from ", findings.number(held.smallest)],
            [" to ", findings.number(held.largest)],
            f", apart from zeros ({words.share(held.zeros, held.size)})" if held.zeros else None,
            f". {words.ERROR_MEANS}",
        )
