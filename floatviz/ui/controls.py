"""Widgets whose value lives in the address. Inside a lesson they only read it.

Labels and help are rendered as Markdown, so they must never hold a visitor's text.
"""

import re
import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import Any, TypeVar

import streamlit as st

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import FORMATS, Format, get_format
from floatviz.exact.modes import Mode, get_mode
from floatviz.exact.parsing import read_number
from floatviz.exact.values import is_finite
from floatviz.ui import address, edits, markup, terms

T = TypeVar("T")

MAX_FORMATS = 16
USUAL_FORMATS = ("fp32", "fp16", "bf16")
MAX_SEED = 2**31 - 1
_PLACEHOLDER_LENGTH = 200

# While a closed menu's controls are read: the settings among them that are not at their default.
_unseen: ContextVar[dict[str, str] | None] = ContextVar("unseen", default=None)


def row() -> AbstractContextManager[Any]:
    """Controls side by side, wrapping on a phone."""
    if address.current().embedded:
        return nullcontext()
    return st.container(horizontal=True, vertical_alignment="bottom")


class more:
    """Controls that most visitors can do without, behind a button. It can be entered many times.

    While it is closed they only read the address, since every widget drawn slows every click.
    Those that are not at their default are then named beside it, unless the page makes them
    `evident`.
    """

    def __init__(self, label: str = "Options", evident: Collection[str] = ()) -> None:
        state = address.current()
        self._evident, self._settings = evident, dict[str, str]()
        self._open: Any = None
        self._beside: Any = None
        if not state.embedded:
            key = f"{state.page}-more-{label}"
            menu = st.popover(label, icon=":material/tune:", key=key, on_change="rerun")
            if menu.open:
                self._open = menu
            else:
                self._beside = st.empty()

    def __enter__(self) -> None:
        if self._open is None:
            _unseen.set(self._settings)
        else:
            self._open.__enter__()

    def __exit__(self, *exception: Any) -> None:
        _unseen.set(None)
        if self._open is not None:
            self._open.__exit__(*exception)
        named = [text for name, text in self._settings.items() if name not in self._evident]
        if named and self._beside is not None:
            markup.show(markup.tag("p.note.in-force", " · ".join(named)), into=self._beside)


def _as_setting(label: str, value: object) -> str:
    if isinstance(value, bool):
        return label if value else f"{label}: off"
    written = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return f"{label}: {textwrap.shorten(written, 40, placeholder='…') or 'none'}"


def presets(links: Mapping[str, str], label: str = "Try", examples: bool = True) -> None:
    """A row of links made by `address.to`. Presenter mode hides a row of `examples`."""
    if not address.current().embedded:
        pills = [markup.tag("a", name, href=href, data_link="stay") for name, href in links.items()]
        element = "div.presets.examples" if examples else "div.presets"
        markup.show(markup.tag(element, markup.tag("span", label), pills))


def bound(
    name: str,
    parse: Callable[[str], T],
    default: T,
    draw: Callable[[T, dict[str, Any]], Any],
    clears: Sequence[str] = (),
    label: str | None = None,
    implies: Callable[[Any], Mapping[str, object]] | None = None,
) -> T:
    """Tie any widget to a parameter. `draw` gets the value, and keywords to give the widget.

    A change also removes the parameters in `clears`, which it would make meaningless, and sets
    those that `implies` gives for the new value.
    """
    state = address.current()
    value = state.read(name, parse, default)
    if (unseen := _unseen.get()) is not None:
        if value != default:
            unseen[name] = _as_setting(label or name, value)
        return value
    if state.embedded:
        return value
    key = f"{state.page}-{name}"

    def changed(chosen: object) -> None:
        try:
            if chosen is not None:  # as an emptied menu sends, which restores the default
                parse(address.written(chosen))
        except InputError as error:
            state.refused[name] = str(error)
        else:
            implied = implies(chosen) if implies else {}
            state.write(**dict.fromkeys(clears), **{name: chosen}, **implied)

    if name in state.refused:
        state.problems[name] = state.refused[name]
    edits.bind(key, value, lambda: draw(value, {"key": key}), changed)
    return value


def _wide(pixels: int, options: dict[str, Any]) -> dict[str, Any]:
    return {"width": pixels} | options


def _explained(label: str, options: dict[str, Any]) -> dict[str, Any]:
    return {"help": terms.help_for(label)} | options


def text(
    name: str,
    label: str,
    default: str,
    *,
    lines: int = 1,
    clears: Sequence[str] = (),
    implies: Callable[[str], Mapping[str, object]] | None = None,
    **options: Any,
) -> str:
    """Text as typed. The page parses it, so that a mistake stays in the box beside its message."""

    def draw(typed: str, binding: dict[str, Any]) -> None:
        # Streamlit draws a box empty before it fills it, so its text stands in meanwhile.
        shared = {"placeholder": typed[:_PLACEHOLDER_LENGTH], **binding, **options}
        if lines > 1:
            st.text_area(label, height=30 + 24 * lines, **shared)
        else:
            st.text_input(label, autocomplete="off", **shared)

    return bound(name, str, default, draw, clears, label=label, implies=implies)


def whole_number(low: int, high: int) -> Callable[[str], int]:
    def parse(typed: str) -> int:
        value = read_number(typed)
        if not (is_finite(value) and value == int(value) and low <= value <= high):
            raise InputError(f"{quoted(typed)} is not a whole number from {low:,} to {high:,}.")
        return int(value)

    return parse


