"""The first screen: the player, the finding and the remedy.

The player is sent first, with each network's picture before any training. Each run then follows
in an element of its own, which Streamlit does not send again while it stays the same.
"""

from collections import Counter
from functools import partial
from typing import Any

import streamlit as st
from markupsafe import Markup

from floatviz.server import cache, training_jobs
from floatviz.simulate.training.history import frame_steps
from floatviz.simulate.training.recipes import Recipe
from floatviz.studies.training.verdict import Verdict
from floatviz.ui import address, assets, edits, layout, live, palette
from floatviz.ui.markup import tag
from floatviz.ui.training import form, reels, work
from floatviz.ui.training.form import Race

# A curve has the colour of its forward pass's format. Those that share one differ in their dashes.
_DASHES = ("none", "5 10", "0.5 6", "10 6 0.5 6", "16 9", "2 12")


def show(race: Race) -> None:
    _player(race)
    words, hidden = st.container(key="training-finding"), st.container(key="training-reels")
    for place, recipe in enumerate(race.recipes):
        with words:
            history = work.history(race, recipe)
        name = _reel_name(race, recipe)
        reel = cache.remembered(f"reel {name}".encode(), partial(reels.of_history, history))
        with hidden:
            assets.component("training_reel.js")(key=f"reel-{place}", data={"name": name} | reel)
    with words:
        verdict = work.verdict(race)
        remedy, others = _remedy(race, verdict), verdict.of_the_others
        gap = Markup(" <br>") if remedy and others else " "  # or the link would seem to be theirs
        layout.finding(verdict.of_the_run, remedy, gap, others, source="simulated")


def _player(race: Race) -> None:
    start = training_jobs.starts(race.setup, race.recipes)
    first_frames = live.run(start, "Getting the networks ready")
    racers = [
        style | {"reel": _reel_name(race, recipe), "start": reels.of_frames([frame])}
        for recipe, style, frame in zip(race.recipes, _styles(race), first_frames, strict=True)
    ]
    assets.component("training_player.js")(
        key="training-player",
        data={
            "target": address.current().target,
            "answered": edits.line().answered,
            "picture": reels.target(),
            "steps": frame_steps(race.setup.steps),
            "racers": racers,
            "focus": race.focus.spelling,
            "at": form.paused_at(race),
        },
    )


def _styles(race: Race) -> list[dict[str, Any]]:
    styles, taken = [], Counter[str]()
    for recipe in race.recipes:
        colour = palette.style(recipe.forward).colour
        dash = _DASHES[taken[colour] % len(_DASHES)]
        taken[colour] += 1
        styles.append(
            {"name": recipe.name, "recipe": recipe.spelling, "colour": colour, "dash": dash}
        )
    return styles


def _reel_name(race: Race, recipe: Recipe) -> str:
    return f"{race.setup} {recipe}"


def _remedy(race: Race, verdict: Verdict) -> list[str | Markup]:
    remedy = verdict.explanation.remedy
    if not remedy:
        return []
    here, changes = address.current(), form.joined_by(remedy.recipe, race.recipes)
    if not {"gradients", "update"} & set(layout.opened()):  # whose step is worth keeping
        changes["at"] = None
    href = here.changed(**changes)
    if here.outer:
        href = here.outer.changed(**{address.EDITED: href.partition("?")[2]})
    return [" ", tag("a.remedy", "Watch that run", href=href, data_link="stay")]
