"""The stylesheets, scripts and pictures that lie in floatviz/ui/."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from floatviz.exact.drawing import FIELD_COLOURS
from floatviz.server.streamlit_internals import SCRIPT_LOST, SELECTORS, SIZES_IN_REM, THEME_KEY
from floatviz.sitemap import PAGES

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


@cache
def _scripts() -> dict[str, str]:
    """Every .js file under ui/, as if in one folder, and one more with facts about the app."""
    constants = {
        "SELECTORS": SELECTORS,
        "SCRIPT_LOST": SCRIPT_LOST,
        "THEME_KEY": THEME_KEY,
        "PAGES": list(PAGES),
    }
    exports = [f"export const {name} = {json.dumps(value)};" for name, value in constants.items()]
    paths = sorted(_HERE.parent.rglob("*.js"))
    scripts = {path.name: path.read_text(encoding="utf-8") for path in paths}
    return scripts | {"constants.js": "".join(exports)}


@cache
def _loader(script: str) -> str:
    """Streamlit sends a component's source at every click, so that source only fetches ours.

    It asks for every script at once, since each level of imports would wait for the last.
    """
    version = hashlib.sha256(repr(_scripts()).encode()).hexdigest()[:12]
    return f"""
        if ((window.floatvizVersion ??= "{version}") !== "{version}") location.reload();
        const load = (name) => import(new URL(`scripts/{version}/${{name}}`, location));
        {json.dumps(list(_scripts()))}.forEach(load);
        const script = await load("{script}");
        export default script.default;
    """


def component(script: str) -> Any:
    """The function that mounts a script from ui/. It shares the page's stylesheet."""
    name = "floatviz_" + script.removesuffix(".js")
    return st.components.v2.component(name, js=_loader(script), isolate_styles=False)


async def _serve_script(request: Request) -> Response:
    if script := _scripts().get(request.path_params["name"]):
        headers = {"Cache-Control": "public, max-age=31536000, immutable"}
        return Response(script, headers=headers, media_type="text/javascript")
    return Response(status_code=404)


ROUTE = Route("/{sub_path:path}scripts/{version}/{name}", _serve_script)
