"""Each thing that we assume of Streamlit beyond its documented API, on a real server."""

import re
import sys
from urllib.parse import urlsplit

import plotly.graph_objects as go
from harness import ROOT, serve, settle
from starlette.routing import compile_path
from streamlit.proto.NewSession_pb2 import CustomThemeConfig
from streamlit.runtime import app_session
from streamlit.testing.v1 import AppTest

from floatviz.server.streamlit_internals import (
    OWN_UPLOAD_ROUTE,
    SELECTORS,
    is_host_allowed,
    read_the_theme_once,
)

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

st.title("Uploads")
st.file_uploader("File")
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
    outside_brackets = r", (?!(?:[^()]|\([^()]*\))*\))"
    each = [selector for listed in lists for selector in re.split(outside_brackets, listed)]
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
    unseen = still_unseen(watched("sum?terms=list&present=1"))
    unseen = still_unseen(watched("lessons?lesson=sum&step=1&guess=a"))

    for link in ("formats", "formula", ""):
        unseen = still_unseen(watched(link))

    speed = watched("speed")  # long enough for Streamlit to show its status
    speed.get_by_role("button", name="Run again").click()
    speed.get_by_role("button", name="Stop").wait_for()
    unseen = still_unseen(speed)
    unseen = still_unseen(watched("compute-type?target=h100"))

    phone = watched("practice", width=390, height=800)
    phone.get_by_label("Your answer").fill("1")
    phone.keyboard.press("Enter")
    phone.get_by_test_id("stExpandSidebarButton").click()
    assert still_unseen(phone) == []


def test_a_chart_is_sent_without_plotlys_checks(monkeypatch):
    def chart():
        from floatviz.ui import charts

        charts.show([{"type": "scatter", "no_such_property": 1}], "A chart")

    monkeypatch.delattr(go.Figure, "__init__")
    (sent,) = AppTest.from_function(chart, default_timeout=60).run().get("plotly_chart")
    assert "no_such_property" in sent.proto.spec


def test_the_route_that_is_closed_is_where_streamlit_sends_a_file(visit, tmp_path):
    (app := tmp_path / "app.py").write_text(UPLOADING_APP)
    with serve(command=(sys.executable, "-m", "streamlit", "run", app)) as server:
        page = visit("", url=server.url)
        with page.expect_request(lambda request: request.method == "PUT") as sent:
            page.locator("input[type=file]").set_input_files(app)
    assert compile_path(OWN_UPLOAD_ROUTE)[0].match(urlsplit(sent.value.url).path)


def test_the_stylesheet_is_sent_as_st_html_would_send_it():
    def both_ways():
        import streamlit as st

        from floatviz.server.streamlit_internals import add_stylesheet

        st.html("<style>a {}</style>")
        add_stylesheet("<style>a {}</style>")

    app = AppTest.from_function(both_ways, default_timeout=60).run()
    theirs, ours = app.get("html")
    assert theirs.proto == ours.proto and not app.main.get("html")


def test_the_theme_that_is_read_once_is_the_one_streamlit_would_send(monkeypatch):
    def theme():
        message = CustomThemeConfig()
        app_session._populate_theme_msg(message)
        app_session._populate_theme_msg(message.dark, "theme.dark")
        app_session._populate_theme_msg(message.sidebar, "theme.sidebar")
        return message

    theirs = theme()
    monkeypatch.setattr(app_session, "_populate_theme_msg", app_session._populate_theme_msg)
    read_the_theme_once()
    assert theme() == theirs and theirs.dark.primary_color and not theirs.HasField("sidebar")
    monkeypatch.delattr(app_session.config, "get_options_for_section")
    assert theme() == theirs


def test_hosts_are_judged_by_the_setting_in_our_config_file():
    assert is_host_allowed("localhost:8501") and is_host_allowed("[::1]")
    assert not is_host_allowed("rebound.test") and not is_host_allowed(None)
