"""The Formula page."""

import re

from floatviz.formula.program import FUNCTIONS
from floatviz.studies.formula.asked import Asked, read_variables
from floatviz.ui import address, controls, layout, terms
from floatviz.ui.formula import cuda, steps, views
from floatviz.ui.formula.presets import PRESETS, SECOND_FORMULAS

HELP = (
    f"`+ - * / ^`, `{' '.join(FUNCTIONS)}`, casts such as `fp32(x)`, and CUDA's `__hadd` and its "
    "kin. An operation runs in the widest format of its operands, and a literal joins it there."
)


def main() -> None:
    stale = ["step", "var"]
    if address.current().values.get("g") in SECOND_FORMULAS:
        stale.append("g")  # it belongs with its preset's formula, and not with the next one typed
    with controls.row():
        formula = controls.text("f", "Formula", "x / sqrt(x*x + 1e-6)", clears=stale, help=HELP)
        example = "x = 300" if re.search(r"\bx\b", formula) else ""
        typed = controls.text("vars", "Variables", example, placeholder="a = 1, b = 2", width=220)
        format = controls.format(width=115)
    controls.presets({name: address.to("formula", **preset) for name, preset in PRESETS.items()})
    with controls.row():
        view = controls.choice(
            "view", "View", "steps", views.VIEWS, buttons=True, label_visibility="collapsed"
        )
        mode = controls.mode(label_visibility="collapsed")
        with controls.more():
            saturate = controls.toggle("saturate", "Saturate instead of overflowing")
            seed = controls.seed(help="For stochastic rounding.")

    terms.leave_alone(f"{formula} {typed} {address.current().values.get('g', '')}")
    asked = Asked(formula, format, tuple(read_variables(typed).items()), mode, saturate, seed)
    layout.lead(views.show, view, asked)
    if address.current().embedded:
        layout.section("hand", "By hand", steps.hand, asked)
    layout.fold("cuda", "Half precision in CUDA", cuda.show)
