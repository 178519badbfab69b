"""What a run leaves behind. A page reads it without running any kernel."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from floatviz.simulate.arrays import Floats
from floatviz.simulate.training.recipes import Recipe
from floatviz.simulate.training.tasks import Setup

_FRAMES = 60


def frame_steps(steps: int) -> list[int]:
    """The steps after which the whole picture is drawn. They are closer at first, as is change."""
    return sorted({steps * n * (n + _FRAMES) // (2 * _FRAMES**2) for n in range(_FRAMES + 1)})


class Frame(NamedTuple):
    step: int
    loss: float  # over the whole picture
    picture: NDArray[np.uint8] | None  # None if any of it is NaN


class Breakdown(NamedTuple):
    """The first inf or NaN that the run did not get over."""

    step: int
    box: str
    layer: int  # from 1
    zero_divisors: int  # the weights for which Adam divided by 0 in that step


@dataclass(frozen=True, eq=False)
class History:
    """The arrays have an entry for each step. Where nothing was counted, it is NaN."""

    setup: Setup
    recipe: Recipe
    frames: tuple[Frame, ...]
    losses: Floats  # on the step's batch
    lost: Floats  # the share of the weights whose update changed nothing
    vanished: Floats  # the share of the gradients that are 0, in the first layer
    skipped: NDArray[np.bool_]
    last_scale: float
    breakdown: Breakdown | None

    @property
    def loss(self) -> float:
        return self.frames[-1].loss

    @property
    def share_lost(self) -> float:
        return _mean_of_counted(self.lost)

    @property
    def share_vanished(self) -> float:
        return _mean_of_counted(self.vanished)

    @property
    def steps_skipped(self) -> int:
        return int(self.skipped.sum())


def _mean_of_counted(shares: Floats) -> float:
    counted = shares[~np.isnan(shares)]
    return float(counted.mean()) if counted.size else 0.0
