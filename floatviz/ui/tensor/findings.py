"""A study's finding on the page, with its format in colour and its names as links."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

from markupsafe import Markup

from floatviz.exact.formats import FP32, FP64, Format
from floatviz.exact.results import Result
from floatviz.exact.rounding import round_number
from floatviz.simulate.quantization.schemes import Scheme
from floatviz.studies.tensor.one_tensor import TensorAudit, audit_tensor
from floatviz.ui import layout, markup
from floatviz.ui.tensor.sources import Picked

Target = TypeVar("Target", bound=Format | Scheme)


def audit(picked: Picked, target: Format | Scheme, exponent: int = 0) -> TensorAudit:
    return audits(picked, [target], exponent)[target].read_from(picked.tensor)


def audits(
    picked: Picked, targets: Sequence[Target], exponent: int = 0
) -> dict[Target, TensorAudit]:
    held = picked.profile
    requests = [picked.request(audit_tensor, target, exponent, held) for target in targets]
    return dict(zip(targets, picked.answers(requests), strict=True))


def show(
    result: Result,
    target: Format | Scheme,
    *,
    links: Mapping[str, object] | None = None,
    source: str = "simulated",
) -> None:
    """`links` maps pieces of the finding's text to what is drawn in their place."""
    named = markup.chip(target) if isinstance(target, Format) else markup.tag("b", target)
    drawn = {str(target): named, **(links or {})}
    longest_first = sorted(drawn, key=len, reverse=True)
    pieces = re.split(f"({'|'.join(map(re.escape, longest_first))})", result.finding)
    layout.finding([drawn.get(piece, piece) for piece in pieces], source=source)


def number(value: float) -> Markup:
    """A float32 or float64, which opens in Bits."""
    narrow = round_number(value, FP32)
    return markup.number(narrow if narrow.is_exact else round_number(value, FP64), 6)
