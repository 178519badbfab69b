"""Each format's error against float64: as a map, by cause, and as a distribution."""

import base64
import io
import math
from collections.abc import Sequence

import numpy as np
from markupsafe import Markup
from PIL import Image

from floatviz.device.records import Device
from floatviz.exact import words
from floatviz.simulate.layer_report import DECADES, LayerRun, bin_centres
from floatviz.studies.layer.errors import LayerErrors
from floatviz.ui import address, charts, layout, live, markup, palette
from floatviz.ui.markup import tag

# From no error to an error as large as the output; darker is always worse.
_HEAT = np.array(
    [(255, 252, 224), (184, 227, 186), (84, 181, 191), (43, 108, 176), (36, 38, 110), (10, 8, 30)]
)
_NOT_FINITE = (224, 80, 60)


def maps(study: LayerErrors, device: Device) -> None:
    runs = study.runs
    is_whole = runs[0].picture.heat.shape == runs[0].output.shape
    pixel = "an output" if is_whole else "the worst of several outputs"
    stops = ",".join(f"rgb({red},{green},{blue})" for red, green, blue in _HEAT.tolist())
    legend = tag(
        "p.note.heat-legend",
        f"Each pixel is {pixel}; click to open one. Its error, against fp64: from 1e{DECADES[0]}",
        tag("i", style=f"background:linear-gradient(90deg,{stops})"),
        "to 1 times a typical output",
        [tag("i.broken", style=f"background:{palette.TROUBLE}"), "inf or NaN"]
        if any(run.broken for run in runs)
        else None,
        markup.source(live.measured_on(device)),
    )
    markup.show(tag("div.heat-maps", [_card(run) for run in runs]), legend)


def _card(run: LayerRun) -> Markup:
    rows, columns = run.output.shape
    row, column = run.picture.worst_cell
    image = tag(
        "img", src=_png(run.picture.heat), alt=f"Errors in {run.format}. Open its worst cell."
    )
    href = address.current().changed(format=run.format, row=row, column=column)
    total = tag("span", "error ", tag("b.mono", _error(run.split.total)))
    return tag(
        "div",
        tag(
            "p",
            markup.chip(run.format),
            tag("b.warn", f"{run.broken:,} inf or NaN") if run.broken else None,
            total if run.broken < run.output.size else None,
        ),
        tag(
            "a",
            image,
            href=href,
            data_link="stay",
            data_rows=rows,
            data_columns=columns,
            data_shows="cell",
        ),
    )


def _error(size: float) -> str:
    if math.isnan(size):
        return "none finite"
    return f"{size:.2e}".replace("e-0", "e-") if size else "0"


def _png(heat: np.ndarray) -> str:
    stops = np.linspace(*DECADES, len(_HEAT))
    pixels = np.stack([np.interp(heat, stops, channel) for channel in _HEAT.T], axis=-1)
    pixels[np.isinf(heat)] = _NOT_FINITE
    file = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).save(file, "png", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def causes(study: LayerErrors, device: Device) -> None:
    runs = study.runs
    layout.finding(study.cost_of_accumulating, source=live.measured_on(device))
    names = [cause.value.capitalize() for cause in runs[0].split.causes]
    head = ["Format", "Error", *names, "Operands that overflow", "inf", "NaN", "Time", "Memory"]
    rows = [
        [
            markup.chip(run.format),
            *(
                markup.mono(tag("span.whole", _error(size)))
                for size in (run.split.total, *run.split.causes.values())
            ),
            *(f"{count:,}" for count in (run.overflowed_operands, run.infinities, run.nans)),
            words.duration(run.seconds) if run.seconds else "server too busy",
            words.size(run.memory),
        ]
        for run in runs
    ]
    markup.show(markup.table("Error, time and memory in each format", head, rows))
    layout.note(
        "Each error is the typical size (root mean square) over the finite outputs, as a share "
        "of the fp64 result. The causes partly cancel, so they need not add up to the total. "
        "Memory counts the inputs, the weights and the output. "
        "Time is the quickest of several calls, on one thread if on a CPU."
    )


def spread(runs: Sequence[LayerRun], device: Device) -> None:
    traces = [
        charts.line(
            bin_centres(),
            run.picture.histogram,
            run.format,
            fill="tozeroy",
            hovertemplate="%{y:.1%} near %{x:.1e}",
        )
        for run in runs
    ]
    charts.show(
        traces,
        "The distribution of each format's errors",
        260,
        xaxis=charts.axis("error, as a share of a typical output", log=True),
        yaxis=charts.axis("outputs", tickformat=".0%"),
    )
    layout.note(
        "Errors beyond either end of the chart are counted at that end. ",
        markup.source(live.measured_on(device)),
    )
