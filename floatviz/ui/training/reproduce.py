"""The run in focus as torch code, and that code's curve from the live device."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict

import streamlit as st

from floatviz.exact.results import render
from floatviz.server import training_jobs
from floatviz.simulate.training.idioms import idiom_of
from floatviz.simulate.training.recipes import Recipe
from floatviz.simulate.training.tasks import Setup, checked_setup
from floatviz.studies.training.in_torch import BesideTorch
from floatviz.ui import charts, controls, layout, live, palette, snippets
from floatviz.ui.training import work
from floatviz.ui.training.form import Race


def show(race: Race) -> None:
    st.code(snippet(race.setup, race.focus))
    idiom = idiom_of(race.focus)
    if not idiom:
        layout.note(
            f"torch has no built-in way to train in {race.focus}, so this is only the simulation. "
            "It has one for fp32, for fp16 and bf16 throughout, and for both of them mixed."
        )
    elif controls.toggle("live", "Run this in torch, here"):
        device = live.device()
        losses = live.run(
            training_jobs.in_torch(race.setup, idiom, device.kind), "Training in torch"
        )
        both = BesideTorch(work.history(race, race.focus), tuple(losses))
        layout.finding(both.finding, source=live.measured_on(device))
        _curves(both, device.name)


def snippet(setup: Setup, recipe: Recipe) -> str:
    code = render(
        "training.py.txt",
        arguments=_arguments(setup, recipe),
        setup=setup,
        idiom=idiom_of(recipe),
        dtypes=snippets.TORCH_DTYPES,
    )
    return code.unescape()  # `render` escapes for HTML, and this is Python


def _arguments(setup: Setup, recipe: Recipe) -> str:
    """Those of `fv.train` that are not at their default."""
    usual = asdict(checked_setup(task=setup.task, optimizer=setup.optimizer))
    usual |= {"task": "picture", "optimizer": "adam"}
    options = {name: value for name, value in asdict(setup).items() if value != usual[name]}
    base, changes = recipe.nearest()
    named = [
        f"{name}={json.dumps(value, default=str)}" for name, value in (options | changes).items()
    ]
    return ", ".join([json.dumps(base), *named])


def _curves(both: BesideTorch, device: str) -> None:
    frames, format = both.history.frames, both.history.recipe.forward
    steps = [frame.step for frame in frames]
    simulated = charts.line(steps, _drawable([frame.loss for frame in frames]), format)
    marker = {"color": palette.REFERENCE, "symbol": "circle-open", "size": 8}
    measured = charts.points(steps, _drawable(both.measured), marker)
    charts.show(
        [
            simulated | {"name": "simulated"},
            measured | {"name": charts.label(f"torch, on {device}")},
        ],
        alt="The loss at each step, simulated and measured in torch",
        xaxis=charts.axis("step"),
        yaxis=charts.axis("loss", log=True),
    )


def _drawable(losses: Sequence[float]) -> list[float | None]:
    return [loss if math.isfinite(loss) else None for loss in losses]
