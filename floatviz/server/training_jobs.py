"""The Training page's jobs. Each run is one, so races share the runs that they have in common."""

from collections.abc import Sequence

from floatviz.device import remote
from floatviz.server.jobs import Job
from floatviz.simulate.training.history import Frame, History
from floatviz.simulate.training.idioms import Idiom
from floatviz.simulate.training.loop import first_frames, simulate
from floatviz.simulate.training.recipes import Recipe
from floatviz.simulate.training.tasks import Setup
from floatviz.studies.training.moment import Moment, replay


def starts(setup: Setup, recipes: Sequence[Recipe]) -> Job[list[Frame]]:
    return Job.of(first_frames, setup, recipes).shared(repr((setup, list(map(str, recipes)))))


def run(setup: Setup, recipe: Recipe) -> Job[History]:
    return Job.reporting(simulate, setup, recipe).shared(f"{setup} {recipe}")


def moment(setup: Setup, recipe: Recipe, step: int) -> Job[Moment]:
    return Job.reporting(replay, setup, recipe, step).shared(f"{setup} {recipe} {step}")


def in_torch(setup: Setup, idiom: Idiom, kind: str) -> Job[list[float]]:
    return Job.in_slices(remote.training.run, setup, idiom, kind).shared(f"{setup} {idiom} {kind}")
