"""The same sum worked in other ways, by floatviz and by the libraries."""

import math
from collections.abc import Container

from markupsafe import Markup

from floatviz.device import remote
from floatviz.exact.printing import exact
from floatviz.server.jobs import Job
from floatviz.simulate.sums.terms import GROUP, Listed, is_dot
from floatviz.studies.sums.asked import Asked
from floatviz.studies.sums.comparisons import Attempt, judge_libraries, try_remedies
from floatviz.studies.sums.total import Total
from floatviz.studies.sums.wording import digits_to_tell
from floatviz.ui import address, layout, live, markup, reading, snippets
from floatviz.ui.markup import tag
from floatviz.ui.sum import work

_FULL_BAR = 9  # correct digits


def show_remedies(asked: Asked, total: Total) -> None:
    output_follows = "output" not in address.current().values
    job = Job.reporting(try_remedies, total, output_follows=output_follows)
    remedies = work.run(job, asked, "Trying the remedies", output_follows)
    layout.finding(remedies.finding, source="simulated")
    rows = [_row(remedies.as_it_is.name, remedies.as_it_is)]
    for attempt in remedies.attempts:
        link = _link(asked, total, attempt)
        name = tag("a", attempt.name, href=link, data_link="") if link else attempt.name
        rows.append(_row(name, attempt))
    _table("Remedies", "Remedy", rows, marked=[0])


def _link(asked: Asked, total: Total, attempt: Attempt) -> str | None:
    changes, terms = dict(attempt.changes), total.terms
    changes.pop("output", None)  # it follows the accumulator by itself
    if not changes:
        is_plain = asked.kind == "constant" and not is_dot(terms) and terms.size % GROUP == 0
        if not (is_plain and isinstance(terms, Listed)):
            return None
        changes = {"x": exact(GROUP * terms.values[0]), "n": terms.size // GROUP}
    return address.current().changed(**changes, at=None)


def show_libraries(asked: Asked, total: Total) -> None:
    storage, terms = total.method.storage, total.terms
    if storage.name not in snippets.NUMPY_DTYPES:
        layout.note(f"Neither numpy nor torch has a dtype to sum {storage} in.")
        return
    dtype = snippets.NUMPY_DTYPES[storage.name].partition(".")[2]
    job = Job.of(remote.libraries.sums, terms, total.start, storage.name, dtype)
    device, sums = live.run(work.shared(job, asked), "Summing in numpy and torch")
    judged = judge_libraries(total, sums)
    layout.finding(judged.finding, source=live.measured_on(device))
    rows = [_row(markup.mono(one.name), one) for one in judged.attempts if one.result]
    _table("Library sums", "Function", rows)
    layout.note(
        "Each library picks its own order and accumulator, which can change with the dtype, "
        "the axis and the device. Here the terms are one plain array, rounded to nearest-even."
    )


def _table(
    label: str, first: str, rows: list[list[Markup | str]], marked: Container[int] = ()
) -> None:
    head = [first, "How", "Result", "Error", "Correct digits"]
    markup.show(tag("div.sums", markup.table(label, head, rows, marked)))


def _row(name: str, attempt: Attempt) -> list[Markup | str]:
    result, digits = attempt.result, attempt.correct_digits
    number = markup.number(result, digits_to_tell(result.value, attempt.true)) if result else "nan"
    cells = [name, tag("span.muted", attempt.how), number]
    if digits is None:
        return [*cells, "", ""]
    label = "all" if math.isinf(digits) else f"{digits:.1f}"
    bar = markup.join(markup.meter(digits / _FULL_BAR), label)
    return [*cells, reading.error(attempt) or "", bar]
