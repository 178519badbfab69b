"""The error of rounding across a range of numbers, where truncation's bias shows."""

from floatviz.exact import printing
from floatviz.exact.parsing import read_number
from floatviz.exact.rounding import Rounded
from floatviz.server.jobs import Job
from floatviz.studies.rounding_bias import range_around, rounding_bias
from floatviz.ui import charts, controls, layout, live, palette


def across_a_range(rounded: Rounded, seed: int) -> None:
    format = rounded.format
    default_start, default_end = range_around(rounded)
    with controls.row():
        start = read_number(controls.text("from", "From", printing.exact(default_start)))
        end = read_number(controls.text("to", "To", printing.exact(default_end)))
    job = Job.of(rounding_bias, start, end, format, rounded.mode, seed)
    study = live.run(job.shared(), "Rounding the range")
    layout.finding(study.finding, source="calculated")
    markers = (
        {"color": palette.REFERENCE, "symbol": "x", "size": 4},
        {"color": palette.style(format).colour, "symbol": "circle", "size": 4},
    )
    traces = [
        charts.points(study.offsets, errors, marker, name=mode, hovertemplate="%{y:.3f} of a gap")
        for (mode, errors), marker in zip(study.errors.items(), markers, strict=True)
    ]
    ends = [printing.brief(value, 18) for value in (start, end)]
    charts.show(
        traces,
        "The error of each number in the range, truncated and rounded",
        xaxis=charts.axis("number", tickvals=[0, 1], ticktext=ends),
        yaxis=charts.axis("error, in gaps", range=[-1.05, 1.05]),
    )
