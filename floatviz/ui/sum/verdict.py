"""The sentence that says what the sum came to, and why."""

from fractions import Fraction
from itertools import pairwise

from markupsafe import Markup

from floatviz.exact.modes import Mode
from floatviz.exact.printing import brief
from floatviz.exact.rounding import Rounded
from floatviz.exact.stored import Stored
from floatviz.exact.values import Value, from_float, is_finite
from floatviz.simulate.sums import Total
from floatviz.simulate.sums.terms import Listed, is_dot
from floatviz.simulate.sums.truth import difference
from floatviz.ui import markup
from floatviz.ui.sum.asked import Asked, addition, worked

_MANNERS = {
    "pairwise": "added pairwise",
    "blocked": "added in blocks",
    "kahan": "added by Kahan's method",
    "sorted": "added smallest first",
    Mode.NEAREST_AWAY: "with ties rounded away",
    Mode.TOWARD_ZERO: "rounded toward zero",
    Mode.UP: "rounded up",
    Mode.DOWN: "rounded down",
    Mode.STOCHASTIC: "rounded at random",
}


def sentence(asked: Asked) -> Markup:
    total = worked(asked)
    result = markup.number(total.result, digits_to_tell(total.result.value, total.true))
    opening = f"{_subject(asked, total)} {'gives' if total.terms.size == 1 else 'give'} "
    if not is_finite(total.true):
        return markup.join(opening, result, f"; the true sum is {brief(total.true)}.")
    if total.error == 0:
        lucky = total.trace.inexact or total.true_as_stored != total.true
        luck = ", though some steps on the way were rounded" if lucky else ""
        return markup.join(opening, result, f", which is exactly right{luck}.")
    true = markup.mono(brief(total.true, digits_to_tell(total.result.value, total.true)))
    return markup.join(
        opening, result, ", not ", true, f": {_cause(asked, total)}.".replace("….", "…")
    )


def digits_to_tell(value: Value, other: Value) -> int:
    """Enough digits that two different numbers look different, if a reader can bear that many."""
    return next((n for n in (9, 13, 18, 24) if brief(value, n - 1) != brief(other, n - 1)), 13)


def against(result: Stored, true: Value) -> Rounded:
    """A result as if it were one rounding of the true sum, which gives it its errors."""
    return Rounded(result.format, result.code, true, Mode.NEAREST_EVEN, False, 0)


def shares(total: Total) -> dict[str, Fraction]:
    """The error, split by where it was made. Empty unless all of it is finite."""
    stages = [total.true, total.true_as_stored, from_float(total.held), total.result.value]
    errors = [difference(after, before) for before, after in pairwise(stages)]
    named = zip(("the terms", "the additions", "the output"), errors, strict=True)
    return {} if None in errors else {name: error for name, error in named if error}


def _subject(asked: Asked, total: Total) -> str:
    terms, method = total.terms, total.method
    count, plural = f"{terms.size:,}", "s" * (terms.size != 1)
    if isinstance(terms, Listed) and asked.kind == "constant":
        factors = [terms.values] + ([] if terms.factors is None else [terms.factors])
        what = f"addition{plural} of {' × '.join(brief(factor[0], 8) for factor in factors)}"
    else:
        what = f"product{plural}" if is_dot(terms) else f"term{plural}"
    start = f" to {brief(total.start)}" if "addition" in what else f" added to {brief(total.start)}"
    same = method.accumulator == method.storage
    where = (
        f"in {method.storage}" if same else f"in {method.storage} with {method.accumulator} sums"
    )
    manners = [_MANNERS[name] for name in (method.order, method.mode) if name in _MANNERS]
    manner = f", {' and '.join(manners)}," if manners else ""
    return f"{count} {what}{start * bool(total.start)} {where}{manner}"


def _cause(asked: Asked, total: Total) -> str:
    events, method = total.trace.events, total.method
    if breaks := [
        (events[kind].addition, kind) for kind in ("invalid", "overflow") if kind in events
    ]:
        number, kind = min(breaks)
        if kind == "overflow":
            end = brief(method.accumulator.largest, 6)
            return f"addition {number:,} overflows, since {method.accumulator} ends at ±{end}"
        step = addition(asked, number)
        operand = step.right if step.left.is_finite else step.left
        return f"a number is out of range, so addition {number:,} is handed {operand.decimal}"
    held, errors = brief(total.held), shares(total)
    if not errors or "overflow" in total.result.flags:
        return f"the accumulator's {held} is out of the range of the {method.output} output"
    largest = max(errors, key=lambda name: abs(errors[name]))
    amount = "all" if len(errors) == 1 else "the largest part"
    if largest == "the output":
        return f"{amount} of the error comes from rounding {held} to the {method.output} output"
    if largest == "the terms":
        what = "the factors and products" if is_dot(total.terms) else "the terms"
        what += " and the start" * bool(total.start)
        cancelled = total.trace.inexact and "the additions" not in errors
        rest = ", and the additions' own errors cancel" * cancelled
        return f"{amount} of the error comes from rounding {what}, before any is added{rest}"
    if "stall" in events:
        number = events["stall"].addition
        stuck = brief(addition(asked, number).left.value, 9)
        span = (
            "for good"
            if total.trace.stall_lasts
            else f"while {total.trace.lost:,} additions are lost"
        )
        return f"from addition {number:,} the sum stalls at {stuck} {span}"
    if "inexact" not in events:
        return "the error was made in working out Kahan's correction"
    step = addition(asked, events["inexact"].addition)
    exact, rounded = step.rounded.exact, step.rounded.value
    digits = digits_to_tell(exact, rounded)
    return (
        f"addition {step.number:,} is the first inexact one, "
        f"where {brief(exact, digits)} becomes {brief(rounded, digits)}"
    )
