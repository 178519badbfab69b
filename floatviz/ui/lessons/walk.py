"""One screen of a lesson: a prediction, its experiment, or the end."""

import streamlit as st
from markupsafe import Markup

from floatviz.sitemap import PAGES
from floatviz.teaching.lessons import Lesson, Step
from floatviz.ui import address, controls, layout, markup, terms
from floatviz.ui.lessons import exhibits, places
from floatviz.ui.lessons.pieces import draw, full_tool, go, lessons, line, paragraphs
from floatviz.ui.markup import tag

NO_GUESS = "none"


def show(lesson: Lesson, following: Lesson | None) -> None:
    here, count = address.current(), len(lesson.steps)
    if here.values.get("step") == places.END:
        places.keep(lesson, places.END)
        draw(_trail(lesson, count + 1), _end(lesson, following))
        return
    number = here.read("step", controls.whole_number(1, count), 1)
    step = lesson.steps[number - 1]
    places.keep(lesson, number)
    guesses = controls.one_of([*map(str.lower, step.choices), NO_GUESS])
    if guess := here.read("guess", guesses, None):
        draw(_trail(lesson, number))
        _reveal(lesson, number, guess.upper())
    else:
        draw(_trail(lesson, number), _predict(lesson, number))
        # While the learner thinks, the page loads its libraries and the device does its work.
        with st.container(key="lesson-getting-ready"):
            layout.embed(*step.experiment._replace(parts=()))


def _at(lesson: Lesson, number: int, guess: str | None = None) -> str:
    """The link to a step. Before the first is the list of lessons, and after the last its end."""
    if number < 1:
        return lessons()
    step = number if number <= len(lesson.steps) else places.END
    return lessons(lesson=lesson.name, step=step, guess=guess)


def _trail(lesson: Lesson, current: int) -> Markup:
    dots = [
        go(
            "a.badge",
            number,
            href=_at(lesson, number),
            aria_label=f"Step {number}",
            aria_current="step" if number == current else None,
        )
        for number in range(1, len(lesson.steps) + 1)
    ]
    return tag(
        "div.trail",
        go("a", "All lessons", href=lessons()),
        tag("b", line(lesson.title)),
        tag("nav", dots, aria_label="Steps"),
    )


def _buttons(back: str, forward: str, label: object, element: str = "a.button.main") -> Markup:
    return tag(
        "div.buttons",
        go("a.button", "← Back", href=back, data_step="back"),
        go(element, label, " →", href=forward, data_step="next"),
    )


def _predict(lesson: Lesson, number: int) -> Markup:
    step = lesson.steps[number - 1]
    choices = [
        go("a.choice", _labelled(step, letter), href=_at(lesson, number, letter.lower()))
        for letter in step.choices
    ]
    back, forward = _at(lesson, number - 1, NO_GUESS), _at(lesson, number, NO_GUESS)
    return tag(
        "div.predict",
        paragraphs(step.intro, "p.intro"),
        exhibits.html(step.exhibits),
        tag("h2.question", line(step.question)),
        tag("div.choices", choices),
        _buttons(back, forward, "Show me", "a.button" if choices else "a.button.main"),
    )


def _labelled(step: Step, letter: str, *remarks: object) -> list[Markup]:
    return [tag("span.badge", letter), tag("span", line(step.choices[letter]), *remarks)]


def _reveal(lesson: Lesson, number: int, guess: str) -> None:
    step = lesson.steps[number - 1]
    experiment = step.experiment
    with st.container(key="lesson-reveal"):
        draw(
            tag("h2.question", line(step.question)),
            tag("div.choices", [_judged(step, letter, guess) for letter in step.choices]),
            tag("p.note", "Read the answer off the experiment.")
            if step.choices and not step.answer
            else None,
        )
        stage = st.container()
        as_shown = experiment._replace(parameters=address.current().edited(experiment.parameters))
        tool = go("a", f"Open this in {PAGES[experiment.page].title}", href=full_tool(as_shown))
        draw(
            tag("div.explanation", terms.explained(paragraphs(step.explanation)), tag("p", tool)),
            _buttons(_at(lesson, number), _at(lesson, number + 1), "Next"),
        )
        with stage:  # last, since it may wait for the device
            layout.embed(*experiment)


def _judged(step: Step, letter: str, guess: str) -> Markup:
    is_right = letter == step.answer
    is_wrong = step.answer and not is_right and letter in (guess, step.popular)
    remarks = {
        "✓ right": is_right,
        "✗ wrong": is_wrong,
        "often heard": letter == step.popular,
        "your guess": letter == guess,
    }
    said = " · ".join(remark for remark, applies in remarks.items() if applies)
    style = "right" if is_right else "wrong" if is_wrong else "picked" if letter == guess else ""
    return tag(f"div.choice.{style}", _labelled(step, letter, " ", said and tag("small", said)))


def _end(lesson: Lesson, following: Lesson | None) -> Markup:
    back = _at(lesson, len(lesson.steps), NO_GUESS)
    if following:
        buttons = _buttons(back, _at(following, 1), ["Next: ", line(following.title)])
    else:
        buttons = _buttons(back, lessons(), "All lessons")
    return tag(
        "div.predict",
        tag("h2.question", "What to remember" if lesson.takeaway else "That was the last step"),
        paragraphs(lesson.takeaway, "p.takeaway"),
        buttons,
        tag(
            "p.note",
            "Or ",
            markup.link("practise by hand", "practice"),
            ", or browse ",
            markup.link("real failures", "lessons", symptom="all"),
            ".",
        ),
    )
