"""The Practice page."""

import streamlit as st

from floatviz.teaching.practice import KINDS, exercise_set, sets
from floatviz.ui import address, controls, layout
from floatviz.ui.practice import paper, quiz

SET_HELP = "The same name gives everyone the same questions, in any release."


def start_a_new_set() -> None:
    address.current().write(set=sets.new_name(), q=None)


def main() -> None:
    here = address.current()
    with controls.row():
        format = controls.format(default=sets.FIRST_FORMAT)
        with controls.more("Exercises", evident=["set"]):
            kinds = controls.several("kinds", "Kinds", sets.FIRST_KINDS, KINDS)
            name = controls.text("set", "Set", sets.FIRST_SET, clears=["q"], help=SET_HELP)
        st.button("New set", on_click=start_a_new_set)
    number = here.read("q", controls.whole_number(1, sets.MAX_QUESTION), 1)

    exercises = exercise_set(name, format, kinds)
    layout.lead(quiz.ask, exercises, number)
    layout.fold("print", "Print a worksheet and its answer key", paper.sheets, exercises)
