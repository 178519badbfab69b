"""One step of a run, looked at closely. A run is repeatable, so the step is reached by a replay."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from floatviz.exact.errors import InputError, as_whole_number, quoted
from floatviz.exact.printing import about
from floatviz.exact.results import Result, Table
from floatviz.simulate.arrays import Floats
from floatviz.simulate.training.loop import Trainer
from floatviz.simulate.training.network import Network
from floatviz.simulate.training.optimizer import Update
from floatviz.simulate.training.recipes import Recipe
from floatviz.simulate.training.rounders import carrier_of
from floatviz.simulate.training.tasks import Setup, checked_count
from floatviz.studies.training.verdict import share
from floatviz.studies.training.weight import WeightUpdate

_STEPS_A_REPORT = 50


class LayerGradients(NamedTuple):
    """The gradients of a layer's outputs, times the loss scale."""

    # Were the backward pass not rounded: the share whose size is from 2^n to 2^(n + 1), by n.
    sizes: dict[int, float]
    typical: float  # the median of those sizes
    vanished: float  # the share that rounding made 0
    not_finite: float  # the share that it made inf or NaN


class Moment(Result, eq=False):
    setup: Setup
    recipe: Recipe
    step: int
    scale: float
    layers: tuple[LayerGradients, ...]  # from the input's end; none if the forward pass broke
    update: Update | None  # None if the step was skipped

    @property
    def finding(self) -> str:
        start, format = f"At step {self.step:,}", self.recipe.backward
        if not self.layers:
            return f"{start} the forward pass gives inf or NaN, so there are no gradients to see."
        if self.scale != 1:
            start += f", with the loss multiplied by {about(self.scale, 7)}"
        if not self.update:
            return f"{start}, some gradients do not fit {format}, so the step is skipped."
        numbered = list(enumerate(self.layers, 1))
        number, worst = max(numbered, key=lambda pair: pair[1].not_finite)
        if worst.not_finite:
            return (
                f"{start}, {share(worst.not_finite)} of layer {number}'s gradients are inf or NaN "
                f"in {format}."
            )
        number, worst = max(numbered, key=lambda pair: pair[1].vanished)
        if worst.vanished < 0.01:
            return f"{start}, under 1% of any layer's gradients vanish in {format}."
        return (
            f"{start}, {share(worst.vanished)} of layer {number}'s gradients vanish. A typical one "
            f"would be {about(worst.typical, 2)}, and the smallest value of {format} is "
            f"{about(format.smallest, 2)}."
        )

    def _figure(self) -> Table:
        rows = [
            (number, about(layer.typical, 2), share(layer.vanished))
            for number, layer in enumerate(self.layers, 1)
        ]
        return Table(("Layer", "Typical gradient", "Vanished"), rows)

    def weight(self, index: int | None = None) -> WeightUpdate:
        """One parameter's update: by default the first that broke, or else a typical one.

        Raises InputError if the step was skipped, or if there is no such parameter.
        """
        if not self.update:
            raise InputError(f"Step {self.step:,} was skipped, so no weight was updated.")
        place = _telling(self.update) if index is None else as_whole_number(index)
        if place is None or not 0 <= place < self.setup.parameters:
            last = self.setup.parameters - 1
            raise InputError(f"The weights are numbered from 0 to {last:,}, not {quoted(index)}.")
        return WeightUpdate(self.setup, self.recipe, self.step, self.update, place)


@np.errstate(all="ignore")
def _telling(update: Update) -> int:
    broken = np.flatnonzero(~np.isfinite(update.after.weights))
    if broken.size:
        return int(broken[0])
    order = np.argsort(abs(update.wanted / update.before.weights), kind="stable")
    return int(order[order.size // 2])


@np.errstate(all="ignore")
def replay(
    setup: Setup, recipe: Recipe, step: int, progress: Callable[[float], None] | None = None
) -> Moment:
    step, trainer = checked_count(step, "The step", setup.steps), Trainer(setup, recipe)
    for earlier in range(1, step):
        trainer.take_step(earlier)
        if progress and earlier % _STEPS_A_REPORT == 0:
            progress(earlier / step)
    carrier = carrier_of(recipe)
    unrounded = Network(setup, recipe.forward, carrier, carrier)
    unrounded.load(trainer.optimizer.kept.weights)
    worked = trainer.take_step(step)
    layers: tuple[LayerGradients, ...] = ()
    if np.isfinite(worked.errors).all():
        wanted = unrounded.backward(worked.activations, worked.errors, worked.scale)
        layers = tuple(map(_compared, wanted.of_outputs, worked.gradients.of_outputs))
    return Moment(setup, recipe, step, worked.scale, layers, worked.update)


def _compared(wanted: Floats, rounded: Floats) -> LayerGradients:
    sizes = abs(wanted[np.isfinite(wanted) & (wanted != 0)])
    powers, counts = np.unique(np.frexp(sizes)[1] - 1, return_counts=True)
    return LayerGradients(
        dict(zip(powers.tolist(), (counts / wanted.size).tolist(), strict=True)),
        float(np.median(sizes)) if sizes.size else 0.0,
        float(np.mean((rounded == 0) & (wanted != 0))),
        float(np.mean(~np.isfinite(rounded))),
    )
