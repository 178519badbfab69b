"""The phrases that the findings about a model are made of."""

import math
from collections.abc import Sequence

from floatviz.device.diagnosis.precisions import Precision
from floatviz.device.diagnosis.records import (
    Answers,
    Cause,
    Fix,
    LayerError,
    Operation,
    Source,
    family_of,
)
from floatviz.exact.formats import Format
from floatviz.exact.printing import about, percent
from floatviz.exact.words import counted, listed

_MOST_NAMED = 3
SIMULATED_PRODUCTS = "16-bit matrix products were done in fp32 and rounded once"
SIMULATED_WEIGHTS = "the weights were stored and read back, and the arithmetic was fp32"


def where(operation: str, module: str, source: Source | None) -> str:
    """`add in blocks.2 (model.py:40)`."""
    place = _named(module)
    named = f"{operation} in {place}" if operation else place
    return f"{named} ({source})" if source else named


def _named(module: str) -> str:
    """A bare number, as nn.Sequential gives, would read as a count."""
    if not module:
        return "the model's own forward"
    return f"module {module}" if module[0].isdigit() else module


def past(value: float, format: Format) -> str:
    """`94032 is past 65504`."""
    limit = -format.largest if value < 0 else format.largest
    return f"{about(round(value), 6)} is past {about(limit, 6)}"


def cause_in_words(cause: Cause) -> str:
    fault = "rounding" if cause.kind == "rounding" else f"an {cause.kind}"
    if cause.operation is None and cause.source is None:
        place = f"the {cause.op} of {_named(cause.module)}" if cause.module else f"the {cause.op}"
    else:
        place = where(cause.op, cause.module, cause.source)
    opening = "The cause is" if cause.is_enough else "Part of the cause is"
    return f"{opening} {fault} at {place}: {cause.numbers}."


def fix_in_words(fix: Fix) -> str:
    if fix.modules:
        change = f"Keeping {_modules_in_words(fix.modules)} in fp32"
    else:
        change = f"Rounding each layer's inputs to {fix.precision}"
    sentence = f"{change} brings the error to {percent(fix.error)}"
    if answers := fix.score.answers:
        changed = counted(answers.changed, "top token") if answers.changed else "no top token"
        sentence += f", with {changed} changed and a KL divergence of {about(answers.kl, 2)}"
    return f"{sentence}."


def _modules_in_words(modules: Sequence[str]) -> str:
    families: dict[str, list[str]] = {}
    for module in modules:
        families.setdefault(family_of(module), []).append(module)
    return _first_few([_family_in_words(members) for members in families.values()])


def _family_in_words(members: Sequence[str]) -> str:
    """`3 modules named blocks.*.mlp`."""
    if len(members) == 1:
        return _named(members[0])
    columns = zip(*(member.split(".") for member in members), strict=True)
    pattern = ".".join(column[0] if len(set(column)) == 1 else "*" for column in columns)
    return f"{len(members)} modules named {pattern}"


def _first_few(names: Sequence[str]) -> str:
    if len(names) <= _MOST_NAMED + 1:
        return listed(names)
    return listed([*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"])


def harmless_in_words(harmless: Sequence[Operation], precision: Precision) -> str:
    first = harmless[0]
    place = where(first.name, first.module, first.source)
    if first.largest > precision.format.largest:  # and not only a step inside the kernel
        place += f", where {past(first.largest, precision.format)}"
    if len(harmless) == 1:
        return f"One overflow is harmless, at {place}."
    return f"{len(harmless)} overflows are harmless. The first is at {place}."


def answers_in_words(answers: Answers) -> str:
    kept, positions = answers.positions - answers.changed, counted(answers.positions, "position")
    sentence = (
        f"Its top token is fp32's at {kept:,} of {positions}, with a KL divergence of "
        f"{about(answers.kl, 2)}"
    )
    if answers.perplexity is not None and answers.fp32_perplexity is not None:
        perplexities = about(answers.perplexity, 4), about(answers.fp32_perplexity, 4)
        sentence += " and a perplexity of {} against {}".format(*perplexities)
    return f"{sentence}."


def worst_in_words(layers: Sequence[LayerError]) -> str:
    worst = layers[:_MOST_NAMED]
    return listed(
        f"{_named(name) if name else 'the model'} ({error_in_words(error)})"
        for name, error in worst
    )


def error_in_words(error: float | None) -> str:
    if error is None:
        return ""
    return percent(error) if math.isfinite(error) else "not finite"
