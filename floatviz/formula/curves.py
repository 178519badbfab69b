"""A small line chart, for notebooks."""

import math
from collections.abc import Mapping, Sequence

from markupsafe import Markup

from floatviz.exact.results import render

_MOST_POINTS = 1_000


def curves(lines: Mapping[str, Sequence[float]], first: str, last: str) -> Markup | None:
    """Up to two lines of one length, from `first` to `last`. Inf and NaN are left out."""
    finite = [y for line in lines.values() for y in line if math.isfinite(y)]
    if not finite:
        return None
    low, high = min(finite), max(finite)
    span = high / 2 - low / 2 or 1  # in halves, which cannot overflow
    drawn = {}
    for name, line in lines.items():
        places = range(0, len(line), math.ceil(len(line) / _MOST_POINTS))
        shares = [(i / (len(line) - 1), (line[i] / 2 - low / 2) / span) for i in places]
        drawn[name] = [(x, y) for x, y in shares if math.isfinite(y)]
    return render("curves.svg", lines=drawn, low=low, high=high, first=first, last=last)
