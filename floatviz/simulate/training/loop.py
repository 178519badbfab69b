"""The training loop."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from floatviz.simulate.arrays import Floats
from floatviz.simulate.training import kernels
from floatviz.simulate.training.history import Breakdown, Frame, History, frame_steps
from floatviz.simulate.training.network import Gradients, Network
from floatviz.simulate.training.optimizer import LossScaler, Optimizer, Update
from floatviz.simulate.training.picture import picture
from floatviz.simulate.training.recipes import Recipe
from floatviz.simulate.training.rounders import DTYPES, carrier_of
from floatviz.simulate.training.tasks import Setup, pixels

_STRIPS = 6  # of the picture, so that one's activations stay in the processor's cache


class Worked(NamedTuple):
    """All that one step worked out."""

    activations: list[Floats]
    errors: Floats
    scale: float
    gradients: Gradients
    update: Update | None  # None if the step was skipped


class Trainer:
    def __init__(self, setup: Setup, recipe: Recipe) -> None:
        carrier = carrier_of(recipe)
        self.network = Network(setup, recipe.forward, recipe.backward, carrier)
        self.optimizer = Optimizer(setup, recipe, carrier)
        self.scaler = LossScaler(recipe.scale)
        self.network.load(self.optimizer.kept.weights)
        self._batches = list(
            zip(*(part.astype(DTYPES[carrier]) for part in setup.batches()), strict=True)
        )
        self._places, self._colours = (part.astype(DTYPES[carrier]) for part in pixels())

    def take_step(self, step: int) -> Worked:
        places, colours = self._batches[(step - 1) % len(self._batches)]
        activations = self.network.forward(places)
        errors, scale = activations[-1] - colours, self.scaler.scale
        gradients = self.network.backward(activations, errors, scale)
        gradient = self.scaler.unscaled(gradients.of_weights)
        update = None if gradient is None else self.optimizer.update(gradient, step)
        self.network.load(self.optimizer.kept.weights)
        return Worked(activations, errors, scale, gradients, update)

    def frame(self, step: int) -> Frame:
        strips = np.split(self._places, _STRIPS)
        drawn = np.concatenate([self.network.forward(strip)[-1] for strip in strips])
        loss = kernels.mean_square((drawn - self._colours).ravel())
        if math.isnan(loss):
            return Frame(step, loss, None)
        shades = np.rint(255 * drawn.clip(0, 1)).astype(np.uint8)
        return Frame(step, loss, shades.reshape(picture().shape))


@np.errstate(all="ignore")
def first_frames(setup: Setup, recipes: Sequence[Recipe]) -> list[Frame]:
    """What each network draws before it has learnt anything."""
    return [Trainer(setup, recipe).frame(0) for recipe in recipes]


@np.errstate(all="ignore")
def simulate(
    setup: Setup, recipe: Recipe, progress: Callable[[float], None] | None = None
) -> History:
    trainer, framed = Trainer(setup, recipe), frame_steps(setup.steps)
    losses, lost, vanished = np.full((3, setup.steps), np.nan)
    skipped = np.zeros(setup.steps, bool)
    frames, breakdown = [trainer.frame(0)], None
    for index, step in enumerate(range(1, setup.steps + 1)):
        worked = trainer.take_step(step)
        losses[index] = kernels.mean_square(worked.errors.ravel())
        first_layer = worked.gradients.of_outputs[0].ravel(), worked.activations[1].ravel()
        vanished[index] = kernels.share_vanished(*first_layer)
        if worked.update:
            lost[index] = np.count_nonzero(worked.update.lost) / worked.gradients.of_weights.size
        else:
            skipped[index] = True
        weights = trainer.optimizer.kept.weights
        if not (math.isfinite(losses[index]) and np.isfinite(weights).all()):
            breakdown = breakdown or _breakdown(setup, step, worked)
            if np.isnan(weights).any():  # from here on, every loss is NaN
                break
        if step == framed[len(frames)]:
            frames.append(trainer.frame(step))
            if progress:
                progress(step / setup.steps)
    frames += [Frame(step, math.nan, None) for step in framed[len(frames) :]]
    scale = trainer.scaler.scale
    return History(setup, recipe, tuple(frames), losses, lost, vanished, skipped, scale, breakdown)


def _breakdown(setup: Setup, step: int, worked: Worked) -> Breakdown | None:
    """Look through a step's numbers in the order in which they were made."""
    made = [("forward", *each) for each in enumerate(worked.activations[1:], 1)]
    zero_divisors = 0
    if update := worked.update:
        made += [("backward", *each) for each in enumerate(worked.gradients.of_outputs, 1)][::-1]
        for box, flat in [
            ("backward", update.gradient),
            ("state", update.after.mean),
            ("state", update.after.square),
            ("update", update.amount),
            ("weights", update.after.weights),
        ]:
            made += [(box, *each) for each in enumerate(setup.layers_of(flat), 1)]
        if update.divisor is not None:
            zero_divisors = int(np.sum(update.divisor == 0))
    for box, layer, numbers in made:
        if not np.isfinite(numbers).all():
            return Breakdown(step, box, layer, zero_divisors)
    return None
