"""Showing the server's latest run, and taking its remaining steps as the results come in."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import streamlit as st
from markupsafe import Markup

from floatviz.device.records import Device
from floatviz.device.worker import Outcome
from floatviz.speed.records import BASELINE, OPERATIONS, Abilities, Setup, Step
from floatviz.speed.series import Series, recent
from floatviz.ui import address, layout, live, markup
from floatviz.ui.markup import tag
from floatviz.ui.speed import bars, findings


class Run(NamedTuple):
    device: Device
    now: list[Series]
    older: list[Series]  # empty unless it was asked for
    at_most: int | None  # the size to compare at, if not the largest

    @property
    def all(self) -> list[Series]:
        """In the order of timing, which brings each comparison out as early as it can be."""
        return [s for place, now in enumerate(self.now) for s in (now, *self.older[place:][:1])]

    @property
    def shown(self) -> list[Series]:
        """The ones that the parts below the lead explain."""
        return self.older or self.now

    @property
    def finished(self) -> bool:
        return not any(series.next for series in self.all)


def abilities(setup: Setup) -> Abilities:
    job = "floatviz.device.speed:abilities"
    return live.run(job, setup.kind, environment=setup.environment, doing="Starting torch").value


def latest(setup: Setup, operations: Sequence[str]) -> list[Series]:
    """A visitor keeps the series first seen, so that another's new run does not replace it."""
    kept: dict[tuple[Setup, str], Series] = st.session_state.setdefault("speed-series", {})
    return [kept.setdefault((setup, name), recent(setup, name)) for name in operations]


def _start_again(run: Run) -> None:
    for series in run.all:
        key = series.setup, series.operation
        st.session_state["speed-series"][key] = recent(*key, newer_than=series)


def _stop(run: Run | None) -> None:
    st.session_state["speed-stopped"] = run and run.all


def is_under_way(run: Run) -> bool:
    stopped = st.session_state.get("speed-stopped") == run.all and not address.current().embedded
    return not (run.finished or stopped)


def follow(run: Run) -> None:
    """Draw the lead, and again after each step. Any click interrupts this, Stop's included."""
    finding = st.empty()
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        button, status = st.empty(), st.empty()
    picture, waiting = st.empty(), st.empty()
    with_buttons = not address.current().embedded

    def draw(under_way: bool) -> None:
        if layout.shows("lead"):
            finding.html(_finding(run, under_way))
            picture.html(tag("div.speed", bars.table(run.now, run.older, run.at_most)))
        status.html(_progress(run) if under_way else _provenance(run))

    def take(step: Step) -> Outcome:
        with waiting.container():
            # The ticket keeps one timing from ever standing in for another.
            return live.run(
                "floatviz.device.speed:take",
                step,
                environment=step.setup.environment,
                interactive=False,
                doing="Timing",
            )

    if is_under_way(run):
        if with_buttons:
            button.button("Stop", icon=":material/stop:", on_click=_stop, args=(run,))
        draw(True)
        for series in run.all:
            for _ in series.steps(take):
                draw(True)
    draw(False)
    if with_buttons and run.finished:
        button.button(
            "Run again",
            key="speed-again",
            icon=":material/replay:",
            on_click=_start_again,
            args=(run,),
        )
    elif with_buttons:
        button.button("Carry on", icon=":material/play_arrow:", on_click=_stop, args=(None,))


def _finding(run: Run, under_way: bool) -> Markup:
    sentence = (
        findings.older_headline(run.now[0], run.older[0], run.at_most)
        if run.older
        else findings.headline(run.now, run.at_most)
    )
    if sentence:
        return layout.finding_html(sentence, source=live.measured_on(run.device))
    words = "Timing on the device…" if under_way else "Too little was timed to compare."
    return tag("p.finding", words)


def _progress(run: Run) -> Markup:
    done = sum(series.progress for series in run.all) / len(run.all)
    step = next(filter(None, (series.next for series in run.all)), None)
    doing = step and (
        f" Timing {OPERATIONS[step.operation].label} at {step.size}×{step.size}"
        + " as an older CPU" * step.setup.older
    )
    return markup.progress(doing or None, done)


def _provenance(run: Run) -> Markup:
    minutes = int(time.time() - min(series.started for series in run.all)) // 60
    age = f"{minutes} minute{'s' * (minutes > 1)} ago" if minutes else "just now"
    threads = run.now[0].threads
    busy = [found[BASELINE].busy for series in run.all for found in series.timings.values()]
    warning = f"The server was busy during {sum(busy)} of {len(busy)} timings."
    return tag(
        "p.note",
        "Stopped early. " * (not run.finished),
        f"Timed on this server {age}",
        f", on {threads} thread{'s' * (threads > 1)}" if threads else None,
        ". ",
        tag("span.warn", warning) if any(busy) else None,
    )
