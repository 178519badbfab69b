"""Each thing that we assume of Streamlit beyond its documented API, on a real server."""

import re
import sys
from urllib.parse import urlsplit

import plotly.graph_objects as go
from harness import ROOT, serve, settle
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from floatviz.server.streamlit_internals import SELECTORS

PACKAGE = ROOT / "floatviz"
STYLESHEET = PACKAGE / "ui/assets/streamlit.css"

# Some states last a moment only, so selectors are ticked off as the page changes.
WATCH = """selectors => {
    window.unseen = new Set(selectors);
    const look = () => unseen.forEach(each => document.querySelector(each) && unseen.delete(each));
    const everything = {subtree: true, childList: true, attributes: true};
    new MutationObserver(look).observe(document, everything);
    look();
}"""

UPLOADING_APP = """
import streamlit as st
from floatviz.server import streamlit_internals as internals

st.title("Uploads")
st.file_uploader("File")
if path := st.text_input("by its path"):
    internals.drop_upload_at(path)
if st.text_input("by its visitor"):
    internals.drop_visitors_uploads()
st.text(f"{internals.unread_upload_bytes()} bytes")
"""


def test_no_other_file_reaches_into_streamlit():
    internal = re.compile(
        r"\.st[A-Z]|data-(test|stale|collapsed|baseweb)|_stcore|(from|import) streamlit\."
        r"(?!testing)"
    )
    sources = [path for kind in ("py", "css", "js") for path in PACKAGE.rglob(f"*.{kind}")]
    users = {path.name for path in sources if internal.search(path.read_text(encoding="utf-8"))}
    assert users == {"streamlit_internals.py", "streamlit.css"}


def our_selectors():
    rules = re.sub(r"/\*.*?\*/|@keyframes[^\n]*", "", STYLESHEET.read_text(), flags=re.S)
    lists = re.findall(r"^ *([^@\s{}][^{}]*?) *\{", rules, re.M)
    each = [selector for listed in lists for selector in re.split(r", (?![^(]*\))", listed)]
    return [selector.removesuffix("::after") for selector in each] + list(SELECTORS.values())


def test_every_selector_matches_something(visit):
    def watched(link, **window):
        page = visit(link, **window)
        page.evaluate(WATCH, unseen)
        return page

    def still_unseen(page):
        settle(page)
        return page.evaluate("[...unseen]")

    unseen = our_selectors()
    assert len(unseen) > 25
    unseen = still_unseen(watched("sum?present=1"))
    unseen = still_unseen(watched("lessons?lesson=sum&step=1&guess=a"))

    speed = watched("speed?ops=matmul")
    speed.get_by_role("button", name="Run again").click()
    speed.get_by_role("button", name="Stop").wait_for()
    unseen = still_unseen(speed)
    unseen = still_unseen(watched("compute-type?target=h100"))

    phone = watched("practice", width=390, height=800)
    phone.get_by_label("Your answer").fill("1")
    phone.get_by_test_id("stExpandSidebarButton").click()
    assert still_unseen(phone) == []


def test_a_chart_is_sent_without_plotlys_checks(monkeypatch):
    def chart():
        from floatviz.ui import charts

        charts.show([{"type": "scatter", "no_such_property": 1}], "A chart")

    monkeypatch.delattr(go.Figure, "__init__")
    (sent,) = AppTest.from_function(chart, default_timeout=60).run().get("plotly_chart")
    assert "no_such_property" in sent.proto.spec


def test_a_file_is_counted_from_its_arrival_until_it_is_dropped(visit, tmp_path):
    (tmp_path / "app.py").write_text(UPLOADING_APP)
    (tmp_path / "file").write_bytes(b"x" * 1234)
    with serve(command=(sys.executable, "-m", "streamlit", "run", tmp_path / "app.py")) as server:
        for way in ("by its path", "by its visitor"):
            page = visit("", url=server.url)
            with page.expect_request(lambda request: request.method == "PUT") as sent:
                page.locator("input[type=file]").set_input_files(tmp_path / "file")
            expect(page.get_by_text("1234 bytes")).to_be_visible()
            page.get_by_label(way).fill(urlsplit(sent.value.url).path)
            page.keyboard.press("Enter")
            expect(page.get_by_text("0 bytes", exact=True)).to_be_visible()
