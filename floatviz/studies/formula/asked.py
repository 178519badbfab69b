"""A formula with all that it takes to work it out."""

import re
from typing import Any, NamedTuple

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode
from floatviz.exact.printing import about
from floatviz.formula.program import value_of, variables_of
from floatviz.formula.syntax import MAX_LENGTH

MAX_VARIABLES_LENGTH = 2 * MAX_LENGTH

_ASSIGNMENT = re.compile(r"(?<!\w)([^\W\d]\w*)\s*[=:]")


class Asked(NamedTuple):
    formula: str
    format: Format
    variables: tuple[tuple[str, str], ...] = ()  # each name, with its value as typed
    mode: Mode = Mode.NEAREST_EVEN
    saturate: bool = False
    seed: int = 0

    @property
    def arguments(self) -> dict[str, Any]:
        """As `evaluate`, `sweep` and `repeat` take them."""
        return self._asdict() | {"variables": dict(self.variables)}

    @property
    def names(self) -> list[str]:
        return variables_of(self.formula, dict(self.variables))

    def where(self, values: dict[str, str]) -> "Asked":
        return self._replace(variables=tuple((dict(self.variables) | values).items()))

    @property
    def typed_variables(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self.variables)

    def range_around(self, variable: str) -> list[str]:
        """The two ends of a sweep that takes in the variable's value."""
        value = value_of(variable, dict(self.variables).get(variable, "1"))
        if not (1e-300 < value < 1e300 or -1e300 < value < -1e-300):
            return ["-1", "1"]
        return [about(end) for end in sorted((value / 1000, value * 100))]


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
