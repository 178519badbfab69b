"""How runs ended beside fp32's, in words."""

import math
from collections.abc import Sequence

from floatviz.exact.printing import about
from floatviz.exact.results import Result, Table
from floatviz.exact.words import counted, listed
from floatviz.simulate.training.history import Breakdown, History
from floatviz.simulate.training.recipes import DYNAMIC, REFERENCE, Adding, Recipe
from floatviz.studies.training.experiments import (
    KEEPS_UP,
    TELLING_SHARE,
    Cause,
    Explanation,
    box_that_broke,
    learns,
    needs_explaining,
    ratio,
)

PARTS = {
    "weights": "weights",
    "forward": "forward pass",
    "backward": "backward pass",
    "state": "optimizer state",
    "update": "update",
}
_NO_DIFFERENCE = 1.05  # times fp32's loss


class Verdict(Result, eq=False):
    """One run in full, and in brief the `others` that raced it."""

    history: History
    reference: History  # the same run in fp32
    explanation: Explanation
    others: tuple[History, ...] = ()

    @property
    def finding(self) -> str:
        return " ".join(filter(None, [self.of_the_run, self.of_the_others]))

    @property
    def of_the_run(self) -> str:
        return " ".join(self._sentences())

    def _sentences(self) -> list[str]:
        history, reference, recipe = self.history, self.reference, self.history.recipe
        if needs_explaining(history, reference):
            return self._why_behind()
        if not learns(reference):
            return [_ends_at(history), _nothing_to_compare(history, reference)]
        if recipe == REFERENCE:
            first = about(history.frames[0].loss)
            steps = counted(history.setup.steps, "step")
            return [f"In {steps}, fp32 brings the loss from {first} to {about(history.loss)}."]
        standing = f"{recipe} ends at {_times(history, reference)}"
        if ratio(reference, history) > KEEPS_UP:
            return [f"{standing}. One run cannot show that it is better, so try other seeds."]
        is_level = 1 / _NO_DIFFERENCE <= ratio(history, reference) <= _NO_DIFFERENCE
        return [f"{standing}: its rounding makes {'no' if is_level else 'little'} difference here."]

    def _why_behind(self) -> list[str]:
        history, reference = self.history, self.reference
        causes, remedy, nudged = self.explanation
        if math.isfinite(history.loss):
            standing = f"{history.recipe} ends at {_times(history, reference)}"
        else:
            standing = f"{history.recipe} ends in {shown_loss(history.loss)}"
        if nudged:
            return [
                f"{standing}, which may be luck.",
                "With these settings, a change in the last bit of fp32's own updates takes it to "
                f"{_factor(nudged, reference)} times its loss.",
            ]
        if not remedy:
            return [f"{standing}.", "Reruns with wider formats did not find the cause."]
        first, *more = map(_reason, causes)
        besides = [f"With only that mended, {reason}." for reason in more]
        if len(more) > 1:
            besides = ["That is not its only trouble."]
        return [
            f"{standing}, because {first}.",
            *besides,
            f"Run again with {_changes_in_words(history.recipe, remedy.recipe)}, "
            f"it ends at {_times(remedy, reference)}.",
        ]

    @property
    def of_the_others(self) -> str:
        reference = self.reference
        others = [other for other in self.others if other.recipe != REFERENCE]
        clauses = []
        if learns(reference):
            level = [other for other in others if ratio(other, reference) <= KEEPS_UP]
            behind = [other for other in others if KEEPS_UP < ratio(other, reference) < math.inf]
            if level:
                clauses.append(_said_of(level, "keeps", "keep", "up with fp32"))
            if behind:
                clauses.append(_said_of(behind, "falls", "fall", "behind"))
        if broken := [other for other in others if not math.isfinite(other.loss)]:
            clauses.append(_said_of(broken, "breaks", "break", "down"))
        return f"{'; '.join(clauses)}." if clauses else ""

    def _figure(self) -> Table:
        runs = [self.history, self.reference, self.explanation.remedy, *self.others]
        rows = [
            (
                run.recipe,
                shown_loss(run.loss),
                share(run.share_lost),
                share(run.share_vanished),
                run.steps_skipped,
            )
            for run in {run.recipe: run for run in runs if run}.values()
        ]
        head = "Recipe", "Loss", "Updates lost", "Vanished in layer 1", "Steps skipped"
        return Table(head, rows, marked=[0])


