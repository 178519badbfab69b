"""All that our code uses of Streamlit beyond its documented API.

ui/assets/streamlit.css is the same for its markup. Each use has a test in
tests/browser/test_streamlit_internals.py, to be run before pyproject.toml admits a new version.
"""

import json
from functools import cache
from typing import Any, NamedTuple

import plotly.graph_objects as go
import streamlit as st
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.Html_pb2 import Html
from streamlit.proto.NewSession_pb2 import CustomThemeConfig
from streamlit.runtime import app_session
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.state.common import user_key_from_element_id
from streamlit.runtime.state.session_state import Serialized
from streamlit.web.server.starlette import starlette_websocket

# The elements of Streamlit's page that our scripts need.
SELECTORS = {
    "scroller": ".stMain",
    "sidebarLink": ".stSidebar a",
    "sidebarCloser": "[data-testid=stSidebarCollapseButton] button",
    "app": ".stApp",
    "connected": ".stApp[data-test-connection-state=CONNECTED]",
    "idle": ".stApp[data-test-script-state=notRunning]",
    "multiselect": ".stMultiSelect",
    "chosen": ".stMultiSelect [data-tag]",
}
# Where Streamlit keeps the theme: apart for each path at which the app was loaded.
THEME_KEY = "stActiveTheme-{path}-v2"
# The event that tells of a widget's or a chart's script that could not be fetched.
SCRIPT_LOST = "vite:preloadError"
# Community Cloud serves the app under this path, in a frame of the page that visitors open.
FRAME_PATH = "~/+/"

# The path of a file of Streamlit's own page.
STATIC_SCRIPTS = r"/static/(js|css)/[\w.-]+$"

# Where Streamlit's uploader, which floatviz does not use, would send a file.
OWN_UPLOAD_ROUTE = "/{sub_path:path}_stcore/upload_file/{file:path}"

# Widgets and charts carry their size in pixels as an attribute. Presenter mode needs it in rem.
SIZES_IN_REM = "".join(
    f'[width="{n}px"],[height="{n}px"]{{--size:{n / 16}rem}}' for n in range(100, 710, 10)
)


class UncheckedFigure(go.Figure):  # type: ignore[misc]
    """Streamlit takes a Figure's dict on trust, but has Plotly check a bare one."""

    def __init__(self, spec: dict[str, Any]) -> None:
        self._spec = spec

    def to_dict(self) -> dict[str, Any]:
        return self._spec


class Message(NamedTuple):
    """The widgets' values that the browser sent to start this run, by their keys."""

    values: dict[str, Any]
    # Those that this session has not drawn. Only a text's or a component's value can be read.
    unknown: dict[str, Any]
    changed: frozenset[str]  # which differ from what Streamlit held for them

    @property
    def is_empty(self) -> bool:
        return not self.values and not self.unknown

    def value(self, key: str) -> Any:
        return self.values.get(key, self.unknown.get(key))


def browser_message() -> Message:
    """Call this before any widget is drawn. Streamlit itself tells only of changes that it saw."""
    context = get_script_run_ctx()
    assert context
    state = context.session_state._state
    sent = state._new_widget_state
    values, unknown, changed = {}, {}, set()
    for identity, held in list(sent.states.items()):
        key = user_key_from_element_id(identity) or identity
        if isinstance(held, Serialized) and identity not in sent.widget_metadata:
            unknown[key] = _from_json(held.value.json_value) or held.value.string_value
        else:
            values[key] = sent.get(identity)
            if state._widget_changed(identity):
                changed.add(key)
    return Message(values, unknown, frozenset(changed))


def _from_json(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def run_unknown_fragments_as_pages() -> None:
    """A new session knows no fragment, and Streamlit would drop each edit in one in silence."""
    request_rerun = AppSession.request_rerun

    def widened(self: AppSession, client_state: ClientState | None) -> None:
        if client_state and not self.has_fragment(client_state.fragment_id):
            client_state.ClearField("fragment_id")
        request_rerun(self, client_state)

    AppSession.request_rerun = widened  # type: ignore[method-assign]


def read_the_theme_once() -> None:
    """Streamlit searches its settings for the theme six times a click: 3% of the server's work."""
    populate = app_session._populate_theme_msg

    @cache
    def theme(section: str) -> CustomThemeConfig:
        populate(message := CustomThemeConfig(), section)
        return message

    def copy(msg: CustomThemeConfig, section: str = "theme") -> None:
        if theme(section).ByteSize():  # the browser tells an empty section from a missing one
            msg.MergeFrom(theme(section))

    app_session._populate_theme_msg = copy


def add_stylesheet(style: str) -> None:
    """As `st.html`, without searching the text three times: that was 7% of the server's work."""
    st._event._enqueue("html", Html(body=style))


def is_host_allowed(host: str | None) -> bool:
    """Whether `server.allowedHosts` admits a Host header. Streamlit asks only of its websocket."""
    return starlette_websocket.is_host_allowed(host)


def run_command(arguments: list[str]) -> None:
    """The `streamlit` command, in this process."""
    from streamlit.web.cli import main

    main(arguments, prog_name="floatviz")


def let_a_click_interrupt() -> None:
    """Streamlit ends a page's run, after a click or when the visitor has gone, only when the page
    draws something or looks at its session. Looking costs far less."""
    st.session_state.get("visitor")
