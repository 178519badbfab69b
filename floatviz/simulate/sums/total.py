"""A finished sum, and `accumulate`, which works one out."""

from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode
from floatviz.exact.results import EqualByBits
from floatviz.exact.rounding import Rounded, round_value
from floatviz.exact.stored import exact_value
from floatviz.exact.values import Value, from_float
from floatviz.simulate.sums.method import DEFAULT_BLOCK, OUTPUT, START, Method, checked_method
from floatviz.simulate.sums.orders import add_up
from floatviz.simulate.sums.terms import Terms, listed
from floatviz.simulate.sums.trace import Addition, Trace, addition, traced
from floatviz.simulate.sums.truth import difference, exact_sum, float_sums, known_value, true_sums

_remembered_method = lru_cache(maxsize=256, typed=True)(checked_method)


def accumulate(
    values: Any,
    storage: object = "fp16",
    accumulator: object = None,
    order: str = "sequential",
    output: object = None,
    mode: Mode | str = Mode.NEAREST_EVEN,
    seed: int = 0,
    start: Any = 0,
    block: int = DEFAULT_BLOCK,
    times: Any = None,
    repeat: int = 1,
    fused: bool = False,
) -> "Total":
    """The sum of `values`, or with `times` their dot product, `repeat` times over.

    The values are rounded to `storage`. The start, each product (unless `fused`) and each
    addition is rounded to `accumulator`, which is `storage` unless given. The result is
    rounded to `output`, which is `accumulator` unless given.
    """
    settings = (storage, accumulator, output, order, mode, seed, block, fused)
    try:
        method = _remembered_method(*settings)
    except TypeError:  # something unhashable, which the checks will name
        method = checked_method(*settings)
    return Total(listed(values, times, repeat), start, method)


class Total(EqualByBits):
    """The result of a sum. All that takes a second pass over the terms waits until asked for."""

    def __init__(self, terms: Terms, start: Any, method: Method) -> None:
        self.terms, self.start, self.method = terms, start, method
        self._start_held = held_start(start, method)
        self.held = add_up(terms, self._start_held, method)

    def __float__(self) -> float:
        return self.held if self.method.output is self.method.accumulator else float(self.result)

    @cached_property
    def result(self) -> Rounded:
        """The last rounding, from the accumulator to the output."""
        return output_of(self.held, self.method)

    @property
    def code(self) -> int:
        return self.result.code

    @cached_property
    def true(self) -> Value:
        """The exact sum of the start and the terms as they were given."""
        return exact_sum([known_value(self.start), *true_sums(self.terms, [self.terms.size])])

    @cached_property
    def true_as_stored(self) -> Value:
        """The exact sum of what the adder was handed: the best that any order could do."""
        stored = float_sums(self.terms.stored(self.method), [self.terms.size])
        return exact_sum([self._start_held, *stored])

    @property
    def error(self) -> Fraction | None:
        return difference(from_float(float(self)), self.true)

    @cached_property
    def trace(self) -> Trace:
        """The running sum, thinned, and where it went wrong."""
        return traced(self.terms, known_value(self.start), self._start_held, self.method)

    def addition(self, number: int) -> Addition:
        """Any one addition, counted from 1, with its operands and the reason for its rounding."""
        return addition(self.terms, self._start_held, self.method, number)

    def _format_and_code(self) -> tuple[Format, int]:
        return self.result.format, self.code

    def __repr__(self) -> str:
        return repr(self.result)

    def _repr_html_(self) -> str:
        return self.result._repr_html_()


def held_start(start: Any, method: Method) -> float:
    if type(start) is int and start == 0 and method.accumulator.has_zero:
        return 0.0
    draw = method.stream(START)
    return float(round_value(exact_value(start), method.accumulator, method.mode, draw=draw))


def output_of(held: float, method: Method) -> Rounded:
    return round_value(from_float(held), method.output, method.mode, draw=method.stream(OUTPUT))
