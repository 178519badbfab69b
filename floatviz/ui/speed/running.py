"""Showing the server's latest run, and drawing it again as each result comes in."""

import time
from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from floatviz.device import remote
from floatviz.device.records import Progress
from floatviz.device.speed_records import OPERATIONS, Abilities, Setup
from floatviz.device.speed_series import Series
from floatviz.exact.words import counted
from floatviz.server.jobs import Job
from floatviz.server.recent_speeds import recent
from floatviz.studies.speed.race import Race
from floatviz.ui import address, layout, live, markup
from floatviz.ui.markup import tag
from floatviz.ui.speed import bars


def abilities(setup: Setup) -> Abilities:
    job = Job.of(remote.speed.abilities, setup.kind).under(setup.environment)
    return live.run(job.shared(), "Starting torch")


def _kept() -> dict[tuple[Setup, str], Series]:
    """A visitor keeps the series first seen, so that another's new run does not replace it."""
    return st.session_state.setdefault("speed-series", {})


def latest(setup: Setup, operations: Sequence[str]) -> list[Series]:
    return [_kept().setdefault((setup, name), recent(setup, name)) for name in operations]


def _start_again(race: Race) -> None:
    for series in race.all:
        key = series.setup, series.operation
        _kept()[key] = recent(*key, newer_than=series)


def _names(race: Race) -> list[str]:
    return [series.name for series in race.all]


def _stop(names: list[str]) -> None:
    st.session_state["speed-stopped"] = names


def is_under_way(race: Race) -> bool:
    is_stopped = st.session_state.get("speed-stopped") == _names(race)
    return not race.is_finished and (address.current().embedded or not is_stopped)


def follow(race: Race) -> None:
    """Draw the lead until the race ends. Any click interrupts this, Stop's included."""
    finding = st.empty()
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        button, status = st.empty(), st.empty()
    picture, waiting = st.empty(), st.empty()
    with_buttons = not address.current().embedded

    def draw(under_way: bool) -> None:
        if layout.shows("lead"):
            markup.show(_finding(race, under_way), into=finding)
            markup.show(
                tag("div.speed", bars.table(race.now, race.older, race.at_most)), into=picture
            )
        markup.show(_progress(race) if under_way else _provenance(race), into=status)

    def keep(series: Series) -> None:
        nonlocal race
        _kept()[series.setup, series.operation] = series
        race = race.updated(series)

    def show(progress: Progress[Series]) -> None:
        keep(progress.so_far)
        draw(under_way=True)

    if is_under_way(race):
        if with_buttons:
            button.button("Stop", icon=":material/stop:", on_click=_stop, args=(_names(race),))
        for series in [series for series in race.all if series.next]:
            draw(under_way=True)
            job = Job.in_slices(remote.speed.finish, series).under(series.setup.environment)
            with waiting.container():
                keep(live.run(job.shared(series.name), "Timing", show))
    draw(under_way=False)
    if with_buttons and race.is_finished:
        button.button(
            "Run again",
            key="speed-again",
            icon=":material/replay:",
            on_click=_start_again,
            args=(race,),
        )
    elif with_buttons:
        button.button("Carry on", icon=":material/play_arrow:", on_click=_stop, args=([],))


def _finding(race: Race, under_way: bool) -> Markup:
    if race.headline:
        return layout.finding_html(race.headline, source=live.measured_on(race.device))
    return tag("p.finding", "Timing on the device…" if under_way else race.finding)


def _progress(race: Race) -> Markup:
    done = sum(series.progress for series in race.all) / len(race.all)
    stage = next((series.next for series in race.all if series.next), None)
    if stage is None:
        return markup.progress(None, done)
    doing = f"Timing {OPERATIONS[stage.operation].label} at {stage.size}×{stage.size}"
    return markup.progress(f"{doing} as an older CPU" if stage.setup.older else doing, done)


def _provenance(race: Race) -> Markup:
    minutes = int(time.time() - min(series.started for series in race.all)) // 60
    age = f"{counted(minutes, 'minute')} ago" if minutes else "just now"
    threads = race.now[0].threads
    warning = "Timings that the server's other work disturbed are not compared."
    return tag(
        "p.note",
        None if race.is_finished else "Stopped early. ",
        f"Timed on this server {age}",
        f", on {counted(threads, 'thread')}. " if threads else ". ",
        tag("span.warn", warning) if race.is_disturbed else None,
    )
