"""Formulas as people type them, and their mistakes."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import floatviz as fv
from floatviz import evaluate
from floatviz.formula.compiler import variables_of
from floatviz.formula.functions import FUNCTIONS
from floatviz.formula.languages import Rules
from floatviz.formula.places import FormulaError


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
    assert variables_of("b * exp(a) + b / pi", {}) == ["b", "a"]


@pytest.mark.parametrize(
    ("formula", "place", "words"),
    [
        ("2x + 1", "x", "operator"),
        ("total = 2x;", "x", "character 10:"),
        ("(1)(2)", "(", "operator"),
        ("1 + * 2", "*", "missing beside"),
        ("2^2^2 +", "+", "missing beside"),
        ("7 // 2", "7 // 2", "not supported"),
        ("(1 + 2", "(", "never closed"),
        ("1 + 2)", ")", "closes nothing"),
        ("1,5 + 2", "1,5 + 2", "commas"),
        ("1 + sqtr(2)", "sqtr", "Did you mean sqrt"),
        ("x.cumsum(0)", "cumsum", "“cumsum” is not supported"),
        ("torch.special.gammaln(x)", "gammaln", "not supported"),
        ("F.softmax(x, temperature=2)", "2", "“temperature” is not supported"),
        ("self.norm(x)", "norm", "another part of the model"),
        ("__hfma_rn(x, x, x)", "__hfma_rn", "CUDA has no __hfma_rn. Write __hfma."),
        ("for i in range(3): x", "for", "not supported"),
        ("if (x > 0) { x = 1; }", "if", "write a choice as where"),
        ("0 < x < 2", "<", "chained"),
        ("[1, 2] + [1, 2, 3]", "[1, 2] + [1, 2, 3]", "2 elements, and another 3"),
        ("[1, 2][2]", "2", "no element 2"),
        ("x[0] = 1", "x[0]", "only a name"),
        ("y = x.mul_(2); x + y", "x.mul_(2)", "changes “x” in place"),
        ("return x.mul_(2) + x", "x.mul_(2)", "changes “x” in place"),
        ("5 & 3", "5 & 3", "bitwise"),
        ("x.to(torch.int8)", "torch.int8", "not a format"),
        ("fp8(2)", "fp8(2)", "e4m3fn or e5m2"),
        ("1 + fma(1, 2)", "fma(1, 2)", "takes 3 arguments, not 2"),
        ("1 + y", "y", "has no value"),
        ("5 $ 2", "$", "no meaning"),
        ("0x + 1", "0x", "not a number"),
        ("max(*x)", "*", "missing"),
        ("x.real", "x.real", "not supported"),
        ("__import__('os')", "__import__", "not supported"),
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
        ("1" * 10_001, {}, "10,000 characters"),
        ("x;" * 1_001, {}, "2,000 words"),
        ("x = x + 1\n" * 400, {"x": 1}, "up to "),
        ("x = exp(x) * x\n" * 50, {"x": [1] * 4_096}, "400,000 elements"),
        ("x", {"x": [1] * 4_097}, "1 to 4,096"),
        ("x", {"x": "[[1, 2], [3, 4]]"}, "2 × 2 matrix"),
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


def test_a_mistake_names_its_line():
    with pytest.raises(FormulaError, match="On line 2, at character 9: "):
        evaluate("y = x  # fine\nz = y + * 2", "fp16", {"x": 1})


@pytest.mark.parametrize("name", "sqr cbrt lgamma sinc htan softmin sec log3 exp3 acot".split())
def test_a_hint_never_proposes_other_mathematics(name):
    with pytest.raises(FormulaError, match="is not supported") as caught:
        evaluate(f"{name}(1)", "fp16")
    assert "Did you mean" not in str(caught.value)


def test_nothing_is_executed(tmp_path):
    for code in [
        f"open('{tmp_path}/made', 'w')",
        f"import os\nos.mkdir('{tmp_path}/made')\n1",
        "().__class__.__bases__",
        "x.__class__(1)",
    ]:
        with pytest.raises(FormulaError):
            evaluate(code, "fp16", {"x": 1})
    assert not list(tmp_path.iterdir())


PIECES = [
    *"+-*/^(),.=; x1e²−_[]{}:?<&~@%#'\n\0٣",
    *"0x min fp16 1e999 0.5f np. __hadd v .sum( dim= += // /* (float) None .shape .dtype".split(),
    *("return ", "half ", "def f(", " if ", " else ", "torch.", "[1,2]", "finfo(", ".to("),
]
ARGUMENTS = "x v 2 -1 0.5 None True 'tanh' x.dtype torch.half (x>0) [1,x] (3,) dim=0 v.shape nan"


def says_something(text, rules=None):
    try:
        evaluation = evaluate(text, "fp16", {"x": 300, "v": [300, 1e-3, -2]}, rules=rules)
        said = evaluation.finding + (evaluation.fix.finding if evaluation.fix else "")
    except fv.InputError as error:
        said = str(error)
    return said.endswith((".", "?"))


@settings(max_examples=1_500)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text(max_size=8))
def test_any_text_gives_a_result_or_a_message(text):
    assert says_something(text)


@pytest.mark.parametrize("rules", list(Rules))
def test_any_function_with_any_arguments_does_too(rules):
    chance = random.Random(str(rules))
    for name in FUNCTIONS:
        for count in (0, 1, 1, 1, 2, 2, 2, 3, 3, 4):
            arguments = chance.choices(ARGUMENTS.split() + ["x", "v"] * 6, k=count)
            call = f"{chance.choice(['', 'torch.', 'np.', 'v.'])}{name}({', '.join(arguments)})"
            assert says_something(call, rules), call
