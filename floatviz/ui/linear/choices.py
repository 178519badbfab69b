"""The controls that say which layer to run, and on what."""

from fractions import Fraction
from typing import NamedTuple

from floatviz.cache import cached
from floatviz.device.records import Device
from floatviz.exact.errors import InputError
from floatviz.exact.parsing import read_number
from floatviz.exact.values import is_finite
from floatviz.simulate.layers import DISTRIBUTIONS, MAX_SIDE, Layer, Recipe
from floatviz.simulate.quantization.schemes import SCHEMES
from floatviz.ui import address, controls, live
from floatviz.ui.tensor import operands, sharing

MAX_SCALE = 10**30

_CELL = ("row", "column")
_PLACES = (*_CELL, "block")


class Setting(NamedTuple):
    recipe: Recipe
    scheme: str | None
    device: Device
    formats: tuple[str, ...]

    def layers(self) -> tuple[Layer, Layer]:
        """The layer as given, and as run: the two differ if the weights are quantized."""
        return (_shared_layers if self.recipe.is_random else _layers)(self.recipe, self.scheme)


def _layers(recipe: Recipe, scheme: str | None) -> tuple[Layer, Layer]:
    layer = recipe.layer()
    return layer, layer.quantized(scheme)


_shared_layers = cached(_layers)


def ask() -> Setting:
    own = address.current().read("own", controls.one_of(operands.ROLES), "none")
    inputs, distribution, scale = 512, "normal", "1"
    with controls.row():
        batch = controls.integer("m", "Batch", 24, 1, MAX_SIDE, clears=_CELL, width=110)
        if own == "none":
            inputs = controls.integer(
                "k", "Inputs", inputs, 1, MAX_SIDE, clears=["block"], width=110
            )
        outputs = controls.integer("n", "Outputs", 40, 1, MAX_SIDE, clears=_CELL, width=110)
        if own != "both":
            distribution = controls.choice("data", "Numbers", distribution, DISTRIBUTIONS)
        if own in ("none", "weights"):
            scale = controls.text("scale", "Scale of inputs", scale, width=120)
        controls.choice("own", "Your own", "none", operands.ROLES, clears=_PLACES, width=120)
        with (options := controls.more()):
            has_bias = controls.toggle("bias", "Add a random bias", own == "none")
            seed = controls.seed()
            names = ("none", *SCHEMES)
            name = controls.choice(
                "quantize", "Quantize the weights", "none", names, clears=["zero"]
            )
            scheme = None if name == "none" else sharing.ask(name)
    x, w = (None, None) if own == "none" else operands.ask(own, batch, outputs, _PLACES)
    if x is not None:
        batch, inputs = x.shape
    if w is not None:
        outputs, inputs = w.shape
    live.devices()  # the wait for torch is shown here, not behind the button
    with options:
        device = live.device()
        formats = controls.several(
            "formats", "Formats", device.formats, ("fp32", "tf32", "fp16", "bf16")
        )
    if not formats:
        raise InputError("Choose at least one format under Options.")
    recipe = Recipe(batch, inputs, outputs, has_bias, distribution, _scale(scale), seed, x, w)
    return Setting(recipe, None if scheme is None else str(scheme), device, tuple(formats))


def _scale(typed: str) -> float:
    scale = read_number(typed)
    if not is_finite(scale) or abs(Fraction(scale)) > MAX_SCALE:
        raise InputError("The scale can be at most 1e30, so that the inputs fit in float32.")
    return float(scale)
