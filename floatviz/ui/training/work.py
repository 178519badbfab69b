"""Getting a race's runs from the worker."""

from functools import partial

from floatviz.server import training_jobs
from floatviz.simulate.training.history import History
from floatviz.simulate.training.recipes import REFERENCE, Recipe
from floatviz.studies.training.experiments import explain
from floatviz.studies.training.verdict import Verdict
from floatviz.ui import live
from floatviz.ui.training.form import Race


def history(race: Race, recipe: Recipe) -> History:
    return live.run(training_jobs.run(race.setup, recipe), f"Training in {recipe}")


def verdict(race: Race) -> Verdict:
    """The reruns are jobs like any other, so a remedy is ready when the visitor asks to see it."""
    run = partial(history, race)
    others = tuple(run(recipe) for recipe in race.recipes if recipe != race.focus)
    focus, reference = run(race.focus), run(REFERENCE)
    return Verdict(focus, reference, explain(focus, reference, run), others)
