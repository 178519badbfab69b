"""A run as the browser plays it: its pictures in one strip, and the words for each."""

import base64
import io
import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from PIL import Image

from floatviz.simulate.training.history import Frame, History
from floatviz.simulate.training.picture import picture
from floatviz.studies.training.experiments import TELLING_SHARE
from floatviz.studies.training.verdict import share, shown_loss

_QUALITY = 80


def of_history(history: History) -> dict[str, Any]:
    spans = pairwise(frame.step for frame in history.frames)
    troubles = ["", *(_trouble(history, slice(*span)) for span in spans)]
    return of_frames(history.frames) | {"troubles": troubles}


def of_frames(frames: Sequence[Frame]) -> dict[str, Any]:
    blank = np.zeros_like(picture())
    strip = np.hstack([blank if frame.picture is None else frame.picture for frame in frames])
    return {
        # A JPEG's blocks of 8 pixels end where each picture does, so none bleeds into the next.
        "strip": _data_address(strip, "jpeg", quality=_QUALITY, subsampling=0, optimize=True),
        "losses": [shown_loss(frame.loss) for frame in frames],
        "heights": [_height(frame.loss) for frame in frames],
    }


@cache
def target() -> str:
    return _data_address(picture(), "png")


def _height(loss: float) -> float | None:
    """On a scale of powers of ten."""
    return round(math.log10(loss), 3) if 0 < loss < math.inf else None


def _trouble(history: History, steps: slice) -> str:
    """What was counted most in the steps since the last frame."""
    shares = {
        "skipped": history.skipped[steps].mean(),
        "vanished": np.nan_to_num(history.vanished[steps]).mean(),
        "lost": np.nan_to_num(history.lost[steps]).mean(),
    }
    worst = max(shares, key=shares.__getitem__)
    if shares[worst] <= TELLING_SHARE:
        return ""
    what = {"skipped": "steps", "vanished": "gradients", "lost": "updates"}[worst]
    return f"just now, {share(shares[worst])} of {what} {worst}"


def _data_address(pixels: Any, kind: str, **options: Any) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
