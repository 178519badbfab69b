"""The stylesheets, scripts and pictures that lie in floatviz/ui/."""

from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from floatviz.exact.drawing import FIELD_COLOURS
from floatviz.server.streamlit_internals import SIZES_IN_REM

_HERE = Path(__file__).parent


@cache
def text(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")


@cache
def stylesheet() -> str:
    """Every .css file under ui/, the shared ones first."""
    paths = sorted(_HERE.parent.rglob("*.css"), key=lambda path: (path.parent != _HERE, path))
    colours = "".join(
        f"--{field}: light-dark({light}, {dark});" for field, (light, dark) in FIELD_COLOURS.items()
    )
    sheets = "".join(path.read_text(encoding="utf-8") for path in paths)
    return f"<style>:root {{{colours}}}{SIZES_IN_REM}{sheets}</style>"


def component(script: str) -> Any:
    """The function that mounts a script from this folder. It shares the page's stylesheet."""
    name = "floatviz_" + script.removesuffix(".js")
    return st.components.v2.component(name, js=text(script), isolate_styles=False)
