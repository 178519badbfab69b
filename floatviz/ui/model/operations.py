"""One layer's operations, and the figures of the chosen one."""

from itertools import groupby

from markupsafe import Markup

from floatviz.device.diagnosis.records import Layer, Operation
from floatviz.device.model_records import Passage
from floatviz.exact.printing import about
from floatviz.exact.words import counted
from floatviz.studies.model.outcome import Outcome, module_name
from floatviz.ui import address, controls, layout, markup
from floatviz.ui.markup import tag
from floatviz.ui.model import onward, work
from floatviz.ui.model.choices import Setting
from floatviz.ui.model.picture import error_text

_HEAD = ("Operation", "Module", "Smallest", "Largest", "Own error", "Inherited error", "Trouble")


def chosen(outcome: Outcome) -> Operation:
    operations = outcome.operations
    usual = outcome.most_telling(operations).number
    parse = controls.whole_number(0, len(operations) - 1)
    return operations[address.current().read("op", parse, usual)]


def layer_of(outcome: Outcome, operation: Operation) -> Layer:
    return next(layer for layer in outcome.layers if operation in layer.operations)


def show(setting: Setting, passage: Passage, outcome: Outcome, operation: Operation) -> None:
    layer = layer_of(outcome, operation)
    with work.waiting(setting, "operations") as waiter:
        excerpt = waiter.excerpt(passage, outcome, operation)
    card = tag(
        "div.chosen",
        tag("span.anchor", data_part="operation"),
        _figures(operation, is_blamed=operation == outcome.blamed),
        onward.links(excerpt, operation, setting.precision),
    )
    table = markup.table(
        "This layer's operations",
        _HEAD,
        map(_row, layer.operations),
        [layer.operations.index(operation)],
    )
    markup.show(
        tag("div.fitted", tag("div.model-operations", card, _steps(layer, operation))),
        tag("details.as-table", tag("summary", "As a table"), table),
    )
    layout.note(
        "An operation's own error is what it adds by rounding. Its inherited error was already in "
        "the numbers that it was given."
    )


def _steps(layer: Layer, chosen: Operation) -> Markup:
    """A line for each stretch of operations in one module."""
    lines = []
    for module, members in groupby(layer.operations, lambda operation: operation.module):
        name = module.removeprefix(f"{layer.name}.") if layer.name else module
        steps = [_step(operation, operation is chosen) for operation in members]
        lines += [tag("span.module", module_name(name)), tag("span", steps)]
    return tag("div.steps", lines, role="group", aria_label="Operations, in order")


def _step(operation: Operation, is_chosen: bool) -> Markup:
    return tag(
        "a.overflow" if operation.overflows else "a",
        "▲ " if operation.overflows else None,
        operation.name,
        href=address.current().changed(op=operation.number),
        data_link="stay",
        data_shows="operation",
        aria_current="true" if is_chosen else None,
        title=f"Own error {error_text(operation.own_error)}",
    )


def _figures(operation: Operation, is_blamed: bool) -> Markup:
    source = operation.source
    heading = tag(
        "h3",
        markup.mono(operation.name),
        f" in {module_name(operation.module)} ",
        tag("span.blamed", "the cause") if is_blamed else None,
    )
    line = tag("p.line", tag("code", source.text), tag("small", str(source))) if source else None
    shape = " × ".join(map(str, operation.shape)) or "one value"
    facts = {
        "Result": [f"{shape} in ", markup.chip(operation.format)],
        "Magnitudes": f"{about(operation.smallest)} to {about(operation.largest, 6)}",
        "Own error": error_text(operation.own_error),
        "Inherited error": error_text(operation.inherited_error),
        "Trouble": _trouble(operation),
    }
    return markup.join(heading, line, markup.facts(facts))


def _trouble(operation: Operation) -> Markup | None:
    said = []
    if operation.overflows:
        said.append(f"{counted(operation.overflows, 'value')} overflowed")
    if operation.underflows:
        said.append(f"{counted(operation.underflows, 'value')} became 0")
    return tag("span.warn", ", ".join(said)) if said else None


def _row(operation: Operation) -> list[object]:
    return [
        markup.mono(operation.name),
        module_name(operation.module),
        about(operation.smallest),
        about(operation.largest, 6),
        error_text(operation.own_error),
        error_text(operation.inherited_error),
        _trouble(operation),
    ]
