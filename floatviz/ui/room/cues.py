"""What a lesson's screen tells the room. It lies hidden in the page, and room.js passes it on.

So the page's own server needs to know nothing of the room, which another replica may hold.
"""

import msgspec
from markupsafe import Markup

from floatviz.exact.printing import brief
from floatviz.server.rooms.record import Cue, Reveal
from floatviz.teaching.exhibits import BinaryDigits, Code, Exhibit
from floatviz.teaching.lessons import Lesson
from floatviz.ui.markup import tag


def step(lesson: Lesson, number: int, reveal: Reveal | None = None) -> Markup:
    """A slide or a question. The answer is in no cue but that of its reveal."""
    shown = lesson.steps[number - 1]
    intro = shown.intro if shown.question else f"{shown.intro}\n\n{shown.explanation}"
    cue = Cue(
        lesson=lesson.title,
        step=number,
        heading=shown.heading,
        intro=intro,
        listings=tuple(map(_listing, shown.exhibits)),
        has_picture=shown.picture is not None,
        question=shown.question,
        choices=tuple(shown.choices.values()),
        reveal=reveal,
    )
    return _hidden(cue)


def end(lesson: Lesson, heading: str) -> Markup:
    return _hidden(Cue(lesson=lesson.title, heading=heading, intro=lesson.takeaway))


def slot(name: str) -> Markup:
    """A place that room.js fills while a room is open."""
    return tag("span", data_room=name)


def bars(letter: str) -> Markup:
    """The place for one choice's share of the votes."""
    return tag("span", data_room_choice=letter)


def _hidden(cue: Cue) -> Markup:
    # Streamlit's sanitizer drops an attribute that holds a text such as "-->".
    text = msgspec.json.encode(cue).decode().replace("<", "\\u003c").replace(">", "\\u003e")
    return tag("span", hidden="", data_cue=text)


def _listing(exhibit: Exhibit) -> str:
    if isinstance(exhibit, Code):
        return exhibit.text
    if isinstance(exhibit, BinaryDigits):
        return f"{exhibit.whole}.{exhibit.fraction}".removesuffix(".")
    bits = " ".join(field.bits for field in exhibit.fields)
    return f"{brief(exhibit.exact)} in {exhibit.format}\n{bits}"
