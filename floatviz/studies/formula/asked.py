"""A formula with all that it takes to work it out."""

import re
from collections import Counter
from typing import Any, NamedTuple

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode
from floatviz.exact.printing import about
from floatviz.formula.compiler import variables_of
from floatviz.formula.evaluation import Evaluation, evaluate
from floatviz.formula.languages import Dialect, Language, Rules, language_of
from floatviz.formula.syntax import parse
from floatviz.formula.variables import values_of

MAX_VARIABLES_LENGTH = 400_000

_QUICK_LENGTH = 100  # of code and values, up to which an evaluation takes a few milliseconds
_BRACKET_OR_NAME = re.compile(r"[][()]|(?<![\w.])(?!dtype\b)([^\W\d][\w.]*+)\s*+[=:]")


class Asked(NamedTuple):
    formula: str
    format: Format
    variables: tuple[tuple[str, str], ...] = ()  # each name, with its value as typed
    mode: Mode = Mode.NEAREST_EVEN
    saturate: bool = False
    seed: int = 0
    rules: Rules | None = None

    @property
    def arguments(self) -> dict[str, Any]:
        """As `evaluate`, `sweep` and `repeat` take them."""
        return self._asdict() | {"variables": dict(self.variables)}

    @property
    def names(self) -> list[str]:
        return variables_of(self.formula, dict(self.variables), self.rules)

    @property
    def language(self) -> Language:
        return language_of(parse(self.formula), self.rules)

    @property
    def is_cuda(self) -> bool:
        try:
            return language_of(parse(self.formula)).dialect is Dialect.CUDA
        except InputError:
            return False

    @property
    def is_quick(self) -> bool:
        text = self.formula + "".join(value for _, value in self.variables)
        return len(text) <= _QUICK_LENGTH and "[" not in text

    def where(self, values: dict[str, str]) -> "Asked":
        return self._replace(variables=tuple((dict(self.variables) | values).items()))

    @property
    def typed_variables(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self.variables)

    def range_around(self, variable: str) -> list[str]:
        """The two ends of a sweep that takes in the variable's value, or its largest element."""
        values = values_of(variable, dict(self.variables).get(variable, "1"))
        value = max(values, key=lambda value: max(value, -value))
        if not (1e-300 < value < 1e300 or -1e300 < value < -1e-300):
            return ["-1", "1"]
        return [about(end) for end in sorted((value / 1000, value * 100))]


def explained(asked: Asked) -> Evaluation:
    """The evaluation, with the experiments behind its finding and its fix already made."""
    evaluation = evaluate(**asked.arguments)
    _ = evaluation.finding, evaluation.fix
    return evaluation


def read_variables(text: str) -> dict[str, str]:
    """`a = 1, b = [2, 3]`. Only a name starts a new one, so `a = 1,5` is still one and a half."""
    if len(text) > MAX_VARIABLES_LENGTH:
        raise InputError(f"The variables can take up to {MAX_VARIABLES_LENGTH:,} characters.")
    names, depth = [], 0
    for found in _BRACKET_OR_NAME.finditer(text):
        if not found[1]:
            depth += 1 if found[0] in "([" else -1
        elif depth <= 0:  # in a printout's brackets, `device=` names no variable
            names.append(found)
    before, *ends = [*(name.start() for name in names), len(text)]
    if stray := text[:before].strip():
        raise InputError(f"Write the variables as a = 1, b = 2, not as {quoted(stray)}.")
    for name, count in Counter(name[1] for name in names).items():
        if count > 1:
            raise InputError(f"{quoted(name)} is given two values.")
    return {
        name[1]: text[name.end() : end].strip().rstrip(",;").strip()
        for name, end in zip(names, ends, strict=True)
    }
