"""The page's four views of one formula."""

from floatviz.exact.words import listed
from floatviz.formula.program import NoValue
from floatviz.formula.syntax import FormulaError
from floatviz.studies.formula.asked import Asked
from floatviz.ui import address, layout, markup
from floatviz.ui.formula import comparison, repeating, snippet, steps, sweeping
from floatviz.ui.markup import tag

VIEWS = {"steps": "Steps", "compare": "Compare", "sweep": "Sweep", "repeat": "Repeat"}
_DRAW = {
    "steps": steps.show,
    "compare": comparison.show,
    "sweep": sweeping.show,
    "repeat": repeating.show,
}


def show(view: str, asked: Asked) -> None:
    try:
        code = _DRAW[view](asked)
    except FormulaError as error:
        layout.problem(str(error))
        markup.show(tag("p.formula-line", steps.pointed(error.place)))
        if isinstance(error, NoValue):
            _offer_values(asked._replace(formula=error.place.formula))
    else:
        layout.reproduce(code or (lambda: snippet.for_steps(asked)))


def _offer_values(asked: Asked) -> None:
    missing = [name for name in asked.names if name not in dict(asked.variables)]
    href = address.current().changed(vars=asked.where(dict.fromkeys(missing, "1")).typed_variables)
    offer = tag("a", f"start with {listed(missing)} at 1", href=href, data_link="stay")
    layout.note("Give values under Variables, or ", offer, ".")
