"""What the timings show, in words that follow from them whichever way they fall."""

from collections.abc import Mapping, Sequence

from floatviz.exact.printing import about
from floatviz.exact.words import listed
from floatviz.speed.comparison import Comparison, comparisons, limit, shared_size
from floatviz.speed.records import BASELINE, COPY, OPERATIONS, Abilities
from floatviz.speed.series import Series
from floatviz.ui.units import duration


def headline(run: Sequence[Series], at_most: int | None = None) -> str | None:
    """The first operation in every format, and then what most goes against it."""
    rows = [comparisons(series, shared_size(series, at_most=at_most)) for series in run]
    if not (rows := [row for row in rows if row]):
        return None
    ranked = sorted(rows[0].values(), key=lambda c: -c.speedup)
    slowest = ranked[-1]
    clauses = [f"{_subject(c)} is {c.against_baseline}" for c in ranked]
    sentence = f"At {_side(slowest)}, {listed(clauses)}"
    contrary = [
        other
        for row in rows[1:]
        if (other := row.get(slowest.timing.format))
        and {other.verdict, slowest.verdict} == {"faster", "slower"}
    ]
    if contrary:
        other = max(contrary, key=lambda c: c.factor)
        sentence += f"; yet at {_side(other)}, {_subject(other)} is {other.brief}"
    return sentence + "."


def older_headline(now: Series, older: Series, at_most: int | None = None) -> str | None:
    """The format whose standing against fp32 changes most when the CPU is held to AVX2."""
    size = shared_size(now, older, at_most=at_most)
    before, after = comparisons(now, size), comparisons(older, size)
    if not before or not after:
        return None

    def change(format: str) -> float:
        ratio = before[format].speedup / after[format].speedup
        return max(ratio, 1 / ratio)

    format = max(before, key=change)
    return (
        f"At {_side(before[format])}, {_subject(before[format])} is "
        f"{before[format].against_baseline} on this CPU, and {after[format].against_baseline} "
        "when it is held to the AVX2 instructions of an older one."
    )


def across_sizes(curves: Mapping[str, Sequence[Comparison]]) -> str:
    """Each format at its worst size and at its best."""
    clauses = []
    for curve in curves.values():
        worst, best = (pick(curve, key=lambda c: c.speedup) for pick in (min, max))
        clauses.append(
            f"{_subject(best)} is {best.against_baseline} at every size timed"
            if all(other.brief == best.brief for other in curve)
            else f"{_subject(best)} ranges from {worst.brief} at {_side(worst)} "
            f"to {best.brief} at {_side(best)}"
        )
    return "; ".join(clauses) + "."


def reasons(run: Sequence[Series], abilities: Abilities) -> list[str]:
    """A sentence on each 16-bit format's products, then on memory, then on views."""
    rows = {series.operation: (series, comparisons(series, shared_size(series))) for series in run}
    rows = {name: (series, row) for name, (series, row) in rows.items() if row}
    products = [row for name, (_, row) in rows.items() if OPERATIONS[name].order == 3]
    said = [
        _products([row[format] for row in products], names)
        for format, names in (abilities.instructions or {}).items()
        if products and format in products[0]
    ]
    if streams := [series for name, (series, _) in rows.items() if OPERATIONS[name].order == 2]:
        said.append(_memory(streams))
    if "view" in rows:
        times = [found[BASELINE] for found in rows["view"][0].timings.values()]
        said.append(
            f"t() only makes a view and moves no data: it took {duration(times[0].median)} at "
            f"{times[0].size}×{times[0].size} and {duration(times[-1].median)} at "
            f"{times[-1].size}×{times[-1].size}."
        )
    return said


def _products(found: Sequence[Comparison], instructions: Sequence[str]) -> str:
    format = found[0].timing.format
    rates = listed(
        [
            f"{c.timing.operation} reaches {about(c.timing.gigaflops)} GFLOP/s against "
            f"{about(c.baseline.gigaflops)} in fp32"
            for c in found
        ]
    )
    verdicts = {c.verdict for c in found}
    if instructions:
        joint = "and" if "faster" in verdicts else "yet"
        return f"torch has {format} instructions here ({', '.join(instructions)}), {joint} {rates}."
    joint = "so" if verdicts == {"slower"} else "yet"
    return (
        f"torch has no {format} arithmetic here and must convert every number first, "
        f"{joint} {rates}."
    )


def _memory(streams: Sequence[Series]) -> str:
    bound, copies = [], []
    for series in streams:
        found = series.timings[shared_size(series) or 0]
        copies.append(found[COPY])
        formats = [f for f in found if f != COPY and limit(found[f], found[COPY]) == "memory"]
        if formats:
            bound.append(f"{OPERATIONS[series.operation].label} ({', '.join(formats)})")
    copy = max(copies, key=lambda timing: timing.size)
    pace = (
        f"A plain copy of {copy.size}×{copy.size} moves {about(copy.gigabytes_per_second)} GB/s. "
    )
    if not bound:
        return pace + "Nothing here comes within half of a copy's pace, so memory is not the limit."
    return pace + (
        f"Memory is the limit for {listed(bound)}, at half a copy's pace or more. "
        "Only there can half the bytes save time by themselves."
    )


def _subject(comparison: Comparison) -> str:
    return f"{comparison.timing.format} {OPERATIONS[comparison.timing.operation].label}"


def _side(comparison: Comparison) -> str:
    return f"{comparison.timing.size}×{comparison.timing.size}"
