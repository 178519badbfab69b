"""The Training page's controls, and the race that they ask for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import streamlit as st

from floatviz.exact.errors import InputError
from floatviz.exact.printing import about
from floatviz.simulate.training.recipes import RECIPES, REFERENCE, Recipe, get_recipe
from floatviz.simulate.training.tasks import (
    MAX_DEPTH,
    MAX_STEPS,
    OPTIMIZERS,
    TASKS,
    Setup,
    checked_setup,
)
from floatviz.ui import address, controls
from floatviz.ui.address import Address

MAX_RECIPES = 12
USUAL_RECIPES = ("fp32", "bf16", "bf16-mixed")

PRESETS = {
    "bf16 stalls": {},
    "fp16 is NaN": {"recipes": "fp32,fp16,fp16-mixed"},
    "Loss scaling": {"task": "deep", "recipes": "fp32,fp16-unscaled,fp16-mixed"},
    "Too much scale": {"recipes": "fp32,fp16-mixed/scale:1048576,fp16-mixed"},
    "No master weights": {"recipes": "bf16,bf16-stochastic,bf16-kahan"},
    "fp8": {"recipes": "fp32,fp8,bf16-mixed"},
    "All nine": {"recipes": ",".join(RECIPES), "recipe": "bf16"},
}
_TASK_NAMES = {"picture": "Picture", "deep": "Deep"}


class Race(NamedTuple):
    setup: Setup
    recipes: tuple[Recipe, ...]
    focus: Recipe  # the one that the finding and the parts below it are about


def draw() -> Race:
    with controls.row():
        task = controls.choice(
            "task",
            "Task",
            "picture",
            _TASK_NAMES,
            buttons=True,
            clears=["rate", "epsilon", "depth", "steps", "at", "weight"],
            label_visibility="collapsed",
        )
        with controls.more("Recipes", evident=["recipes"]):
            _choose_recipes()
        with controls.more():
            options = _options(task)
    controls.presets({name: address.to("training", **preset) for name, preset in PRESETS.items()})
    return Race(checked_setup(task=task, **options), *racers(address.current()))


def _options(task: str) -> dict[str, Any]:
    usual = TASKS[task]
    optimizer = controls.choice("optimizer", "Optimizer", "adam", OPTIMIZERS, clears=["rate"])
    options: dict[str, Any] = {"optimizer": optimizer}
    options["rate"] = controls.text("rate", "Learning rate", about(usual.rates[optimizer]))
    if optimizer == "adam":
        options["epsilon"] = controls.text("epsilon", "Adam's epsilon", about(usual.epsilon))
    options["depth"] = controls.integer(
        "depth", "Hidden layers", usual.depth, 1, MAX_DEPTH, clears=["weight"]
    )
    options["steps"] = controls.integer(
        "steps", "Steps", usual.steps, 1, MAX_STEPS, clears=["at"], step=500
    )
    return options | {"seed": controls.seed()}


def _choose_recipes() -> None:
    racing = [recipe.spelling for recipe in racers(address.current())[0]]

    def pills(chosen: list[str], binding: dict[str, Any]) -> None:
        st.pills(
            "Recipes to race",
            list(dict.fromkeys([*RECIPES, *chosen])),
            selection_mode="multi",
            format_func=lambda spelling: get_recipe(spelling).name,
            **binding,
        )

    def focus_on_newcomer(chosen: list[str]) -> dict[str, str | None]:
        return {"recipe": next((each for each in chosen if each not in racing), None)}

    controls.bound("recipes", _spellings, list(USUAL_RECIPES), pills, implies=focus_on_newcomer)


def _spellings(typed: str) -> list[str]:
    items = [item for item in typed.replace(";", ",").split(",") if item.strip()]
    if not 1 <= len(items) <= MAX_RECIPES:
        raise InputError(f"Choose from 1 to {MAX_RECIPES} recipes.")
    return list(dict.fromkeys(get_recipe(item).spelling for item in items))


def racers(here: Address) -> tuple[tuple[Recipe, ...], Recipe]:
    """The recipes that race, and the focus: by default, the first of them that is not fp32."""
    recipes = list(map(get_recipe, here.read("recipes", _spellings, list(USUAL_RECIPES))))
    first = next((recipe for recipe in recipes if recipe != REFERENCE), REFERENCE)
    focus = here.read("recipe", get_recipe, first)
    return tuple(dict.fromkeys([*recipes, focus])), focus


def joined_by(
    new: Recipe, recipes: Sequence[Recipe], edited: Recipe | None = None
) -> dict[str, Any]:
    """The parameters of a race with a new focus. An `edited` recipe stays only if it is named."""
    staying = [each for each in recipes if each != edited or each in RECIPES.values()]
    if new not in staying:
        staying = [*staying[: MAX_RECIPES - 1], new]
    return {"recipes": [recipe.spelling for recipe in staying], "recipe": new.spelling}


def paused_at(race: Race) -> int | None:
    """The step at which the visitor stopped the playback, if they did."""
    return address.current().read("at", controls.whole_number(0, race.setup.steps), None)
