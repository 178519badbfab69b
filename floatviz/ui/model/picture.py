"""The layers in order: their magnitudes against the format's limits, and the error so far."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from floatviz.device.diagnosis.precisions import Precision
from floatviz.device.diagnosis.records import Layer, Operation
from floatviz.exact.formats import Format
from floatviz.exact.printing import about, percent
from floatviz.studies.model.outcome import Outcome, module_name
from floatviz.ui import address, markup, palette
from floatviz.ui.markup import tag
from floatviz.ui.tensor.blocks import colour

_MOST_BARS = 180
_LOWEST_POWER, _USUAL_POWER, _HIGHEST_POWER = -10, 7, 14  # of ten, on the axis of magnitudes
_FEW_LAYERS = 10  # so few that each has room for its name


class Axis(NamedTuple):
    """Logarithmic, between two powers of ten."""

    low: float
    high: float

    def at(self, value: float) -> str:
        share = (math.log10(value) - self.low) / (self.high - self.low) if value else 0
        return f"{min(max(share, 0), 1):.1%}"

    def holds(self, value: float) -> bool:
        return self.low <= math.log10(value) <= self.high


ERRORS = Axis(-5, 0)


def colour_of(precision: Precision) -> str:
    scheme = precision.scheme
    return colour(scheme) if scheme else palette.style(precision.storage).colour


def chip(precision: Precision) -> Markup:
    return tag("span.chip", precision, style=f"--colour:{colour_of(precision)}")


def error_text(error: float | None) -> str:
    if error is None:
        return "not known"
    return percent(error) if math.isfinite(error) else "not finite"


def html(outcome: Outcome, chosen: Operation) -> Markup:
    operations, format = outcome.operations, outcome.diagnosis.precision.format
    largest = max(operation.largest for operation in operations) or 1
    top = min(max(math.log10(largest) + 1, _USUAL_POWER), _HIGHEST_POWER)
    axis, stride = Axis(_LOWEST_POWER, top), math.ceil(len(operations) / _MOST_BARS)
    errors = _errors_so_far(operations)
    is_few = len(outcome.layers) <= _FEW_LAYERS
    layers = [
        tag(
            "a",
            _bars(layer, axis, stride, errors, outcome.blamed),
            _name(layer, names_stack=not is_few),
            **_link(outcome, layer, chosen),
            style=f"--bars:{math.ceil(len(layer.operations) / stride)}",
        )
        for layer in outcome.layers
    ]
    element = "div.layers.few" if is_few else "div.layers"
    plot = tag(element, layers, role="group", aria_label="Layers")
    return tag(
        "figure.model-picture.compact" if address.current().embedded else "figure.model-picture",
        tag("div.plot", _scales(format, axis), plot),
        _caption(outcome, stride),
    )


def _caption(outcome: Outcome, stride: int) -> Markup:
    operations = outcome.operations
    each = "one operation" if stride == 1 else f"up to {stride} operations"
    formats = dict.fromkeys(operation.format for operation in operations)
    chips = [[" or " if place else " ", markup.chip(name)] for place, name in enumerate(formats)]
    key: list[object] = []
    if any(operation.overflows for operation in operations):
        key.append([tag("b.trouble", "▲"), " marks an overflow. "])
    ceiling = float(outcome.diagnosis.precision.format.largest)
    if any(each.format == "fp32" and each.largest > ceiling for each in operations):
        key.append("A bar in fp32 can pass the ceiling unharmed. ")
    if outcome.blamed and not outcome.blamed.overflows:
        key.append([tag("b.trouble", "▼"), " marks the cause. "])
    if any(operation.error == math.inf for operation in operations):
        key.append("A red error is infinite or NaN. ")
    opening = f"Each bar spans the magnitudes of {each} in"
    return tag("figcaption", opening, chips, ". ", key, "Click a layer to look inside.")


def _errors_so_far(operations: Sequence[Operation]) -> list[float]:
    """A cast, or the making of a mask, has no error to show, and carries on the one before it."""
    errors = [0.0]
    for operation in operations:
        errors.append(operation.error or errors[-1])
    return errors[1:]


def _scales(format: Format, axis: Axis) -> Markup:
    def tick(text: str, at: str) -> Markup:
        return tag("div.tick", tag("span", text), style=f"--at:{at}")

    def limit(name: str, value: float, side: str, power: int) -> Markup:
        """One that is off the axis is only named, and a plain tick takes its place."""
        if axis.holds(value):
            label = tag("span", tag("b", name), about(value, 5 if value > 1 else 2))
            return tag(f"div.limit.{name}", label, style=f"--at:{axis.at(value)}")
        far = tag(f"span.far.{name}", f"{format}'s {name} is far {side}, at {about(value, 2)}")
        return markup.join(far, tick(f"1e{power}", axis.at(10.0**power)))

    magnitudes = tag(
        "div.magnitudes",
        limit("ceiling", float(format.largest), "above", 5),
        tick("1", axis.at(1)),
        limit("floor", float(format.smallest), "below", -5),
    )
    ticks = [tick(percent(share), ERRORS.at(share)) for share in (1, 0.01, 0.0001)]
    return tag("div.scales", magnitudes, tag("div.errors", tag("b", "Error so far"), ticks))


def _link(outcome: Outcome, layer: Layer, chosen: Operation) -> dict[str, object]:
    error = error_text(layer.error)
    summary = f"{module_name(layer.name)}: largest {about(layer.largest)}, error {error}"
    return {
        "href": address.current().changed(op=outcome.most_telling(layer.operations).number),
        "data_link": "stay",
        "data_shows": "operations",
        "aria_label": f"{summary}, with overflow" if layer.overflows else summary,
        "aria_current": "true" if chosen in layer.operations else None,
        "title": summary,
    }


def _name(layer: Layer, names_stack: bool) -> Markup:
    """In full and in short, for the stylesheet to pick from. Block 0 may also name its stack."""
    stack, _, last_part = layer.name.rpartition(".")
    return tag(
        "span.name",
        tag("b", stack) if names_stack and last_part == "0" else None,
        tag("span.full", layer.name or "top level"),
        tag("span.short", last_part or "top"),
    )


def _bars(
    layer: Layer, axis: Axis, stride: int, errors: list[float], blamed: Operation | None
) -> Markup:
    operations = layer.operations
    groups = [operations[start : start + stride] for start in range(0, len(operations), stride)]
    return markup.join(
        tag("span.magnitudes", [_bar(group, axis, blamed) for group in groups]),
        tag("span.errors", [_error_bar(errors[group[-1].number]) for group in groups]),
    )


def _bar(group: Sequence[Operation], axis: Axis, blamed: Operation | None) -> Markup:
    highest = max(group, key=lambda operation: (operation.overflows > 0, operation.largest))
    smallest = min(filter(None, (operation.smallest for operation in group)), default=0)
    span = f"--low:{axis.at(smallest)};--high:{axis.at(highest.largest)}"
    if highest.overflows:
        return tag("i.trouble.overflow", style=span)
    if blamed in group:
        return tag("i.trouble", style=span)
    if not highest.largest:
        return tag("i.empty")
    return tag("i", style=f"{span};--colour:{palette.style(highest.format).colour}")


def _error_bar(error: float) -> Markup:
    if math.isfinite(error):
        return tag("i", style=f"--high:{ERRORS.at(error)}")
    return tag("i.lost", style="--high:100%")
