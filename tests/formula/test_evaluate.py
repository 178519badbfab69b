"""Whole formulas: their values, their true values, and the step that is blamed."""

import math
from fractions import Fraction

import gmpy2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import shared_checks

import floatviz as fv
from floatviz import evaluate, repeat
from floatviz.exact.modes import Mode


def test_reported_problems():
    checks = shared_checks("expr", "iterate")
    assert len(checks) > 20
    for check in checks:
        if check["op"] == "expr":
            result = evaluate(check["expr"], check["format"], check["vars"]).result
        else:
            result = repeat(
                check["expr"], check["format"], {"x": check["x0"]}, times=check["steps"]
            ).result
        assert result.decimal == check["value"], check
        assert check["code"] in (None, f"0x{result.hex}"), check


def test_the_steps_of_rmsnorm():
    evaluation = evaluate("x / sqrt(x*x + 1e-6)", "fp16", {"x": "300"})
    texts = [step.text for step in evaluation.steps]
    assert texts == ["x", "x*x", "1e-6", "x*x + 1e-6", "sqrt(x*x + 1e-6)", "x / sqrt(x*x + 1e-6)"]
    square = evaluation.first_trouble
    assert (square.result.exact, square.result.hex, square.calculation) == (
        90000,
        "7C00",
        "300 × 300",
    )
    assert evaluation.finding == (
        "In fp16 the result is 0, where the true value is ≈0.999999999994 (off by 100%): "
        "step 2, “x*x”, overflows, since fp16 ends at 65504, and 90000 becomes inf."
    )


@pytest.mark.parametrize(
    ("formula", "format", "text", "kind"),
    [
        ("1e5 + 1", "fp16", "1e5", "overflow"),
        ("30 * 30", "e4m3fn", "30 * 30", "overflow"),
        ("4 * 4", "e2m1fn", "4 * 4", "overflow"),
        ("0 / (0 + 1e-8)", "fp16", "1e-8", "underflow"),
        ("0.001 * 0.01", "fp16", "0.001 * 0.01", "underflow"),
        ("(256 + 1) - 256", "bf16", "256 + 1", "absorption"),
        ("1 - 4096", "bf16", "1 - 4096", "absorption"),
        ("fma(0.01, 0.01, 1)", "fp16", "fma(0.01, 0.01, 1)", "absorption"),
        ("1.001 - 1", "fp16", "1.001 - 1", "cancellation"),
        ("1 - cos(0.001)", "fp16", "1 - cos(0.001)", "cancellation"),
        ("0.1 + 0.2 - 0.3", "fp64", "0.1 + 0.2 - 0.3", "cancellation"),
        ("(4097^2 + 4099^2)/2 - 4098^2", "fp32", "(4097^2 + 4099^2)/2 - 4098^2", "cancellation"),
        ("1 + sqrt(-1)", "fp32", "sqrt(-1)", "NaN"),
        ("inf - inf", "fp32", "inf - inf", "NaN"),
        ("1 - 2", "e8m0", "1 - 2", "NaN"),
        ("log(0)", "fp32", "log(0)", "log of zero"),
        ("log(1 + 0.001)", "fp16", "log(1 + 0.001)", "magnification"),
        ("1 / 0", "fp32", "1 / 0", "division by zero"),
    ],
)
def test_the_first_trouble(formula, format, text, kind):
    evaluation = evaluate(formula, format)
    assert (evaluation.first_trouble.text, evaluation.first_trouble.trouble.kind) == (text, kind)
    assert f"“{text}”" in evaluation.finding


@pytest.mark.parametrize("formula", ["0.1 + 0.2", "1025 - 1024", "0.1 - 0.1", "1 + 0", "exp(-inf)"])
def test_harmless_steps_are_not_blamed(formula):
    assert evaluate(formula, "fp16").first_trouble is None


@pytest.mark.parametrize(
    ("formula", "format", "words"),
    [
        (
            "0.001*0.001 + 300*300",
            "fp16",
            "is 90000.000001: step 4, “300*300”, overflows",
        ),
        (
            "cos(15962)",
            "bf16",
            "left 15936 in place of 15962 (off by 0.163%). The error comes from step 1.",
        ),
        ("1 + 1e-9", "fp32", "as near as the format gets, though"),
        ("0 * 1e-9", "fp16", "which is the true value. The trouble in step 2 is harmless."),
        ("1 + 2", "fp16", "which is the true value: nothing is rounded"),
        ("0 / 0", "fp16", "no finite true value"),
        ("9**9**9", "fp64", "far too large"),
        ("9**9**9**9", "fp64", "beyond working out"),
    ],
)
def test_findings(formula, format, words):
    assert words in evaluate(formula, format).finding


@pytest.mark.parametrize(
    ("formula", "formats"),
    [
        ("fp32(x) * x + 0.1", "fp16 fp32 fp32 fp32 fp32"),
        ("fp32(x * x)", "fp16 fp16 fp32"),
        ("bf16(x) * 2", "fp16 bf16 bf16 bf16"),
        ("bf16(x) + x", "fp16 bf16 fp32"),
        ("e4m3fn(x) + e5m2(x)", "fp16 e4m3fn e5m2 fp32"),
        ("float(0.1)", "fp32"),
        ("x * 0.5f", "fp16 fp32 fp32"),
        ("__hmul(x, 0.5f)", "fp16 fp32 fp16 fp16"),
        ("__hadd(bf16(x), 1)", "fp16 bf16 bf16 bf16"),
        ("__float2half(0.1)", "fp32 fp16"),
        ("__half2float(x)", "fp16 fp32"),
    ],
)
def test_the_format_of_each_step(formula, formats):
    steps = evaluate(formula, "fp16", {"x": 3}).steps
    assert " ".join(step.result.format.name for step in steps) == formats


