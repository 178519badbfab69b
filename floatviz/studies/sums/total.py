"""`accumulate`, and the answer that it gives."""

from fractions import Fraction
from typing import Any, NamedTuple

from markupsafe import Markup

from floatviz.exact.drawing import bit_diagram
from floatviz.exact.errors import InputError
from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode
from floatviz.exact.printing import brief
from floatviz.exact.results import EqualByBits, HasError, Result, worked_once
from floatviz.exact.rounding import round_value
from floatviz.exact.stored import exact_value
from floatviz.exact.values import Value, is_finite
from floatviz.simulate.sums.method import DEFAULT_BLOCK, checked_method
from floatviz.simulate.sums.summation import Summation
from floatviz.simulate.sums.terms import list_of
from floatviz.simulate.sums.trace import Event
from floatviz.studies.sums.causes import Cause, cause_of
from floatviz.studies.sums.wording import digits_to_tell, moves, subject

_NEGLIGIBLE = Fraction(1, 10**6)  # of the error; a share is itself added up in float64


def accumulate(
    values: Any,
    storage: object = "fp16",
    *,
    accumulator: object = "storage",
    output: object = "accumulator",
    mode: Mode | str = Mode.NEAREST_EVEN,
    saturate: bool = False,
    seed: int = 0,
    fused: bool = False,
    order: str = "sequential",
    block: int = DEFAULT_BLOCK,
    start: Any = 0,
    factors: Any = None,
    repeat: int = 1,
) -> "Total":
    """The sum of `values`, or with `factors` their dot product, `repeat` times over.

    `values` is an array, a torch tensor or a list, which may hold text and Fractions. They are
    rounded to `storage`. The start, each product (unless `fused`) and each addition is rounded
    to `accumulator`, and the result to `output`. `mode`, `saturate` and `seed` serve every one
    of these roundings. `order` is "sequential", "pairwise", "blocked" (`block` terms at a time),
    "kahan" or "sorted".

    Returns a Total: the result, the true sum, and the cause of the error. Raises InputError
    for a bad argument.
    """
    method = checked_method(
        storage,
        accumulator=accumulator,
        output=output,
        mode=mode,
        saturate=saturate,
        seed=seed,
        fused=fused,
        order=order,
        block=block,
    )
    total = Total(list_of(values, factors, repeat), exact_value(start), method)
    _ = total.held  # now, so that this call is the one that takes the time or raises
    return total


class Sentence(NamedTuple):
    """A finding cut around its result, which a page turns into a link."""

    opening: str
    digits: int  # to show of the result
    rest: str


class Total(Summation, EqualByBits, HasError, Result):
    """A finished sum, set beside the true one."""

    @property
    def format(self) -> Format:
        return self.method.output

    @property
    def code(self) -> int:
        return self.result.code

    def _value_and_true(self) -> tuple[Value, Value]:
        return self.result.value, self.true

    @worked_once
    def cause(self) -> Cause | None:
        """What the error comes from, if there is one."""
        return cause_of(self)

    @property
    def landmarks(self) -> dict[str, Event]:
        """The trace's events, and where the "cause" begins if that is somewhere else."""
        events, group = self.trace.events, self.cause.additions if self.cause else None
        if group and (start := Event(group.addition, group.term)) not in events.values():
            events["cause"] = start
        return events

    @worked_once
    def sentence(self) -> Sentence:
        opening = f"{subject(self)} {'gives' if self.terms.size == 1 else 'give'} "
        try:
            true = self.true
        except InputError as error:
            return Sentence(opening, 13, f". {error}")
        digits = digits_to_tell(self.result.value, true)
        if not is_finite(true):
            rest = f"; the true sum is {brief(true)}."
        elif self.cause:
            rest = f", not {brief(true, digits)}: {self.cause.clause}.{self._weight(self.cause)}"
        elif self._rounds_on_the_way:
            rest = ", which is exactly right, though some steps on the way were rounded."
        else:
            rest = ", which is exactly right."
        return Sentence(opening, digits, rest.replace("….", "…"))

    @property
    def _rounds_on_the_way(self) -> bool:
        has_inexact_additions = self.has_trace and self.trace.tally.inexact.size > 0
        return has_inexact_additions or any(value != self.true for _, value in self.experiments)

    def _weight(self, cause: Cause) -> str:
        """How much of the error the cause accounts for, and whether any sum could do better."""
        error, said = self.error, ""
        if error is not None and cause.share is not None:
            said = f" That {moves(cause.share)}."
            if abs(others := error - cause.share) > abs(error) * _NEGLIGIBLE:
                said = f" That {moves(cause.share)}; all other rounding {moves(others)}."
        if round_value(self.true, self.format, Mode.NEAREST_EVEN) == self and error is not None:
            said += f" No {self.format} value is nearer."
        return said

    @property
    def finding(self) -> str:
        opening, digits, rest = self.sentence
        return opening + brief(self.result.value, digits) + rest

    def _figure(self) -> Markup:
        return bit_diagram([self.result])

    def _format_and_code(self) -> tuple[Format, int]:
        return self.format, self.code

    def __float__(self) -> float:
        return self.held if self.format == self.method.accumulator else float(self.result)
