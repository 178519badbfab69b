"""What a visitor asks of the Formula page."""

import re
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import Format
from floatviz.exact.formula import evaluate
from floatviz.exact.formula.program import NAMED_NUMBERS
from floatviz.exact.formula.syntax import MAX_LENGTH, parse
from floatviz.exact.formula.trace import Evaluation
from floatviz.exact.modes import Mode
from floatviz.server.cache import cached
from floatviz.ui import address, controls

MAX_VARIABLES_LENGTH = 2 * MAX_LENGTH

_ASSIGNMENT = re.compile(r"(?<!\w)([^\W\d]\w*)\s*[=:]")


class Asked(NamedTuple):
    formula: str
    format: Format
    variables: tuple[tuple[str, str], ...]
    mode: Mode = Mode.NEAREST_EVEN
    seed: int = 0
    saturate: bool = False

    @property
    def arguments(self) -> dict[str, Any]:
        """As `evaluate`, `sweep` and `repeat` take them."""
        return self._asdict() | {"variables": dict(self.variables)}

    @property
    def names(self) -> list[str]:
        """The variables that the formula uses, with or without a value."""
        given = dict(self.variables)
        return [n for n in parse(self.formula).names if n in given or n not in NAMED_NUMBERS]

    def where(self, values: dict[str, str]) -> "Asked":
        return self._replace(variables=tuple((dict(self.variables) | values).items()))

    @property
    def typed_variables(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self.variables)


@cached
def evaluated(asked: Asked) -> Evaluation:
    return evaluate(**asked.arguments)


def read_variables(text: str) -> dict[str, str]:
    """`a = 1, b = 2`. Only a name starts a new one, so `a = 1,5` is still one and a half."""
    if len(text) > MAX_VARIABLES_LENGTH:
        raise InputError(f"The variables can take up to {MAX_VARIABLES_LENGTH:,} characters.")
    before, *parts = _ASSIGNMENT.split(text)
    if before.strip():
        raise InputError(f"Write the variables as a = 1, b = 2, not as {quoted(before.strip())}.")
    names, values = parts[::2], [value.strip().rstrip(",;").strip() for value in parts[1::2]]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"{quoted(twice)} is given two values.")
    return dict(zip(names, values, strict=True))


def menu_until_used(label: str, *names: str, is_used: bool = False) -> AbstractContextManager[Any]:
    """Controls that fold away, but come out once they act on the result."""
    values = address.current().values
    if is_used or any(values.get(name) for name in names):
        return nullcontext()
    return controls.more(label)


def second_formula(asked: Asked) -> Asked | None:
    typed = controls.text("g", "Second formula", "", placeholder="a stable form")
    return asked._replace(formula=typed) if typed.strip() else None
