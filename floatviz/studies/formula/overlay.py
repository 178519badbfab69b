"""A sweep or a repeat, beside the same for a second formula or for other formats."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from markupsafe import Markup

from floatviz.exact.errors import InputError
from floatviz.exact.results import Result
from floatviz.formula.pacing import Progress
from floatviz.formula.repeats import Repeat
from floatviz.formula.sweeps import Sweep
from floatviz.studies.formula.asked import Asked

MAX_LINES = 4

Line = TypeVar("Line", Sweep, Repeat)


class Overlay(Result, Generic[Line]):
    asked: Asked
    lines: Mapping[Asked, Line]  # the one that was asked for comes first
    left_out: Mapping[Asked, str]  # each with its reason

    @property
    def first(self) -> Line:
        return self.lines[self.asked]

    def name(self, line: Asked) -> str:
        return line.format.name if line.formula == self.asked.formula else "the second formula"

    @property
    def finding(self) -> str:
        _, *others = (f"{self.name(line)} {result.verdict}" for line, result in self.lines.items())
        beside = f" Beside it, {'; '.join(others)}." if others else ""
        return self.first.finding + beside

    def _figure(self) -> Markup | None:
        return self.first._figure()


def overlay(asked: Asked, others: Sequence[Asked], work: Callable[[Asked], Line]) -> Overlay[Line]:
    """Do the `work` for each. A mistake in one of the `others` only leaves that one out."""
    if len(others) >= MAX_LINES:
        raise InputError(f"A chart can have up to {MAX_LINES} lines. Choose fewer formats.")
    lines, left_out = {asked: work(asked)}, {}
    for other in others:
        try:
            lines[other] = work(other)
        except InputError as error:
            left_out[other] = str(error)
    return Overlay(asked, lines, left_out)


def line_of(
    work: Callable[..., Line],
    asked: Asked,
    options: Mapping[str, Any],
    progress: Progress | None = None,
) -> Line:
    """`sweep` or `repeat`, with the experiments behind its finding already made."""
    line = work(**asked.arguments, **options, progress=progress)
    _ = line.finding
    return line
