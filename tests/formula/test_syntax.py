"""Formulas as people type them, and their mistakes."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import floatviz as fv
from floatviz.formula import evaluate
from floatviz.formula.syntax import FormulaError, parse


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("1+2^-24", 1 + 2**-24),
        ("-2^2", -4),
        ("2**3**2", 512),
        ("2^-1*4", 2),
        ("8/2/2 - 1 - 1", 0),
        ("--1 + +1", 2),
        ("3 × x² − 1÷2", 11.5),
        ("y = x * x;", 4),
        (" np.sqrt(x*8)\n+ math.pow(x, 3) ", 12),
        ("Sqrt(16) + LN(1)", 4),
        ("0x1.8p1 + 0xF + 0b1.1 + 007 + 1_000 + .5 + 2. + 1E2", 1129),
        ("lambda * β + e", 17),
        ("max(1,000)", 1),
        ("torch.bfloat16(257)", 256),
        ("__hmul_rn(x, x)", 4),
    ],
)
def test_ways_of_writing(formula, value):
    assert float(evaluate(formula, "fp64", {"x": 2, "lambda": 3, "β": "4", "e": 5.0})) == value


def test_literals_keep_their_digits_and_their_sign():
    assert evaluate("1.00390625000000000000001", "bf16").code == 0x3F81
    assert (
        evaluate("-0.1", "fp16", mode="up").code == fv.round_number("-0.1", "fp16", mode="up").code
    )


def test_names_are_listed_once_in_order():
    assert parse("b * exp(a) + b / pi").names == ["b", "a", "pi"]


@pytest.mark.parametrize(
    ("formula", "place", "words"),
    [
        ("2x + 1", "x", "operator"),
        ("total = 2x;", "x", "character 10:"),
        ("(1)(2)", "(", "operator"),
        ("1 + * 2", "*", "missing beside"),
        ("2^2^2 +", "+", "missing beside"),
        ("7 // 2", "/", "missing beside"),
        ("(1 + 2", "(", "never closed"),
        ("1 + 2)", ")", "closes nothing"),
        ("1,5 + 2", "1,5 + 2", "commas"),
        ("1 + sqr(2)", "sqr", "Did you mean sqrt"),
        ("fp8(2)", "fp8(2)", "e4m3fn or e5m2"),
        ("round(2)", "round", "not a function"),
        ("1 + fma(1, 2)", "fma(1, 2)", "takes 3 arguments, not 2"),
        ("1 + y", "y", "has no value"),
        ("5 % 2", "%", "no meaning"),
        ("0x + 1", "0x", "not a number"),
        ("max(*x)", "*x", "missing"),
        ("x.real", ".", "no meaning"),
        ("__import__('os')", "'", "no meaning"),
        ("(" * 50 + "1" + ")" * 50, "(", "deep"),
    ],
)
def test_errors_point_at_the_place(formula, place, words):
    with pytest.raises(FormulaError, match=words) as caught:
        evaluate(formula, "fp16", {"x": 1})
    assert caught.value.place.text == place
    assert f"character {caught.value.place.start + 1}:" in str(caught.value)


@pytest.mark.parametrize(
    ("formula", "variables", "words"),
    [
        ("", {}, "Type a formula"),
        ("1" * 1001, {}, "1,000 characters"),
        ("-" * 999 + "1", {}, "up to 200"),
        (0.1, {}, "is text"),
        ("x", {"x": "abc"}, "The value of “x”"),
        ("x", [1], "as a dict"),
    ],
)
def test_other_refusals(formula, variables, words):
    with pytest.raises(fv.InputError, match=words):
        evaluate(formula, "fp16", variables)


@pytest.mark.parametrize("formula", ["-" * 199 + "x", "9^" * 99 + "9", "sin(1e300)+" * 60 + "1"])
def test_the_largest_formulas_finish(formula):
    assert evaluate(formula, "fp64", {"x": 1}).finding


PIECES = [*"+-*/^(),.=; x1e²−_", "0x", "min", "fp16", "1e999", "0.5f", "np.", "__hadd", "\0", "٣"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text(max_size=8))
def test_any_text_gives_a_result_or_a_message(text):
    try:
        said = evaluate(text, "fp16", {"x": 1}).finding
    except fv.InputError as error:
        said = str(error)
    assert said.endswith((".", "?"))
