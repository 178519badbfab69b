"""The Training page."""

from typing import Any

from floatviz.simulate.training.recipes import get_recipe
from floatviz.ui import address, failures, layout
from floatviz.ui.address import Address
from floatviz.ui.training import closely, diagram, form, lead, memory, reproduce, work


def edit(here: Address, edit: dict[str, Any]) -> None:
    """What the player and the diagram report."""
    match edit:
        case {"at": int() | None as step}:
            here.write(at=step)
        case {"focus": str(recipe)}:
            here.write(**form.joined_by(get_recipe(recipe), form.racers(here)[0]))
        case {"box": str(box), "setting": str(setting)}:
            recipes, focus = form.racers(here)
            here.write(**form.joined_by(focus.changed({box: setting}), recipes, focus))


def main() -> None:
    race = form.draw()
    if address.current().parts == ():  # a lesson is getting ready
        work.verdict(race)
    layout.lead(lead.show, race)
    layout.section("step", f"One training step of {race.focus}", diagram.show, race)
    step = closely.chosen_step(race)
    layout.fold("gradients", "Gradients, layer by layer", closely.gradients, race, step)
    layout.fold("update", "One weight's update", closely.update, race, step)
    layout.fold("memory", "Bytes a parameter", memory.show, race)
    layout.fold("code", "Reproduce this", reproduce.show, race)
    failures.offer("training", "nan", "weights")
