"""`fv.train`."""

from functools import partial

from floatviz.exact.results import Result, Table, worked_once
from floatviz.simulate.arrays import Floats
from floatviz.simulate.training.history import Frame, History
from floatviz.simulate.training.loop import simulate
from floatviz.simulate.training.recipes import REFERENCE, Recipe, get_recipe
from floatviz.simulate.training.tasks import Setup, checked_setup
from floatviz.studies.training.experiments import explain
from floatviz.studies.training.memory import bytes_by_part
from floatviz.studies.training.moment import Moment, replay
from floatviz.studies.training.verdict import Verdict


class TrainingRun(Result, eq=False):
    """Its finding and its remedy take further runs, which are made when first asked for."""

    history: History

    @property
    def recipe(self) -> Recipe:
        return self.history.recipe

    @property
    def setup(self) -> Setup:
        return self.history.setup

    @property
    def loss(self) -> float:
        """The mean squared error over the whole picture, after the last step."""
        return self.history.loss

    @property
    def losses(self) -> Floats:
        """Each step's loss, on its own batch."""
        return self.history.losses

    @property
    def frames(self) -> tuple[Frame, ...]:
        """The whole picture and its loss, at up to 61 steps from the start to the end."""
        return self.history.frames

    @property
    def bytes_per_parameter(self) -> dict[str, float]:
        return bytes_by_part(self.recipe, self.setup.optimizer)

    @property
    def remedy(self) -> "TrainingRun | None":
        """The rerun that mended this run, if it fell behind fp32."""
        remedy = self._verdict.explanation.remedy
        return TrainingRun(remedy) if remedy else None

    def at(self, step: int) -> Moment:
        """The gradients and the updates of one step, counted from 1."""
        return replay(self.setup, self.recipe, step)

    @property
    def finding(self) -> str:
        return self._verdict.finding

    def _figure(self) -> Table:
        return self._verdict._figure()

    @worked_once
    def _verdict(self) -> Verdict:
        rerun = partial(simulate, self.setup)
        reference = self.history if self.recipe == REFERENCE else rerun(REFERENCE)
        return Verdict(self.history, reference, explain(self.history, reference, rerun))


def train(
    recipe: object = "fp32",
    *,
    task: str = "picture",
    seed: int = 0,
    optimizer: str = "adam",
    rate: float | str | None = None,
    epsilon: float | str | None = None,
    depth: int | None = None,
    steps: int | None = None,
    weights: object = None,
    forward: object = None,
    scale: float | str | None = None,
    backward: object = None,
    state: object = None,
    update: object = None,
    adding: str | None = None,
) -> TrainingRun:
    """Train a small network to draw a picture, rounding as `recipe` says.

    `recipe` is fp32, fp16, bf16, fp16-unscaled, fp16-mixed, bf16-mixed, bf16-stochastic,
    bf16-kahan or fp8, or any format to use throughout. `task` is "picture" or "deep", and
    `optimizer` is "adam" or "sgd". `rate`, Adam's `epsilon`, `depth` (the hidden layers) and
    `steps` are the task's own unless given.

    The other options each change one box of the recipe. `weights`, `forward`, `backward`,
    `state` and `update` take a format. `scale` is the loss scale: "dynamic" or a whole number.
    `adding` is "nearest", "stochastic" or "kahan".

    Returns the run, with `.loss`, `.losses` and `.finding`. The same arguments always give the
    same bits. Raises InputError for a bad argument.
    """
    boxes = {
        "weights": weights,
        "forward": forward,
        "scale": scale,
        "backward": backward,
        "state": state,
        "update": update,
        "adding": adding,
    }
    changes = {box: given for box, given in boxes.items() if given is not None}
    setup = checked_setup(
        task=task,
        optimizer=optimizer,
        rate=rate,
        epsilon=epsilon,
        depth=depth,
        steps=steps,
        seed=seed,
    )
    return TrainingRun(simulate(setup, get_recipe(recipe).changed(changes)))
