"""All that our code uses of Streamlit beyond its documented API.

ui/assets/streamlit.css is the same for its markup. Each use has a test in
tests/browser/test_streamlit_internals.py, to be run before pyproject.toml admits a new version.
"""

from typing import Any

import plotly.graph_objects as go
import streamlit as st

# The elements of Streamlit's page that our scripts need.
SELECTORS = {
    "scroller": ".stMain",
    "sidebarLink": ".stSidebar a",
    "sidebarCloser": "[data-testid=stSidebarCollapseButton] button",
}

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


def run_command(arguments: list[str]) -> None:
    """The `streamlit` command, in this process."""
    from streamlit.web.cli import main

    main(arguments, prog_name="floatviz")


def let_a_click_interrupt() -> None:
    """Streamlit ends a page's run, after a click or when the visitor has gone, only when the page
    draws something or looks at its session. Looking costs far less."""
    st.session_state.get("visitor")
