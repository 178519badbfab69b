"""A simulated run beside the same run in real torch."""

import math

from floatviz.exact.results import Result
from floatviz.simulate.training.history import History
from floatviz.studies.training.verdict import share, shown_loss

_AGREES = 0.1  # as a share of the simulated loss


class BesideTorch(Result, eq=False):
    history: History
    measured: tuple[float, ...]  # torch's loss at each of the history's frames

    @property
    def finding(self) -> str:
        simulated, measured = self.history.loss, self.measured[-1]
        both = (
            f"In torch, {self.history.recipe} ends with a loss of {shown_loss(measured)}, "
            f"and in the simulation with {shown_loss(simulated)}."
        )
        if not (math.isfinite(simulated) and math.isfinite(measured)):
            return both
        apart = abs(measured - simulated) / simulated
        if apart <= _AGREES:
            return f"{both} They are {share(apart)} apart."
        frames = zip(self.history.frames, self.measured, strict=True)
        parted = next(frame for frame, loss in frames if not _agree(frame.loss, loss))
        return f"{both} The curves are first over {_AGREES:.0%} apart at step {parted.step:,}."


def _agree(simulated: float, measured: float) -> bool:
    return abs(measured - simulated) / simulated <= _AGREES
