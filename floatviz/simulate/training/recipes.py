"""A recipe says how each box of the training step rounds.

weights ──▶ forward ──▶ loss scale ──▶ backward ──▶ optimizer state ──▶ update ──▶ weights
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from typing import Any, Final, Literal

from floatviz.exact.errors import InputError, as_text, quoted
from floatviz.exact.formats import BF16, FORMATS, FP16, FP32, Format, get_format
from floatviz.exact.parsing import read_number

DYNAMIC: Final = "dynamic"
MAX_SCALE = 2**60

Scale = int | Literal["dynamic"]  # 1 is no scaling


class Adding(StrEnum):
    """How an update is added to its weight."""

    NEAREST = "nearest"
    STOCHASTIC = "stochastic"
    KAHAN = "kahan"


@dataclass(frozen=True)
class Recipe:
    weights: Format  # as they are kept between steps
    forward: Format  # the inputs, a copy of the weights, and every activation
    scale: Scale
    backward: Format  # every gradient
    state: Format  # the optimizer's averages, and Adam's divisor
    update: Format  # the amount that is taken from a weight
    adding: Adding = Adding.NEAREST

    @property
    def formats(self) -> tuple[Format, ...]:
        return self.weights, self.forward, self.backward, self.state, self.update

    @property
    def name(self) -> str:
        """Its own name, or the nearest recipe's with what differs: `bf16 (weights fp32)`."""
        base, changes = self.nearest()
        said = ", ".join(f"{box} {setting}" for box, setting in changes.items())
        return f"{base} ({said})" if changes else base

    @property
    def spelling(self) -> str:
        """How an address holds it: `bf16/weights:fp32`."""
        base, changes = self.nearest()
        return "/".join([base, *(f"{box}:{setting}" for box, setting in changes.items())])

    def nearest(self) -> tuple[str, dict[str, Any]]:
        """The name from which it differs in the fewest boxes, and those boxes."""
        named = RECIPES | {format.name: _all_in(format) for format in self.formats}
        differences = [(name, self.changes_from(recipe)) for name, recipe in named.items()]
        return min(differences, key=lambda difference: len(difference[1]))

    def changes_from(self, other: "Recipe") -> dict[str, Any]:
        return {
            box: getattr(self, box) for box in BOXES if getattr(self, box) != getattr(other, box)
        }

    def changed(self, changes: Mapping[str, object]) -> "Recipe":
        """The same recipe but for some boxes, whose settings may be given as text."""
        return replace(self, **{box: _read_setting(box, given) for box, given in changes.items()})

    def __str__(self) -> str:
        return self.name


BOXES = tuple(field.name for field in fields(Recipe))


def _all_in(format: Format, adding: Adding = Adding.NEAREST) -> Recipe:
    return Recipe(format, format, 1, format, format, format, adding)


def _with_master_weights(forward: Format, backward: Format, scale: Scale) -> Recipe:
    return Recipe(FP32, forward, scale, backward, FP32, FP32)


RECIPES = {
    "fp32": _all_in(FP32),
    "fp16": _all_in(FP16),
    "bf16": _all_in(BF16),
    "fp16-mixed": _with_master_weights(FP16, FP16, DYNAMIC),
    "fp16-unscaled": _with_master_weights(FP16, FP16, 1),
    "bf16-mixed": _with_master_weights(BF16, BF16, 1),
    "bf16-stochastic": _all_in(BF16, Adding.STOCHASTIC),
    "bf16-kahan": _all_in(BF16, Adding.KAHAN),
    "fp8": _with_master_weights(FORMATS["e4m3fn"], FORMATS["e5m2"], DYNAMIC),
}
REFERENCE = RECIPES["fp32"]


def get_recipe(recipe: object) -> Recipe:
    """The recipe of a name or a `spelling`. A format stands for that format in every box."""
    if isinstance(recipe, Recipe):
        return recipe
    if not isinstance(recipe, str):
        return _named(recipe)
    name, *changes = recipe.split("/")
    settings = (change.partition(":") for change in changes)
    return _named(name).changed({box.strip().lower(): given for box, _, given in settings})


def _named(recipe: object) -> Recipe:
    name = re.sub(r"[\s_-]+", "-", as_text(recipe).strip().lower())
    if name in RECIPES:
        return RECIPES[name]
    try:
        return _all_in(get_format(recipe))
    except InputError:
        raise InputError(
            f"{quoted(recipe)} is not a recipe. Use one of {', '.join(RECIPES)}, or a format."
        ) from None


def _read_setting(box: str, given: object) -> Any:
    if box not in BOXES:
        raise InputError(f"{quoted(box)} is no part of a recipe. It has {', '.join(BOXES)}.")
    if box == "scale":
        return _read_scale(given)
    if box == "adding":
        return _read_adding(given)
    return get_format(given)


def _read_scale(given: object) -> Scale:
    text = as_text(given).strip().lower()
    if text == DYNAMIC:
        return DYNAMIC
    if text in ("none", "off"):
        return 1
    with suppress(InputError):
        scale = read_number(text)
        if 1 <= scale <= MAX_SCALE and scale == int(scale):
            return int(scale)
    raise InputError(
        f"{quoted(given)} is not a loss scale. Use dynamic, or a whole number from 1 to 2^60."
    )


def _read_adding(given: object) -> Adding:
    try:
        return Adding(as_text(given).strip().lower())
    except ValueError:
        raise InputError(
            f"{quoted(given)} is no way to add an update. Use one of {', '.join(Adding)}."
        ) from None
