"""What the Formula page's views share."""

from floatviz.formula.evaluation import Evaluation, evaluate
from floatviz.server.cache import cached
from floatviz.studies.formula.asked import Asked
from floatviz.ui import controls


@cached
def evaluated(asked: Asked) -> Evaluation:
    return evaluate(**asked.arguments)


def second_formula() -> str:
    return controls.text("g", "Second formula", "", placeholder="a stable form").strip()
