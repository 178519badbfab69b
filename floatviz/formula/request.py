"""The arguments of `evaluate`, kept so that the code can be tried again in another form."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from floatviz.exact.modes import Mode
from floatviz.formula.compiler import compile_formula
from floatviz.formula.program import Program


class Request(NamedTuple):
    formula: str
    format: object
    variables: Mapping[str, Any]
    mode: Mode | str
    saturate: bool
    seed: int
    rules: object

    def compiled(self) -> Program:
        return compile_formula(**self._asdict())
