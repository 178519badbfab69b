"""What the browser keeps. Visitors have version 1, so its entries here must not change."""

import pytest
from harness import Visit

from floatviz.ui import kept

PRACTICE = "practice/1-1/e4m3/decode,encode,round,gap,add,overflow"
TEXT = "1.25, " * 600
DIGEST = "9d879dafbaaa7660"
VERSION_1 = {
    PRACTICE: '[[2,false,null],[3,true,"7"],[1,false,"15/16"]]',
    "lesson/bits": "2",
    "lesson/sum": "end",
    f"text/{DIGEST}": TEXT,
}
LONG_SUM = f"sum?values=kept:{DIGEST}"
FIRST_QUESTION = ["1-1", "e4m3", PRACTICE.rpartition("/")[2].split(","), 1]


def recalled(link, entries):
    visit = Visit(link)
    assert visit.errand["version"] == 1 and set(visit.errand["recall"]) & set(VERSION_1)
    return visit.report({"recalled": entries})


def test_version_1_is_read():
    practice = recalled("practice", VERSION_1)
    assert "1 of 3 right first time" in practice.text and "Right" in practice.findings[0]
    lessons = recalled("lessons", VERSION_1)
    assert "lessons?lesson=bits&step=2" in lessons.links and "Finished" in lessons.text
    assert recalled(LONG_SUM, VERSION_1).findings[0].startswith("600 terms")


def test_version_1_is_written():
    practice = Visit("practice").report({"question": FIRST_QUESTION, "answer": "15/16"})
    assert practice.errand["keep"] == {PRACTICE: '[[1,true,"15/16"]]'}
    assert Visit("lessons?lesson=bits&step=2").errand["keep"] == {"lesson/bits": "2"}
    total = Visit("sum?terms=list")
    total.app.text_area(key="sum-values").set_value(TEXT)
    assert total.run().errand["keep"] == {f"text/{DIGEST}": TEXT}
    assert total.app.query_params["values"] in (f"kept:{DIGEST}", [f"kept:{DIGEST}"])


def test_a_reload_does_not_give_a_second_first_try():
    visit = Visit("practice").report({"question": FIRST_QUESTION, "answer": "15/16"})
    visit.report({"recalled": {PRACTICE: '[[1,false,"120"]]'}})
    assert visit.errand["keep"] == {PRACTICE: '[[1,false,"15/16"]]'}


@pytest.mark.parametrize("text", ["", "1, 2, 3"])
def test_a_text_that_is_missing_or_changed_is_asked_for_and_not_replaced(text):
    assert not Visit(LONG_SUM).findings
    visit = recalled(LONG_SUM, {f"text/{DIGEST}": text})
    assert "Paste it again" in visit.problems[0] and not visit.findings
    assert visit.app.text_area(key="sum-values").value == ""


@pytest.mark.parametrize(
    "entry",
    ["{", "7", '[[1,"yes",3],[],null]', "[" * 100_000, '[[1,true,"<img src=x>"]]', "\ud800", 5],
    ids=range(7),
)
@pytest.mark.parametrize("page", ["practice", "lessons"])
def test_a_damaged_entry_leaves_the_page_working(page, entry):
    visit = recalled(page, dict.fromkeys(VERSION_1, entry))
    assert "<img" not in visit.markup and not visit.problems and "Carry on" not in visit.text


def test_what_a_session_holds_is_bounded():
    store = kept.Kept()
    store.recall({f"lesson/{n}": "1" for n in range(5 * kept.MAX_ENTRIES)})
    assert not store.get(f"lesson/{kept.MAX_ENTRIES}")
    for key in "ab":
        store.recall({key: "1" * (kept.MAX_CHARACTERS // 2 + 1)})
    store.recall({"c": "1" * (kept.MAX_CHARACTERS + 1)})
    assert store.get("b") and not store.get("a") and not store.get("c")
