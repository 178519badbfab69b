"""The same sum worked in other ways, by floatviz and by the libraries."""

import math
from collections.abc import Container
from dataclasses import replace
from fractions import Fraction

from markupsafe import Markup

from floatviz.device import remote
from floatviz.exact.printing import about, brief, exact, percent
from floatviz.exact.rounding import Rounded, round_number
from floatviz.exact.values import is_finite
from floatviz.exact.words import listed
from floatviz.server.cache import cached
from floatviz.server.jobs import Job
from floatviz.simulate.sums import Total
from floatviz.simulate.sums.remedies import Remedy, remedies
from floatviz.simulate.sums.terms import GROUP, Listed, is_dot
from floatviz.ui import address, layout, live, markup, reading, snippets
from floatviz.ui.markup import tag
from floatviz.ui.sum.asked import Asked, worked, working
from floatviz.ui.sum.verdict import against, digits_to_tell

_FULL_BAR = 9  # correct digits


def show_remedies(asked: Asked) -> None:
    total = worked(asked)
    sentence, tried = _tried(asked, "output" not in address.current().values)
    layout.finding(sentence, source="simulated")
    rows = [["as it is", "", *_cells(against(total.result, total.true))]]
    for remedy, cells in tried:
        link = _link(asked, total, remedy)
        name = tag("a", remedy.name, href=link, data_link="") if link else remedy.name
        rows.append([name, tag("span.muted", remedy.idea), *cells])
    _table("Remedies", "Remedy", rows, marked=[0])


@cached
def _tried(
    asked: Asked, output_follows: bool
) -> tuple[str, list[tuple[Remedy, list[Markup | str]]]]:
    total = worked(asked)
    every, results = remedies(total, output_follows), {}
    for done, remedy in enumerate(every):
        with working(total.terms.size, f"Trying {remedy.name}", done / len(every)):
            result = remedy.applied_to(total)
        results[remedy.name] = result and against(result, total.true)
    return _best(total, results), [(remedy, _cells(results[remedy.name])) for remedy in every]


def _best(total: Total, results: dict[str, Rounded | None]) -> str:
    if not is_finite(total.true):
        return f"No remedy can help, since the true sum is itself {brief(total.true)}."
    finite = {name: result for name, result in results.items() if result and result.is_finite}
    errors = {name: abs(result.error or Fraction(0)) for name, result in finite.items()}
    if total.error == 0:
        same = sum(error == 0 for error in errors.values())
        return (
            f"The sum is already exact, and stays so with {same} of these {len(results)} changes."
        )
    least = min(errors.values(), default=None)
    if least is None or (total.error is not None and least >= abs(total.error)):
        return "None of these comes closer to the true sum."
    closest = [name for name, error in errors.items() if error == least]
    names = listed(closest, "or")
    if least == 0:
        return f"The sum comes out exact with {names}."
    relative = finite[closest[-1]].relative_error
    miss = percent(relative) if relative else about(least)
    return f"The sum comes closest with {names}: off by {miss}."


def _link(asked: Asked, total: Total, remedy: Remedy) -> str | None:
    changes, terms = dict(remedy.changes), total.terms
    changes.pop("output", None)  # it follows the accumulator by itself
    if not changes:
        is_plain = asked.kind == "constant" and not is_dot(terms) and terms.size % GROUP == 0
        if not (is_plain and isinstance(terms, Listed)):
            return None
        changes = {"x": exact(GROUP * terms.values[0]), "n": terms.size // GROUP}
    return address.current().changed(**changes, at=None)


def show_libraries(asked: Asked) -> None:
    total = worked(asked)
    storage, terms = total.method.storage, total.terms
    if storage.name not in snippets.NUMPY_DTYPES:
        layout.note(f"Neither numpy nor torch has a dtype to sum {storage} in.")
        return
    job = Job.of(
        remote.sums.library_sums,
        replace(terms),  # without what it has remembered, so that equal sums share a job
        total.start,
        storage.name,
        snippets.NUMPY_DTYPES[storage.name].partition(".")[2],
    )
    device, sums = live.run(job.shared(), "Summing in numpy and torch")
    clauses, rows = [], []
    for label, value in sums.items():
        name, version = label.split()
        if value is None:
            clauses.append([markup.mono(name), f" cannot add {storage} on the CPU"])
            continue
        result = against(round_number(value, storage), total.true)
        cells = _cells(result)
        clauses.append([markup.mono(name), " returns ", cells[0]])
        rows.append([markup.mono(name), tag("span.muted", f"version {version}"), *cells])
    what = "products" if is_dot(terms) else "terms"
    given = f", given the {what} as one {storage} array."
    layout.finding(clauses[0], " and ", clauses[1], given, source=live.measured_on(device))
    _table("Library sums", "Function", rows)
    layout.note(
        "Each library picks its own order and accumulator, which can change with the dtype, "
        "the axis and the device. This is one contiguous array, rounded to nearest-even."
    )


def _table(
    label: str, first: str, rows: list[list[Markup | str]], marked: Container[int] = ()
) -> None:
    head = [first, "How", "Result", "Error", "Correct digits"]
    markup.show(tag("div.sums", markup.table(label, head, rows, marked)))


def _cells(result: Rounded | None) -> list[Markup | str]:
    if result is None:
        return ["nan", "", ""]
    number = markup.number(result, digits_to_tell(result.value, result.exact))
    if result.error is None:
        return [number, "", ""]
    if result.error == 0:
        digits, label = float(_FULL_BAR), "all"
    else:
        relative = result.relative_error or Fraction(1)
        digits = max(math.log10(relative.denominator) - math.log10(relative.numerator), 0)
        label = f"{digits:.1f}"
    bar = markup.meter(digits / _FULL_BAR)
    return [number, reading.error(result) or "", markup.join(bar, label)]
