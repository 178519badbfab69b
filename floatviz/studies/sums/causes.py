"""Why a sum is wrong.

Work the sum twice: exactly from some roundings on, and exactly from just after them. The two
results differ by those roundings' share of the error. They are named as the cause only if taking
their share away leaves less than half of the error. The narrowest such cause wins.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from floatviz.exact.arithmetic import add
from floatviz.exact.formats import Format
from floatviz.exact.printing import about, brief
from floatviz.exact.stored import exact_value
from floatviz.exact.values import from_float, is_finite
from floatviz.exact.words import listed
from floatviz.simulate.arithmetic import Stage
from floatviz.simulate.sums.summation import Summation
from floatviz.simulate.sums.tally import Group
from floatviz.simulate.sums.terms import Listed, is_dot
from floatviz.studies.sums.wording import digits_to_tell, moves


class Cause(NamedTuple):
    clause: str
    stage: Stage | None  # None if no one stage is to blame
    share: Fraction | None = None  # of the error; None if that is not a finite amount
    additions: Group | None = None  # if the cause is narrower than a whole stage


def shares(total: Summation) -> dict[Stage, Fraction]:
    """The error, split among the stages that made some. Empty unless all of it is finite."""
    stages = [stage for stage, _ in total.experiments]
    sums = [total.true, *(value for _, value in total.experiments)]
    if not all(map(is_finite, sums)):
        return {}
    errors = [Fraction(after) - Fraction(before) for before, after in pairwise(sums)]
    return {stage: error for stage, error in zip(stages, errors, strict=True) if error}


def name_of(stage: Stage, total: Summation) -> str:
    if stage is Stage.VALUES:
        return "the factors" if is_dot(total.terms) else "the terms"
    return f"the {stage.name.lower()}"


def cause_of(total: Summation) -> Cause | None:
    """None if the result is right, or if there is no finite true sum to compare it with."""
    if not is_finite(total.true) or total.result.value == total.true:
        return None
    for stage, value in total.experiments:
        if not is_finite(value):
            is_traced = stage is Stage.ADDITIONS and total.has_trace
            return _breakdown(total) if is_traced else _out_of_range(stage, total)

    by_stage = shares(total)
    error = sum(by_stage.values(), Fraction(0))
    stages = sorted(by_stage, key=lambda stage: abs(error - by_stage[stage]))
    suspects = [Cause(_whole_stage(stage, total), stage, by_stage[stage]) for stage in stages]
    if stages[0] is Stage.ADDITIONS and total.has_trace:
        suspects = [*_among_additions(total, by_stage[Stage.ADDITIONS]), *suspects]
    for suspect in suspects:
        if suspect.share is not None and abs(error - suspect.share) < abs(error) / 2:
            return suspect
    parts = [f"rounding {name_of(stage, total)} {moves(part)}" for stage, part in by_stage.items()]
    return Cause(f"no one step is to blame, since {listed(parts)}", None)


def _range_of(format: Format) -> str:
    end = brief(format.largest, 6)
    return f"ends at ±{end}" if format.signed else f"has no negative numbers and ends at {end}"


def _out_of_range(stage: Stage, total: Summation) -> Cause:
    method = total.method
    subject, format = {
        Stage.START: ("the start", method.accumulator),
        Stage.VALUES: ("a factor" if is_dot(total.terms) else "a term", method.storage),
        Stage.PRODUCTS: ("a product", method.accumulator),
        Stage.ADDITIONS: ("the running sum", method.accumulator),
        Stage.OUTPUT: (f"the accumulator's {brief(total.held)}", method.output),
    }[stage]
    return Cause(f"{subject} is out of the range of {format}, which {_range_of(format)}", stage)


def _breakdown(total: Summation) -> Cause:
    """The adder was handed finite numbers, and made an infinity or NaN of them."""
    format, trace = total.method.accumulator, total.trace
    broken, invalid = trace.tally.broken, trace.tally.invalid
    if invalid.size and (not broken.size or invalid.addition < broken.addition):
        clause = f"Kahan's correction leaves the range of {format} at addition {invalid.addition:,}"
        return Cause(clause, Stage.ADDITIONS, None, invalid)
    verb = "overflows" if format.signed or broken.left + broken.right > 0 else "goes below 0"
    clause = f"addition {broken.addition:,} {verb}, since {format} {_range_of(format)}"
    true = trace.true[trace.terms.index(broken.term)]
    is_in_range = abs(Fraction(true)) <= format.largest and (format.signed or true >= 0)
    if is_in_range and total.method.order in ("sequential", "sorted"):
        clause += f". Without the roundings before it, the sum would be only {brief(true, 9)} there"
    return Cause(clause, Stage.ADDITIONS, None, broken)


def _whole_stage(stage: Stage, total: Summation) -> str:
    method, terms = total.method, total.terms
    if stage is Stage.START:
        return f"the start is rounded to {brief(total.start_held)} before anything is added"
    if stage is Stage.PRODUCTS:
        return f"the products are rounded to {method.accumulator} before they are added"
    if stage is Stage.OUTPUT:
        if "overflow" in total.result.flags:
            return _out_of_range(stage, total).clause
        return f"the accumulator's {brief(total.held)} is rounded to the {method.output} output"
    if stage is Stage.ADDITIONS:
        return _all_additions(total)
    if isinstance(terms, Listed) and terms.values.size == 1 and not is_dot(terms):
        given, stored = exact_value(terms.values[0]), from_float(next(terms.stored(method)).item(0))
        digits = digits_to_tell(given, stored)
        return f"{brief(given, digits)} is stored as {brief(stored, digits)} before it is added"
    return f"{name_of(stage, total)} are rounded to {method.storage} before they are used"


def _all_additions(total: Summation) -> str:
    if not total.has_trace:
        return f"the fused additions are rounded to {total.method.accumulator}"
    if total.method.order == "kahan":
        return "Kahan's corrections are themselves rounded, so they do not undo every error"
    up, down = total.trace.tally.raised.size, total.trace.tally.lowered.size
    if up and down:
        return f"{up + down:,} additions are rounded, {up:,} up and {down:,} down"
    count = "one addition is" if up + down == 1 else f"{up + down:,} additions are"
    return f"{count} rounded {'up' if up else 'down'}, and none the other way"


def _among_additions(total: Summation, whole_share: Fraction) -> Iterator[Cause]:
    """The suspects that are narrower than all of the additions, the most telling first."""
    format, tally = total.method.accumulator, total.trace.tally
    is_kahan, overflow = total.method.order == "kahan", tally.overflow
    clause = f"addition {overflow.addition:,} overflows, since {format} {_range_of(format)}"
    if overflow.size and not is_kahan and math.isfinite(overflow.error):
        yield Cause(clause, Stage.ADDITIONS, Fraction(overflow.error), overflow)
    elif overflow.size and abs(Fraction(total.true_as_stored)) > format.largest:
        yield Cause(clause, Stage.ADDITIONS, whole_share, overflow)
    if is_kahan:  # its additions' own errors are made up for, all but the last
        if math.isfinite(excess := total.trace.excess):
            clause = f"Kahan's last correction, of {about(-excess)}, is never added"
            yield Cause(clause, Stage.ADDITIONS, Fraction(excess))
        return
    for group, clause in _described(total):
        # Among many errors that mostly cancel, a few can match what is left by mere chance.
        same_way = tally.raised if group.error > 0 else tally.lowered
        if math.isfinite(group.error) and abs(group.error) > abs(same_way.error) / 2:
            yield Cause(clause, Stage.ADDITIONS, Fraction(group.error), group)


def _described(total: Summation) -> Iterator[tuple[Group, str]]:
    tally = total.trace.tally
    if (stall := tally.stall).size > 1:
        span = "for good" if total.trace.stall_lasts else f"while {stall.size:,} additions are lost"
        at = brief(stall.left, 9)
        yield stall, f"from addition {stall.addition:,} the sum stalls at {at} {span}"
    if (drift := tally.drift).size > 1:
        term, moved = from_float(drift.right), Fraction(drift.result) - Fraction(drift.left)
        digits = digits_to_tell(term, moved)
        counts = f"each {brief(term, digits)} counts as {brief(moved, digits)}"
        yield drift, f"{counts} in {drift.size:,} additions, starting with {_shown(drift)}"
    if tally.worst.size:
        yield tally.worst, f"it goes wrong at {_shown(tally.worst)}"
    if (lost := tally.swallowed).size > 1:
        small = "one number is too small beside the other to count"
        yield lost, f"in {lost.size:,} additions {small}, starting with {_shown(lost)}"


def _shown(group: Group) -> str:
    """The group's first addition."""
    left, right, result = map(from_float, (group.left, group.right, group.result))
    digits = digits_to_tell(add(left, right), result)
    sign, size = ("−", -right) if right < 0 else ("+", right)
    return (
        f"addition {group.addition:,}, where {brief(left, digits)} {sign} {brief(size, digits)} "
        f"is rounded to {brief(result, digits)}"
    )
