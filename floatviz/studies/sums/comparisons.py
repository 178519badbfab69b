"""The same sum worked in other ways: with one remedy each, and by numpy and torch."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP32, FP64, Format
from floatviz.exact.modes import Mode
from floatviz.exact.printing import about, brief, percent
from floatviz.exact.results import HasError, Result, Table
from floatviz.exact.rounding import round_number
from floatviz.exact.stored import Stored
from floatviz.exact.values import NAN, Value, is_finite
from floatviz.exact.words import listed
from floatviz.simulate.sums.orders import add_up
from floatviz.simulate.sums.summation import Summation
from floatviz.simulate.sums.terms import GROUP, Grouped, is_dot
from floatviz.studies.sums.wording import digits_to_tell


@dataclass(frozen=True)
class Attempt(HasError):
    """One way of working a sum, and what came of it."""

    name: str
    how: str
    result: Stored | None  # None if there is none, or it is a NaN that the output cannot hold
    true: Value
    changes: tuple[tuple[str, Any], ...] = ()  # to the method

    def _value_and_true(self) -> tuple[Value, Value]:
        return NAN if self.result is None else self.result.value, self.true

    @property
    def correct_digits(self) -> float | None:
        """Infinite if the result is exact."""
        if not self.error:
            return None if self.error is None else math.inf
        relative = self.relative_error or Fraction(1)
        return max(math.log10(relative.denominator) - math.log10(relative.numerator), 0)

    @property
    def shown(self) -> str:
        value, true = self._value_and_true()
        return brief(value, digits_to_tell(value, true))


def _table(attempts: tuple[Attempt, ...]) -> Table:
    rows = [
        [one.name, one.how, one.shown, None if one.error is None else about(one.error)]
        for one in attempts
    ]
    return Table(["Way", "How", "Result", "Error"], rows)


class Remedies(Result):
    as_it_is: Attempt
    attempts: tuple[Attempt, ...]

    @property
    def finding(self) -> str:
        true, own = self.as_it_is.true, self.as_it_is.error
        if not is_finite(true):
            return f"No remedy can help, since the true sum is itself {brief(true)}."
        misses = {one: abs(one.error) for one in self.attempts if one.error is not None}
        least = min(misses.values(), default=None)
        if own == 0:
            same = f"{list(misses.values()).count(Fraction(0))} of these {len(self.attempts)}"
            return f"The sum is already exact, and stays so with {same} changes."
        if least is None or (own is not None and least >= abs(own)):
            return "None of these comes closer to the true sum."
        closest = [one for one, miss in misses.items() if miss == least]
        names = listed((one.name for one in closest), "or")
        if least == 0:
            return f"The sum comes out exact with {names}."
        relative = closest[0].relative_error
        miss = percent(relative) if relative else about(least)
        return f"The sum comes closest with {names}: off by {miss}."

    def _figure(self) -> Table:
        return _table((self.as_it_is, *self.attempts))


def try_remedies(
    total: Summation,
    *,
    output_follows: bool = True,
    progress: Callable[[float], object] = lambda _: None,
) -> Remedies:
    """Work the sum again with one change at a time.

    If `output_follows`, a wider accumulator also widens the output. `progress` is told the share
    of the work that is done.
    """
    ideas, attempts = _ideas(total, output_follows), []
    for done, (name, how, changes) in enumerate(ideas):
        changed = Summation(total.terms, total.start, replace(total.method, **changes))
        terms = total.terms if changes else Grouped(total.terms)
        progress(done / len(ideas))
        try:
            result = changed.output_of(add_up(terms, changed.start_held, changed.method))
        except InputError:
            result = None
        attempts.append(Attempt(name, how, result, total.true, tuple(changes.items())))
    return Remedies(Attempt("as it is", "", total.result, total.true), tuple(attempts))


def _ideas(total: Summation, output_follows: bool) -> list[tuple[str, str, dict[str, Any]]]:
    """Each remedy's name, how it works, and its changes; none if it is the terms that change."""
    method = total.method
    ideas: list[tuple[str, str, dict[str, Any]]] = []
    if method.accumulator != FP64:
        wider = FP32 if FP32.holds(method.accumulator) and method.accumulator != FP32 else FP64
        changes = {"accumulator": wider, "output": wider if output_follows else method.output}
        ideas.append((f"an {wider} accumulator", "Keep more bits while adding", changes))
    orders = {
        "sequential": ("sequential order", "Add the terms as they come"),
        "pairwise": ("pairwise order", "Sum each half, then add the two"),
        "blocked": (f"blocks of {method.block:,}", "Sum each block, then add the blocks"),
        "kahan": ("Kahan's method", "Carry each error into the next term"),
        "sorted": ("smallest first", "Sort the terms by size"),
    }
    ideas += [(*orders[order], {"order": order}) for order in orders if order != method.order]
    if total.terms.size > GROUP:
        name = f"{Grouped(total.terms).size:,} larger terms"
        ideas.append((name, f"Join each {GROUP} beforehand, in fp64", {}))
    if method.mode is not Mode.STOCHASTIC:
        how = "Let the errors cancel on average"
        ideas.append(("stochastic rounding", how, {"mode": Mode.STOCHASTIC}))
    return ideas


class LibrarySums(Result):
    storage: Format
    of_products: bool
    attempts: tuple[Attempt, ...]

    @property
    def finding(self) -> str:
        clauses = [
            f"{one.name} returns {one.shown}"
            if one.result
            else f"{one.name} cannot add {self.storage} on the CPU"
            for one in self.attempts
        ]
        what = "products" if self.of_products else "terms"
        return f"{listed(clauses)}, given the {what} as one {self.storage} array."

    def _figure(self) -> Table:
        return _table(self.attempts)


def judge_libraries(total: Summation, measured: Mapping[str, float | None]) -> LibrarySums:
    """`measured` has each function's sum, under its name and version."""
    storage, attempts = total.method.storage, []
    for label, value in measured.items():
        name, version = label.split()
        result = None if value is None else round_number(value, storage)
        attempts.append(Attempt(name, f"version {version}", result, total.true))
    return LibrarySums(storage, is_dot(total.terms), tuple(attempts))
