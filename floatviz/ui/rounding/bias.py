"""The error of rounding across a range of numbers, where truncation's bias shows."""

from fractions import Fraction
from typing import NamedTuple

from floatviz.exact import printing
from floatviz.exact.errors import InputError
from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode, random_draw
from floatviz.exact.parsing import read_number
from floatviz.exact.rounding import Rounded, round_value
from floatviz.exact.stored import Stored
from floatviz.exact.values import OffScale, is_finite
from floatviz.server.cache import cached
from floatviz.ui import charts, controls, layout, palette

MAX_END_BITS = 2_000

_POINTS = 480
_GAPS_SHOWN = 6
_GOLDEN = Fraction(618_033_989, 10**9)


class Errors(NamedTuple):
    offsets: list[float]  # from the start of the range, in its length
    in_gaps: dict[Mode, list[float]]


def across_a_range(rounded: Rounded, seed: int) -> None:
    format = rounded.format
    default_start, default_end = _range_around(rounded)
    with controls.row():
        start = read_number(controls.text("from", "From", printing.exact(default_start)))
        end = read_number(controls.text("to", "To", printing.exact(default_end)))
    lowest = -format.largest if format.signed else format.smallest
    if not (is_finite(start) and is_finite(end) and lowest <= start < end <= format.largest):
        raise InputError(
            f"The range must rise, and lie within that of {format}, which ends at "
            f"{printing.brief(format.largest, 6)}."
        )
    if any(Fraction(value).denominator.bit_length() > MAX_END_BITS for value in (start, end)):
        raise InputError("The ends of the range have too many digits. Type shorter ones.")
    other = Mode.NEAREST_EVEN if rounded.mode is Mode.TOWARD_ZERO else rounded.mode
    errors = _errors(Fraction(start), Fraction(end), format, (Mode.TOWARD_ZERO, other), seed)
    means = {mode: sum(values) / _POINTS for mode, values in errors.in_gaps.items()}
    truncated = means[Mode.TOWARD_ZERO]
    layout.finding(
        f"Over {_POINTS} numbers in this range, truncation is off by {truncated:+.2f} "
        f"of a gap on average, and {other} by {means[other]:+.2f}.",
        source="exact",
    )
    colours = {
        Mode.TOWARD_ZERO: (palette.REFERENCE, "x"),
        other: (palette.style(format).colour, "circle"),
    }
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": mode,
            "x": errors.offsets,
            "y": errors.in_gaps[mode],
            "marker": {"color": colour, "symbol": symbol, "size": 4},
            "hovertemplate": "%{y:.3f} of a gap",
        }
        for mode, (colour, symbol) in colours.items()
    ]
    ends = [printing.brief(value, 18) for value in (start, end)]
    charts.show(
        traces,
        "The error of each number in the range, truncated and rounded",
        xaxis=charts.axis("number", tickvals=[0, 1], ticktext=ends),
        yaxis=charts.axis("error, in gaps", range=[-1.05, 1.05]),
    )


def _range_around(rounded: Rounded) -> tuple[Fraction, Fraction]:
    """A few whole gaps, ending beside the number."""
    format = rounded.format
    usable = is_finite(rounded.exact) and not isinstance(rounded.exact, OffScale)
    size = abs(Fraction(rounded.exact)) if usable else Fraction(1)
    near = round_value(min(size, format.largest), format, Mode.UP)
    last = max(near.code, min(_GAPS_SHOWN, format.largest_code))
    low, high = (
        Fraction(Stored(format, code).value) for code in (max(last - _GAPS_SHOWN, 0), last)
    )
    return (-high, -low) if rounded.exact < 0 and format.signed else (low, high)


@cached
def _errors(
    start: Fraction, end: Fraction, format: Format, modes: tuple[Mode, ...], seed: int
) -> Errors:
    # Evenly spaced points could all land on the format's own values, and hide every error.
    offsets = [(index + index * _GOLDEN % 1) / _POINTS for index in range(_POINTS)]

    def error(index: int, mode: Mode) -> float:
        number = start + (end - start) * offsets[index]
        result = round_value(number, format, mode, draw=random_draw(seed, index))
        assert result.cut and result.error is not None
        return float(result.error / result.cut.gap)

    in_gaps = {mode: [error(index, mode) for index in range(_POINTS)] for mode in modes}
    return Errors([float(offset) for offset in offsets], in_gaps)
