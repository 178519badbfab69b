"""The memory that training keeps for each parameter."""

import re
from fractions import Fraction

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import Format, stored_as
from floatviz.exact.parsing import read_number
from floatviz.exact.results import Result, Table
from floatviz.exact.words import counted, size
from floatviz.simulate.training.recipes import REFERENCE, Adding, Recipe

MAX_PARAMETERS = 10**13
PARTS = ("weights", "working copy", "gradients", "optimizer state", "Kahan's carry")

_AVERAGES = {"adam": 2, "sgd": 1}
_MULTIPLES = {
    **dict.fromkeys(["k", "thousand"], 10**3),
    **dict.fromkeys(["m", "million"], 10**6),
    **dict.fromkeys(["b", "bn", "g", "billion"], 10**9),
    **dict.fromkeys(["t", "trillion"], 10**12),
}
_SIZE = re.compile(rf"(.*?) ?({'|'.join(_MULTIPLES)})?(?: param(?:eter)?s?)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[, _]\d{3})+")
_LONGEST_SIZE = 60


def bytes_by_part(recipe: Recipe, optimizer: str) -> dict[str, float]:
    """Only the parts that the recipe has."""
    parts = {"weights": _bytes(recipe.weights)}
    if stored_as(recipe.forward) != stored_as(recipe.weights):
        parts["working copy"] = _bytes(recipe.forward)
    parts["gradients"] = _bytes(recipe.backward)
    parts["optimizer state"] = _AVERAGES[optimizer] * _bytes(recipe.state)
    if recipe.adding is Adding.KAHAN:
        parts["Kahan's carry"] = _bytes(recipe.weights)
    return parts


def _bytes(format: Format) -> float:
    return stored_as(format).width / 8


class Memory(Result):
    recipe: Recipe  # the one that the finding is about
    recipes: tuple[Recipe, ...]
    optimizer: str
    parameters: int

    def parts(self, recipe: Recipe) -> dict[str, float]:
        return bytes_by_part(recipe, self.optimizer)

    def each(self, recipe: Recipe) -> float:
        return sum(self.parts(recipe).values())

    def total(self, recipe: Recipe) -> float:
        return self.each(recipe) * self.parameters

    @property
    def finding(self) -> str:
        each, in_fp32 = self.each(self.recipe), self.each(REFERENCE)
        beside = f", where fp32 keeps {in_fp32:g}"
        if each == in_fp32:
            beside = "" if self.recipe == REFERENCE else ", just as fp32 does"
        return (
            f"{self.recipe} keeps {each:g} bytes a parameter{beside}. That is "
            f"{size(self.total(self.recipe))} for {counted(self.parameters, 'parameter')}, "
            "before any activations."
        )

    def _figure(self) -> Table:
        rows = [(each, f"{self.each(each):g}", size(self.total(each))) for each in self.recipes]
        return Table(("Recipe", "Bytes a parameter", "In all"), rows)


def read_parameters(typed: str) -> int:
    """A model's size, as people write it: 7B, 124M, 1.5 billion, 7e9 or 7,000,000,000."""
    text = " ".join(typed.lower().split())
    refusal = InputError(
        f"{quoted(typed)} is not a number of parameters from 1 to 10T. Write it as 7B or 124M."
    )
    found = _SIZE.fullmatch(text) if len(text) <= _LONGEST_SIZE else None
    if not found:
        raise refusal
    digits = re.sub(r"\D", "", found[1]) if _THOUSANDS.fullmatch(found[1]) else found[1]
    try:
        number = read_number(digits)
    except InputError:
        raise refusal from None
    multiple = _MULTIPLES.get(found[2], 1)
    if not Fraction(1, multiple) <= number <= Fraction(MAX_PARAMETERS, multiple):
        raise refusal
    return round(Fraction(number) * multiple)
