"""The recipes that torch can express with its own tools."""

from typing import NamedTuple

from floatviz.simulate.training.recipes import DYNAMIC, RECIPES, Recipe


class Idiom(NamedTuple):
    format: str
    autocast: bool  # or else the whole model is cast
    scaler: bool


_IDIOMS = {
    RECIPES["fp32"]: Idiom("fp32", autocast=False, scaler=False),
    RECIPES["fp16"]: Idiom("fp16", autocast=False, scaler=False),
    RECIPES["bf16"]: Idiom("bf16", autocast=False, scaler=False),
    RECIPES["fp16-unscaled"]: Idiom("fp16", autocast=True, scaler=False),
    RECIPES["fp16-mixed"]: Idiom("fp16", autocast=True, scaler=True),
    RECIPES["bf16-mixed"]: Idiom("bf16", autocast=True, scaler=False),
    RECIPES["bf16-mixed"].changed({"scale": DYNAMIC}): Idiom("bf16", autocast=True, scaler=True),
    RECIPES["fp32"].changed({"scale": DYNAMIC}): Idiom("fp32", autocast=False, scaler=True),
}


def idiom_of(recipe: Recipe) -> Idiom | None:
    return _IDIOMS.get(recipe)
