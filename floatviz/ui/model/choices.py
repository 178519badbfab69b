"""The controls that say which model to run, on what, and in which precision."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import streamlit as st

from floatviz.device.diagnosis.precisions import Precision, get_precision
from floatviz.device.model_records import MAX_PROMPT_CHARACTERS, MAX_PROMPT_TOKENS, BuiltIn, Model
from floatviz.exact.errors import InputError
from floatviz.studies.model.sizes import PRECISIONS
from floatviz.ui import address, controls

MAX_SCALE_EXPONENT = 16
USUAL_SCALE = 5
USUAL_PROMPT = "Once upon a time"
_LIMIT = f"Up to {MAX_PROMPT_CHARACTERS} characters, and {MAX_PROMPT_TOKENS} of the model's tokens."


class Setting(NamedTuple):
    model: Model
    prompt: str
    precision: Precision


def owners_name() -> str | None:
    """The model that `--model` named, if any."""
    return os.environ.get("FLOATVIZ_MODEL_NAME") or os.environ.get("FLOATVIZ_MODEL")


def owners_title() -> str:
    """Without the folders above it."""
    return Path(owners_name() or "").name


def ask() -> Setting:
    with controls.row():
        prompt = controls.text("prompt", "Prompt", USUAL_PROMPT, width=430, help=_LIMIT)
        precision = _precision()
        model = Path(os.environ["FLOATVIZ_MODEL"]) if _is_owners_chosen() else BuiltIn(_scale())
    return Setting(model, prompt, precision)


def check(prompt: str) -> None:
    if len(prompt) > MAX_PROMPT_CHARACTERS:
        raise InputError(
            f"A prompt can have up to {MAX_PROMPT_CHARACTERS} characters, "
            f"and this has {len(prompt):,}."
        )


def _scale() -> int:
    label, most = "Scale of activations", MAX_SCALE_EXPONENT
    return controls.slider("scale", label, USUAL_SCALE, -most, most, format="2^%d", width=200)


def _precision() -> Precision:
    """Any format or scheme: the usual ones are listed, and any other can be typed."""

    def draw(chosen: str, binding: dict[str, Any]) -> None:
        names = list(dict.fromkeys([*map(str, PRECISIONS), chosen]))
        st.selectbox("Precision", names, accept_new_options=True, width=210, **binding)

    def name(typed: str) -> str:
        return str(get_precision(typed))

    return get_precision(controls.bound("format", name, "fp16", draw, clears=["op"]))


def _is_owners_chosen() -> bool:
    """A lesson, or a link that sets the scale, is about the built-in model unless it says not."""
    state = address.current()
    if not owners_name():
        state.read("model", controls.one_of(["tiny"]), "tiny")
        return False
    usual = "tiny" if state.embedded or "scale" in state.values else "own"
    names = {"own": "Yours", "tiny": "Built-in"}
    clears = ["op", "scale"]
    return controls.choice("model", "Model", usual, names, clears=clears, width=120) == "own"
