"""The controls that say which layer to run, and on what."""

from fractions import Fraction
from typing import NamedTuple

from floatviz.device.records import Device
from floatviz.exact.errors import InputError
from floatviz.exact.parsing import read_number
from floatviz.exact.values import is_finite
from floatviz.server.cache import cached
from floatviz.simulate.layers import DISTRIBUTIONS, MAX_SIDE, Layer, Recipe
from floatviz.simulate.quantization.schemes import SCHEMES
from floatviz.ui import address, controls, live
from floatviz.ui.tensor import operands, sharing

MAX_SCALE = 10**30


class Setting(NamedTuple):
    recipe: Recipe
    device: Device
    formats: tuple[str, ...]

    def layers(self) -> tuple[Layer, Layer]:
        return _shared_layers(self.recipe) if self.recipe.is_random else self.recipe.layers()


_shared_layers = cached(Recipe.layers)


def ask() -> Setting:
    own = address.current().read("own", controls.one_of(operands.ROLES), "none")
    batch, inputs, outputs, distribution, scale = 24, 512, 40, "normal", "1"
    with controls.row():
        if own in ("none", "weights"):
            batch = operands.row_count("m", "Batch", batch)
        if own == "none":
            inputs = controls.integer(
                "k", "Inputs", inputs, 1, MAX_SIDE, clears=["block"], width=110
            )
        if own in ("none", "inputs"):
            outputs = operands.row_count("n", "Outputs", outputs)
        if own != "both":
            distribution = controls.choice("data", "Numbers", distribution, DISTRIBUTIONS)
        if own in ("none", "weights"):
            scale = controls.text("scale", "Scale of inputs", scale, width=120)
        stale = ["m", "n", *operands.PLACES]
        controls.choice("own", "Your own", "none", operands.ROLES, clears=stale, width=120)
        with (options := controls.more()):
            has_bias = controls.toggle("bias", "Add a random bias", own == "none")
            seed = controls.seed()
            names = ("none", *SCHEMES)
            name = controls.choice(
                "quantize", "Quantize the weights", "none", names, clears=["zero"]
            )
            scheme = None if name == "none" else sharing.ask(name)
    x, w, quantized_w = operands.ask(own, batch, outputs, scheme)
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
    drawn = (has_bias, distribution, _scale(scale), seed)
    recipe = Recipe(batch, inputs, outputs, *drawn, scheme, x, w, quantized_w)
    return Setting(recipe, device, tuple(formats))


def _scale(typed: str) -> float:
    scale = read_number(typed)
    if not is_finite(scale) or abs(Fraction(scale)) > MAX_SCALE:
        raise InputError("The scale can be at most 1e30, so that the inputs fit in float32.")
    return float(scale)