def _changes_in_words(recipe: Recipe, remedy: Recipe) -> str:
    changes = remedy.changes_from(recipe)
    said = ["a dynamic loss scale"] if changes.pop("scale", None) else []
    for format in dict.fromkeys(changes.values()):
        parts = listed(PARTS[box] for box in changes if changes[box] == format)
        said.append(f"the {parts} in {format}")
    return listed(said)


def shown_loss(loss: float) -> str:
    return "NaN" if math.isnan(loss) else about(loss)


def share(part: float) -> str:
    """In whole percent, but never 0% for some or 100% for most."""
    if 0 < part < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < part < 1 else f"{part:.0%}"


def _factor(history: History, reference: History) -> str:
    factor = ratio(history, reference)
    return f"{factor:.2f}" if 0.1 < factor < 2 else about(factor, 2)


def _times(history: History, reference: History) -> str:
    return f"{_factor(history, reference)} times fp32's loss"


def _ends_at(history: History) -> str:
    return f"{history.recipe} ends with a loss of {shown_loss(history.loss)}."


def _nothing_to_compare(history: History, reference: History) -> str:
    if not math.isfinite(reference.loss):
        failure = "breaks down"
    else:
        failure = "does little or no better than one flat colour"
    if history.recipe == REFERENCE:
        return f"With these settings it {failure}."
    return f"With these settings even fp32 {failure}, so the run says little about precision."


def _said_of(histories: Sequence[History], of_one: str, of_several: str, rest: str) -> str:
    names = listed(history.recipe for history in histories)
    return f"{names} {of_one if len(histories) == 1 else of_several} {rest}"


def _reason(cause: Cause) -> str:
    """What was counted in a run that lacked only this part of the remedy."""
    box, witness = cause
    recipe = witness.recipe
    if witness.breakdown and box == box_that_broke(witness):
        return _first_nan(witness.breakdown, recipe, box)
    if box in ("scale", "backward"):
        if witness.skipped.mean() > TELLING_SHARE:
            scaled = "scaled" if recipe.scale == DYNAMIC else f"multiplied by {recipe.scale:,}"
            return (
                f"{counted(witness.steps_skipped, 'step was', 'steps were')} skipped: "
                f"{scaled}, the gradients did not fit {recipe.backward}"
            )
        if witness.share_vanished > TELLING_SHARE and box == "scale":
            return (
                f"{share(witness.share_vanished)} of its first layer's gradients vanished: "
                f"they were too small for {recipe.backward}"
            )
    if box == "scale":
        return f"its gradients did not suit the range of {recipe.backward}"
    if witness.share_lost > TELLING_SHARE and box in ("weights", "update"):
        lost = f"{share(witness.share_lost)} of its updates were lost"
        if box == "update":
            return f"{lost}: they were too small for {recipe.update}"
        if recipe.adding is Adding.NEAREST:
            return f"{lost}: they were too small to change a weight in {recipe.weights}"
    return f"rounding the {PARTS[box]} to {getattr(recipe, box)} cost it too much"


def _first_nan(breakdown: Breakdown, recipe: Recipe, box: str) -> str:
    if box != breakdown.box:
        return (
            f"Adam divided by 0 at step {breakdown.step:,}: for "
            f"{counted(breakdown.zero_divisors, 'weight')}, both its epsilon and the mean of "
            f"the squared gradients were 0 in {recipe.state}"
        )
    return (
        f"at step {breakdown.step:,} a number in layer {breakdown.layer}'s {PARTS[box]} "
        f"did not fit {getattr(recipe, box)}"
    )
