"""A stretch of typed code, and the mistakes that point at one."""

from typing import NamedTuple

from floatviz.exact.errors import InputError


class FormulaError(InputError):
    """Bad input that has a place in the formula."""

    place: "Place"


class Place(NamedTuple):
    formula: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.formula[self.start : self.end]

    def error(self, problem: str, kind: type[FormulaError] = FormulaError) -> FormulaError:
        *lines_above, line = self.formula[: self.start].split("\n")
        opening = f"On line {len(lines_above) + 1}, at" if "\n" in self.formula else "At"
        error = kind(f"{opening} character {len(line) + 1}: {problem}")
        error.place = self
        return error
