"""The Practice page."""

from typing import Any

from floatviz.teaching.practice import KINDS, exercise_set, mark, sets
from floatviz.teaching.practice.answers import MAX_ANSWER_CHARACTERS
from floatviz.ui import address, controls, layout, markup
from floatviz.ui.practice import attempts, paper, quiz
from floatviz.ui.practice.attempts import Attempt

SET_HELP = "The same name gives everyone the same questions, in any release."


def edit(here: address.Address, edit: dict[str, Any]) -> None:
    match edit:
        case {"new_set": True}:
            here.write(set=sets.new_name(), q=None)
        case {"question": [str(name), str(format), list(kinds), int(number)], "answer": str(typed)}:
            exercises = exercise_set(name, format, list(map(str, kinds)))
            exercise, typed = exercises.exercise(number), typed[:MAX_ANSWER_CHARACTERS]
            attempt = Attempt(False, None)
            if "give_up" not in edit:
                attempt = Attempt(mark(exercise, typed).right, typed)
            attempts.record(exercises, here.kept, number, attempt)


def main() -> None:
    here = address.current()
    with controls.row():
        format = controls.format(default=sets.FIRST_FORMAT)
        with controls.more("Exercises", evident=["set"]):
            kinds = controls.several("kinds", "Kinds", sets.FIRST_KINDS, KINDS)
            name = controls.text("set", "Set", sets.FIRST_SET, clears=["q"], help=SET_HELP)
        markup.show(markup.form({"new_set": True}, markup.tag("button", "New set")))
    number = here.read("q", controls.whole_number(1, sets.MAX_QUESTION), 1)

    exercises = exercise_set(name, format, kinds)
    layout.lead(quiz.ask, exercises, number)
    layout.fold("print", "Print a worksheet and its answer key", paper.sheets, exercises)
