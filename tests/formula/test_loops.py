"""Sweeps and repeats."""

import math
from fractions import Fraction

import gmpy2
import numpy as np
import pytest
from references import same_floats

import floatviz as fv
from floatviz import evaluate, repeat, sweep
from floatviz.exact.modes import Mode
from floatviz.formula import pacing

MIXED = "bf16(x) * 0.3 + sin(x) / (c * c)"


@pytest.mark.parametrize("mode", list(Mode))
def test_a_sweep_gives_the_bits_of_the_trace(mode):
    swept = sweep(MIXED, "fp16", {"c": "1.1"}, low=-3, high="7e4", points=40, mode=mode, seed=3)
    traces = [
        evaluate(MIXED, "fp16", {"x": x, "c": "1.1"}, mode=mode, seed=3) for x in swept.points
    ]
    assert same_floats(swept.results, [float(trace) for trace in traces])
    errors = [trace.relative_error for trace in traces]
    assert list(swept.relative_errors) == [math.inf if e is None else float(e) for e in errors]


@pytest.mark.parametrize("mode", list(Mode))
def test_a_repeat_gives_the_bits_of_the_trace(mode):
    times = 1 if mode == "stochastic" else 20  # later repeats have draws of their own
    repeated, x = repeat(MIXED, "fp16", {"x": "0.1", "c": "1.1"}, times=times, mode=mode), "0.1"
    for value in repeated.values[1:]:
        x = float(evaluate(f"fp16({MIXED})", "fp16", {"x": x, "c": "1.1"}, mode=mode))
        assert x == value


def test_a_sweep_against_numpy():
    swept = sweep("x / sqrt(x*x + 1e-6)", "fp16", low="1e-4", high="1e4", points=500)
    x = np.array([float(point) for point in swept.points]).astype(np.float16)
    with np.errstate(over="ignore"):
        assert same_floats(swept.results, x / np.sqrt(x * x + np.float16(1e-6)))
    assert 255 < float(swept.points[swept.worst]) < 266
    zeros = int(np.sum(x >= 256))
    assert f"is off by more than 50% at {zeros} of 500 points and elsewhere" in swept.finding
    assert swept.finding.endswith("because of overflow in “x*x”.")


@pytest.mark.parametrize(
    ("low", "high", "is_logarithmic"),
    [
        (1, 100, True),
        (-1e300, -1e-300, True),
        (0, 1, False),
        (1, 1 + 1e-9, False),
        (-1e308, 1e308, False),
    ],
)
def test_points_rise_from_end_to_end(low, high, is_logarithmic):
    swept = sweep("x", "fp64", low=low, high=high, points=200)
    points = [float(point) for point in swept.points]
    assert points == sorted(set(points))
    assert (points[0], points[-1], len(points)) == (low, high, 200)
    assert swept.is_logarithmic == is_logarithmic


@pytest.mark.parametrize(
    ("formula", "format", "words"),
    [
        ("exp(x)", "fp16", "inf or NaN at 5 of 21 points, is off by more than 50% at 2 more and"),
        ("exp(x)", "fp16", "It is worst at x = 12, because of overflow in “exp(x)”."),
        ("x + 1", "fp16", "fp16 gives the true value."),
        ("tanh(x + 200)", "fp16", "gives the true value to 38 digits."),
        ("x*x + 1 + 1e-400", "fp16", "is off by up to 1 part in"),
        ("sqrt(x*x*x*x)/x", "fp32", "the true value (leaving out 1 point with no true value"),
        ("sqrt(-1 - x*x)", "fp16", "no true value"),
        ("x*0.1 - x/10", "fp16", "off by more than 50% at"),
        ("0*x / (0.1*x)", "e2m1fn", "inf or NaN at 20 of 21"),
    ],
)
def test_sweep_findings(formula, format, words):
    assert words in sweep(formula, format, low=-20, high=20, points=21).finding


def test_a_sweep_judges_results_whose_true_value_is_off_the_scale():
    assert sweep("exp(x)", "fp16", low=-6e4, high=6e4, points=3).relative_errors == (1, 0, math.inf)


def test_a_moving_average_stalls():
    repeated = repeat("x + 0.001*(2 - x)", "fp16", {"x": "1"}, times=1000)
    x, path = np.float16(1), [1.0]
    for _ in range(1000):
        x = x + np.float16(0.001) * (np.float16(2) - x)
        path.append(float(x))
    assert repeated.values == tuple(path)
    assert repeated.stall == path.index(path[-1]) + 1
    assert f"stalls after repeat {repeated.stall - 1}" in repeated.finding
    assert abs(repeated.true.value - (2 - Fraction(999, 1000) ** 1000)) < 1e-34


