"""The Speed page."""

import streamlit as st

from floatviz.exact.errors import InputError
from floatviz.speed.records import OPERATIONS, Setup
from floatviz.speed.series import SIZES
from floatviz.ui import controls, layout, live
from floatviz.ui.speed import details, running

LABELS = {name: operation.label for name, operation in OPERATIONS.items()}
SIZE_LABELS = {"largest": "Largest timed"} | {str(size): f"Up to {size}×{size}" for size in SIZES}


def main() -> None:
    with controls.row():
        device = live.device()
        setup = Setup(device.kind, device.formats)
        can_be_older = running.abilities(setup).can_be_older
        size = controls.choice("size", "Size", "largest", SIZE_LABELS, label_visibility="collapsed")
        with controls.more():
            operations = controls.several("ops", "Operations", list(OPERATIONS), LABELS)
            all_cores = device.kind == "cpu" and controls.toggle(
                "cores",
                "Use every core",
                help="Other work on the server then skews times far more.",
            )
            long = controls.toggle("long", "A longer run, with larger matrices")
        older = controls.toggle(
            "older",
            "Compare with an older CPU",
            disabled=not can_be_older,
            help="Runs it again with torch held to AVX2. It needs an x86 CPU.",
        )
    if not operations:
        raise InputError("Choose at least one operation under Options.")
    if older and not can_be_older:
        layout.note(f"Only an x86 CPU can be held to AVX2, so this is {device.name} as it is.")

    setup = setup._replace(all_cores=all_cores, long=long)
    run = running.Run(
        device,
        running.latest(setup, operations),
        running.latest(setup._replace(older=True), operations) if older and can_be_older else [],
        None if size == "largest" else int(size),
    )
    above, below = st.container(), st.empty()
    if running.is_under_way(run):
        below.html("<div></div>")  # or the last run's details would linger
    with above:
        layout.guarded(running.follow, run)
    with below.container():
        layout.section("why", "Why", details.why, run)
        layout.fold("sizes", "From small matrices to large", details.by_size, run)
        layout.fold("rates", "GB/s, GFLOP/s, and what limits each", details.rates, run)
        layout.reproduce(details.snippet, run)
        details.download(run)
