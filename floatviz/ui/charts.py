"""Plotly charts in one style, given as plain dicts.

Plotly's checking of each property would cost more than the rest of a page, so it is left to
the tests. Labels are HTML to Plotly: pass a visitor's text through `label`.
"""

from collections.abc import Sequence
from html import escape
from typing import Any

import streamlit as st

from floatviz.server.streamlit_internals import UncheckedFigure
from floatviz.ui import palette

Trace = dict[str, Any]

_CONFIG = {"displayModeBar": False}


def show(traces: Sequence[Trace], alt: str, height: int = 320, **layout: Any) -> None:
    height = round(height, -1)  # presenter mode enlarges sizes that are whole tens
    st.plotly_chart(_figure(traces, height, layout), config=_CONFIG, alt=alt, height=height)


def _figure(traces: Sequence[Trace], height: int, layout: dict[str, Any]) -> UncheckedFigure:
    defaults = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "dragmode": False,  # or a finger on the chart could not scroll the page
        "template": {"layout": {}},  # where Streamlit puts the visitor's theme
    }
    return UncheckedFigure({"data": list(traces), "layout": defaults | layout})


def axis(title: str, log: bool = False, **more: Any) -> dict[str, Any]:
    scale = {"type": "log", "exponentformat": "power"} if log else {"exponentformat": "e"}
    return {"title": {"text": title}, "automargin": True, **scale, **more}


def line(x: Any, y: Any, format: object, **more: Any) -> Trace:
    """A line in a format's colour and dash, named after it."""
    style = palette.style(format)
    return {
        "type": "scatter",
        "mode": "lines",
        "x": x,
        "y": y,
        "name": str(format),
        "line": {"color": style.colour, "dash": style.dash, "width": 2.5},
        "marker": {"color": style.colour, "symbol": style.symbol, "size": 9},
        **more,
    }


def points(x: Any, y: Any, marker: dict[str, Any], **more: Any) -> Trace:
    return {"type": "scatter", "mode": "markers", "x": x, "y": y, "marker": marker, **more}


def label(text: str) -> str:
    return escape(text, quote=False).replace("%{", "%\u200b{")
