"""A sum, worked out. All that takes a second pass over the terms waits until it is asked for."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from floatviz.exact.arithmetic import add, multiply
from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP64
from floatviz.exact.modes import Mode, random_draw
from floatviz.exact.results import worked_once
from floatviz.exact.rounding import Rounded, round_value
from floatviz.exact.stored import Stored
from floatviz.exact.values import Value, from_float, is_nan
from floatviz.simulate.arithmetic import Stage
from floatviz.simulate.sums.method import Method, checked_count
from floatviz.simulate.sums.orders import Adder, add_up, in_their_order
from floatviz.simulate.sums.terms import Listed, Terms, fuses_wide_products, is_dot
from floatviz.simulate.sums.trace import Trace, traced
from floatviz.simulate.sums.truth import float_sums, known_value, true_sums


class Addition(NamedTuple):
    number: int
    left: Stored
    right: Stored
    rounded: Rounded


@dataclass(frozen=True, eq=False, repr=False)
class Summation:
    terms: Terms
    start: Value
    method: Method

    @worked_once
    def held(self) -> float:
        """What the accumulator holds at the end."""
        return add_up(self.terms, self.start_held, self.method)

    @worked_once
    def start_held(self) -> float:
        method = self.method
        return float(method.round_value(self.start, method.accumulator, method.stream(Stage.START)))

    def output_of(self, held: float) -> Rounded:
        return self.method.round_value(held, self.method.output, self.method.stream(Stage.OUTPUT))

    @worked_once
    def result(self) -> Rounded:
        """The last rounding, from the accumulator to the output."""
        return self.output_of(self.held)

    @worked_once
    def true(self) -> Value:
        """The exact sum of the start and the terms as they were given."""
        return add(known_value(self.start), self._true_terms)

    @worked_once
    def _true_terms(self) -> Value:
        return true_sums(self.terms, [self.terms.size])[0]

    @worked_once
    def true_as_stored(self) -> Value:
        """The exact sum of what the adder was handed: the best that any order could do."""
        if fuses_wide_products(self.terms, self.method):
            return self._with_exact_products(self.terms)
        stored = float_sums(self.terms.stored(self.method), [self.terms.size])[0]
        return add(from_float(self.start_held), stored)

    def _with_exact_products(self, terms: Listed) -> Value:
        values, factors = (terms.stored_once(self.method, s) for s in (Stage.VALUES, Stage.FACTORS))
        once = float_sums(values, [terms.values.size], factors)[0]
        return add(from_float(self.start_held), multiply(Fraction(terms.repeat), once))

    @worked_once
    def experiments(self) -> tuple[tuple[Stage, Value], ...]:
        """For each stage, the sum if that stage and those before it round, and the rest are exact.

        From one of these to the next, the sum moves by the error that the stage is to blame for.
        """
        start = from_float(self.start_held)
        sums = {Stage.START: add(start, self._true_terms), Stage.VALUES: self.true_as_stored}
        if is_dot(self.terms):
            sums[Stage.VALUES] = self._with_exact_products(self.terms)
            sums[Stage.PRODUCTS] = self.true_as_stored
        sums |= {Stage.ADDITIONS: from_float(self.held), Stage.OUTPUT: self.result.value}
        return tuple(sums.items())

    @property
    def has_trace(self) -> bool:
        """If not, `trace` and `addition` raise InputError."""
        return not fuses_wide_products(self.terms, self.method)

    @worked_once
    def trace(self) -> Trace:
        """The running sum, thinned, and where it went wrong."""
        return traced(self.terms, known_value(self.start), self.start_held, self.method)

    def addition(self, number: int) -> Addition:
        """Any one addition, counted from 1, with its operands and the reason for its rounding."""
        size, method = self.terms.size, self.method
        if (number := checked_count(number, "addition")) > size:
            raise InputError(f"This sum has {size:,} additions, so there is no {number:,}.")
        adder = Adder(self.start_held, size, method)
        logs = map(adder.feed, in_their_order(self.terms, method))
        log = next(log for log in logs if adder.additions >= number)
        row = log[number - adder.additions - 1]
        left, right = (self._operand(from_float(float(row[side]))) for side in ("left", "right"))
        exact = add(left.value, right.value, method.mode)
        draw = random_draw(method.stream(Stage.ADDITIONS), number - 1)
        return Addition(number, left, right, method.round_value(exact, method.accumulator, draw))

    def _operand(self, value: Value) -> Stored:
        """In the accumulator's format if that holds it. Only a fused product needs fp64."""
        formats = [self.method.accumulator, self.method.storage, FP64]
        tries = (
            round_value(value, format, Mode.NEAREST_EVEN)
            for format in formats
            if format.has_nan or not is_nan(value)
        )
        return next(stored for stored in tries if stored.is_exact)
