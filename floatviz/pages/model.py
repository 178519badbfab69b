"""The Model page."""

from typing import Any

import streamlit as st

from floatviz.device.diagnosis.results import Diagnosis
from floatviz.device.model_records import About, BuiltIn
from floatviz.exact.errors import InputError
from floatviz.studies.model.outcome import module_name
from floatviz.ui import address, controls, failures, layout, markup
from floatviz.ui.model import choices, lead, operations, sizes, snippet, work
from floatviz.ui.model.choices import Setting

PRESETS: dict[str, dict[str, object]] = {
    "A silent overflow": {"scale": 5},
    "Fine in fp16": {"scale": 0},
    "An underflow": {"scale": -11},
    "bf16": {"format": "bf16"},
    "4-bit weights": {"format": "int4"},
    "4 bits, in blocks": {"format": "q4_0"},
}
OWNERS_PRESETS = ("fp16", "fp16 autocast", "bf16", "int8 per channel", "q4_0", "nf4")


def main() -> None:
    setting = choices.ask()
    controls.presets(_presets(setting))
    choices.check(setting.prompt)
    with work.waiting(setting, "lead") as waiter:
        about = _loaded(setting, waiter)
        if about is None:
            return
        passage = waiter.passage()
        outcome = waiter.outcome(passage, wants_fix=controls.is_on("fix"))
    chosen = operations.chosen(outcome)
    layout.lead(lead.show, setting, about, outcome, chosen)
    title = f"Inside {module_name(operations.layer_of(outcome, chosen).name)}"
    layout.section("operations", title, operations.show, setting, passage, outcome, chosen)
    layout.fold("diagnosis", "The whole diagnosis, and the fix's code", _report, outcome.diagnosis)
    layout.reproduce(snippet.code, setting, about, passage, outcome.fix is not None)
    layout.section("sizes", "Size against quality", sizes.show, setting, passage)
    failures.offer("model", "nan")


def edit(here: address.Address, edit: dict[str, Any]) -> None:
    """The switch, inside a lesson."""
    if isinstance(is_on := edit.get("fix"), bool):
        here.write(fix=is_on, op=None)


def _presets(setting: Setting) -> dict[str, str]:
    """Each keeps the visitor's prompt."""
    prompt = address.current().values.get("prompt")
    if not isinstance(setting.model, BuiltIn):
        return {name: address.to("model", prompt=prompt, format=name) for name in OWNERS_PRESETS}
    model = "tiny" if choices.owners_name() else None
    return {
        name: address.to("model", model=model, prompt=prompt, **preset)
        for name, preset in PRESETS.items()
    }


def _loaded(setting: Setting, waiter: work.Work) -> About | None:
    """None if the owner's model cannot be run, once the page has said why."""
    try:
        return waiter.about()
    except work.Stopped:
        raise
    except InputError as error:
        if isinstance(setting.model, BuiltIn):
            raise
        layout.problem(f"{choices.owners_title()} cannot be run here. {error}")
        layout.note(
            markup.link("Open its weights in Tensor", "tensor", data="model"),
            ", or ",
            markup.link("run the built-in model", "model", model="tiny"),
            ".",
        )
        return None


def _report(diagnosis: Diagnosis) -> None:
    markup.show(markup.tag("p", diagnosis.finding))
    if diagnosis.fix:
        st.code(diagnosis.fix.code)
