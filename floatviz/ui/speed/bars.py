"""Each format against fp32: a bar to the left for slower, to the right for faster."""

import math
from collections.abc import Sequence

from markupsafe import Markup

from floatviz.device.speed_records import BASELINE, OPERATIONS
from floatviz.device.speed_series import Series, Timing
from floatviz.exact.printing import about
from floatviz.exact.words import duration
from floatviz.studies.speed.comparison import Comparison, clear, comparisons, shared_size
from floatviz.ui import markup, palette
from floatviz.ui.markup import tag

_LEAST_REACH = 8  # the factor that fills a bar, unless one is larger


def table(now: Sequence[Series], older: Sequence[Series], at_most: int | None) -> Markup:
    formats = [format for format in now[0].setup.formats if format != BASELINE]
    groups = list(zip(now, older, strict=True)) if older else [(series,) for series in now]
    sizes = [shared_size(*group, at_most=at_most) for group in groups]
    found = [
        (series, size, comparisons(series, size))
        for group, size in zip(groups, sizes, strict=True)
        for series in group
    ]
    reach = max([_LEAST_REACH, *(c.factor for _, _, row in found for c in clear(row.values()))])
    rows = [
        tag(
            "tr.older" if series.setup.older else "tr",
            tag("th", _name(series, size), scope="row"),
            tag("td", _baseline(series, size) if row else None),
            [
                tag("td", _bar(series, row[format], reach) if format in row else None)
                for format in formats
            ],
        )
        for series, size, row in found
    ]
    head = [
        tag("th", "Operation", scope="col"),
        tag("th", markup.chip(BASELINE), scope="col"),
        [tag("th.centred", markup.chip(format), scope="col") for format in formats],
    ]
    drawn = tag("table", tag("thead", tag("tr", head)), tag("tbody", rows))
    return markup.join(
        markup.scrolls("Each format's speed against fp32, and its error", drawn),
        tag(
            "p.note",
            "Each time is the middle one of many runs, and ± is half the spread of the middle half "
            "of them. Each error is a share of the fp64 result.",
        ),
    )


def _name(series: Series, size: int | None) -> list[object]:
    label = OPERATIONS[series.operation].label
    if series.setup.older:
        return [label, tag("small", "as an older CPU")]
    return [label, tag("small", f"{size}×{size}" if size else "not timed yet")]


def with_spread(timing: Timing) -> str:
    return f"{duration(timing.median)} ±{(timing.high - timing.low) / 2 / timing.median:.0%}"


def _error(series: Series, timing: Timing) -> Markup:
    """From the nearest size at which it was measured."""
    rows = [found[timing.format] for size, found in series.timings.items() if size <= timing.size]
    known = [each.error for each in rows if each.error is not None]
    return tag("span", f"error {about(known[-1], 1)}" if known else None)


def _baseline(series: Series, size: int | None) -> list[Markup]:
    timing = series.timings[size or 0][BASELINE]
    return [tag("span", with_spread(timing)), tag("small", _error(series, timing))]


def _bar(series: Series, comparison: Comparison, reach: float) -> Markup:
    timing = comparison.timing
    length = math.log(comparison.factor) / math.log(reach) if clear([comparison]) else 0
    return tag(
        f"div.bar.{comparison.verdict}.{'right' if comparison.speedup >= 1 else 'left'}",
        tag("i"),
        tag("b", comparison.brief),
        tag("small", tag("span", with_spread(timing)), " ", _error(series, timing)),
        style=f"--length:{length:.3f};--colour:{palette.style(timing.format).colour}",
    )
