"""Each recipe's bytes a parameter, and what they come to for a model of the visitor's size."""

from floatviz.exact.words import size
from floatviz.studies.training.memory import PARTS, Memory, read_parameters
from floatviz.ui import controls, layout, markup, palette
from floatviz.ui.training.form import Race


def show(race: Race) -> None:
    typed = controls.text("size", "Parameters in your model", "7B", width=220)
    memory = Memory(race.focus, race.recipes, race.setup.optimizer, read_parameters(typed))
    layout.finding(memory.finding, source="calculated")
    parts = [part for part in PARTS if any(part in memory.parts(each) for each in race.recipes)]
    most = max(map(memory.each, race.recipes))
    rows = []
    for recipe in race.recipes:
        held, each = memory.parts(recipe), memory.each(recipe)
        bar = markup.meter(each / most, palette.style(recipe.forward).colour)
        by_part = [f"{held[part]:g}" if part in held else None for part in parts]
        rows.append([recipe.name, *by_part, [bar, f"{each:g}"], size(memory.total(recipe))])
    head = ["Recipe", *map(str.capitalize, parts), "Bytes a parameter", "Your model"]
    marked = [race.recipes.index(race.focus)]
    markup.show(markup.table("Bytes a parameter", head, rows, marked))
    layout.note(
        "The working copy is the weights in the forward pass's format. Activations come on top, "
        "and grow with the batch: a 16-bit forward pass halves them. torch's autocast keeps its "
        "gradients in fp32, and its working copy only during a step."
    )
