"""The layer itself: x · Wᵀ, the places where it rounds, and each one's share of the error."""

from collections.abc import Sequence

from markupsafe import Markup

from floatviz.device.records import Device
from floatviz.exact.printing import percent
from floatviz.exact.words import counted
from floatviz.simulate.layer_causes import Cause
from floatviz.simulate.layer_report import LayerRun
from floatviz.simulate.layers import Recipe
from floatviz.studies.layer.errors import LayerErrors
from floatviz.ui import address, layout, live, markup, palette
from floatviz.ui.linear import cell
from floatviz.ui.markup import tag

# In the order in which they happen.
_BADGES = {Cause.QUANTIZING: "Q", Cause.INPUTS: "1", Cause.ACCUMULATING: "2", Cause.OUTPUT: "3"}
_MOST_SQUARES = 12


def show(study: LayerErrors, device: Device) -> None:
    layout.finding(study.finding, source=live.measured_on(device))
    row, column = cell.chosen_place(study.runs)
    figure = tag("div", _matrices(study.recipe, row, column), _caption(study.recipe, row, column))
    shares = tag("div.shares", _shares(study.runs), tag("p.note", study.about_shares))
    layer = "div.layer.one-format" if len(study.runs) == 1 else "div.layer"
    markup.show(tag("div.fitted", tag(layer, figure, shares)))


def _badge(cause: Cause) -> Markup:
    return tag("b.place", _BADGES[cause], title=cause.value.capitalize())


def _matrices(recipe: Recipe, row: int, column: int) -> Markup:
    batch, inputs, outputs = recipe.batch, recipe.inputs, recipe.outputs
    quantized = _badge(Cause.QUANTIZING) if recipe.scheme else None
    output = tag(
        "a",
        _grid(batch, outputs, row, column),
        href=address.current().changed(row=row, column=column),
        aria_label="The outputs. Click one to light its row and column.",
        data_link="stay",
        data_rows=batch,
        data_columns=outputs,
    )
    return tag(
        "div.matrices",
        tag("p", _badge(Cause.INPUTS), "inputs x"),
        tag("p"),
        tag("p", quantized, _badge(Cause.INPUTS), "weights Wᵀ"),
        tag("p", _badge(Cause.ACCUMULATING)),
        tag("p", _badge(Cause.OUTPUT), "outputs"),
        _grid(batch, inputs, row, None),
        tag("span", "·"),
        _grid(inputs, outputs, None, column),
        tag("span", "Σ→"),
        output,
        tag("small", f"{batch:,} × {inputs:,}"),
        tag("small"),
        tag("small", f"{inputs:,} × {outputs:,}"),
        tag("small"),
        tag("small", f"{batch:,} × {outputs:,}"),
    )


def _grid(rows: int, columns: int, lit_row: int | None, lit_column: int | None) -> Markup:
    """A matrix with one row, one column or their one cell lit. A square may stand for many."""
    high, wide = _squares(rows), _squares(columns)
    down = "1 / -1" if lit_row is None else lit_row * high // rows + 1
    across = "1 / -1" if lit_column is None else lit_column * wide // columns + 1
    lit = tag("i", style=f"grid-row:{down};grid-column:{across}")
    return tag("span.matrix", lit, style=f"--high:{high};--wide:{wide}")


def _squares(count: int) -> int:
    """One each for a few, and then more slowly, so that a longer side still looks longer."""
    return min(count, count.bit_length() + 3, _MOST_SQUARES)


def _caption(recipe: Recipe, row: int, column: int) -> Markup:
    products = counted(recipe.inputs, "product")
    terms = f"{products} and the bias" if recipe.has_bias else products
    steps = {
        Cause.INPUTS: f"Row {row} of x and column {column} of Wᵀ are rounded to the format.",
        Cause.ACCUMULATING: f"A running sum takes in {terms}, and may round each time.",
        Cause.OUTPUT: f"The sum is rounded, and stored as output [{row}, {column}].",
    }
    return tag("div.caption", [tag("p", _badge(cause), step) for cause, step in steps.items()])


def _shares(runs: Sequence[LayerRun]) -> Markup:
    rows: list[list[object]] = [
        [[_badge(cause), cause.value.capitalize()], *(_share(run, cause) for run in runs)]
        for cause in _BADGES
        if cause in runs[0].split.causes
    ]
    totals = [percent(run.split.total) if run.split.shares else None for run in runs]
    if any(totals):
        rows.append([tag("span.muted", "The whole error"), *totals])
    head = ["Share of the error", *(markup.chip(run.format) for run in runs)]
    return markup.table("Each place's share of the error", head, rows)


def _share(run: LayerRun, cause: Cause) -> Markup:
    share = run.split.shares.get(cause)
    broken = run.breaks.by(cause)
    trouble = tag("small.warn", f"{broken:,} inf or NaN") if broken else None
    if share is None:
        return trouble or tag("span.muted", "no error" if run.split.total == 0 else "none")
    whole = round(100 * share)
    text = "≈0%" if share and not whole else f"{whole}%".replace("-", "−")
    bar = markup.meter(max(share, 0), palette.style(run.format).colour)
    return markup.join(tag("b", text), bar, trouble)