def test_stochastic_rounding_keeps_it_moving():
    repeated = repeat(
        "w - lr*g", "bf16", {"w": 1, "lr": "1e-4", "g": 1}, times=4000, mode="stochastic"
    )
    assert repeated.stall is None
    assert repeated.true == (Fraction(3, 5), True)
    assert float(repeated) == pytest.approx(0.6, abs=0.12)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("x - 0.0001", "It never moves, because of absorption in “x - 0.0001”."),
        ("(x + 1e-9) * 0.9999", "It never moves, because of rounding in “0.9999”."),
        ("x + 1e-8*50000", "It never moves, because of underflow in “1e-8”."),
        ("(x + 2/x) / 2", "stops changing after repeat 3"),
        ("x * 3", "first inf at repeat 10, because of overflow in “x * 3”."),
        ("-x", "is 2, which is the true value."),
    ],
)
def test_repeat_findings(formula, words):
    assert words in repeat(formula, "fp16", {"x": 2}, times=50).finding


def test_a_stall_is_not_blamed_for_an_earlier_error():
    """Each 1.1 counts as 2 on the way to the limit, which the true value never reaches."""
    repeated = repeat("min(x + 1.1, 300)", "bf16", {"x": 256}, times=30)
    assert (repeated.stall, float(repeated), repeated.true.value) == (23, 300, 289)
    assert repeated.finding.endswith(
        "It stalls after repeat 22, but the error began earlier: "
        "with no rounding from there on, it would be ≈300."
    )


def test_a_rounded_start_is_not_why_a_value_stands_still():
    finding = repeat("1.001 * x", "bf16", {"x": "0.1"}, times=20, mode="down").finding
    assert finding.endswith("It never moves, because of rounding in “1.001”.")


def test_a_typed_left_side_is_the_variable_that_is_updated():
    formula, given = "w = (1 - lr*wd)*w - lr*x", {"w": 1, "lr": 0.25, "wd": 2, "x": 1}
    assert repeat(formula, "fp32", given, times=2).values == (1, 0.25, -0.125)
    with pytest.raises(fv.InputError, match="assigns to “w”, not to “lr”"):
        repeat(formula, "fp32", given, times=2, variable="lr")
    with pytest.raises(fv.InputError, match="no variable “y”"):
        repeat("y = x + 1", "fp32", given, times=2)


@pytest.mark.parametrize("seed", range(5))
def test_the_steps_of_a_repeat_have_its_own_draws(seed):
    repeated = repeat("x + 50", "fp16", {"x": 65000}, times=30, mode="stochastic", seed=seed)
    turn, evaluation = repeated.turning_point
    assert (float(evaluation.steps[0].result), float(evaluation)) == repeated.values[
        turn - 1 : turn + 1
    ]
    assert repeated.values[turn] == math.inf


def test_the_true_path_ends_before_chaos_spoils_it():
    repeated = repeat("4*x*(1 - x)", "fp32", {"x": "0.1"}, times=300)
    known = [value for value in repeated.true_values if not math.isnan(value)]
    assert 50 < len(known) < 128
    assert "beyond working out" in repeated.finding
    with gmpy2.context(precision=1000):
        x = gmpy2.mpfr("0.1")
        for value in known:
            assert value == pytest.approx(float(x), rel=1e-13)
            x = 4 * x * (1 - x)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: sweep("y", "fp16", {"y": 1}, variable="x", low=0, high=1), "no variable “x”"),
        (lambda: sweep("x", "fp16", low=1, high=1), "start below"),
        (lambda: sweep("x", "fp16", low=0, high="inf"), "finite"),
        (lambda: sweep("x", "fp16", low="nan", high=1), "finite"),
        (lambda: sweep("x", "fp16", low=0, high=1, points=1), "2 to 100,000 points"),
        (lambda: repeat("x", "fp16", {"x": 1}, times=10**9), "1 to 100,000 repeats"),
        (lambda: repeat("x", "fp16", {"x": 1}, times=2.5), "repeats"),
        (lambda: repeat("x" + "+x" * 99, "fp16", {"x": 1}, times=10_001), "1 to 10,000 repeats"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(fv.InputError, match=words):
        call()


def test_long_runs_report_progress_and_end(monkeypatch):
    monkeypatch.setattr(pacing, "_REPORT_SECONDS", 0)
    shares = []
    sweep("exp(x)", "fp16", low=0, high=1, points=500, progress=shares.append)
    assert shares and shares == sorted(shares) and shares[-1] < 1
    monkeypatch.setattr(pacing, "MAX_SECONDS", 0)
    with pytest.raises(fv.InputError, match="Ask for fewer"):
        repeat("cos(x)", "fp16", {"x": 1}, times=100_000)
