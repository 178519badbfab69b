"""From gradients to new weights. It rounds wherever torch's optimizers store a tensor."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode
from floatviz.simulate.arrays import Floats
from floatviz.simulate.training.recipes import DYNAMIC, Adding, Recipe, Scale
from floatviz.simulate.training.rounders import DTYPES, rounder
from floatviz.simulate.training.tasks import Setup

BETA_1, BETA_2 = 0.9, 0.999  # Adam's; the first is also SGD's momentum
FIRST_SCALE, STEPS_TO_GROW = 2**16, 2_000  # GradScaler's


class LossScaler:
    """It skips a step whose gradients are not finite. A dynamic one then halves its scale."""

    def __init__(self, scale: Scale) -> None:
        self.scale = float(FIRST_SCALE if scale == DYNAMIC else scale)
        self._is_on, self._is_dynamic = scale != 1, scale == DYNAMIC
        self._good_steps = 0

    def unscaled(self, gradient: Floats) -> Floats | None:
        """None if the step is to be skipped."""
        if not self._is_on:
            return gradient
        unscaled = gradient / self.scale if np.isfinite(gradient).all() else None
        if self._is_dynamic:
            self._good_steps += 1
            if unscaled is None:
                self.scale, self._good_steps = self.scale / 2, 0
            elif self._good_steps == STEPS_TO_GROW:
                self.scale, self._good_steps = self.scale * 2, 0
        return unscaled


class Kept(NamedTuple):
    """All that is kept of each parameter from one step to the next."""

    weights: Floats
    mean: Floats  # of the gradients; SGD's momentum
    square: Floats  # Adam's mean of their squares
    carry: Floats  # what Kahan's method has still to add


class Update(NamedTuple):
    """One step of the optimizer, with what it worked out on the way."""

    before: Kept
    after: Kept
    gradient: Floats
    rate: float  # with Adam's correction of the mean
    correction: float  # Adam's, of the divisor
    divisor: Floats | None
    wanted: Floats  # what should be taken from each weight
    amount: Floats  # the same, in the update's format
    lost: NDArray[np.bool_]  # where an update that was not 0 left no trace


class Optimizer:
    def __init__(self, setup: Setup, recipe: Recipe, carrier: Format) -> None:
        self._setup, self._recipe, self._carrier = setup, recipe, carrier
        self._to_weights = rounder(recipe.weights, carrier)
        self._to_state = rounder(recipe.state, carrier)
        self._to_update = rounder(recipe.update, carrier)
        weights = self._to_weights(setup.first_weights().astype(DTYPES[carrier]))
        self.kept = Kept(weights, *np.zeros((3, weights.size), weights.dtype))
        self._beta_1_power = self._beta_2_power = 1.0

    def update(self, gradient: Floats, step: int) -> Update:
        before, to_state = self.kept, self._to_state
        rate, correction = self._setup.rate_at(step), 1.0
        if self._setup.optimizer == "adam":
            self._beta_1_power *= BETA_1
            self._beta_2_power *= BETA_2
            rate, correction = rate / (1 - self._beta_1_power), math.sqrt(1 - self._beta_2_power)
            mean = to_state(before.mean + 0.1 * (gradient - before.mean))
            square = to_state(to_state(BETA_2 * before.square) + 0.001 * gradient * gradient)
            root = to_state(to_state(np.sqrt(square)) / correction)
            divisor = to_state(root + self._setup.epsilon)
            wanted = rate * mean / divisor
        else:
            mean = to_state(to_state(BETA_1 * before.mean) + gradient)
            square, divisor, wanted = before.square, None, rate * mean
        amount = self._to_update(wanted)
        weights, carry, unmoved = self._take(amount, step)
        self.kept, lost = Kept(weights, mean, square, carry), unmoved & (wanted != 0)
        return Update(before, self.kept, gradient, rate, correction, divisor, wanted, amount, lost)

    def _take(self, amount: Floats, step: int) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        """The weights less `amount`, the carry, and where `amount` made no difference."""
        old, carry, to_weights = self.kept.weights, self.kept.carry, self._to_weights
        if self._recipe.adding is Adding.KAHAN:
            owed = to_weights(carry - amount)
            new = to_weights(old + owed)
            return new, to_weights(owed - to_weights(new - old)), owed == carry
        unrounded = old - amount
        if self._recipe.adding is Adding.STOCHASTIC:
            seed = self._setup.rounding_seed(step)
            at_random = rounder(self._recipe.weights, self._carrier, Mode.STOCHASTIC, seed)
            return at_random(unrounded), carry, unrounded == old  # any chance to move counts
        new = to_weights(unrounded)
        return new, carry, new == old
