"""Other ways to work the same sum."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP32, FP64
from floatviz.exact.modes import Mode
from floatviz.exact.rounding import Rounded
from floatviz.simulate.sums.method import ORDERS
from floatviz.simulate.sums.orders import add_up
from floatviz.simulate.sums.terms import GROUP, Grouped
from floatviz.simulate.sums.total import Total, held_start, output_of


class Remedy(NamedTuple):
    name: str
    idea: str
    changes: Mapping[str, Any]  # to the method; none if it is the terms that change

    def applied_to(self, total: Total) -> Rounded | None:
        """None if it ends in a NaN that the output cannot hold."""
        terms = total.terms if self.changes else Grouped(total.terms)
        method = total.method._replace(**self.changes)
        try:
            return output_of(add_up(terms, held_start(total.start, method), method), method)
        except InputError:
            return None


def remedies(total: Total, output_follows: bool) -> list[Remedy]:
    """One change each. If `output_follows`, a wider accumulator also widens the output."""
    method, found = total.method, []
    wider = [f for f in (FP32, FP64) if f.holds(method.accumulator) and f != method.accumulator]
    for format in wider[:1]:
        output = {"output": format} if output_follows else {}
        found.append(
            Remedy(
                f"an {format} accumulator",
                "Keep more bits while adding",
                {"accumulator": format, **output},
            )
        )
    orders = {
        "sequential": ("sequential order", "Add the terms as they come"),
        "pairwise": ("pairwise order", "Sum each half, then add the two"),
        "blocked": (f"blocks of {method.block:,}", "Sum each block, then add the blocks"),
        "kahan": ("Kahan's method", "Carry each error into the next term"),
        "sorted": ("smallest first", "Sort the terms by size"),
    }
    found += [Remedy(*orders[order], {"order": order}) for order in ORDERS if order != method.order]
    if total.terms.size > GROUP:
        name = f"{Grouped(total.terms).size:,} larger terms"
        found.append(Remedy(name, f"Join each {GROUP} beforehand, in fp64", {}))
    if method.mode is not Mode.STOCHASTIC:
        found.append(
            Remedy(
                "stochastic rounding", "Let the errors cancel on average", {"mode": Mode.STOCHASTIC}
            )
        )
    return found
