"""The training step as six boxes, each with the settings that the visitor can change."""

from typing import Any

import streamlit as st

from floatviz.exact.formats import FORMATS, Format
from floatviz.exact.printing import about, power
from floatviz.exact.words import counted
from floatviz.simulate.training.history import History
from floatviz.simulate.training.recipes import DYNAMIC, Adding, Recipe
from floatviz.studies.training.experiments import box_that_broke
from floatviz.studies.training.verdict import share
from floatviz.ui import address, assets, edits, layout, palette
from floatviz.ui.training import work
from floatviz.ui.training.form import Race

_BOXES = {
    "weights": ("Weights", "are kept between steps"),
    "forward": ("Forward", "draws the pixels"),
    "scale": ("Loss scale", "enlarges the gradients"),
    "backward": ("Backward", "finds the gradients"),
    "state": ("Optimizer state", "averages them"),
    "update": ("Update", "is added to the weights"),
}
_SCALES = {"1": "none", DYNAMIC: DYNAMIC, **{str(2**n): power(n) for n in (4, 8, 12, 16, 20, 24)}}
_ADDINGS = {
    Adding.NEAREST: "to nearest",
    Adding.STOCHASTIC: "stochastically",
    Adding.KAHAN: "by Kahan",
}


def show(race: Race) -> None:
    here, place = address.current(), st.container()  # which stays put, however many runs follow
    verdict = work.verdict(race)
    blamed = {cause.box for cause in verdict.explanation.causes}
    counts = _counts(verdict.history)
    boxes = [
        {
            "title": title,
            "job": job,
            "colour": _colour(getattr(race.focus, box)),
            "menus": _menus(race.focus, box, title),
            "count": counts.get(box, ""),
            "isBlamed": box in blamed,
        }
        for box, (title, job) in _BOXES.items()
    ]
    with place:
        assets.component("training_diagram.js")(
            key="training-diagram",
            data={"target": here.target, "answered": edits.line().answered, "boxes": boxes},
        )
    if "edit" in here.refused:
        layout.problem(here.refused["edit"])
    setup = race.setup
    layout.note(
        "Change any box, and the new recipe joins the race. The network has "
        f"{counted(setup.depth, f'hidden {setup.activation} layer')} and "
        f"{counted(setup.parameters, 'weight')}. From a pixel's place, it learns its colour."
    )


def _colour(setting: object) -> str:
    return palette.style(setting).colour if isinstance(setting, Format) else palette.REFERENCE


def _menus(recipe: Recipe, box: str, title: str) -> list[dict[str, Any]]:
    choices = _SCALES if box == "scale" else {name: name for name in FORMATS}
    example = "1000" if box == "scale" else "e6m9"
    menus = [_menu(recipe, box, title, choices) | {"example": example}]
    if box == "update":
        menus.append(_menu(recipe, "adding", "How the update is added", _ADDINGS))
    return menus


def _menu(recipe: Recipe, box: str, label: str, choices: dict[Any, str]) -> dict[str, Any]:
    chosen = str(getattr(recipe, box))
    listed = choices if chosen in choices else choices | {chosen: chosen}
    return {"box": box, "label": label, "chosen": chosen, "choices": list(listed.items())}


def _counts(history: History) -> dict[str, str]:
    """What was counted over the whole run, by the box where it shows."""
    counts = {}
    if history.share_lost >= 0.01:
        counts["weights"] = f"{share(history.share_lost)} of all updates lost"
    if history.share_vanished >= 0.01:
        counts["backward"] = f"{share(history.share_vanished)} vanish in layer 1"
    if history.recipe.scale != 1:
        counts["scale"] = f"{counted(history.steps_skipped, 'step')} skipped"
    if history.recipe.scale == DYNAMIC:
        counts["scale"] += f", ends at {about(history.last_scale, 7)}"
    if history.breakdown and (box := box_that_broke(history)):
        counts[box] = f"breaks at step {history.breakdown.step:,}"
    return counts
