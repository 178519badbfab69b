"""What the visitor last did, worked out from each message that their browser sends.

A message is a snapshot: the address, every widget's value, and the log of numbered edits that our
own scripts report. It may have been sent before our last answer arrived, follow messages that were
lost, or reach a server that has never seen this visitor. So nothing here relies on a callback, or
on seeing every message. docs/architecture.md gives the rules.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import streamlit as st

from floatviz.exact.errors import InputError
from floatviz.server.streamlit_internals import Message, browser_message
from floatviz.sitemap import PAGES
from floatviz.ui import address
from floatviz.ui.address import Address
from floatviz.ui.kept import Kept, NotYetRecalled, is_reference

T = TypeVar("T")

LOG_KEY = "shell"  # the component whose value is the log
MAX_EDITS_AT_ONCE = 200
_MAX_IN_FLIGHT = 100


@dataclass
class _Widget:
    page: str
    value: object
    apply: Callable[[Any], None]
    # Values that the browser may send though nobody chose them, since we were changing what the
    # widget shows: the hash of each, and the last run that did so.
    echoes: dict[int, int] = field(default_factory=dict)
    was_crossed: bool = False  # its last edit may have crossed a value of ours on the line

    def may_echo(self, value: object) -> bool:
        return hash(repr(value)) in self.echoes

    def expect_echo(self, value: object, run: int) -> None:
        self.echoes[hash(repr(value))] = run
        if len(self.echoes) > _MAX_IN_FLIGHT:
            del self.echoes[next(iter(self.echoes))]


class _Query(NamedTuple):
    values: dict[str, str]
    run: int  # a browser that sends these values has had all that came before this run


class Line:
    """The server's end of the exchange with one tab."""

    def __init__(self) -> None:
        self.here = Address("", {}, Kept())
        self.answered = 0  # the number of the last edit that was applied
        self.share: tuple[str, dict[str, str]] | None = None  # the app's root, and what was shared
        self._run = 0
        self._queries: list[_Query] = []  # those that the browser may have, the newest last
        self._widgets: dict[str, _Widget] = {}
        self._renewed_keys: dict[str, str] = {}
        self._message = Message({}, {}, frozenset())
        self._log: object = None
        self._is_resuming = True  # the browser's widgets may hold edits from before this session
        self._found_late: list[tuple[_Widget, object]] = []
        self._must_publish = False
        self._lock = threading.Lock()  # a run that was stopped goes on for a moment

    def receive(self, page: str, query: dict[str, str], message: Message) -> None:
        with self._lock:
            self._run += 1
            self._message, log = message, message.value(LOG_KEY)
            has_moved = self._follow(page, query)
            has_other_cause = (
                has_moved
                or log not in (None, self._log)
                or bool(message.changed - {*self._widgets, LOG_KEY})
            )
            self._log = log or self._log
            edits, touched = self._unanswered(log)
            self._apply([edit for edit in edits if edit["number"] <= touched])
            # In a burst of a script's edits, a widget can lag further behind than the address does.
            is_burst = bool(edits) and touched < edits[0]["number"] - 1
            self._read_widgets(has_other_cause, is_burst)
            self._apply([edit for edit in edits if edit["number"] > touched])
            self._record()
            self._must_publish |= query != self._queries[-1].values
            self.here.values = dict(self._queries[-1].values)
            self.here.begin_run()

    def publish(self) -> None:
        """Put the address in the browser's bar, if it may show another."""
        self._record()
        if self._must_publish:
            st.query_params.from_dict(self._queries[-1].values)
            self._must_publish = False

    def _follow(self, page: str, query: dict[str, str]) -> bool:
        """Go to the browser's address, unless that is only one that we have since replaced."""
        known = [each.values for each in self._queries]
        # After a link, Back or Forward, the browser sends no widget's value.
        is_travel = self._message.is_empty and known[-1:] != [query]
        if page == self.here.page and query in known and not is_travel:
            del self._queries[: known.index(query)]
            return False
        if self._queries:
            self._is_resuming, self._found_late = False, []
        confirmed = self._queries[0].run if self._queries else 0
        in_flight = self._queries[1:]
        self._queries = [each._replace(run=confirmed) for each in in_flight]
        self._queries.append(_Query(query, confirmed))
        self._must_publish = bool(in_flight)
        if page == self.here.page:
            self.here.go_to(query)
        else:
            self.here = Address(page, dict(query), self.here.kept)
        return True

    def _record(self) -> None:
        if self.here.written and self.here.values != self._queries[-1].values:
            self._queries.append(_Query(dict(self.here.values), self._run))
            del self._queries[:-_MAX_IN_FLIGHT]
            self._must_publish = True
        self.here.written = False

    def _unanswered(self, log: Any) -> tuple[list[dict[str, Any]], int]:
        """The new edits, and the number of the last that was made before a widget was touched."""
        match log:
            case {"edits": list(edits), "answered": int(answered), "touched": int(touched)}:
                self.answered = max(self.answered, answered)
                return [
                    edit
                    for edit in edits[:MAX_EDITS_AT_ONCE]
                    if isinstance(edit, dict)
                    and isinstance(edit.get("number"), int)
                    and edit["number"] > self.answered
                ], touched
        return [], 0

    def _apply(self, edits: list[dict[str, Any]]) -> None:
        for edit in edits:
            self.answered = edit["number"]
            match edit:
                case {"recalled": entries}:
                    self.here.kept.recall(entries)
                case {"present": bool(presenting)}:
                    self.here.write(present=presenting or None)
                case {"share": str(root)}:
                    self.share = root, dict(self.here.values)
                case {"target": target}:
                    self._edit_page(target, edit)

    def _edit_page(self, target: object, edit: dict[str, Any]) -> None:
        if state := self.here.find(target):
            self._is_resuming = False
            self.here.refused.clear()
            try:
                PAGES[state.page].edit(state, edit)
            except NotYetRecalled:
                self.here.refused["edit"] = "Your text had not yet arrived. Do that again."
            except InputError as error:
                self.here.refused["edit"] = str(error)

    def _read_widgets(self, has_other_cause: bool, is_burst: bool) -> None:
        differing = []
        for key, value in self._message.values.items():
            widget = self._widgets.get(key)
            if widget and widget.page == self.here.page and value != widget.value:
                confirmed = 0 if is_burst else self._queries[0].run
                widget.echoes = {old: run for old, run in widget.echoes.items() if run >= confirmed}
                differing.append((widget, value))
        edited = [(widget, value) for widget, value in differing if not widget.may_echo(value)]
        # Something made the browser send this. If nothing else did, an old value was chosen again.
        if len(differing) == 1 and not has_other_cause:
            edited = differing
        for widget, value in [*self._found_late, *edited]:
            widget.value, widget.was_crossed = value, bool(widget.echoes)
            widget.apply(value)
        self._found_late = []

    def bind(
        self, key: str, value: object, draw: Callable[[], T], apply: Callable[[Any], None]
    ) -> T:
        message, widget = self._message, self._widgets.get(key)
        if widget is None:
            widget = self._widgets[key] = _Widget(self.here.page, value, apply)
            if self._is_resuming and key in message.unknown:
                # Streamlit can read this value only once the widget has been drawn.
                drawn = draw()
                if (sent := st.session_state[key]) != value:
                    self._found_late.append((widget, sent))
                return drawn
        if key not in message.values or message.values[key] != value:
            for echo in (widget.value, message.values.get(key), value):
                widget.expect_echo(echo, self._run)
            st.session_state[key] = value
        elif widget.was_crossed:
            widget.expect_echo(value, self._run - 1)
            st.session_state[key] = value
        widget.value, widget.apply, widget.was_crossed = value, apply, False
        return draw()

    def renewed(self, first_key: str, value: object) -> str:
        """The key for a widget that may ignore a new value, as an expander does: a new one.

        An expander follows only a change between two answers, and one of them may never arrive.
        """
        key = self._renewed_keys.get(first_key, first_key)
        widget = self._widgets.get(key)
        sent = self._message.values.get(key, value)
        if widget and (widget.value != value or sent != value):
            del self._widgets[key]
            key = self._renewed_keys[first_key] = f"{first_key}-{self._run}"
        return key

    def finish(self) -> None:
        self.publish()
        if self._found_late:
            st.rerun()


def line() -> Line:
    if "line" not in st.session_state:
        st.session_state["line"] = Line()
    found: Line = st.session_state["line"]
    return found


def arrive(page: str) -> Address:
    """Start a run of `page`: apply what the visitor has done, and return the address after it."""
    tab, query, message = line(), st.query_params.to_dict(), browser_message()
    if any(map(is_reference, query.values())):
        _hold_long_texts(tab.here.kept, message)
    tab.receive(page, query, message)
    st.session_state["address"] = tab.here
    tab.publish()
    return tab.here


def _hold_long_texts(kept: Kept, message: Message) -> None:
    """After a restart, a text that the address refers to is still in its box."""
    for text in message.unknown.values():
        if isinstance(text, str) and len(text) > address.MAX_TEXT_IN_ADDRESS:
            kept.reference_to(text)


def bind(key: str, value: object, draw: Callable[[], T], apply: Callable[[Any], None]) -> T:
    """Draw a Streamlit widget that shows `value`. An edit calls `apply`, before the next run."""
    return line().bind(key, value, draw, apply)
