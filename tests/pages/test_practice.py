import html
import json
import re

import pytest
from harness import Visit

from floatviz.teaching.practice import exercise_set


def answer(visit, text, **button):
    forms = [json.loads(html.unescape(edit)) for edit in re.findall('-edit="(.*?)"', visit.markup)]
    return visit.report({**forms[-1], "answer": text, **button})


def test_it_opens_on_a_question_and_gives_nothing_away():
    visit = Visit("practice")
    assert "What number do these e4m3 bits stand for? 00110111" in visit.text
    assert "0.9375" not in visit.markup and not visit.findings
    assert "practice?set=1-1&q=2" in visit.links


def test_a_wrong_answer_is_diagnosed_and_solved_and_the_score_keeps_it():
    visit = answer(Visit("practice"), "120")
    assert "Not quite. You forgot the bias" in visit.findings[0]
    assert "6 − 7 = -1" in visit.text
    assert "Right" in answer(visit, "15/16").findings[0]
    assert "0 of 1 right first time" in visit.text
    assert not visit.app.query_params


def test_an_unreadable_answer_is_no_attempt_and_stays_text():
    visit = answer(Visit("practice"), "<img src=x>")
    assert "<img src=x>" in visit.problems[0] and "<img" not in visit.markup
    assert "1 of 1 right first time" in answer(visit, "0.9375").text


@pytest.mark.parametrize("format", ["e4m3", "fp64", "e2m1fn", "e8m0"])
def test_every_kind_has_a_worked_solution(format):
    cues = [
        "Take off the bias",
        "Move the point",
        "Truncated",
        "last bit is worth",
        "Align",
        "Normalise",
    ]
    for number, cue in enumerate(cues, 1):
        visit = answer(Visit(f"practice?format={format}&q={number}"), "", give_up="")
        assert f"is {exercise_set(format=format).exercise(number).answer}." in visit.findings[0]
        assert cue in visit.text and not visit.problems


def test_a_new_set_is_written_to_the_address():
    visit = Visit("practice?q=5&set=1-123456")
    visit.report({"new_set": True})
    assert "q" not in visit.run().app.query_params
    assert "Set 1-" in visit.text and "1-123456" not in visit.text


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("set=9-1", "version 9"),
        ("q=0", "from 1 to 1,000,000"),
        ("kinds=", "one or more"),
        ("kinds=divide", "not one of"),
        ("open=print&count=101", "from 1 to 100"),
    ],
)
def test_bad_parameters_are_named(query, message):
    assert message in Visit(f"practice?{query}").problems[0]
