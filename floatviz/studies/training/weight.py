"""One weight's update, in words and as code that Formula works out to the same bits."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode
from floatviz.exact.printing import about, brief
from floatviz.exact.results import Result
from floatviz.exact.rounding import round_value
from floatviz.simulate.arrays import Floats
from floatviz.simulate.training.optimizer import Update
from floatviz.simulate.training.recipes import Adding, Recipe
from floatviz.simulate.training.rounders import DTYPES, carrier_of
from floatviz.simulate.training.tasks import Setup

_DIGITS = 9
_HOW_IT_MOVED = {
    Adding.NEAREST: "In",
    Adding.STOCHASTIC: "Rounded at random to",
    Adding.KAHAN: "With what was carried from earlier steps, in",
}


class Calculation(NamedTuple):
    """The arguments of `fv.evaluate`."""

    formula: str
    format: Format
    variables: dict[str, str]
    mode: Mode


class WeightUpdate(Result, eq=False):
    setup: Setup
    recipe: Recipe
    step: int
    update: Update
    index: int

    def of(self, numbers: Floats) -> float:
        """This weight's entry in one of the update's arrays."""
        return float(numbers[self.index])

    @property
    def before(self) -> float:
        return self.of(self.update.before.weights)

    @property
    def after(self) -> float:
        return self.of(self.update.after.weights)

    @property
    def change(self) -> float:
        """What should have been added to it."""
        return -self.of(self.update.wanted)

    @property
    def layer(self) -> int:
        ends = np.cumsum([rows * columns for rows, columns in self.setup.shapes])
        return int(np.searchsorted(ends, self.index, side="right")) + 1

    @property
    def finding(self) -> str:
        start = f"At step {self.step:,}, weight {self.index:,} is"
        if not math.isfinite(self.before):
            return f"{start} already {_shown(self.before)}."
        start += f" {_shown(self.before)}"
        divisor = self.update.divisor
        if divisor is not None and self.of(divisor) == 0:
            return (
                f"{start}. Adam's divisor is 0 in {self.recipe.state}, "
                f"so the weight becomes {_shown(self.after)}."
            )
        if not (math.isfinite(self.change) and math.isfinite(self.after)):
            return f"{start}, and its update turns it into {_shown(self.after)}."
        if self.change == 0:
            return f"{start}, and its update is 0."
        return f"{start} and should change by {about(self.change)}. {self._outcome()}"

    def _outcome(self) -> str:
        weights, adding = self.recipe.weights, self.recipe.adding
        if self.after != self.before:
            return f"{_HOW_IT_MOVED[adding]} {weights} it becomes {_shown(self.after)}."
        if self.of(self.update.amount) == 0:
            return f"That is 0 in {self.recipe.update}, so the update is lost."
        stored = round_value(self.before, weights, Mode.NEAREST_EVEN)
        neighbour = stored.next_up() if self.change > 0 else stored.next_down()
        gap = abs(float(neighbour) - self.before) if neighbour else math.inf
        if not 0 < gap < math.inf:
            return f"{weights} has no finite value that way, so the weight stays as it is."
        too_far = f"The next value of {weights} is {about(gap)} away"
        if self.update.lost[self.index]:
            return f"{too_far}, so the weight stays as it is, and the update is lost."
        if adding is Adding.KAHAN:
            carry = about(self.of(self.update.after.carry))
            return f"{too_far}, so the weight stays, and {carry} is carried to the next step."
        chance = about(100 * abs(self.of(self.update.amount)) / gap, 2)
        return f"{too_far}, so it had a {chance}% chance to move there, and this time it stays."

    @property
    def calculation(self) -> Calculation:
        """From the gradient to the new weight.

        Formula would make random draws of its own, so for stochastic rounding this is only the
        last subtraction, rounded the way that the draw went.
        """
        update, carrier = self.update, carrier_of(self.recipe)
        given = {"w": self.before}
        if self.recipe.adding is Adding.STOCHASTIC:
            given["update"] = self.of(update.amount)
            lines, mode = [self._rounded("w - update", self.recipe.weights)], self._way_of_draw()
        else:
            given |= {"g": self.of(update.gradient), "m": self.of(update.before.mean)}
            given["rate"] = update.rate
            if update.divisor is not None:
                given |= {"v": self.of(update.before.square), "eps": self.setup.epsilon}
                given["correction"] = update.correction
            if self.recipe.adding is Adding.KAHAN:
                given["carry"] = self.of(update.before.carry)
            lines, mode = [*self._optimizer_lines(), *self._adding_lines()], Mode.NEAREST_EVEN
        variables = {name: str(DTYPES[carrier](value)) for name, value in given.items()}
        return Calculation("\n".join(lines), carrier, variables, mode)

    def _optimizer_lines(self) -> list[str]:
        state, carrier = self.recipe.state, carrier_of(self.recipe)

        def kept(code: str) -> str:
            return self._rounded(code, state)

        if self.update.divisor is None:
            return [
                f"m = {kept(kept('0.9*m') + ' + g')}",
                f"update = {self._rounded('rate * m', self.recipe.update)}",
            ]
        root = kept("sqrt(v)" if self._rounds_alike(state) else f"sqrt({carrier}(v))")
        return [
            f"m = {kept('m + 0.1*(g - m)')}",
            f"v = {kept(kept('0.999*v') + ' + 0.001*g*g')}",
            f"divisor = {kept(kept(root + ' / correction') + ' + eps')}",
            f"update = {self._rounded('rate * m / divisor', self.recipe.update)}",
        ]

    def _adding_lines(self) -> list[str]:
        weights = self.recipe.weights
        if self.recipe.adding is Adding.KAHAN:
            owed = self._rounded("carry - update", weights)
            return [f"owed = {owed}", self._rounded("w + owed", weights)]
        if weights.holds(self.recipe.update) and self._rounds_alike(weights):
            return [f"{self._rounded('w', weights)} - update"]  # Formula can then name absorption
        return [self._rounded("w - update", weights)]

    def _rounded(self, code: str, format: Format) -> str:
        return code if format == carrier_of(self.recipe) else f"{format}({code})"

    def _rounds_alike(self, format: Format) -> bool:
        """Whether an operation in a format gives what it does by way of the carrier (Figueroa)."""
        carrier = carrier_of(self.recipe)
        return format == carrier or 2 * format.precision + 2 <= carrier.precision

    def _way_of_draw(self) -> Mode:
        numbers = self.before, self.of(self.update.amount), self.after
        if not all(map(math.isfinite, numbers)):
            return Mode.NEAREST_EVEN
        before, amount, after = map(Fraction, numbers)
        return Mode.UP if after >= before - amount else Mode.DOWN


def _shown(number: float) -> str:
    return "NaN" if math.isnan(number) else brief(number, _DIGITS)
