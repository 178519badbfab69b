"""The number line, against numpy's own casts and a count of every code."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from floatviz.exact.formats import BF16, FORMATS, FP16, FP32, FP64, get_format
from floatviz.exact.modes import Mode
from floatviz.exact.parsing import read_number
from floatviz.exact.printing import exact
from floatviz.exact.rounding import round_number
from floatviz.exact.stored import Stored
from floatviz.studies.number_line.line import number_line
from floatviz.studies.number_line.scales import (
    WholeRange,
    Window,
    between_neighbours,
    scale_for,
    zooms,
)

USUAL = [FP32, FP16, BF16]
SMALL = [format for format in FORMATS.values() if format.width <= 8] + [get_format("e3m2b-2")]
EDGES = "0 -0 0.1 -0.1 1 -1 1e-7 5e-324 -1e-310 65504 65520 1e5 -3e38 1.7976931348623157e308 1e309"
NO_PLACE = ["inf", "-inf", "nan", "1e999999999", "-1e-999999999", "1e-400"]


def views(number, formats):
    levels = zooms(number, formats)
    chosen = {levels[0], levels[3], levels[len(levels) // 2], levels[-1]}
    return [WholeRange.of(formats), *(scale_for(number, formats, zoom=zoom) for zoom in chosen)]


@pytest.mark.parametrize("typed", EDGES.split())
def test_stops_rise_read_back_and_snap_as_numpy_casts(typed):
    number, formats = read_number(typed), [FP64, FP32, FP16]
    for scale in views(number, formats):
        line = number_line(scale, formats)
        positions = [scale.position(stop) for stop in line.stops]
        assert (positions[0], positions[-1]) == (0, 1)
        assert positions == sorted(positions)
        assert max(np.diff(positions)) < 0.03
        assert 0 <= scale.position(number) <= 1
        for stop, *snaps in zip(line.stops, *(lane.snaps for lane in line.lanes), strict=True):
            assert read_number(exact(stop)) == stop
            double = float(exact(stop))
            assert float(snaps[0]) == double
            if double == stop:  # or numpy would round twice
                with np.errstate(over="ignore"):
                    assert list(map(float, snaps[1:])) == [np.float32(double), np.float16(double)]


@pytest.mark.parametrize("format", SMALL, ids=str)
@pytest.mark.parametrize("typed", ["0", "-0.3", "1", "0.01", "-500", "6"])
def test_every_value_in_view_is_counted_and_drawn_and_no_other(format, typed):
    every = [Stored(format, code) for code in range(2**format.width)]
    for scale in views(read_number(typed), [format]):
        low, high = scale.ends
        values = {each.value for each in every if each.is_finite and low <= each.value <= high}
        places = {scale.position(value) for value in values}
        (lane,) = number_line(scale, [format]).lanes
        assert lane.values_in_view == len(values)
        assert all(any(span.start <= at <= span.end for span in lane.spans) for at in places)
        assert {end for span in lane.spans for end in span[:2]} <= places


@given(st.floats(allow_nan=False, allow_infinity=False, min_value=-1e308, max_value=1e308))
def test_the_last_zoom_is_two_neighbours_and_their_tie_is_a_stop(number):
    outward = math.nextafter(number, -math.inf if number < 0 else math.inf)
    pair = tuple(sorted((Fraction(number), Fraction(outward))))
    last = zooms(Fraction(number), [FP16, FP64])[-1]
    window = scale_for(Fraction(number), [FP16, FP64], zoom=last)
    assert window.cell_ends == pair == between_neighbours(Fraction(number), FP64).ends
    assert {*pair, sum(pair) / 2} <= set(window.stops([FP64]))


@pytest.mark.parametrize("typed", EDGES.split())
def test_the_view_stays_while_the_number_is_dragged_across_it(typed):
    for window in views(read_number(typed), USUAL)[1:]:
        around = window.inside(Fraction(1, 2))
        for stop in window.stops(USUAL)[::16]:
            assert scale_for(stop, USUAL, zoom=window.zoom, around=around) == window


def test_the_view_goes_to_a_number_that_has_left_it():
    tenth = Fraction(1, 10)
    assert scale_for(Fraction(3), USUAL, zoom=9, around=tenth) == Window(9, 3 * 512)
    assert scale_for(Fraction(10**30), USUAL, zoom=9, around=tenth).holds(Fraction(10**30))


@pytest.mark.parametrize("typed", NO_PLACE)
def test_a_number_with_no_neighbours_has_only_the_whole_range(typed):
    number = read_number(typed)
    assert scale_for(number, USUAL, zoom=9, around=Fraction(1)) == WholeRange.of(USUAL)
    assert between_neighbours(number, FP16) is None


def test_an_address_cannot_pin_the_view_far_outside_every_format():
    far = Fraction(10**5000)
    assert scale_for(far, USUAL, zoom=0, around=far) == WholeRange.of(USUAL)


def test_the_last_neighbours_are_the_largest_value_and_the_one_out_of_range():
    assert between_neighbours(Fraction(-65530), FP16).ends == (-65536, -65504)
    assert between_neighbours(Fraction(65536), FP16) is None
    assert between_neighbours(Fraction(65536), FP16, around=Fraction(65520)).ends == (65504, 65536)
    assert between_neighbours(Fraction(-1), FORMATS["e8m0"]) is None


@pytest.mark.parametrize("mode", Mode)
def test_what_is_sent_ahead_is_what_the_page_will_then_show(mode):
    options = {"mode": mode, "saturate": True, "seed": 3}
    line = number_line(scale_for(Fraction(65500), [FP16]), [FP16], **options)
    expected = [round_number(exact(stop), FP16, **options) for stop in line.stops]
    assert list(line.lanes[0].snaps) == expected


def test_findings():
    window = Window.around(Fraction(2049), -1)
    assert number_line(window, USUAL).finding == (
        "From 2047 to 2051, fp32 has 20,481 values, fp16 has 3 and bf16 has 1."
    )
    assert "fp16 has 63,487 values" in number_line(WholeRange.of([FP16]), [FP16]).finding
