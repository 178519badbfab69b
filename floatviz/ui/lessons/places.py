"""How far a visitor has come in each lesson, which their browser keeps."""

from floatviz.teaching.lessons import Lesson
from floatviz.ui import address

END = "end"


def keep(lesson: Lesson, step: int | str) -> None:
    address.current().kept.put(f"lesson/{lesson.name}", str(step))


def of(lesson: Lesson) -> str | None:
    """The number of the step last seen, or END. None if there is none, or it has since gone."""
    place = address.current().kept.get(f"lesson/{lesson.name}")
    return place if place in [*map(str, range(1, len(lesson.steps) + 1)), END] else None
