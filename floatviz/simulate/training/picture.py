"""The picture that the networks learn: a boat at sunset, painted from circles and lines."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from floatviz.simulate.arrays import Floats

SIDE = 48
_EDGE = 0.07  # the width over which one colour blends into the next, where the picture's is 2

Colour = tuple[int, int, int]


@cache
def picture() -> NDArray[np.uint8]:
    """Rows from the top, of red, green and blue."""
    axis = (2 * np.arange(SIDE) + 1) / SIDE - 1
    x, y = np.meshgrid(axis, axis)
    # Each shape is the distance inside its outline, which is negative outside.
    sun = 0.36 - np.sqrt((x - 0.45) * (x - 0.45) + (y + 0.4) * (y + 0.4))
    sea = y - 0.42
    hull = np.minimum.reduce([y - 0.36, 0.64 - y, 0.8 * (0.85 - abs(x + 0.22) - 0.7 * y)])
    sail = np.minimum.reduce([0.24 - y, -0.05 - x, 0.85 * (x + 0.62 * y + 0.55)])

    canvas = _blend((52, 70, 160), (255, 150, 110), (y + 1) / 1.4)
    for shape, colour in [
        (sun, (255, 214, 70)),
        (sea, (16, 110, 150)),
        (hull, (200, 40, 50)),
        (sail, (250, 248, 240)),
    ]:
        canvas = _blend(canvas, colour, 0.5 + shape / _EDGE)
    return np.rint(canvas).astype(np.uint8)


def _blend(under: Colour | Floats, over: Colour, share: Floats) -> Floats:
    share = np.clip(share, 0, 1)[..., np.newaxis]
    return (1 - share) * np.array(under) + share * np.array(over)
