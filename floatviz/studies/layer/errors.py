"""Which format is furthest from float64 on a layer, and why."""

import math

import numpy as np

from floatviz.exact.printing import about, percent
from floatviz.exact.results import Result, Table
from floatviz.exact.words import counted, listed
from floatviz.simulate.layer_report import LayerRun
from floatviz.simulate.layers import Recipe

_ALIKE = 0.95  # errors above this share of the largest are not worth ranking


class LayerErrors(Result, eq=False):
    """One layer, really run in several formats."""

    recipe: Recipe
    runs: tuple[LayerRun, ...]

    @property
    def finding(self) -> str:
        sentences = [self._inherited(), self._overflow() or self._furthest()]
        return " ".join(filter(None, sentences))

    @property
    def cost_of_accumulating(self) -> str:
        """How many outputs differ from the exact sum of the products, rounded once."""
        shares = {
            run.format: run.split.changed_by_accumulating
            for run in self.runs
            if run.broken < run.output.size or run.breaks.accumulating
        }
        if not shares:
            return "No output would be finite even if its products were added exactly."
        sentences = []
        changed = [
            f"{percent(share)} of the outputs in {name}" for name, share in shares.items() if share
        ]
        if changed:
            sentences.append(f"Rounding while adding up the products changed {listed(changed)}.")
        if unchanged := [name for name, share in shares.items() if not share]:
            sentences.append(f"In {listed(unchanged)}, adding up the products lost nothing.")
        return " ".join(sentences)

    @property
    def about_shares(self) -> str:
        """How to read each step's share of the error."""
        shares = [share for run in self.runs for share in run.split.shares.values()]
        if not shares:
            return "No finite output differs from float64's, so there is no error to share out."
        outputs = "the finite outputs" if any(run.broken for run in self.runs) else "all outputs"
        sentence = (
            f"A share is how far that step moves {outputs} in the direction of their error, "
            "so a format's shares add up to 100%."
        )
        if min(shares) < -0.005:
            sentence += " A step with a share below 0 undoes some of the others' error."
        return sentence

    def _inherited(self) -> str | None:
        """Of the outputs that are inf or NaN through no fault of any format."""
        run = self.runs[0]
        if not run.breaks.given:
            return None
        holders = [
            name
            for name, own in (("inputs", self.recipe.own_x), ("weights", self.recipe.own_w))
            if own is not None and not np.isfinite(own).all()
        ]
        sentence = (
            f"Your {listed(holders)} already hold inf or NaN, which spoils "
            f"{_of_outputs(run.breaks.given, run)} in any format, fp64 included."
        )
        if run.breaks.quantizing:
            sentence += f" The shared scale of {self.recipe.scheme} spreads it to "
            sentence += f"{run.breaks.quantizing:,} more."
        return sentence

    def _overflow(self) -> str | None:
        worst = max(self.runs, key=_broken_by_format)
        if not (count := _broken_by_format(worst)):
            return None
        format, breaks = worst.format, worst.breaks
        too_large = []
        if breaks.inputs:
            too_large.append(f"{worst.overflowed_operands:,} of the layer's own numbers")
        if breaks.output:
            too_large.append(counted(breaks.output, "result"))
        if breaks.accumulating:
            too_large.append(
                f"a product or running sum in {counted(breaks.accumulating, 'output')}"
            )
        sentence = (
            f"{format} turns {_of_outputs(count, worst)} into inf or NaN, because "
            f"{listed(too_large)} passed {about(format.largest, 5)}, its largest value."
        )
        if unharmed := [run.format for run in self.runs if not _broken_by_format(run)]:
            sentence += f" Nothing overflows in {listed(unharmed, 'or')}."
        return sentence

    def _furthest(self) -> str | None:
        compared = [run for run in self.runs if not math.isnan(run.split.total)]
        if not compared:
            return None
        worst = max(compared, key=lambda run: run.split.total)
        if not worst.split.total:
            outputs = "Every other output" if worst.broken else "Every output"
            return f"{outputs} equals the fp64 result in {listed(run.format for run in compared)}."
        distance = "furthest" if len(compared) > 1 else "off"
        subject = f"{worst.format} is {distance} from the fp64 result"
        where = ""
        is_tie = all(run.split.total > _ALIKE * worst.split.total for run in compared)
        if is_tie and len(compared) > 1:
            worst = max(compared, key=lambda run: run.blame.remaining)
            subject, where = (
                "each format is about as far from the fp64 result",
                f" in {worst.format}",
            )
        if worst.broken:
            subject += " on the others"
        if self.recipe.scheme:
            subject = f"With the weights in {self.recipe.scheme}, {subject}"
        elif where:
            subject = subject.capitalize()
        if math.isinf(worst.split.total):
            return f"{subject}: it has outputs that are not 0, where fp64's all are."
        error = f"by {percent(worst.split.total)} of a typical output"
        return f"{subject}, {error}. {_cause(worst, where)}"

    def _figure(self) -> Table:
        rows = [(run.format, percent(run.split.total), run.broken) for run in self.runs]
        return Table(("Format", "Error", "inf or NaN"), rows)


def _broken_by_format(run: LayerRun) -> int:
    return run.broken - run.breaks.given - run.breaks.quantizing


def _of_outputs(count: int, run: LayerRun) -> str:
    return f"{count:,} of {counted(run.output.size, 'output')}"


def _cause(run: LayerRun, where: str) -> str:
    rest = f"the error{where} would be {percent(run.blame.remaining)}"
    if run.blame.is_underflow:
        limit = about(run.format.smallest_normal)
        return f"The cause is underflow: if numbers below {limit} were kept exactly, {rest}."
    steps = listed(step.value for step in run.blame.steps)
    if len(run.blame.steps) > 1:
        return f"The causes are {steps} together: without them, {rest}."
    return f"The largest cause is {steps}: without it, {rest}."
