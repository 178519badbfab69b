"""The Sum page."""

import streamlit as st

from floatviz.server.jobs import Job
from floatviz.studies.sums.asked import work_out
from floatviz.ui import layout
from floatviz.ui.sum import comparison, form, running, snippet, step, work


def main() -> None:
    asked = form.draw()
    total = work.run(Job.of(work_out, asked), asked, "Adding the terms")
    layout.lead(running.show, asked, total)
    layout.section("remedies", "Remedies", comparison.show_remedies, asked, total)
    libraries = st.container()
    layout.section("step", "One addition", step.show, asked, total)
    layout.reproduce(snippet.snippet, asked, total)
    with libraries:  # last, since it may wait for torch to load
        layout.section("libraries", "In numpy and torch", comparison.show_libraries, asked, total)