def integer(
    name: str,
    label: str,
    default: int,
    low: int,
    high: int,
    *,
    clears: Sequence[str] = (),
    **options: Any,
) -> int:
    def draw(value: int, binding: dict[str, Any]) -> None:
        # Without a default, the box would show `low` for a moment as it appears.
        st.number_input(
            label, low, high, value, **binding, **_explained(label, _wide(150, options))
        )

    return bound(name, whole_number(low, high), default, draw, clears, label=label)


def slider(name: str, label: str, default: int, low: int, high: int, **options: Any) -> int:
    def draw(_: int, binding: dict[str, Any]) -> None:
        st.slider(label, low, high, **binding, **_explained(label, options))

    return bound(name, whole_number(low, high), default, draw, label=label)


def seed(name: str = "seed", **options: Any) -> int:
    return integer(name, "Seed", 0, 0, MAX_SEED, **options)


def switch(typed: str) -> bool:
    if typed.lower() not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise InputError(f"{quoted(typed)} is neither 1 nor 0.")
    return typed.lower() in ("1", "true", "yes", "on")


def is_on(name: str, default: bool = False) -> bool:
    return address.current().read(name, switch, default)


def toggle(
    name: str, label: str, default: bool = False, *, clears: Sequence[str] = (), **options: Any
) -> bool:
    def draw(_: bool, binding: dict[str, Any]) -> None:
        st.toggle(label, **binding, **_explained(label, options))

    return bound(name, switch, default, draw, clears, label=label)


def one_of(choices: Sequence[str] | Mapping[str, str]) -> Callable[[str], str]:
    def parse(typed: str) -> str:
        for choice in (typed, typed.strip().lower()):
            if choice in choices:
                return choice
        shown = [*list(choices)[:20], "…"] if len(choices) > 20 else choices
        raise InputError(f"{quoted(typed)} is not one of {', '.join(shown)}.")

    return parse


def _labeller(choices: Sequence[str] | Mapping[str, str]) -> Callable[[str], str]:
    return choices.__getitem__ if isinstance(choices, Mapping) else str


def choice(
    name: str,
    label: str,
    default: str,
    choices: Sequence[str] | Mapping[str, str],
    *,
    buttons: bool = False,
    clears: Sequence[str] = (),
    **options: Any,
) -> str:
    """One of `choices`, a list of values or a map from value to label; as a menu or as buttons."""

    def draw(_: str, binding: dict[str, Any]) -> None:
        shared = {"format_func": _labeller(choices), **binding, **_explained(label, options)}
        if buttons:
            st.segmented_control(label, list(choices), required=True, **shared)
        else:
            st.selectbox(label, list(choices), **_wide(180, shared))

    return bound(name, one_of(choices), default, draw, clears, label=label)


def _items(typed: str) -> list[str]:
    return [item.strip() for item in re.split(r"[,;]", typed) if item.strip()]


def several(
    name: str,
    label: str,
    default: Sequence[str],
    choices: Sequence[str] | Mapping[str, str],
    **options: Any,
) -> list[str]:
    def parse(typed: str) -> list[str]:
        return list(dict.fromkeys(map(one_of(choices), _items(typed))))

    def draw(_: list[str], binding: dict[str, Any]) -> None:
        labels = _labeller(choices)
        st.pills(
            label, list(choices), selection_mode="multi", format_func=labels, **binding, **options
        )

    return bound(name, parse, list(default), draw, label=label)


def format(
    name: str = "format", label: str = "Format", default: str = "fp16", **options: Any
) -> Format:
    """Any format: the named ones are listed, and any other can be typed."""

    def draw(chosen: str, binding: dict[str, Any]) -> None:
        names = list(dict.fromkeys([*FORMATS, chosen]))
        sized = _explained(label, _wide(130, options))
        st.selectbox(label, names, accept_new_options=True, **binding, **sized)

    return get_format(bound(name, lambda typed: get_format(typed).name, default, draw, label=label))


def format_names(typed: str) -> list[str]:
    items = _items(typed)
    if len(items) > MAX_FORMATS:
        raise InputError(f"Choose at most {MAX_FORMATS} formats.")
    return list(dict.fromkeys(get_format(item).name for item in items))


def formats(
    name: str = "formats",
    label: str = "Formats",
    default: Sequence[str] = USUAL_FORMATS,
    **options: Any,
) -> list[Format]:
    def draw(chosen: list[str], binding: dict[str, Any]) -> None:
        # Enter takes the best match in the list, which for e2m1 must not be e2m1fn.
        without_fn = [name.removesuffix("fn") for name in FORMATS]
        names = list(dict.fromkeys([*FORMATS, *without_fn, *chosen]))
        st.multiselect(
            label, names, accept_new_options=True, select_all=False, **binding, **options
        )

    chosen = bound(name, format_names, list(default), draw, label=label)
    if default and not chosen:
        raise InputError("Choose one or more formats.")
    return [get_format(item) for item in chosen]


def mode(name: str = "mode", label: str = "Rounding", **options: Any) -> Mode:
    def draw(_: str, binding: dict[str, Any]) -> None:
        st.selectbox(label, list(map(str, Mode)), **binding, **_wide(160, options))

    return Mode(
        bound(name, lambda typed: str(get_mode(typed)), str(Mode.NEAREST_EVEN), draw, label=label)
    )
