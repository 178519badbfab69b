"""Finding out why a run fell behind fp32, by running it again with some boxes widened."""

import math
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

from floatviz.exact.formats import BF16, FP32, Format
from floatviz.simulate.training.history import History
from floatviz.simulate.training.recipes import DYNAMIC, REFERENCE, Adding, Recipe
from floatviz.simulate.training.tasks import flat_loss

KEEPS_UP = 1.25  # times fp32's loss
TELLING_SHARE = 0.1  # of updates, gradients or steps
_GAP_LEFT = 0.25  # a rerun mends a loss if it closes the rest of the gap to fp32
_BEYOND_LUCK = 3  # times fp32's loss
_USUAL_SUSPECTS = ("forward", "backward", "state", "weights", "update", "scale")
# It differs from fp32 only in the last bit of some updates.
_NUDGED = replace(REFERENCE, adding=Adding.STOCHASTIC)

Rerun = Callable[[Recipe], History]


class Cause(NamedTuple):
    box: str
    witness: History  # a run with every other box of the remedy, which is still behind


class Explanation(NamedTuple):
    causes: tuple[Cause, ...] = ()
    remedy: History | None = None
    nudged: History | None = None  # set if fp32 itself is moved as far by the slightest change


def ratio(history: History, reference: History) -> float:
    return history.loss / reference.loss


def learns(history: History) -> bool:
    return history.loss < 0.95 * flat_loss()


def needs_explaining(history: History, reference: History) -> bool:
    if not math.isfinite(history.loss):
        return math.isfinite(reference.loss)
    return learns(reference) and ratio(history, reference) > KEEPS_UP


def explain(history: History, reference: History, rerun: Rerun) -> Explanation:
    """Widen one suspect after another until the run mends, and then undo each that it can spare."""
    if not needs_explaining(history, reference):
        return Explanation()
    if ratio(history, reference) < _BEYOND_LUCK:
        nudged = rerun(_NUDGED)
        luck = max(ratio(nudged, reference), ratio(reference, nudged))
        if ratio(history, reference) < luck**2:
            return Explanation(nudged=nudged)

    good_enough = KEEPS_UP * reference.loss
    if math.isfinite(history.loss):
        gap = history.loss - reference.loss
        good_enough = max(good_enough, reference.loss + _GAP_LEFT * gap)
    tried = {history.recipe: history}

    def widened(boxes: Collection[str]) -> History:
        recipe = history.recipe.changed({box: _safer(history.recipe, box) for box in boxes})
        if recipe not in tried:
            tried[recipe] = rerun(recipe)
        return tried[recipe]

    boxes: list[str] = []
    while not widened(boxes).loss <= good_enough:  # written so that NaN is not good enough
        suspects = [box for box in _suspects(widened(boxes)) if box not in boxes]
        if not suspects:
            return Explanation()
        boxes.append(suspects[0])
    while spare := [box for box in boxes if widened(set(boxes) - {box}).loss <= good_enough]:
        boxes.remove(spare[0])
    causes = tuple(Cause(box, widened(set(boxes) - {box})) for box in boxes)
    return Explanation(causes, widened(boxes))


def box_that_broke(history: History) -> str | None:
    """Adam's divisor is part of its state, though dividing by 0 shows only in the update."""
    if not (breakdown := history.breakdown):
        return None
    return "state" if breakdown.box == "update" and breakdown.zero_divisors else breakdown.box


def _suspects(history: History) -> list[str]:
    """The boxes that could be made safer. Those that the counts point to come first."""
    shares = {
        "weights": history.share_lost,
        "scale": max(history.share_vanished, float(history.skipped.mean())),
    }
    if box := box_that_broke(history):
        shares[box] = math.inf
    counted = sorted(shares, key=shares.__getitem__, reverse=True)
    boxes = [*(box for box in counted if shares[box] > TELLING_SHARE), *_USUAL_SUSPECTS]
    return [box for box in boxes if _safer(history.recipe, box) != getattr(history.recipe, box)]


def _safer(recipe: Recipe, box: str) -> Format | str:
    if box == "scale":
        return DYNAMIC
    format: Format = getattr(recipe, box)
    if box in ("forward", "backward") and format.width < BF16.width:
        return BF16
    return format if format.holds(FP32) else FP32
