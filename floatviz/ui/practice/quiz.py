"""One question, the mark for its answer, and its worked solution.

Answers stay out of the address, so that a shared link gives nothing away.
"""

from typing import NamedTuple

import streamlit as st
from markupsafe import Markup

from floatviz.exact.errors import InputError
from floatviz.teaching.practice import Exercise, ExerciseSet, Mark, mark
from floatviz.teaching.practice.sets import MAX_QUESTION
from floatviz.teaching.practice.solutions import layout_of, steps
from floatviz.ui import address, by_hand, layout, markup, stages
from floatviz.ui.markup import tag
from floatviz.ui.rounding import explanation

MAX_REMEMBERED = 2_000
_IN_A_ROW = 12

_EXAMPLES = {"encode": "Bits or hex", "overflow": "Yes or no"}
_A_NUMBER = "Such as 0.375, 3/8 or 1.1 × 2^-2"


class Attempt(NamedTuple):
    latest: Mark | None  # None if the solution was asked for instead
    right_first_time: bool


def _attempts() -> dict[tuple[ExerciseSet, int], Attempt]:
    return st.session_state.setdefault("practice-attempts", {})


def _record(exercises: ExerciseSet, number: int, latest: Mark | None) -> None:
    attempts = _attempts()
    earlier = attempts.pop((exercises, number), None)
    first_time = earlier.right_first_time if earlier else bool(latest and latest.right)
    attempts[exercises, number] = Attempt(latest, first_time)
    if len(attempts) > MAX_REMEMBERED:
        del attempts[next(iter(attempts))]


def ask(exercises: ExerciseSet, number: int) -> None:
    exercise = exercises.exercise(number)
    numbers = st.container()
    with st.container(key="practice-card"):
        subject = markup.bits(exercise.given) if exercise.kind == "decode" else exercise.subject
        markup.show(
            tag("p.asked", tag("b", f"{number}. "), exercise.question),
            tag("p.subject.mono", subject),
            tag("p.note", layout_of(exercise.format)),
        )
        problem = _take_answer(exercises, number, exercise)
    markup.show(_numbers(exercises, number), into=numbers)
    if problem:
        layout.problem(problem)
    elif attempt := _attempts().get((exercises, number)):
        onward = _link(exercises, number + 1, "Next question →")
        markup.show(_verdict(exercise, attempt.latest, onward))
        _solution(exercise)


def _take_answer(exercises: ExerciseSet, number: int, exercise: Exercise) -> str | None:
    """Draw the box and record what it sends. Returns why an answer could not be read."""
    key = f"practice-{exercises.name}-{exercises.format}-{'-'.join(exercises.kinds)}-{number}"
    with st.form(key, border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input(
            "Your answer",
            key=f"{key}-answer",
            placeholder=_EXAMPLES.get(exercise.kind, _A_NUMBER),
            autocomplete="off",
            label_visibility="collapsed",
            width=420,
        )
        checking = st.form_submit_button("Check", type="primary")
        giving_up = st.form_submit_button("Show the solution", type="tertiary")
    try:
        if checking or giving_up:
            _record(exercises, number, mark(exercise, typed) if checking else None)
    except InputError as error:
        return str(error)
    return None


def _link(
    exercises: ExerciseSet, number: int, *text: object, state: str = "", **attributes: object
) -> Markup | None:
    if not 1 <= number <= MAX_QUESTION:
        return None
    href = address.current().changed(set=exercises.name, q=number)
    return tag(f"a.{state}", *text, href=href, data_link="", **attributes)


def _numbers(exercises: ExerciseSet, number: int) -> Markup:
    attempts = {n: attempt for (of, n), attempt in _attempts().items() if of == exercises}

    def button(other: int) -> Markup | None:
        state, sign, words = "", "", ""
        if attempt := attempts.get(other):
            right = attempt.right_first_time
            state, sign, words = ("good", "✓", ", right") if right else ("warn", "✗", ", missed")
        return _link(
            exercises,
            other,
            other,
            sign,
            state=state,
            aria_label=f"Question {other}{words}",
            aria_current="step" if other == number else None,
        )

    first = number - (number - 1) % _IN_A_ROW
    score = sum(attempt.right_first_time for attempt in attempts.values())
    return tag(
        "nav.practice-numbers",
        _link(exercises, number - 1, "←", data_step="back", aria_label="Previous question"),
        [button(other) for other in range(first, first + _IN_A_ROW)],
        _link(exercises, number + 1, "→", data_step="next", aria_label="Next question"),
        tag(
            "span.note",
            f"Set {exercises.name}",
            f": {score} of {len(attempts)} right first time" if attempts else None,
        ),
        aria_label="Questions",
    )


def _verdict(exercise: Exercise, latest: Mark | None, onward: Markup | None) -> Markup:
    opening = None
    if latest:
        opening = tag("b.good", "✓ Right. ") if latest.right else tag("b.warn", "✗ Not quite. ")
    sentence = layout.finding_html(
        opening,
        latest and latest.diagnosis,
        " The answer is ",
        tag("b.mono", exercise.answer),
        ".",
        source="exact",
    )
    return tag("div.practice-verdict", tag("div", sentence, role="status"), onward)


def _solution(exercise: Exercise) -> None:
    if exercise.kind == "round":
        explanation.why(exercise.result)
    elif exercise.kind in ("add", "overflow"):
        by_hand.show(exercise.working)
    else:
        stored = exercise.given
        markup.show(
            stages.html(steps(exercise)),
            markup.facts({"Bits": markup.bits(stored), "Open in Bits": markup.number(stored, 20)}),
        )
