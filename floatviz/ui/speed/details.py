"""Below the lead: the reasons, the effect of size, every figure, and code."""

from functools import partial

from floatviz.device.speed_records import BASELINE, COPY, OPERATIONS
from floatviz.device.speed_series import Series
from floatviz.exact.errors import InputError
from floatviz.exact.printing import about
from floatviz.studies.speed import findings
from floatviz.studies.speed.comparison import comparisons, limit, shared_size
from floatviz.studies.speed.export import as_csv
from floatviz.studies.speed.race import Race
from floatviz.ui import charts, controls, downloads, layout, live, markup, palette, snippets
from floatviz.ui.markup import tag
from floatviz.ui.speed.bars import with_spread
from floatviz.ui.speed.running import abilities


def why(race: Race) -> None:
    said = findings.reasons(race.shown, abilities(race.shown[0].setup))
    markup.show(
        tag("p.note", "Held to AVX2, as an older CPU:") if race.older else None,
        tag("ul.speed-reasons", [tag("li", sentence) for sentence in said]),
    )


def _timed(race: Race) -> dict[str, Series]:
    if timed := {series.operation: series for series in race.shown if series.timings}:
        return timed
    raise InputError("Nothing has been timed yet.")


def by_size(race: Race) -> None:
    timed = _timed(race)
    labels = {name: OPERATIONS[name].label for name in timed}
    series = timed[controls.choice("op", "Operation", next(iter(timed)), labels, buttons=True)]
    rows = {size: comparisons(series, size) for size in series.timings}
    curves = {
        format: [row[format] for row in rows.values() if format in row]
        for format in rows[min(rows)]
    }
    layout.finding(findings.across_sizes(curves), source=live.measured_on(race.device))
    traces = [
        charts.line(list(rows), [1] * len(rows), BASELINE, hoverinfo="skip"),
        *(
            charts.line(
                [c.timing.size for c in curve],
                [c.speedup for c in curve],
                format,
                mode="lines+markers",
                error_y={
                    "array": [c.speedup_range[1] - c.speedup for c in curve],
                    "arrayminus": [c.speedup - c.speedup_range[0] for c in curve],
                    "color": palette.style(format).colour,
                },
                text=[f"{c.brief}, {with_spread(c.timing)}" for c in curve],
                hovertemplate="%{text}",
            )
            for format, curve in curves.items()
        ),
    ]
    ticks = [2.0**power for power in range(-10, 11)]
    words = [f"{tick:g}× faster" if tick > 1 else f"{1 / tick:g}× slower" for tick in ticks]
    charts.show(
        traces,
        "Each format's speed against fp32, by the size of the matrix",
        xaxis=charts.axis("rows and columns", log=True, tickvals=list(rows)),
        yaxis=charts.axis(
            "against fp32",
            log=True,
            tickvals=ticks,
            ticktext=["same" if tick == 1 else w for tick, w in zip(ticks, words, strict=True)],
        ),
    )
    layout.note(
        "Small matrices fit in the processor's fast cache. "
        "A line ends where a run would take too long."
    )


def rates(race: Race) -> None:
    rows = []
    for series in _timed(race).values():
        found = series.timings[shared_size(series) or 0]
        rows += [
            (
                f"{OPERATIONS[series.operation].label}, {timing.size}×{timing.size}",
                markup.chip(format),
                with_spread(timing),
                about(timing.gigabytes_per_second) if timing.gigabytes_per_second else "none",
                about(timing.gigaflops) if timing.gigaflops else "none",
                about(found[COPY].gigabytes_per_second),
                limit(timing, found[COPY]),
            )
            for format, timing in found.items()
            if format != COPY
        ]
    head = ("Operation", "Format", "Time", "GB/s", "GFLOP/s", "GB/s of a plain copy", "Limited by")
    markup.show(markup.table("Rates and limits", head, rows))


def download(race: Race) -> None:
    if any(series.timings for series in race.all):
        versions = abilities(race.now[0].setup).versions
        csv = partial(as_csv, race.all, race.device, versions)
        markup.show(downloads.link("Every timing as CSV", "floatviz-speed.csv", csv))


def snippet(race: Race) -> str:
    series = next(iter(_timed(race).values()))
    setup, code = series.setup, OPERATIONS[series.operation].code
    size = shared_size(series, at_most=race.at_most)
    dtypes = [f"torch.{snippets.TORCH_DTYPES[f]}" for f in setup.formats if f != "tf32"]
    capping = (
        f"import os\n\nos.environ.update({dict(setup.environment)})  # before torch loads\n"
        if setup.older
        else ""
    )
    return f"""\
{capping}import torch
from torch.utils.benchmark import Timer  # warms up, and waits for a GPU

for dtype in ({", ".join(dtypes)}):
    a, b, out = torch.randn(3, {size}, {size}, device="{setup.kind}").to(dtype)
    names = dict(torch=torch, a=a, b=b, bias=b[0], out=out)
    timer = Timer("{code}", globals=names, num_threads={series.threads or 1})
    print(dtype, f"{{timer.blocked_autorange().median * 1000:.3g}} ms")"""
