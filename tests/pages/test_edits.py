"""Messages that are late, repeated or malformed, and the link that Share gives."""

import json
import re

import pytest
from harness import Visit, numbered

FLIP_SIGN = {"format": "fp16", "start": 0, "end": 1, "bit": "1"}
STEP_UP = {"format": "fp16", "step": 1}


def hex_of(visit):
    return visit.strips[0]["rows"][1]["hex"]


def shell(visit):
    return visit.app.get("bidi_component")[0].proto


def message_now(visit):
    """A function that later sends what the browser has now, with a log of edits."""
    query, message = dict(visit.app.query_params), visit.app._tree.get_widget_states()
    log = message.widgets.add(id=shell(visit).id)

    def send(*edits):
        log.json_value = numbered([{"target": {"page": "bits"}, **edit} for edit in edits], 0)
        visit.app.query_params = dict(query)
        return visit.run(message)

    return send


def test_each_edit_builds_on_the_last():
    visit = Visit("?x=1").report({"format": "fp16", "code": "5000"}, FLIP_SIGN, STEP_UP)
    assert hex_of(visit) == "CFFF"


def test_a_message_sent_before_the_last_answer_neither_undoes_nor_repeats_an_edit():
    send = message_now(Visit("?x=1"))
    assert hex_of(send(STEP_UP)) == "3C01"
    assert hex_of(send(STEP_UP, STEP_UP)) == "3C02"
    visit = send(STEP_UP, STEP_UP, {})
    assert hex_of(visit) == "3C02" and visit.app.text_input[0].value == "1.001953125"


def test_the_old_value_can_be_typed_again():
    visit = Visit("?x=1").report(STEP_UP)
    visit.app.text_input[0].input("1")
    assert hex_of(visit.run()) == "3C00"


@pytest.mark.parametrize(
    "edit",
    [
        {**STEP_UP, "target": {"page": "rounding"}},
        {**STEP_UP, "target": {"page": "bits", "query": "x=2", "inside": "lessons?lesson=bits"}},
        {**STEP_UP, "target": []},
        {**STEP_UP, "format": ["fp16"]},
        {**FLIP_SIGN, "bit": "2"},
        {"recalled": "everything"},
        {"share": "javascript:alert(1)"},
    ],
)
def test_an_edit_of_another_page_or_shape_changes_nothing(edit):
    visit = Visit("?x=1").report(edit)
    assert hex_of(visit) == "3C00" and not json.loads(shell(visit).json)["share"]


@pytest.mark.parametrize(
    ("root", "link"),
    [
        ("https://floats.example/course/", "https://floats.example/course/rounding?x=1/3"),
        ("https://floatviz.streamlit.app/~/+/", "https://floatviz.streamlit.app/rounding?x=1/3"),
    ],
)
def test_share_builds_its_link_on_the_root_that_visitors_open(root, link):
    panel = json.loads(shell(Visit("rounding?x=1/3").report({"share": root})).json)["share"]
    assert re.search("<code.*?>(.*?)</code>", panel)[1] == link and "QR code" in panel
