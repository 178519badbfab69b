"""One block of a tensor core's sum: its terms aligned, and the bits that fall off the end."""

import math

from markupsafe import Markup

from floatviz.exact.formats import FP32, FP64
from floatviz.exact.printing import power
from floatviz.exact.rounding import round_number
from floatviz.simulate.tensor_cores import Block
from floatviz.studies.layer.gpus import BlockLoss, exponent_of
from floatviz.ui import layout, markup
from floatviz.ui.markup import tag

_LOST_SHOWN = 12


def show(loss: BlockLoss, source: str) -> None:
    layout.finding(loss.finding, source=source)
    if loss.lost is None:
        return
    block = loss.block
    terms, kept, result = block.terms, block.kept, markup.number(round_number(block.result, FP32))
    total = float(kept.sum())
    top = exponent_of(max(block.power, abs(terms).max(), abs(total)))
    names = ["sum so far", *(f"k = {place}" for place in block.places)]
    rows = [
        _row(*row, top, block) for row in zip(names, terms.tolist(), kept.tolist(), strict=True)
    ]
    stored = block.result if math.isfinite(block.result) else total
    markup.show(
        markup.scrolls(
            "The block's terms in binary",
            tag(
                "div.gpu-block",
                _heading(top, block),
                rows,
                _row("new sum", total, stored, top, block, result),
            ),
        )
    )
    layout.note(
        "Each product is exact. Struck-out bits are dropped, and nothing is rounded up for "
        "them. What is left is added exactly, then cut once more to be stored."
    )


def _heading(top: int, block: Block) -> Markup:
    ends = tag(
        "span.ends", tag("span", power(top)), tag("span", power(exponent_of(block.last_kept)))
    )
    return tag(
        "div.muted", tag("span"), tag("span"), ends, tag("span.lost", "falls off"), tag("span")
    )


def _row(
    name: str, value: float, kept: float, top: int, block: Block, shown: Markup | None = None
) -> Markup:
    """Bits from 2^top down, blank before the first 1 and after the last."""
    width = top - exponent_of(block.last_kept) + 1
    count, beyond = divmod(abs(value), block.last_kept / 2**_LOST_SHOWN)
    bits = (f"{int(count):b}" if count else "").rjust(width + _LOST_SHOWN)
    bits = bits + "…" if beyond else bits.rstrip("0")
    # The final cut can fall left of the line, where it strikes out all from the first lost 1.
    lost = abs(value - kept)
    first_lost = min(top - exponent_of(lost), width) if lost else width
    return tag(
        "div",
        tag("span.muted", name),
        tag("span.sign", "−" if value < 0 else None),
        tag("span.fraction", bits[:first_lost], _struck(bits[first_lost:width])),
        tag("span.lost", _struck(bits[width:])),
        shown or markup.number(round_number(value, FP64), 9),
    )


def _struck(bits: str) -> list[object]:
    digits = bits.lstrip()
    return [bits.removesuffix(digits), tag("s", digits) if digits else None]
