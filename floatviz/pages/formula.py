"""The Formula page."""

import re

from floatviz.studies.formula.asked import Asked, read_variables
from floatviz.ui import address, controls, layout, terms
from floatviz.ui.formula import cuda, steps, views
from floatviz.ui.formula.presets import PRESETS, SECOND_FORMULAS
from floatviz.ui.formula.shared import in_cudas_names, warm_up

HELP = (
    "Arithmetic, or some lines of torch, numpy, C, CUDA or a shader, such as the body of a "
    "`forward`. Nothing is executed. Enter sends a formula of one line, "
    "and Ctrl+Enter any code."
)
_MOST_LINES = 5
_ONE_LINE = 28  # characters of the variables


def main() -> None:
    here, stale = address.current(), ["step", "var"]
    if here.values.get("g") in SECOND_FORMULAS:
        stale.append("g")  # it belongs with its preset's formula, and not with the next one typed
    lines = min(max(here.values.get("f", "").count("\n") + 1, 2), _MOST_LINES)
    with controls.row():
        formula = controls.text(
            "f", "Formula", "x / sqrt(x*x + 1e-6)", lines=lines, clears=stale, help=HELP
        )
        example = "x = 300" if re.search(r"\bx\b", formula) else ""
        rows = lines if len(here.values.get("vars", "")) > _ONE_LINE else 1
        typed = controls.text(
            "vars", "Variables", example, lines=rows, placeholder="a = 1, b = [2, 3]"
        )
        format = controls.format(width=115)
    controls.presets({name: address.to("formula", **preset) for name, preset in PRESETS.items()})
    with controls.row():
        view = controls.choice(
            "view", "View", "steps", views.VIEWS, buttons=True, label_visibility="collapsed"
        )
        with controls.more():
            rules, mode = views.rules(), controls.mode()
            saturate = controls.toggle("saturate", "Saturate instead of overflowing")
            seed = controls.seed(help="For stochastic rounding.")

    terms.leave_alone(f"{formula} {typed} {here.values.get('g', '')}")
    variables = tuple(read_variables(typed).items())
    asked = Asked(in_cudas_names(formula), format, variables, mode, saturate, seed, rules)
    layout.lead(views.show, view, asked)
    if here.embedded:
        layout.section("hand", "By hand", steps.hand, asked)
    else:
        warm_up()
    if here.embedded or asked.is_cuda or "cuda" in here.values.get("open", ""):
        layout.fold("cuda", "Half precision in CUDA", cuda.show)
