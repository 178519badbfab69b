"""Drawing every step's experiment before a class does, to find the links that show a mistake.

Only a page knows which values it takes, and which parts those leave it. So each part is drawn for
real, without a browser. Run as a module, with a folder of lessons, this prints the mistakes.
"""

import logging
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from markupsafe import Markup
from streamlit.testing.v1 import AppTest

from floatviz.teaching.lessons import Lesson, load_folder

_MOST_SECONDS = 300


def mistakes(lessons: Iterable[Lesson]) -> Iterator[str]:
    for lesson in lessons:
        for number, step in enumerate(lesson.steps, 1):
            page, parameters, parts = step.experiment
            found = (_mistake(page, tuple(parameters.items()), part) for part in parts)
            if first := next(filter(None, found), None):
                yield f"{lesson.name}.toml: step {number}: {first}"


@cache
def _mistake(page: str, parameters: tuple[tuple[str, str], ...], part: str) -> str | None:
    arguments = page, dict(parameters), part
    app = AppTest.from_function(_draw, args=arguments, default_timeout=_MOST_SECONDS).run()
    if app.exception:
        return f"The page fails: {app.exception[0].message}"
    drawn = app.session_state["drawn"]
    if messages := [*drawn.problems.values(), *drawn.refusals]:
        return str(messages[0])
    markup = Markup("".join(element.proto.body for element in app.get("html")))
    others = [app.get(kind) for kind in ("plotly_chart", "bidi_component", "code")]
    if part not in drawn.parts_offered or not (markup.striptags() or any(others)):
        return f"With this link, {page} shows nothing in its part “{part}”."
    return None


def _draw(page: str, parameters: dict[str, str], part: str) -> None:
    """AppTest runs this function's source by itself, so it has its own imports."""
    import streamlit as st

    from floatviz.ui import address, layout

    address.arrive("lessons")
    st.session_state["drawn"] = layout.embed(page, parameters, [part])


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # Streamlit warns that there is no server
    sys.exit("\n".join(mistakes(load_folder(Path(sys.argv[1])).values())) or None)
