"""Where a visitor lands: the way in, every lesson, and the symptoms."""

from markupsafe import Markup

from floatviz.exact.words import counted
from floatviz.teaching.lessons import Lesson
from floatviz.ui.lessons import gallery, places
from floatviz.ui.lessons.pieces import draw, go, lessons, line
from floatviz.ui.lessons.shelf import Shelf
from floatviz.ui.markup import tag


def show(shelf: Shelf) -> None:
    first = lessons(lesson=next(iter(shelf.path)))
    welcome = tag(
        "div.welcome",
        tag(
            "p",
            tag("b", "Floating point, from one bit to a whole network."),
            "At each step you guess what will happen, then watch the real experiment. "
            "It starts from counting in binary.",
        ),
        go("a.button.main", "Start the first lesson →", href=first, data_step="next"),
    )
    own = [tag("h2.heading", "From your teacher"), _cards(shelf.own)] if shelf.own else None
    draw(
        welcome,
        own,
        tag("h2.heading", "The path"),
        _cards(shelf.path),
        tag("h2.heading", "Came with a bug? Find it by its symptom"),
        gallery.menu(None),
    )


def _cards(group: dict[str, Lesson]) -> Markup:
    return tag("div.cards", [_card(*numbered) for numbered in enumerate(group.values(), 1)])


def _card(number: int, lesson: Lesson) -> Markup:
    count, place = len(lesson.steps), places.of(lesson)
    progress, step = counted(count, "step"), None
    if place == places.END:
        progress = f"✓ Finished · {progress}"
    elif place:
        progress, step = f"Carry on at step {place} of {count}", place
    return go(
        "a.card",
        tag("b", tag("span.badge", number), tag("span", line(lesson.title))),
        tag("span", line(lesson.summary)),
        tag("small", progress),
        href=lessons(lesson=lesson.name, step=step),
    )
