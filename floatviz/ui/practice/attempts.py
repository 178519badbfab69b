"""A visitor's answers to one set, which their browser keeps.

They stay out of the address, so that a shared link gives nothing away.
"""

import json
from typing import NamedTuple

from floatviz.teaching.practice import ExerciseSet
from floatviz.teaching.practice.answers import MAX_ANSWER_CHARACTERS
from floatviz.ui.kept import Kept

MAX_REMEMBERED = 2_000


class Attempt(NamedTuple):
    right_first_time: bool
    latest: str | None  # as typed; None if the solution was asked for instead


def of(exercises: ExerciseSet, kept: Kept) -> dict[int, Attempt]:
    """By question. One answered before the browser's record arrived keeps its first mark."""
    key = _key(exercises)
    attempts = _read(kept.from_browser(key))
    for number, attempt in _read(kept.get(key)).items():
        first = attempts.pop(number, attempt)
        attempts[number] = Attempt(first.right_first_time, attempt.latest)
    return attempts


def record(exercises: ExerciseSet, kept: Kept, number: int, attempt: Attempt) -> None:
    attempts = of(exercises, kept)
    first = attempts.pop(number, attempt)
    attempts[number] = Attempt(first.right_first_time, attempt.latest)
    kept.hold(_key(exercises), _written(attempts))


def keep(exercises: ExerciseSet, kept: Kept, attempts: dict[int, Attempt]) -> None:
    if kept.has_changed(_key(exercises)):
        kept.put(_key(exercises), _written(attempts))


def _key(exercises: ExerciseSet) -> str:
    return f"practice/{exercises.name}/{exercises.format}/{','.join(exercises.kinds)}"


def _written(attempts: dict[int, Attempt]) -> str:
    rows = [[number, *attempt] for number, attempt in attempts.items()]
    return json.dumps(rows[-MAX_REMEMBERED:], separators=(",", ":"))


def _read(entry: str) -> dict[int, Attempt]:
    """A damaged entry, or a damaged row of one, counts as not answered."""
    try:
        rows = json.loads(entry)
    except (ValueError, RecursionError):
        return {}
    attempts = {}
    for row in rows[-MAX_REMEMBERED:] if isinstance(rows, list) else []:
        match row:
            case [int(number), bool(right_first_time), str() | None as latest]:
                attempts[number] = Attempt(
                    right_first_time, latest and latest[:MAX_ANSWER_CHARACTERS]
                )
    return attempts
