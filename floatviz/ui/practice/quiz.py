"""One question, the mark for its answer, and its worked solution."""

from markupsafe import Markup

from floatviz.exact.errors import InputError
from floatviz.teaching.practice import Exercise, ExerciseSet, Mark, mark
from floatviz.teaching.practice.answers import MAX_ANSWER_CHARACTERS
from floatviz.teaching.practice.sets import MAX_QUESTION
from floatviz.teaching.practice.solutions import layout_of, steps
from floatviz.ui import address, by_hand, layout, markup, stages
from floatviz.ui.markup import tag
from floatviz.ui.practice import attempts
from floatviz.ui.practice.attempts import Attempt
from floatviz.ui.rounding import explanation

_IN_A_ROW = 12

_EXAMPLES = {"encode": "Bits or hex", "overflow": "Yes or no"}
_A_NUMBER = "Such as 0.375, 3/8 or 1.1 × 2^-2"


def ask(exercises: ExerciseSet, number: int) -> None:
    here, exercise = address.current(), exercises.exercise(number)
    so_far = attempts.of(exercises, here.kept)
    attempts.keep(exercises, here.kept, so_far)
    markup.show(_numbers(exercises, number, so_far))
    markup.show(_card(exercises, number, exercise))  # apart, so that typing outlasts a redrawing
    if problem := here.refused.get("edit"):
        layout.problem(problem)
    elif number in so_far:
        onward = _link(exercises, number + 1, "Next question →")
        markup.show(_verdict(exercise, _latest_mark(exercise, so_far[number]), onward))
        _solution(exercise)


def _latest_mark(exercise: Exercise, attempt: Attempt) -> Mark | None:
    if attempt.latest is None:
        return None
    try:
        return mark(exercise, attempt.latest)
    except InputError:  # only readable answers are recorded, so the browser's copy was changed
        return None


def _card(exercises: ExerciseSet, number: int, exercise: Exercise) -> Markup:
    subject = markup.bits(exercise.given) if exercise.kind == "decode" else exercise.subject
    box = tag(
        "input",
        name="answer",
        aria_label="Your answer",
        placeholder=_EXAMPLES.get(exercise.kind, _A_NUMBER),
        maxlength=MAX_ANSWER_CHARACTERS,
        autocomplete="off",
        spellcheck="false",
    )
    return tag(
        "div.practice-card",
        tag("p.asked", tag("b", f"{number}. "), exercise.question),
        tag("p.subject.mono", subject),
        tag("p.note", layout_of(exercise.format)),
        markup.form(
            {"question": [exercises.name, exercises.format.name, exercises.kinds, number]},
            box,
            tag("button.check", "Check"),
            tag("button.give-up", "Show the solution", name="give_up"),
        ),
    )


def _link(
    exercises: ExerciseSet, number: int, *text: object, state: str = "", **attributes: object
) -> Markup | None:
    if not 1 <= number <= MAX_QUESTION:
        return None
    href = address.current().changed(set=exercises.name, q=number)
    return tag(f"a.{state}", *text, href=href, data_link="", **attributes)


def _numbers(exercises: ExerciseSet, number: int, so_far: dict[int, Attempt]) -> Markup:
    def button(other: int) -> Markup | None:
        state, sign, words = "", "", ""
        if attempt := so_far.get(other):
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
    score = sum(attempt.right_first_time for attempt in so_far.values())
    return tag(
        "nav.practice-numbers",
        _link(exercises, number - 1, "←", data_step="back", aria_label="Previous question"),
        [button(other) for other in range(first, first + _IN_A_ROW)],
        _link(exercises, number + 1, "→", data_step="next", aria_label="Next question"),
        tag(
            "span.note",
            f"Set {exercises.name}",
            f": {score} of {len(so_far)} right first time" if so_far else None,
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
        source="calculated",
    )
    return tag("div.practice-verdict", tag("div", sentence, role="status"), onward)


def _solution(exercise: Exercise) -> None:
    if exercise.kind == "round":
        explanation.why(exercise.result, can_move=False)
    elif exercise.kind in ("add", "overflow"):
        by_hand.show(exercise.working)
    else:
        stored = exercise.given
        markup.show(
            stages.html(steps(exercise)),
            markup.facts({"Bits": markup.bits(stored), "Open in Bits": markup.number(stored, 20)}),
        )
