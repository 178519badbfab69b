"""All that our code uses of Streamlit beyond its documented API.

ui/assets/streamlit.css is the same for its markup. Each use has a test in
tests/browser/test_streamlit_internals.py, to be run before pyproject.toml admits a new version.
"""

from typing import Any, cast

import plotly.graph_objects as go
import streamlit as st
from streamlit.runtime import Runtime
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx

# The elements of Streamlit's page that our scripts need.
SELECTORS = {
    "scroller": ".stMain",
    "sidebarLink": ".stSidebar a",
    "sidebarCloser": "[data-testid=stSidebarCollapseButton] button",
}

# The path of a file of Streamlit's own page.
STATIC_SCRIPTS = r"/static/(js|css)/[\w.-]+$"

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


def run_command(arguments: list[str]) -> None:
    """The `streamlit` command, in this process."""
    from streamlit.web.cli import main

    main(arguments, prog_name="floatviz")


def _uploads() -> MemoryUploadedFileManager:
    return cast(MemoryUploadedFileManager, Runtime.instance().uploaded_file_mgr)


def unread_upload_bytes() -> int:
    """The size of the files that have arrived, and that no page has yet taken."""
    families = _uploads().get_stats().values()
    return sum(getattr(stat, "byte_length", 0) for family in families for stat in family)


def drop_upload_at(path: str) -> None:
    """Forget the file that was sent to this path, which ends in its session and its id."""
    session, file = ["", *path.split("/")][-2:]
    _uploads().remove_file(session, file)


def drop_visitors_uploads() -> None:
    """Forget the files of the visitor whose page is running."""
    if context := get_script_run_ctx():
        context.uploaded_file_mgr.remove_session_files(context.session_id)


def let_a_click_interrupt() -> None:
    """Streamlit ends a page's run, after a click or when the visitor has gone, only when the page
    draws something or looks at its session. Looking costs far less."""
    st.session_state.get("visitor")
