"""The phrases that the findings on a sum share."""

from fractions import Fraction

from floatviz.exact.modes import Mode
from floatviz.exact.printing import about, brief
from floatviz.exact.stored import exact_value
from floatviz.exact.values import Value
from floatviz.exact.words import counted, listed
from floatviz.simulate.sums.summation import Summation
from floatviz.simulate.sums.terms import Listed, is_dot

_MANNERS = {
    "pairwise": "added pairwise",
    "kahan": "added by Kahan's method",
    "sorted": "added smallest first",
    Mode.NEAREST_AWAY: "with ties rounded away",
    Mode.TOWARD_ZERO: "rounded toward zero",
    Mode.UP: "rounded up",
    Mode.DOWN: "rounded down",
    Mode.STOCHASTIC: "rounded at random",
}


def digits_to_tell(value: Value, other: Value) -> int:
    """Enough digits that two different numbers look different, if a reader can bear that many."""
    return next((n for n in (9, 13, 18, 24) if brief(value, n - 1) != brief(other, n - 1)), 13)


def moves(error: Fraction) -> str:
    """What an error does to a sum, as in `adds 8` or `takes away 0.2`."""
    return f"adds {about(error)}" if error > 0 else f"takes away {about(-error)}"


def subject(total: Summation) -> str:
    """The sum and all that bears on its result, as in `1,200 additions of 3 in fp16`."""
    terms, method = total.terms, total.method
    if isinstance(terms, Listed) and terms.values.size == 1:
        sides = [side[0] for side in (terms.values, terms.factors) if side is not None]
        constant = " × ".join(brief(exact_value(side), 8) for side in sides)
        what, onto = f"{counted(terms.size, 'addition')} of {constant}", "to"
    else:
        what, onto = counted(terms.size, "product" if is_dot(terms) else "term"), "added to"
    if total.start:
        what += f" {onto} {brief(total.start)}"
    what += f" in {method.storage}"
    later_formats = []
    if method.accumulator != method.storage:
        later_formats.append(f"{method.accumulator} sums")
    if method.output != method.accumulator:
        later_formats.append(f"{method.output} output")
    if later_formats:
        what += f" with {listed(later_formats)}"
    manners = [_MANNERS[name] for name in (method.order, method.mode) if name in _MANNERS]
    if method.order == "blocked":
        manners.insert(0, f"added in blocks of {method.block:,}")
    if method.fused and is_dot(terms):
        manners.append("fused")
    if method.saturate:
        manners.append("saturating")
    return f"{what}, {listed(manners)}," if manners else what