def test_mixed_precision_against_numpy():
    x = np.float16(300.3)
    wide = np.float32(x)
    expected = np.float16(wide / np.sqrt(wide * wide + np.float32(0.1)) * np.float32(1.7))
    formula = "fp16(x / sqrt(fp32(x)*x + 0.1) * 1.7)"
    assert float(evaluate(formula, "fp16", {"x": "300.3"})) == expected


def test_cuda_intrinsics_ignore_the_mode():
    assert float(evaluate("__hadd(2048, 3)", "fp32", mode="down")) == 2052
    assert float(evaluate("2048 + 3", "fp16", mode="down")) == 2050


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("0.1 + 0.2", Fraction(3, 10)),
        ("1/3 * 3 - 1", 0),
        ("sqrt(2)^2", 2),
        ("sin(1)^2 + cos(1)^2 - 1", 0),
        ("exp(60000) / exp(60000)", 1),
        ("cos(x)", 0),
        ("log(e)", 1),
        ("0 * exp(1)", 0),
        ("max(-inf, sqrt(4))", 2),
        ("exp(1) / 0", math.inf),
        ("1 / (sqrt(2)^2 - 2)", None),
        ("1e999999999 / 1e999999998", None),
    ],
)
def test_true_values(formula, value):
    assert evaluate(formula, "fp16", {"x": "pi/2"}).true.value == value


@pytest.mark.parametrize(
    ("formula", "reference"),
    [
        ("exp(1e-300) - exp(2e-300)", lambda n: gmpy2.exp(n("1e-300")) - gmpy2.exp(n("2e-300"))),
        ("sin(1e300)", lambda n: gmpy2.sin(n("1e300"))),
        ("(1 - cos(1e-40)) / 1e-80", lambda n: (1 - gmpy2.cos(n("1e-40"))) / n("1e-80")),
        ("(1 + 1e-9)^1e9", lambda n: (1 + n("1e-9")) ** 10**9),
        ("(-pi)^3 * 2^0.1", lambda n: -(gmpy2.const_pi() ** 3) * 2 ** n("0.1")),
        ("1 - tanh(200)", lambda n: 1 - gmpy2.tanh(200)),
    ],
)
def test_true_values_survive_cancellation(formula, reference):
    true = evaluate(formula, "fp64").true
    with gmpy2.context(precision=5000):
        assert abs(gmpy2.mpq(true.value) / reference(gmpy2.mpfr) - 1) < 1e-38
    assert not true.is_exact


def test_an_error_too_small_to_know_is_not_made_up():
    assert evaluate("tanh(100)", "fp16").steps[-1].error is None
    assert float(evaluate("sqrt(2)", "fp16").steps[-1].error) == pytest.approx(1.4140625 - 2**0.5)


def test_stochastic_rounding_is_seeded_and_unbiased():
    results = [float(evaluate("2048 + 0.5", "fp16", mode="sr", seed=seed)) for seed in range(400)]
    assert set(results) == {2048, 2050}
    assert 70 < results.count(2050) < 130
    assert float(evaluate("2048 + 0.5", "fp16", mode="sr", seed=7)) == results[7]


def test_saturation_and_formats_without_nan():
    assert float(evaluate("30 * 30", "e4m3fn", saturate=True)) == 448
    with pytest.raises(fv.InputError, match="“0/0” is NaN, but e2m1fn has no NaN"):
        evaluate("1 + 0/0", "e2m1fn")


LEAVES = "x 0 -0 1 -1 0.1 3 1e-7 6e4 1e300 5e-324 1e99999 1e-99999 inf -inf nan pi 0.5f"
CALLS = "sqrt exp expm1 log log1p sin cos tanh abs - fp32 bf16 e8m0 fp4 __float2half"
FORMULAS = st.recursive(
    st.sampled_from(LEAVES.split()),
    lambda inner: (
        st.builds("{}({})".format, st.sampled_from(CALLS.split()), inner)
        | st.builds("({}){}({})".format, inner, st.sampled_from("+-*/^"), inner)
        | st.builds("{}({},{})".format, st.sampled_from(["min", "max", "__hdiv"]), inner, inner)
        | st.builds("fma({},{},{})".format, inner, inner, inner)
    ),
    max_leaves=6,
)


@settings(max_examples=400)
@given(FORMULAS, st.sampled_from(["fp64", "fp16", "e4m3fnuz", "e8m0"]), st.sampled_from(list(Mode)))
def test_any_formula_has_a_finding(formula, format, mode):
    try:
        evaluation = evaluate(formula, format, {"x": "-2.5"}, mode=mode)
    except fv.InputError as error:
        assert "has no NaN" in str(error)
        return
    assert repr(evaluation).endswith(".")
    assert evaluation.result is evaluation.steps[-1].result
    if all(step.result.is_exact for step in evaluation.steps):
        assert not evaluation.error


def test_a_true_value_is_claimed_only_as_far_as_it_is_known():
    assert "true value to within 2⁻¹¹⁵⁰" in fv.evaluate("(1+exp(-1000))-1", "fp64").finding
    assert [fv.evaluate(text, "fp16").true.value for text in ("min(nan, 1)", "nan^0")] == [1, 1]
    assert "no finite true value" in fv.evaluate("sqrt(2) + nan", "fp16").finding
