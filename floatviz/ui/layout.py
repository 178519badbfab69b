"""The parts that every page is made of: header, lead, sections, folds and messages."""

import secrets
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, ParamSpec

import streamlit as st
from markupsafe import Markup

from floatviz.exact.errors import InputError
from floatviz.sitemap import PAGES, Page
from floatviz.ui import address, assets, controls, edits, markup, share, terms
from floatviz.ui.kept import NotYetRecalled
from floatviz.ui.markup import tag

P = ParamSpec("P")

MAX_PROBLEMS = 5


def run(page: Page) -> None:
    """Draw a whole page from the address that the browser sent."""
    markup.show(tag("div.title", tag("h1", page.title), tag("span", page.question), share.BUTTONS))
    if page.quick:
        st.fragment(_answer)(page)
    else:
        _answer(page)


def _answer(page: Page) -> None:
    state, line = edits.arrive(page.name), edits.line()
    assets.component("shell.js")(
        key=edits.LOG_KEY,
        data={
            "run": secrets.token_hex(4),  # or the script would not hear of an answer like the last
            "answered": line.answered,
            "most": edits.MAX_EDITS_AT_ONCE,
            "presenting": controls.is_on("present"),
            "share": share.panel(line),
        },
    )
    _draw(state)
    line.finish()


def embed(name: str, values: dict[str, str], parts: Collection[str] = ("lead",)) -> address.Address:
    """Draw parts of another page, as that address would, without its header or controls."""
    with address.embedding(name, values, parts) as state:
        _draw(state)
    return state


def _draw(state: address.Address) -> None:
    page = PAGES[state.page]
    terms.begin_page()
    messages = st.empty()
    unused = [name for name in state.values if not page.takes(name)]
    for name in unused[:MAX_PROBLEMS]:
        state.problems[name] = page.refusal_of(name)
    try:
        guarded(page.body)
    except NotYetRecalled:
        markup.show(markup.progress("Fetching your text from this browser…"))
    said = [_problem(message) for message in state.problems.values()]
    said += [tag("p.note", message) for message in state.notes.values()]
    if not state.embedded and (errand := state.kept.errand()):
        said.append(errand)
    if said:
        markup.show(said, into=messages)


def guarded(draw: Callable[P, object], *arguments: P.args, **named: P.kwargs) -> None:
    """Bad input ends this part with its message, and the rest of the page goes on."""
    try:
        draw(*arguments, **named)
    except InputError as error:
        address.current().refusals.append(str(error))
        problem(str(error))


def shows(part: str) -> bool:
    """Whether to draw a part. A page asks only of the parts that its address gives it."""
    state = address.current()
    assert part in PAGES[state.page].parts, f"add {part!r} to this page's parts in the sitemap"
    state.parts_offered.add(part)
    return state.parts is None or part in state.parts


def lead(draw: Callable[P, object], *arguments: P.args, **named: P.kwargs) -> None:
    """The first screen: the finding and the main picture."""
    if shows("lead"):
        guarded(draw, *arguments, **named)


def section(
    part: str, title: str, draw: Callable[P, object], *arguments: P.args, **named: P.kwargs
) -> None:
    """A part that is always drawn, so it should be cheap."""
    if shows(part):
        if not address.current().embedded:
            markup.show(tag("h2.heading", title, data_part=part))
        guarded(draw, *arguments, **named)


def fold(
    part: str, title: str, draw: Callable[P, object], *arguments: P.args, **named: P.kwargs
) -> None:
    """A part that is computed only while open, which the address records as `open=part`."""
    if address.current().embedded:
        section(part, title, draw, *arguments, **named)
    elif shows(part):
        _expander(part, title, partial(draw, *arguments, **named))


def downloads(draw: Callable[P, object], *arguments: P.args, **named: P.kwargs) -> None:
    extra("download", "Download", draw, *arguments, **named)


def extra(
    name: str, title: str, draw: Callable[P, object], *arguments: P.args, **named: P.kwargs
) -> None:
    """A fold of things to take away. It is no part that a lesson can show."""
    if not address.current().embedded:
        _expander(name, title, partial(draw, *arguments, **named))


def opened() -> list[str]:
    """The parts that the address has unfolded."""
    return [name for name in address.current().values.get("open", "").split(",") if name]


def _expander(part: str, title: str, draw: Callable[[], object]) -> None:
    state = address.current()

    def toggled(is_open: bool) -> None:
        others = [name for name in opened() if name != part]
        state.write(open=[*others, part] if is_open else others or None)

    is_open = part in opened()
    key = edits.line().renewed(f"{state.page}-open-{part}", is_open)
    expander = edits.bind(
        key, is_open, lambda: st.expander(title, key=key, on_change="rerun"), toggled
    )
    if is_open:
        with expander:
            guarded(draw)


def reproduce(snippet: Callable[P, str], *arguments: P.args, **named: P.kwargs) -> None:
    """Code that prints the result shown. Write into it only values, never a visitor's text."""
    fold("code", "Reproduce this", lambda: st.code(snippet(*arguments, **named)))


def finding(*sentence: object, source: str) -> None:
    """The one sentence that a picture proves. `source` is as for `markup.source`."""
    markup.show(finding_html(*sentence, source=source))


def finding_html(*sentence: object, source: str) -> Markup:
    return tag("p.finding", markup.unbroken(*sentence), " ", markup.source(source))


def note(*parts: Any) -> None:
    markup.show(tag("p.note", *parts))


def problem(message: str) -> None:
    markup.show(_problem(message))


def _problem(message: str) -> Markup:
    return tag("p.problem", message, role="alert")
