"""Each format's values on a scale, and what it makes of each number that can be chosen there."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode
from floatviz.exact.printing import brief
from floatviz.exact.results import Result, Table
from floatviz.exact.rounding import round_number, round_value
from floatviz.exact.stored import Stored
from floatviz.exact.values import Value
from floatviz.exact.words import counted, listed
from floatviz.studies.number_line.scales import Scale, WholeRange

_CLOSEST = 1 / 150  # values that are nearer than this share of the line run together


class Span(NamedTuple):
    """The positions of one value, or of the first and last of many that run together."""

    start: float
    end: float
    is_subnormal: bool


class Lane(NamedTuple):
    format: Format
    values_in_view: int  # finite ones, with 0 and -0 as one
    spans: tuple[Span, ...]
    snaps: tuple[Stored, ...]  # one for each stop


class NumberLine(Result):
    scale: Scale
    stops: tuple[Value, ...]
    lanes: tuple[Lane, ...]

    @property
    def finding(self) -> str:
        first, *others = self.lanes
        counts = [f"{first.format} has {counted(first.values_in_view, 'value')}"]
        counts += [f"{lane.format} has {lane.values_in_view:,}" for lane in others]
        if isinstance(self.scale, WholeRange):
            return (
                f"Apart from any infinity or NaN, {listed(counts)}. "
                "Here each doubling gets the same room."
            )
        low, high = (brief(end, self.scale.digits) for end in self.scale.ends)
        return f"From {low} to {high}, {listed(counts)}."

    def _figure(self) -> Table:
        rows = [(lane.format, f"{lane.values_in_view:,}") for lane in self.lanes]
        return Table(("Format", "Values"), rows)


def number_line(
    scale: Scale,
    formats: Sequence[Format],
    *,
    mode: Mode = Mode.NEAREST_EVEN,
    saturate: bool = False,
    seed: int = 0,
) -> NumberLine:
    stops = tuple(scale.stops(formats))
    lanes = []
    for format in formats:
        draw = round_number(0, format, mode=mode, seed=seed).draw
        snaps = tuple(round_value(stop, format, mode, saturate, draw) for stop in stops)
        runs = list(_runs_in_view(scale, format))
        spans = tuple(span for run in runs for span in _spans(scale, format, run))
        count = sum(run.stop - run.start for run in runs)
        lanes.append(Lane(format, count, spans, snaps))
    return NumberLine(scale, stops, tuple(lanes))


def _runs_in_view(scale: Scale, format: Format) -> Iterator[range]:
    """The codes in view, in runs that have one sign and are all subnormal or all not."""
    low, high = scale.ends
    first_normal = 1 << format.fraction_bits if format.has_zero else 0
    if format.has_zero and low <= 0 <= high:
        yield range(1)
    sides = [(0, low, high), (format.sign_bit, -high, -low)] if format.signed else [(0, low, high)]
    for sign, inner, outer in sides:
        least, most = Fraction(max(inner, format.smallest)), Fraction(min(outer, format.largest))
        if least > most:
            continue
        first = round_value(least, format, Mode.UP).code
        end = round_value(most, format, Mode.DOWN).code + 1
        for start, stop in ((first, min(end, first_normal)), (max(first, first_normal), end)):
            if start < stop:
                yield range(sign + start, sign + stop)


def _spans(scale: Scale, format: Format, codes: range) -> Iterator[Span]:
    """Gaps widen or narrow steadily along a run, so its ends tell whether it all runs together."""
    is_subnormal = Stored(format, codes.start).kind == "subnormal"

    def at(code: int) -> float:
        return scale.position(Stored(format, code).value)

    def is_crowded(code: int) -> bool:
        return abs(at(code + 1) - at(code)) < _CLOSEST

    first, last = codes.start, codes.stop - 1
    while first < last and not is_crowded(first):
        yield Span(at(first), at(first), is_subnormal)
        first += 1
    while first < last and not is_crowded(last - 1):
        yield Span(at(last), at(last), is_subnormal)
        last -= 1
    start, end = sorted((at(first), at(last)))
    yield Span(start, end, is_subnormal)
