"""Which steps cause a formula's error, found by doing the work again with fewer roundings.

In fp16, exp(10) / (exp(10) + exp(-20) + exp(12)) is 0 and should be 0.119. Two steps are in
trouble: exp(-20) underflows and exp(12) overflows.

1. Weigh each rounding. With everything after it exact, how far does it move the result?
   The underflow moves it by 1e-15, and the overflow by all of 0.119.
2. Take the heaviest, make them and all that follows from them exact, and leave the other
   steps as they were. If that does not mend the result, take more.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from floatviz.exact.parsing import OFF_SCALE_EXPONENT
from floatviz.exact.values import Value, is_finite, is_nan, power_of_two
from floatviz.formula.experiments import Experiments
from floatviz.formula.pacing import paced
from floatviz.formula.steps import Step
from floatviz.formula.truth import Truth

_BEYOND_ANY = power_of_two(2 * OFF_SCALE_EXPONENT)  # inf would turn a sum of distances to floats


class Blame(NamedTuple):
    """What the experiments showed. A trouble that does a little harm is in none of the lists."""

    causes: tuple[Step, ...] = ()  # the roundings that make most of the error
    troubles: tuple[Step, ...] = ()  # those in trouble that make the error, or lay it bare
    harmless: tuple[Step, ...] = ()  # those in trouble that cost no more than one rounding
    mended: Truth | None = None  # the result with the causes, and what follows from them, exact


def distance(a: Value | None, b: Value | None) -> Fraction:
    """How far apart two results are. One that is unknown, inf or NaN is far from any other."""
    if a is None or b is None:
        return _BEYOND_ANY
    if is_finite(a) and is_finite(b):
        return abs(Fraction(a) - Fraction(b))
    return Fraction(0) if a == b or (is_nan(a) and is_nan(b)) else _BEYOND_ANY


def mends(redone: Value | None, result: Value, true: Truth) -> bool:
    """Whether `redone` has under a quarter of the result's error, and is off by under 25%."""
    return distance(redone, true.value) < _capped(distance(result, true.value), true) / 4


def find_blame(steps: Sequence[Step], quick: Experiments, exact: Experiments) -> Blame:
    """The `quick` experiments choose the causes, and an `exact` one gives the mended result."""
    result, true = steps[-1].result, steps[-1].true
    if true.value is None:
        return Blame()
    troubled = [step for step in steps if step.trouble]
    if not distance(result.value, true.value):
        if is_finite(true.value):
            return Blame(harmless=tuple(troubled))
        return Blame(troubles=tuple(step for step in _path_to_undefined(steps[-1]) if step.trouble))

    trials = _Trials(steps, quick)
    weights = trials.weights()
    causes = _causes(trials, weights)
    least = min((weights[step] for step in causes), default=Fraction(0))
    one_rounding = abs(true.finite or Fraction(0)) * result.format.epsilon / 2
    troubles, harmless = [], []
    for step in troubled:
        if step.trouble and step.trouble.is_rounding:
            harm, matters = weights[step], step in causes
        else:
            harm = trials.harm_passed_on(step)
            matters = harm > 0 and harm >= least / 2 and step.follows(causes)
        if matters:
            troubles.append(step)
        elif harm <= one_rounding:
            harmless.append(step)
    if is_finite(true.value) and not result.is_finite:
        troubles.sort(key=trials.stays_finite)  # first, the one that explains the inf or NaN
    mended = exact.outcome(trials.untouched_by(causes))
    return Blame(tuple(causes), tuple(troubles), tuple(harmless), mended)


def _capped(harm: Fraction, true: Truth) -> Fraction:
    """Past 100% a result is simply wrong, so that one ruin cannot hide another."""
    return min(harm, abs(true.finite)) if true.finite else harm


def _path_to_undefined(step: Step) -> list[Step]:
    """The steps by which a true inf or NaN, such as that of 1/0, reaches this one."""
    pairs = zip(step.operands, step.sources, strict=True)
    trues = {operand: source.true.value or Fraction(0) for operand, source in pairs}
    sources = [operand for operand, true in trues.items() if is_nan(true)]
    sources += [operand for operand, true in trues.items() if not is_finite(true)]
    return [*_path_to_undefined(sources[0]), step] if sources else [step]


def _causes(trials: "_Trials", weights: dict[Step, Fraction]) -> list[Step]:
    """The heaviest roundings that mend the result. Those within a factor of 2 go together."""
    most_of_the_error = min(trials.error, sum(weights.values(), Fraction(0))) / 2
    chosen: list[Step] = []
    for lightest in sorted(set(weights.values()), reverse=True):
        chosen = [step for step, weight in weights.items() if weight >= lightest / 2]
        if sum(weights[step] for step in chosen) >= most_of_the_error and trials.mended_by(chosen):
            break
    # If one is enough, the others only cancel each other, unless they follow from it.
    for cause in chosen:
        if trials.mended_by([cause]):
            return [step for step in chosen if step.follows([cause])]
    return chosen


class _Trials:
    """The questions that the experiments answer."""

    def __init__(self, steps: Sequence[Step], experiments: Experiments) -> None:
        self._experiments = experiments
        self._steps, self._last, self._true = steps, steps[-1], steps[-1].true
        self._inexact = frozenset(step.number for step in steps if not step.is_exact)
        self.error = self._harm(self._last.result.value, self._true.value)

        # The error of a step counts only as far as it gets: a later step may cancel or drop it.
        self._reach: dict[Step, Fraction] = {self._last: self.error}
        for step in paced(steps[::-1]):
            carried = self._harm(self._keeping(step.lineage & self._inexact), self._true.value)
            self._reach[step] = min(self._reach[step], carried)
            for operand in step.operands:
                self._reach[operand] = max(self._reach.get(operand, Fraction(0)), self._reach[step])

    def weights(self) -> dict[Step, Fraction]:
        """For each step that rounds, how far that rounding moves the result."""
        weights = {}
        for step in paced(self._steps):
            if step.number in self._inexact:
                so_far = step.lineage & self._inexact
                moved = self._harm(self._keeping(so_far), self._keeping(so_far - {step.number}))
                weights[step] = min(moved, self._reach[step])
        return weights

    def harm_passed_on(self, step: Step) -> Fraction:
        """How far the result moves if this step's result alone is not the true one."""
        alone = self._keeping(frozenset([step.number]))
        return min(self._harm(alone, self._true.value), self._reach[step])

    def stays_finite(self, step: Step) -> bool:
        """Whether the result is still a number if the rounding stops after this step."""
        outcome = self._keeping(step.lineage & self._inexact)
        return outcome is not None and is_finite(outcome)

    def untouched_by(self, causes: Sequence[Step]) -> frozenset[int]:
        untouched = (step.number for step in self._steps if not step.follows(causes))
        return self._inexact.intersection(untouched)

    def mended_by(self, causes: Sequence[Step]) -> bool:
        return mends(self._keeping(self.untouched_by(causes)), self._last.result.value, self._true)

    def _harm(self, a: Value | None, b: Value | None) -> Fraction:
        return _capped(distance(a, b), self._true)

    def _keeping(self, rounded: frozenset[int]) -> Value | None:
        return self._experiments.outcome(rounded).value
