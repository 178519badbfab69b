"""What the results promise to a notebook, and the studies' findings without a page."""

import pickle
from fractions import Fraction
from functools import partial
from xml.etree import ElementTree

import pytest

import floatviz as fv
from floatviz.studies.formula.asked import Asked
from floatviz.studies.formula.comparison import compare
from floatviz.studies.formula.cuda import half_ways
from floatviz.studies.formula.overlay import overlay

FP64, FP32, FP16, BF16, FP4 = map(fv.get_format, ["fp64", "fp32", "fp16", "bf16", "fp4"])
CALLS = {
    "evaluate": fv.evaluate,
    "sweep": partial(fv.sweep, low=1, high=400, points=9),
    "repeat": partial(fv.repeat, times=9),
}


def test_the_error_is_signed_and_the_relative_error_is_not():
    for result in (
        fv.evaluate("2048 + 1", "fp16"),
        fv.repeat("x + 1", "fp16", {"x": 2048}, times=1),
    ):
        assert (result.error, result.relative_error) == (-1, Fraction(1, 2049))
    assert fv.evaluate("-2048 - 1", "fp16").error == 1
    missed_zero = fv.evaluate("0.1 + 0.2 - 0.3", "fp64")
    assert (missed_zero.error, missed_zero.relative_error) == (Fraction(1, 2**54), None)
    assert fv.evaluate("300*300", "fp16").error is None


def test_results_with_the_same_bits_are_equal():
    alike = [
        fv.evaluate("2048 + 1", "fp16"),
        fv.evaluate("x * 2", "fp16", {"x": 1024}),
        fv.repeat("x * 2", "fp16", {"x": 1}, times=11),
        fv.round_number(2048, "fp16"),
        fv.decode("6800", "fp16"),
    ]
    assert len(set(alike)) == 1
    assert all(a == b for a in alike for b in alike)
    assert alike[0] != fv.evaluate("2048", "bf16")
    assert fv.evaluate("0", "fp16") != fv.evaluate("-0", "fp16")


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("formula", ["x*x", "x", "0*x/0", "x*1e300*1e5"])
def test_a_result_prints_its_finding_and_draws_itself(name, formula):
    result = CALLS[name](formula, "fp64", {"x": -300}, mode="up", saturate=True, seed=1)
    assert str(result) == repr(pickle.loads(pickle.dumps(result))) == result.finding
    drawn = ElementTree.fromstring(result._repr_html_())
    assert drawn.find("p").text == result.finding
    assert "nan" not in "".join(part.get("points", "") for part in drawn.iter())


def test_the_pictures_hold_the_figures():
    table = fv.evaluate("1 / (x*x + 1e-9)", "fp16", {"x": 300})._figure()
    assert [row[-1] for row in table.rows if row[-1]] == ["overflow", "harmless underflow"]
    assert [table.rows[row][1] for row in table.marked] == ["x*x"]
    chart = fv.repeat("x + 1", "fp16", {"x": 2047}, times=2)._figure()
    assert "80.0,175.0 335.0,100.0 590.0,100.0" in chart  # it stalls
    assert "80.0,175.0 335.0,100.0 590.0,25.0" in chart  # the true value goes on


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    ("data", "options"),
    [
        ((None, "fp16", {"x": 1}), {}),
        (("x", [16], {"x": 1}), {}),
        (("x", "fp16", "x"), {}),
        (("x + y", "fp16", {"x": 1, "y": [[1, 2], [3, 4]]}), {}),
        (("x + y", "fp16", {"x": 1, "y": None}), {}),
        (("x", "fp16", {"x": 1}), {"mode": [1]}),
        (("x", "fp16", {"x": 1}), {"saturate": "no"}),
        (("x", "fp16", {"x": 1}), {"seed": 0.5}),
    ],
)
def test_wrong_types_are_bad_input(name, data, options):
    with pytest.raises(fv.InputError):
        CALLS[name](*data, **options)


@pytest.mark.parametrize("name", ["sweep", "repeat"])
@pytest.mark.parametrize("options", [{"variable": ["x"]}, {"variable": 3}, {"progress": True}])
def test_so_are_those_of_a_loop(name, options):
    with pytest.raises(fv.InputError):
        CALLS[name]("x", "fp16", {"x": 1}, **options)


def test_the_variable_is_x_or_else_the_first():
    for name in ("sweep", "repeat"):
        assert CALLS[name]("a * x", "fp16", {"a": 1, "x": 1}).variable == "x"
        assert CALLS[name]("pi * b * a", "fp16", {"a": 1, "b": 1}).variable == "b"


@pytest.mark.parametrize(
    ("formula", "second", "formats", "finding"),
    [
        (
            "257",
            None,
            [FP32, BF16],
            "The true value is 257. The nearest is fp16, with 257, level with fp32. "
            "The furthest is bf16, with 256 (off by 0.389%).",
        ),
        (
            "1e9",
            None,
            [fv.get_format("e4m3fn")],
            "The true value is 1000000000, and no format here comes nearer than another: "
            "fp16 gives inf (overflow in “1e9”).",
        ),
        (
            "0/0",
            None,
            [FP4],
            "The true value is undefined; fp16 gives NaN (NaN in “0/0”) and e2m1fn gives NaN.",
        ),
        (
            "1/3",
            "1/3 + 1e-20",
            [FP16],
            "their true values are 0.333333333333… and 0.333333333333….",
        ),
        ("sqrt(2)^2", "2", [FP16], "the true value of both is ≈2."),
    ],
)
def test_comparisons(formula, second, formats, finding):
    comparison = compare(Asked(formula, FP16), formats, second)
    assert comparison.finding.endswith(finding)
    assert "<table>" in comparison._repr_html_()


def test_a_line_that_fails_is_left_out_alone():
    asked = Asked("x + 1", BF16, (("x", "256"),))
    others = [asked._replace(formula="x + y"), asked._replace(format=FP32)]
    lines = overlay(asked, others, lambda line: fv.repeat(**line.arguments, times=3))
    assert lines.finding.endswith("absorption in “x + 1”. Beside it, fp32 ends at 259.")
    assert "“y” has no value" in lines.left_out[others[0]]


def test_cudas_two_ways():
    assert "for 4 of 4 inputs" in half_ways().finding
    assert 3 in half_ways().differing
