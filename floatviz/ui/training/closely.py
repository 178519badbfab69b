"""One step of the run in focus: its gradients, and one weight's update."""

import math

from markupsafe import Markup

from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode
from floatviz.exact.printing import about, power
from floatviz.exact.rounding import round_value
from floatviz.server import training_jobs
from floatviz.simulate.training.history import frame_steps
from floatviz.simulate.training.recipes import Adding
from floatviz.simulate.training.rounders import carrier_of
from floatviz.studies.training.moment import LayerGradients, Moment
from floatviz.studies.training.verdict import share
from floatviz.studies.training.weight import WeightUpdate
from floatviz.ui import address, controls, layout, live, markup, palette
from floatviz.ui.markup import tag
from floatviz.ui.training import form, work
from floatviz.ui.training.form import Race

_USUAL_POWERS = range(-40, 21)  # the sizes that are drawn, unless gradients lie outside them
_RARE = 0.002  # a bar this low does not widen the chart
_TICKS = 7


def chosen_step(race: Race) -> int:
    """Where the playback was paused; or else where the run broke down, or its middle."""
    breakdown = work.history(race, race.focus).breakdown
    usual = breakdown.step if breakdown else math.ceil(race.setup.steps / 2)
    if not address.current().embedded:
        markup.show(tag("h2.heading", "A closer look"))
    step = controls.integer("at", "At step", usual, 0, race.setup.steps)
    framed = max(each for each in frame_steps(race.setup.steps) if each <= step)
    if framed != step == form.paused_at(race) and not address.current().embedded:
        layout.note(f"The pictures above are from step {framed:,}, the last frame before this.")
    return max(step, 1)


def _moment(race: Race, step: int) -> Moment:
    return live.run(training_jobs.moment(race.setup, race.focus, step), "Going back to that step")


def gradients(race: Race, step: int) -> None:
    moment, format = _moment(race, step), race.focus.backward
    layout.finding(moment.finding, source="simulated")
    if not moment.layers:
        return
    common = [n for layer in moment.layers for n, part in layer.sizes.items() if part > _RARE]
    powers = range(min([*common, _USUAL_POWERS[0]]), max([*common, _USUAL_POWERS[-1]]) + 1)
    rows = [_layer(number, layer, powers) for number, layer in enumerate(moment.layers, 1)]
    style = f"--colour:{palette.style(format).colour};--powers:{len(powers)};"
    markup.show(tag("div.gradients", rows, _axis(powers), style=style + _zones(format, powers)))
    layout.note(
        "Each row shows how large a layer's gradients would be if the backward pass were not "
        f"rounded. Layer 1 is next to the input. {format} reaches from {about(format.smallest, 2)} "
        f"to {about(format.largest, 5)}. What lies in the hatching becomes 0 or overflows. "
        "Any band beside the left hatching holds the subnormals, which keep fewer bits."
    )


def _zones(format: Format, powers: range) -> str:
    """Where the format's range starts, where its normal values start, and where it ends."""
    edges = {
        "zero": format.min_exponent - format.fraction_bits - 1,
        "normal": format.min_exponent,
        "overflow": format.max_exponent + 1,
    }
    places = {name: (edge - powers[0]) / len(powers) for name, edge in edges.items()}
    return "".join(f"--{name}:{min(max(place, 0), 1):.2%};" for name, place in places.items())


def _layer(number: int, layer: LayerGradients, powers: range) -> list[Markup]:
    tallest = max(layer.sizes.values(), default=1)
    bars = [
        tag("i", style=f"--at:{n - powers[0]};height:{part / tallest:.0%}")
        for n, part in layer.sizes.items()
        if n in powers
    ]
    if layer.not_finite:
        fate = tag("span.warn", f"{share(layer.not_finite)} inf or NaN")
    else:
        element = "span.warn" if layer.vanished >= 0.01 else "span.muted"
        fate = tag(element, f"{share(layer.vanished)} vanish")
    label = f"A typical gradient is {about(layer.typical, 2)}"
    return [tag("b", f"Layer {number}"), tag("div.sizes", bars, role="img", aria_label=label), fate]


def _axis(powers: range) -> Markup:
    every = 10 * math.ceil(len(powers) / (10 * _TICKS))
    ticks = [tag("span", power(n), style=f"--at:{n - powers[0]}") for n in powers if n % every == 0]
    return tag("div.powers", ticks, aria_hidden="true")


def update(race: Race, step: int) -> None:
    moment = _moment(race, step)
    if not moment.update:
        layout.finding(moment.finding, source="simulated")
        return
    last = race.setup.parameters - 1
    weight = moment.weight(controls.integer("weight", "Weight", moment.weight().index, 0, last))
    layout.finding(weight.finding, source="simulated")
    markup.show(_stages(weight))
    formula, format, variables, mode = weight.calculation
    link = markup.link(
        "Open this update in Formula",
        "formula",
        f=formula,
        vars=", ".join(f"{name} = {value}" for name, value in variables.items()),
        format=format,
        mode=None if mode is Mode.NEAREST_EVEN else mode,
        rules="plain",
    )
    left_out = "Formula makes no draw: it rounds the last subtraction the way that this draw went."
    layout.note(link, ". ", left_out if race.focus.adding is Adding.STOCHASTIC else None)


def _stages(weight: WeightUpdate) -> Markup:
    recipe, update = weight.recipe, weight.update
    unscaled = recipe.backward if recipe.scale == 1 else carrier_of(recipe)
    stages = [
        (f"The weight, in layer {weight.layer}", update.before.weights, recipe.weights),
        ("Its gradient, unscaled", update.gradient, unscaled),
        ("Mean of the gradients", update.after.mean, recipe.state),
    ]
    if update.divisor is not None:
        stages.append(("Mean of their squares", update.after.square, recipe.state))
        stages.append(("Adam's divisor", update.divisor, recipe.state))
    stages.append(("The amount to take off", update.amount, recipe.update))
    stages.append(("The new weight", update.after.weights, recipe.weights))
    if recipe.adding is Adding.KAHAN:
        stages.append(("Carried to the next step", update.after.carry, recipe.weights))
    rows = [
        (name, markup.chip(format), _number(weight.of(numbers), format))
        for name, numbers, format in stages
    ]
    return markup.table("One weight's update", ["Number", "Format", "Value"], rows)


def _number(value: float, format: Format) -> Markup:
    if math.isnan(value):  # which some formats cannot hold
        return markup.mono("NaN")
    return markup.number(round_value(value, format, Mode.NEAREST_EVEN), 9)
