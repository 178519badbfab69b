"""The Sum page."""

import streamlit as st

from floatviz.ui import layout
from floatviz.ui.sum import comparison, form, running, snippet, step
from floatviz.ui.sum.asked import worked


def main() -> None:
    asked = form.draw()
    worked(asked)  # so that bad input is named once, not by every part
    layout.lead(running.show, asked)
    layout.section("remedies", "Remedies", comparison.show_remedies, asked)
    libraries = st.container()
    layout.section("step", "One addition", step.show, asked)
    layout.reproduce(snippet.snippet, asked)
    with libraries:  # last, since it may wait for torch to load
        layout.section("libraries", "In numpy and torch", comparison.show_libraries, asked)
