"""Drawing every step's experiment and picture before a class does, to find those with a mistake.

Only a page knows which values it takes, and which parts those leave it. So each one is drawn for
real, without a browser. Run as a module, with a folder of lessons, this prints the mistakes.
"""

import logging
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from streamlit.testing.v1 import AppTest

from floatviz.exact.errors import InputError
from floatviz.teaching.experiments import Experiment
from floatviz.teaching.lessons import Lesson, load_folder
from floatviz.teaching.pictures import Picture, find
from floatviz.ui.address import Address

_MOST_SECONDS = 300


def mistakes(lessons: Iterable[Lesson]) -> Iterator[str]:
    for lesson in lessons:
        for number, step in enumerate(lesson.steps, 1):
            for mistake in (_of_picture(step.picture), _of_experiment(step.experiment)):
                if mistake:
                    yield f"{lesson.name}.toml: step {number}: {mistake}"


def _of_picture(picture: Picture | None) -> str | None:
    try:
        if picture:
            find(picture)
    except InputError as error:
        return str(error)
    return None


def _of_experiment(experiment: Experiment | None) -> str | None:
    if experiment is None:
        return None
    app = AppTest.from_function(_draw, args=experiment, default_timeout=_MOST_SECONDS).run()
    if app.exception:
        return f"The page fails: {app.exception[0].message}"
    drawn: Address = app.session_state["drawn"]
    if messages := [*drawn.problems.values(), *drawn.refusals]:
        return messages[0]
    for part in experiment.parts:
        if part not in drawn.parts_offered:
            return f"With this link, {experiment.page} shows nothing in its part “{part}”."
    return None


def _draw(page: str, parameters: dict[str, str], parts: tuple[str, ...]) -> None:
    """AppTest runs this function's source by itself, so it has its own imports."""
    import streamlit as st

    from floatviz.ui import edits, layout

    edits.arrive("lessons")
    st.session_state["drawn"] = layout.embed(page, parameters, parts)


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # Streamlit warns that there is no server
    lessons, unreadable = load_folder(Path(sys.argv[1]))
    found = [*unreadable.values(), *mistakes(lessons.values())]
    if not lessons:
        sys.exit("\n".join(found))
    for mistake in found:  # the other lessons are served all the same
        print(f"floatviz: {mistake}")
