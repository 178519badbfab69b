"""How to read a table: what a person can choose, and what they are shown and asked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from floatviz.exact.errors import InputError, quoted

Mask = NDArray[np.bool_]

SEPARATORS = {"tabs": "\t", "semicolons": ";", "bars": "|", "commas": ",", "spaces": " "}
CHOICES = {
    "split": (*SEPARATORS, "nothing"),
    "decimal": ("point", "comma"),
    "words": ("nan",),
}


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Choices about a table. One that is left empty is taken from the file, or asked about.

    Each is given as text, such as `Reading(rows="2-", decimal="comma")`. Raises InputError for
    any other type, or for a choice that does not exist.
    """

    rows: str = ""  # counted from 1, as in "2-40, 42-"
    columns: str = ""
    split: str = ""  # what separates the cells
    decimal: str = ""
    words: str = ""  # "nan" reads text among the numbers as NaN
    hex: str = ""  # the format whose bits 0x3f80 is, or "integers"

    def __post_init__(self) -> None:
        for name, choice in vars(self).items():
            if not isinstance(choice, str):
                raise InputError(f"Give {name} as text, not as {quoted(choice)}.")
            if choice and choice not in CHOICES.get(name, [choice]):
                raise InputError(f"{name} is one of {', '.join(CHOICES[name])}.")


AUTOMATIC = Reading()


class Cell(NamedTuple):
    text: str
    taken: bool


class Excerpt(NamedTuple):
    """A table's first columns, in a few of its rows. Each row comes with its number."""

    rows: tuple[tuple[int, tuple[Cell, ...]], ...]
    columns: int  # in the whole table


class Question(InputError):
    """A table that needs a choice. Each answer maps its wording to the choices that it makes."""

    def __init__(
        self,
        message: str,
        answers: Mapping[str, Mapping[str, str]] | None = None,
        excerpt: Excerpt | None = None,
    ) -> None:
        super().__init__(message)
        self.answers, self.excerpt = answers or {}, excerpt
        for wording, choices in self.answers.items():  # a traceback shows these
            options = ", ".join(f"{name}={choice!r}" for name, choice in choices.items())
            self.add_note(f"{wording}: reading=fv.Reading({options})")


def read_spans(text: str, count: int, noun: str) -> Mask:
    """Which of `count` rows or columns a text such as `1, 3-5, 8-` names."""
    chosen = np.zeros(count, bool)
    for part in re.split(r"[,;\s]+", re.sub(r" ?[-–] ?", "-", text).strip(",; ")):
        span = re.fullmatch(r"(\d{1,9})(?:-(\d{0,9}))?", part)
        if not span:
            raise Question(f"{quoted(text)} does not name {noun}s. Write them like 1, 3-5, 8-.")
        first = int(span[1])
        last = first if span[2] is None else int(span[2] or count)
        if not 1 <= first <= last <= count:
            raise Question(f"This table has {noun}s 1 to {count}, so it has no {quoted(part)}.")
        chosen[first - 1 : last] = True
    return chosen


def write_spans(chosen: Mask) -> list[str]:
    """The runs of chosen places, such as `["1", "3-5"]`."""
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
    return [f"{start + 1}-{end}" if end > start + 1 else str(end) for start, end in edges]


def without(chosen: Mask, places: int | slice = slice(0)) -> str:
    """The chosen rows or columns, less `places`, as a Reading names them."""
    rest = chosen.copy()
    rest[places] = False
    return ",".join(write_spans(rest))
