"""The controls."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from floatviz.exact.formats import Format
from floatviz.exact.words import listed
from floatviz.simulate.sums.method import DEFAULT_BLOCK, ORDERS, checked_method
from floatviz.ui import address, controls, reading
from floatviz.ui.sum.asked import KINDS, MAX_TERMS, TYPED, Asked

PRESETS: dict[str, dict[str, object]] = {
    "Adding 3": {},
    "Adding 30 instead": {"x": 30, "n": 200},
    "Counting stalls": {"x": 1, "n": 3000},
    "The harmonic series stops": {"terms": "harmonic", "n": 10_000_000, "storage": "fp32"},
    "Attention overflows": {"x": 1, "times": 200, "n": 512},
    "Order matters": {"values": "16777216, 1, 1, 1", "storage": "fp32"},
    "Stochastic": {"terms": "uniform", "n": 10_000, "storage": "bf16", "mode": "stochastic"},
}
_SECOND_LIST = "With a second number or list, the sum is a dot product."
_FUSED = "Products are not rounded, as in `__hfma`."
_LISTS_DRAWN = "sum-lists-drawn"
_MOVED = ("at",)  # the addition on show, which another sum may not have
_TAKEN_BY = {
    "x": ("constant",),
    "values": ("list",),
    "repeat": ("list",),
    "times": TYPED,
    "fused": TYPED,
}


def draw() -> Asked:
    here = address.current()
    came_by_new_link = "terms" not in here.values
    if "values" in here.values:
        here.values.setdefault("terms", "list")
    with controls.row():
        kind = controls.choice("terms", "Terms", "constant", KINDS, clears=(*_MOVED, *_TAKEN_BY))
        if st.session_state.pop(_LISTS_DRAWN, False) and (came_by_new_link or kind != "list"):
            _forget_long_lists()
        values = ""
        if kind == "constant":
            values = controls.text("x", "Term", "3", help=reading.HELP, width=110)
        if kind == "list":
            repeat = controls.integer("repeat", "Repeat", 1, 1, MAX_TERMS, clears=_MOVED)
        else:
            repeat = controls.integer("n", "How many", 1200, 1, MAX_TERMS, clears=_MOVED)
        storage = controls.format("storage", "Storage", width=110)
        accumulator = controls.format("accumulator", "Accumulator", storage.name, width=110)
        order = controls.choice("order", "Order", ORDERS[0], ORDERS, width=130)
        options = _options(kind, accumulator)
        # While the menu is closed, an option that has been set stands outside it, in plain sight.
        menu_is_open = st.session_state.get("sum-more-Options", False)
        in_sight = [name for name in options if name in here.values and not menu_is_open]
        with controls.more():
            chosen = {name: option() for name, option in options.items() if name not in in_sight}
        chosen |= {name: options[name]() for name in in_sight}
    times, start = chosen.pop("times", ""), chosen.pop("start")
    if kind == "list":
        st.session_state[_LISTS_DRAWN] = True
        with controls.row():
            values = controls.text("values", "Numbers", "2048, 1, 1, 1", lines=2, clears=_MOVED)
            times = controls.text(
                "times", "Times (optional)", "", lines=2, clears=_MOVED, help=_SECOND_LIST
            )
    controls.presets({name: address.to("sum", **preset) for name, preset in PRESETS.items()})
    for name, kinds in _TAKEN_BY.items():
        if name in here.values and kind not in kinds:
            here.problems[name] = f"“{name}” is not used: it goes with terms={listed(kinds, 'or')}."
    if not times.strip():
        chosen["fused"] = False
    method = checked_method(storage, accumulator=accumulator, order=order, **chosen)
    return Asked(kind, values, times, repeat, start, method)


def _options(kind: str, accumulator: Format) -> dict[str, Callable[[], Any]]:
    """The controls that most sums can do without, by their parameters."""
    options: dict[str, Callable[[], Any]] = {
        "output": lambda: controls.format("output", "Output", accumulator.name),
        "mode": controls.mode,
        "start": lambda: controls.text("start", "Start at", "0", width=130),
    }
    if kind == "constant":
        options["times"] = lambda: controls.text("times", "Times", "", help=_SECOND_LIST, width=130)
    if kind in TYPED:
        options["fused"] = lambda: controls.toggle("fused", "Fused multiply-add", help=_FUSED)
    return options | {
        "block": lambda: controls.integer("block", "Terms in a block", DEFAULT_BLOCK, 1, MAX_TERMS),
        "seed": lambda: controls.seed(help="For random terms and stochastic rounding."),
    }


def _forget_long_lists() -> None:
    """A list too long for the address lives in the session, where no link can clear it."""
    for name in ("values", "times"):
        st.session_state.pop(f"sum-{name}-long", None)
