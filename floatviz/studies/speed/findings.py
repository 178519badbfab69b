"""What the timings show, in words that follow from them whichever way they fall."""

from collections.abc import Mapping, Sequence

from floatviz.device.speed_records import BASELINE, COPY, OPERATIONS, Abilities
from floatviz.device.speed_series import Series
from floatviz.exact.printing import about
from floatviz.exact.words import duration, listed
from floatviz.studies.speed.comparison import (
    Comparison,
    Limit,
    clear,
    comparisons,
    limit,
    shared_size,
)


def headline(run: Sequence[Series], at_most: int | None = None) -> str | None:
    """The first operation with clear timings, and then what most goes against it."""
    rows = [clear(comparisons(each, shared_size(each, at_most=at_most)).values()) for each in run]
    if not (rows := [row for row in rows if row]):
        return None
    ranked = sorted(rows[0], key=lambda c: -c.speedup)
    slowest = ranked[-1]
    clauses = [f"{_subject(c)} is {c.against_baseline}" for c in ranked]
    sentence = f"At {_side(slowest)}, {listed(clauses)}"
    contrary = [
        other
        for row in rows[1:]
        for other in row
        if other.timing.format == slowest.timing.format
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
    formats = [f for f in before if f in after and len(clear([before[f], after[f]])) == 2]
    if not formats:
        return None

    def change(format: str) -> float:
        ratio = before[format].speedup / after[format].speedup
        return max(ratio, 1 / ratio)

    format = max(formats, key=change)
    return (
        f"At {_side(before[format])}, {_subject(before[format])} is "
        f"{before[format].against_baseline} on this CPU, and {after[format].against_baseline} "
        "when it is held to the AVX2 instructions of an older one."
    )


def across_sizes(curves: Mapping[str, Sequence[Comparison]]) -> str:
    """Each format at its worst size and at its best."""
    clauses = []
    for format, timed in curves.items():
        if not (curve := clear(timed)):
            clauses.append(f"{format} is too noisy to tell from {BASELINE}")
            continue
        sizes = "every size timed" if len(curve) == len(timed) else "every size with a clear timing"
        worst, best = (pick(curve, key=lambda c: c.speedup) for pick in (min, max))
        clauses.append(
            f"{_subject(best)} is {best.against_baseline} at {sizes}"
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
        if products and all(format in row for row in products)
    ]
    streams = [
        series
        for name, (series, row) in rows.items()
        if OPERATIONS[name].order == 2 and clear(row.values())
    ]
    if streams:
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
    if instructions:
        hardware = f"torch has {format} instructions here ({', '.join(instructions)})"
    else:
        hardware = f"torch has no {format} arithmetic here and must convert every number first"
    if not (found := clear(found)):
        return f"{hardware}."
    rates = listed(
        f"{c.timing.operation} reaches {about(c.timing.gigaflops)} GFLOP/s against "
        f"{about(c.baseline.gigaflops)} in fp32"
        for c in found
    )
    verdicts = {c.verdict for c in found}
    if instructions:
        joint = "and" if "faster" in verdicts else "yet"
    else:
        joint = "so" if verdicts == {"slower"} else "yet"
    return f"{hardware}, {joint} {rates}."


def _memory(streams: Sequence[Series]) -> str:
    bound, copies = [], []
    for series in streams:
        found = series.timings[shared_size(series) or 0]
        copies.append(found[COPY])
        formats = [f for f in found if f != COPY and limit(found[f], found[COPY]) is Limit.MEMORY]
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
