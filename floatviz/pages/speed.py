"""The Speed page."""

import streamlit as st

from floatviz.device.speed_records import BASELINE, OPERATIONS, Setup
from floatviz.device.speed_series import SIZES
from floatviz.exact.errors import InputError
from floatviz.studies.speed.race import Race
from floatviz.ui import controls, layout, live, markup
from floatviz.ui.speed import details, running

LABELS = {name: operation.label for name, operation in OPERATIONS.items()}
SIZE_LABELS = {"largest": "Largest timed"} | {str(size): f"Up to {size}×{size}" for size in SIZES}


def main() -> None:
    with controls.row():
        device = live.device()
        setup = Setup(device.kind, device.formats)
        why_not_older = running.abilities(setup).why_not_older
        size = controls.choice("size", "Size", "largest", SIZE_LABELS, label_visibility="collapsed")
        with controls.more(evident=["ops", "formats"]):
            operations = controls.several("ops", "Operations", list(OPERATIONS), LABELS)
            rivals = [format for format in device.formats if format != BASELINE]
            chosen = controls.several("formats", f"Compare with {BASELINE}", rivals, rivals)
            all_cores = device.kind == "cpu" and controls.toggle(
                "cores",
                "Use every core",
                help="This needs a server that is doing nothing else.",
            )
            long = controls.toggle("long", "A longer run, with larger matrices")
        older = controls.toggle(
            "older",
            "Compare with an older CPU",
            disabled=bool(why_not_older),
            help=why_not_older or "Runs it again with torch held to the AVX2 instructions.",
        )
    if not operations:
        raise InputError("Choose at least one operation under Options.")
    if not chosen:
        raise InputError(f"Choose at least one format to compare with {BASELINE}, under Options.")
    if older and why_not_older:
        layout.note(why_not_older)
        older = False

    formats = tuple(format for format in device.formats if format in (BASELINE, *chosen))
    setup = setup._replace(formats=formats, all_cores=all_cores, long=long)

    def so_far() -> Race:
        return Race(
            device,
            running.latest(setup, operations),
            running.latest(setup._replace(older=True), operations) if older else [],
            None if size == "largest" else int(size),
        )

    race = so_far()
    above, below = st.container(), st.empty()
    if running.is_under_way(race):
        markup.show(into=below)  # or the last run's details would linger
    with above:
        layout.guarded(running.follow, race)
    race = so_far()
    with below.container():
        layout.section("why", "Why", details.why, race)
        layout.fold("sizes", "From small matrices to large", details.by_size, race)
        layout.fold("rates", "GB/s, GFLOP/s, and what limits each", details.rates, race)
        layout.reproduce(details.snippet, race)
        details.download(race)
