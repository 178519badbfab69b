"""The first screen: the finding, the two texts, the switch, and the picture."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st
from markupsafe import Markup

from floatviz.device.diagnosis.records import Fix, Operation, family_of
from floatviz.device.diagnosis.results import Diagnosis
from floatviz.device.model_records import About, Model
from floatviz.exact.printing import power
from floatviz.exact.words import counted, listed
from floatviz.studies.model.changes import Word
from floatviz.studies.model.outcome import Outcome
from floatviz.ui import address, controls, layout, markup, terms
from floatviz.ui.markup import tag
from floatviz.ui.model import choices, picture
from floatviz.ui.model.choices import Setting

SWITCH = "Apply the fix"
_MOST_NAMED = 3
_PROMPT_SHOWN = 40  # its last characters


def show(setting: Setting, about: About, outcome: Outcome, chosen: Operation) -> None:
    layout.finding(outcome.finding, source=source(outcome.diagnosis))
    markup.show(_texts(setting, outcome))
    if fix := outcome.diagnosis.fix:
        _switch(fix, is_on=outcome.fix is not None)
    elif outcome.diagnosis.verdict != "fine" and setting.precision.is_native:
        layout.note("No fix was found that keeps only a few modules in fp32.")
    # A lesson has little room, and its own words.
    note = None if address.current().embedded else tag("p.note", _about(setting.model, about))
    markup.show(picture.html(outcome, chosen), note)


def source(diagnosis: Diagnosis) -> str:
    return "simulated" if diagnosis.simulated else f"measured on {diagnosis.device}"


def _texts(setting: Setting, outcome: Outcome) -> Markup:
    prompt = setting.prompt.rstrip()
    if len(prompt) > _PROMPT_SHOWN:
        prompt = f"…{prompt[-_PROMPT_SHOWN:].split(maxsplit=1)[-1]}"  # from a word's start
    precision = outcome.diagnosis.precision
    name = [picture.chip(precision), " with the fix" if outcome.fix else None]
    return tag(
        "div.model-texts",
        _text(markup.chip("fp32"), prompt, outcome.changes.before, "del"),
        _text(name, prompt, outcome.changes.after, "mark"),
    )


def _text(name: object, prompt: str, words: Sequence[Word], mark: str) -> Markup:
    written = [
        [word.space, tag(mark, word.text) if word.is_changed else word.text] for word in words
    ]
    # An answer, unlike a continuation, comes with no space before it.
    joint = " " if prompt and words and not words[0].space and words[0].text.isalnum() else None
    nothing = None if words else tag("i.muted", " (it writes nothing)")
    return tag("p", tag("span.name", name), tag("span.muted", prompt), joint, written, nothing)


def _switch(fix: Fix, is_on: bool) -> None:
    change: list[object] = [f"It rounds each layer's inputs to {fix.precision}."]
    if fix.modules:
        names = tag("span.kept-modules", _names(fix.modules))
        change = [f"It keeps {counted(len(fix.modules), 'module')} in fp32", names, "."]
    terms.leave_alone(" ".join(fix.modules))
    if address.current().embedded:  # a lesson draws no widgets
        button = tag("button", "Take the fix away" if is_on else SWITCH)
        form = markup.form({"fix": not is_on}, button)
        markup.show(tag("div.model-switch", form, tag("p.note", change)))
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        controls.toggle("fix", SWITCH, clears=["op"], width="content")
        layout.note(change)


def _names(modules: Sequence[str]) -> str:
    if len(modules) <= _MOST_NAMED:
        return f": {listed(modules)}"
    families = list(dict.fromkeys(map(family_of, modules)))
    others = ["others"] if len(families) > _MOST_NAMED else []
    return f", with names like {listed([*families[:_MOST_NAMED], *others])}"


def _about(model: Model, about: About) -> str:
    if isinstance(model, Path):
        return f"This is {choices.owners_title()}, with {about.parameters:,} parameters."
    return (
        f"This is a tiny transformer of {about.parameters:,} parameters, which knows a few hundred "
        f"words. Its activations are scaled by {power(model.scale)}. That changes nothing in exact "
        "arithmetic, but a large scale brings on the overflow that large models meet."
    )
