"""One screen of a lesson: a slide, a prediction, its reveal, or the end."""

import streamlit as st
from markupsafe import Markup

from floatviz.server.rooms.record import Reveal
from floatviz.sitemap import PAGES
from floatviz.teaching.lessons import Lesson, Step
from floatviz.ui import address, controls, layout, markup, terms
from floatviz.ui.lessons import exhibits, pictures, places
from floatviz.ui.lessons.pieces import draw, full_tool, go, lessons, line, paragraphs
from floatviz.ui.markup import tag
from floatviz.ui.room import cues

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
    guess = here.read("guess", guesses, None)
    if not step.question:
        draw(_trail(lesson, number), cues.step(lesson, number))
        _slide(lesson, number)
    elif guess:
        link = full_tool(step.experiment) if step.experiment else None
        reveal = Reveal(answer=step.answer, explanation=step.explanation, link=link)
        draw(_trail(lesson, number), cues.step(lesson, number, reveal))
        _reveal(lesson, number, guess.upper())
    else:
        draw(_trail(lesson, number), cues.step(lesson, number), _predict(lesson, number))
        if step.experiment:
            # While the learner thinks, the page loads its libraries and the device does its work.
            with st.container(key="lesson-getting-ready"):
                layout.embed(*step.experiment._replace(parts=()))


def _at(lesson: Lesson, number: int, guess: str | None = None) -> str:
    """The link to a step. Before the first is the list of lessons, and after the last its end."""
    if number < 1:
        return lessons()
    step = number if number <= len(lesson.steps) else places.END
    return lessons(lesson=lesson.name, step=step, guess=guess)


def _before(lesson: Lesson, number: int) -> str:
    """The link to the last screen of the step before this one."""
    has_reveal = number > 1 and lesson.steps[number - 2].question
    return _at(lesson, number - 1, NO_GUESS if has_reveal else None)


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
        cues.slot("count"),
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
        go(
            "a.choice",
            _labelled(step, letter),
            href=_at(lesson, number, letter.lower()),
            aria_keyshortcuts=letter,
        )
        for letter in step.choices
    ]
    back, forward = _before(lesson, number), _at(lesson, number, NO_GUESS)
    return _screen(
        pictures.html(lesson, number),
        _opening(step),
        tag("h2.question", line(step.question)),
        tag("div.choices", choices),
        _buttons(back, forward, "Show me", "a.button" if choices else "a.button.main"),
    )


def _screen(picture: Markup | None, *words: object) -> Markup:
    """A screen without an experiment: a column of words, and any picture beside it."""
    column = tag("div.predict", *words)
    return tag("div.illustrated", column, picture) if picture else column


def _opening(step: Step) -> list[Markup | None]:
    heading = tag("h2.topic", line(step.heading)) if step.heading else None
    return [heading, paragraphs(step.intro, "p.intro"), exhibits.html(step.exhibits)]


def _slide(lesson: Lesson, number: int) -> None:
    step = lesson.steps[number - 1]
    _present(lesson, number, _opening(step), back=_before(lesson, number))


def _labelled(step: Step, letter: str, *remarks: object) -> list[Markup]:
    words = tag("span", line(step.choices[letter]), *remarks)
    return [tag("span.badge", letter), words, cues.bars(letter)]


def _reveal(lesson: Lesson, number: int, guess: str) -> None:
    step = lesson.steps[number - 1]
    verdict = [
        tag("h2.question", line(step.question)),
        tag("div.choices", [_judged(step, letter, guess) for letter in step.choices]),
    ]
    if step.experiment and step.choices and not step.answer:
        verdict.append(tag("p.note", "Read the answer off the experiment."))
    _present(lesson, number, verdict, back=_at(lesson, number))


def _present(lesson: Lesson, number: int, top: object, back: str) -> None:
    """`top` and the step's explanation, beside its experiment or else its picture."""
    step = lesson.steps[number - 1]
    experiment = step.experiment
    explanation = terms.explained(paragraphs(step.explanation))
    buttons = _buttons(back, _at(lesson, number + 1), "Next")
    if experiment is None:
        picture = pictures.html(lesson, number)
        draw(_screen(picture, top, tag("div.explanation", explanation), buttons))
        return
    with st.container(key="lesson-reveal"):
        # A question's picture was seen with the prediction, and leaves its place to the answer.
        draw(top, None if step.question else pictures.html(lesson, number))
        stage = st.container()
        as_shown = experiment._replace(parameters=address.current().edited(experiment.parameters))
        tool = go("a", f"Open this in {PAGES[experiment.page].title}", href=full_tool(as_shown))
        draw(tag("div.explanation", explanation, tag("p", tool)), buttons)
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
    back = _before(lesson, len(lesson.steps) + 1)
    if following:
        buttons = _buttons(back, _at(following, 1), ["Next: ", line(following.title)])
    else:
        buttons = _buttons(back, lessons(), "All lessons")
    heading = "What to remember" if lesson.takeaway else "That was the last step"
    return tag(
        "div.predict",
        cues.end(lesson, heading),
        tag("h2.question", heading),
        paragraphs(lesson.takeaway, "p.takeaway"),
        buttons,
        cues.slot("end"),
        tag(
            "p.note",
            "Or ",
            markup.link("practise by hand", "practice"),
            ", or browse ",
            markup.link("real failures", "lessons", symptom="all"),
            ".",
        ),
    )
