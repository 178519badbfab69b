"""The page's four views of one formula."""

import re

import streamlit as st

from floatviz.exact.errors import quoted
from floatviz.exact.words import listed
from floatviz.formula.compiler import NoValue
from floatviz.formula.languages import Dialect, Rules
from floatviz.formula.places import FormulaError
from floatviz.studies.formula.asked import Asked
from floatviz.ui import address, controls, edits, layout, markup
from floatviz.ui.formula import comparison, repeating, snippet, steps, sweeping
from floatviz.ui.markup import tag

VIEWS = {"steps": "Steps", "compare": "Compare", "sweep": "Sweep", "repeat": "Repeat"}
_DRAW = {
    "steps": steps.show,
    "compare": comparison.show,
    "sweep": sweeping.show,
    "repeat": repeating.show,
}
_RULES = {Rules.PLAIN: "plain", Rules.TORCH: "torch", Rules.NUMPY: "numpy", Rules.C: "C"}
_MOST_BOXES = 12


def rules() -> Rules | None:
    choices = {"auto": "As the code shows"} | {str(one): name for one, name in _RULES.items()}
    chosen = controls.choice("rules", "Rules", "auto", choices, clears=["step"])
    return None if chosen == "auto" else Rules(chosen)


def show(view: str, asked: Asked) -> None:
    try:
        is_bare = asked.language.dialect is Dialect.BARE
        if not is_bare:
            _say_whose_rules(asked)
        code = _DRAW[view](asked)
        if is_bare:  # no surprise, so it leaves a phone's first screen to the finding
            _say_whose_rules(asked)
    except NoValue as error:
        _ask_for_values(error.missing, asked)
    except FormulaError as error:
        _point_at(error)
    else:
        layout.reproduce(code or (lambda: snippet.for_steps(asked)))


def _point_at(error: FormulaError) -> None:
    address.current().refusals.append(str(error))
    layout.problem(str(error))
    markup.show(tag("p.formula-line", steps.pointed(error.place)))


def _say_whose_rules(asked: Asked) -> None:
    here, language = address.current(), asked.language
    if here.embedded:
        if language.rules is not Rules.PLAIN:
            layout.note(language.finding)
        return
    others = [
        [" ", tag("a", name, href=here.changed(rules=one, step=None), data_link="stay")]
        for one, name in _RULES.items()
        if one is not language.rules
    ]
    markup.show(tag("p.note.formula-rules", language.finding, " Try:", others))


def _ask_for_values(missing: list[str], asked: Asked) -> None:
    here, names = address.current(), listed(map(quoted, missing[:_MOST_BOXES]))
    problem = f"{names} {'has' if len(missing) == 1 else 'have'} no value."
    here.refusals.append(problem)
    layout.problem(problem)
    if here.embedded:
        return
    with controls.row():
        for name in missing[:_MOST_BOXES]:
            _box_for(name, asked)
    href = here.changed(vars=asked.where(dict.fromkeys(missing, "1")).typed_variables)
    offer = tag("a", f"start with {listed(missing)} at 1", href=href, data_link="stay")
    layout.note("Type a number or a vector, such as [2, 0.5, 300], or ", offer, ".")


def _box_for(name: str, asked: Asked) -> None:
    """What is typed into it joins the other variables, and the box goes."""
    here, key = address.current(), f"formula-value-{name}"

    def add(value: str) -> None:
        if value.strip():
            others = here.read("vars", str, asked.typed_variables).strip().rstrip(",;")
            here.write(vars=", ".join(filter(None, [others, f"{name} = {value}"])))

    # A label is Markdown, which would read `_x_` as italics and `www.x` as a link.
    label = f"`{name}`" if re.search(r"\b_|www\.", name) else name
    edits.bind(key, "", lambda: st.text_input(label, key=key, width=170), add)
