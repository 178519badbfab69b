"""The step that is blamed is the one whose rounding, taken away, mends the result."""

import json
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from references import shared_data

import floatviz as fv

REPORTED = [
    ("exp(a) / (exp(a) + exp(b) + exp(c))", {"a": "10", "b": "-20", "c": "12"}, 0, "exp(c)"),
    ("a / sqrt((a*a + b*b + c*c)/3 + 1e-6)", {"a": "2", "b": "0.0001", "c": "300"}, 0, "c*c"),
    ("log(exp(a) + exp(b))", {"a": "-20", "b": "12"}, math.inf, "exp(b)"),
    ("x / sqrt(eps + x*x)", {"x": "300", "eps": "1e-8"}, 0, "x*x"),
]


def texts(steps):
    return [step.text for step in steps]


@pytest.mark.parametrize(("formula", "variables", "value", "guilty"), REPORTED)
def test_an_earlier_harmless_trouble_is_not_blamed(formula, variables, value, guilty):
    evaluation = fv.evaluate(formula, "fp16", variables)
    assert (float(evaluation), evaluation.first_trouble.text) == (value, guilty)
    assert f"“{guilty}”, overflows" in evaluation.finding
    assert "underflow" not in evaluation.finding
    assert evaluation.blame.harmless[0].number < evaluation.first_trouble.number


def test_the_shared_cases_are_those_above():
    shared = json.loads(shared_data("as-written.json").read_text(encoding="utf-8"))
    cases = [case for case in shared if case["id"].startswith("blame-")]
    assert [(c["code"], c["vars"], float(c["values"][0]), c["blame"]) for c in cases] == REPORTED


@pytest.mark.parametrize(
    ("formula", "matter", "harmless"),
    [
        # Each ruins the result alone.
        ("1 / sqrt(300*300 + 400*400)", ["300*300", "400*400"], []),
        ("1e-8*6e4 * (1/(300*300) * 6e4)", ["1e-8", "300*300"], []),
        ("1e-8*6e4*6e4 + 300*300/1e4", ["300*300", "1e-8"], []),  # the inf is explained first
        # The second follows from the first.
        ("0 / (0 + 1e-8)", ["1e-8", "0 / (0 + 1e-8)"], []),
        # The harmless one comes first on the same path.
        ("(1e-9 + 300) * 300", ["(1e-9 + 300) * 300"], ["1e-9"]),
        # They cancel.
        ("(2048 + 1) - (1 + 2048)", [], ["2048 + 1", "1 + 2048"]),
        ("(2048 + 1) - (1 + 2048) + 9/(300*300)", ["300*300"], ["2048 + 1", "1 + 2048"]),
        # Its result is dropped.
        ("min(300*300, 1) + 1/3", [], ["300*300"]),
        # The format has nothing nearer.
        ("3 / sqrt(3*3 + 1e-3)", [], ["3*3 + 1e-3"]),
        # No rounding is at fault.
        ("exp(-1/0) + sqrt(-1)", ["sqrt(-1)"], []),
        ("1/0 * log(-1)", ["log(-1)"], []),
    ],
)
def test_several_troubles(formula, matter, harmless):
    blame = fv.evaluate(formula, "fp16").blame
    assert (texts(blame.troubles), texts(blame.harmless)) == (matter, harmless)


def test_the_finding_names_a_second_cause():
    finding = fv.evaluate("1 / sqrt(a*a + b*b)", "fp16", {"a": 300, "b": 400}).finding
    assert finding.endswith("90000 becomes inf. Harm is also done in step 4.")


def test_troubles_that_cancel_across_the_real_cause_are_not_blamed():
    evaluation = fv.evaluate("(2048 + 1)*9 + 300/(300*300) - (1 + 2048)*9", "fp16")
    assert evaluation.first_trouble.text == "300*300"


def test_many_small_losses_are_blamed_from_the_first():
    evaluation = fv.evaluate("256" + "+1" * 12, "bf16")
    assert evaluation.first_trouble.text == "256+1"
    assert not evaluation.blame.harmless


def test_ordinary_roundings_can_outweigh_a_trouble():
    evaluation = fv.evaluate("256" + "+3" * 8 + "+0.1+0.1", "bf16")
    assert evaluation.first_trouble is None
    assert "mostly from ordinary rounding in steps 3, 4, 5 and 5 others" in evaluation.finding


def test_no_cause_is_claimed_without_a_true_value():
    evaluation = fv.evaluate("9^9^9^9", "fp64")
    assert evaluation.first_trouble is None
    assert "On the way, step 3" in evaluation.finding


LEAVES = "0.1 1 3 0.001 1e-4 1e-8 300 255.9 2048 2049 6e4 1e5".split()
ARITHMETIC = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a / b,
}


def random_formula(chance, leaves):
    if leaves == 1:
        return chance.choice(LEAVES)
    left = chance.randrange(1, leaves)
    sides = random_formula(chance, left), random_formula(chance, leaves - left)
    return f"({sides[0]} {chance.choice('+-*/')} {sides[1]})"


def redone(step, is_exact):
    """The experiment again, independently: numpy's fp16 for some steps, Fractions for the rest."""
    if not step.operands:
        return Fraction(step.text) if is_exact(step) else np.float16(step.text)
    operands = [redone(operand, is_exact) for operand in step.operands]
    if is_exact(step) and all(map(math.isfinite, operands)):
        operands = [x if isinstance(x, Fraction) else Fraction(float(x)) for x in operands]
        if step.operation != "/" or operands[1]:
            return ARITHMETIC[step.operation](*operands)
    return ARITHMETIC[step.operation](*(np.float64(x) if is_exact(step) else x for x in operands))


def depends_on(step, causes):
    return step in causes or any(depends_on(operand, causes) for operand in step.operands)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_taking_the_named_causes_away_mends_a_random_formula():
    chance, blamed = random.Random(0), 0
    for _ in range(600):
        evaluation = fv.evaluate(random_formula(chance, chance.randint(2, 7)), "fp16")
        last, true, blame = evaluation.steps[-1], evaluation.true.finite, evaluation.blame
        if not (true and evaluation.first_trouble) or evaluation.is_ordinary:
            continue
        blamed += 1
        before = abs(float(redone(last, lambda step: False)) / float(true) - 1)
        after = redone(last, lambda step, causes=blame.causes: depends_on(step, causes))
        after = Fraction(float(after)) if isinstance(after, np.floating) else after
        assert abs(after / true - 1) <= (before if 1e-9 < before < 1 else 1) / 4, last.text
        assert after == blame.mended.value
        assert depends_on(evaluation.first_trouble, blame.causes)
        assert not set(blame.harmless) & set(blame.troubles)
    assert blamed > 150
