"""A worksheet and its answer key, each one HTML file that prints from any browser."""

from floatviz.exact.errors import InputError
from floatviz.exact.results import render
from floatviz.studies.working.copies import plain
from floatviz.teaching.practice.sets import ExerciseSet
from floatviz.teaching.practice.solutions import layout_of, steps

MAX_ON_SHEET = 100


def worksheet(exercises: ExerciseSet, count: int = 12) -> str:
    """The first `count` questions as a page of HTML. Raises InputError past 100."""
    return _sheet(exercises, count, is_key=False)


def answer_key(exercises: ExerciseSet, count: int = 12) -> str:
    """The same page as `worksheet`, with each answer and its working."""
    return _sheet(exercises, count, is_key=True)


def _sheet(exercises: ExerciseSet, count: int, is_key: bool) -> str:
    if not 1 <= count <= MAX_ON_SHEET:
        raise InputError(f"A sheet has from 1 to {MAX_ON_SHEET} questions.")
    page = render(
        "sheet.html",
        set=exercises,
        exercises=map(exercises.exercise, range(1, count + 1)),
        layout=layout_of(exercises.format),
        steps=steps,
        plain=plain,
        is_key=is_key,
    )
    return str(page)
