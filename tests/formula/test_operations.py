"""Every operation against MPFR, in every deterministic mode."""

import itertools
import math
import random
from fractions import Fraction

import gmpy2
import pytest
from references import (
    DETERMINISTIC_MODES,
    MPFR_MODES,
    all_values,
    mpfr_context,
    mpfr_round,
    same_floats,
    search_round,
)

import floatviz as fv
from floatviz.formula.compiler import compile_formula
from floatviz.formula.machine import Machine

UNARY = """sqrt exp expm1 log log1p sin cos tanh abs tan asin acos atan sinh cosh asinh acosh atanh
    erf erfc exp2 exp10 log2 log10 square""".split()
MPFR_NAMES = {
    "x+y": "add",
    "x-y": "sub",
    "x*y": "mul",
    "x/y": "div",
    "x^y": "pow",
    "-x": "minus",
    "fma(x,y,z)": "fma",
    "min(x,y)": "minnum",
    "max(x,y)": "maxnum",
    "atan2(x,y)": "atan2",
    "fmod(x,y)": "fmod",
    "floor(x)": "rint_floor",
    "ceil(x)": "rint_ceil",
    "trunc(x)": "rint_trunc",
} | {f"{name}(x)": name for name in UNARY}


def ours(formula, name, mode, operands):
    variables = dict(zip("xyz", operands, strict=False))
    program = compile_formula(formula, name, variables, mode=mode, saturate=False, seed=0)
    return float(Machine(program).run(program.instructions))


def theirs(formula, context, operands):
    return getattr(context, MPFR_NAMES[formula])(*(gmpy2.mpfr(x, 53) for x in operands))


def arity(formula):
    return 3 if "z" in formula else 2 if "y" in formula else 1


def cases(name, count):
    """All pairings of the edges, random codes, and random values near 1, which interact most."""
    format, chance = fv.get_format(name), random.Random(name)
    sizes = [0, 1, 2, 0.5, 3, format.smallest, format.largest, 1 + format.epsilon, math.inf]
    edges = [sign * float(size) for size in sizes for sign in (1, -1)] + [math.nan]
    pool = edges + [float(fv.decode(chance.getrandbits(format.width), name)) for _ in range(60)]
    pool += [float(fv.round_number(chance.gauss(0, 4), name)) for _ in range(60)]
    if count == 1:
        return [(x,) for x in pool]
    paired = itertools.product(
        edges if count == 2 else [0.0, -0.0, 1.0, -1.0, math.inf], repeat=count
    )
    return [*paired, *(chance.choices(pool, k=count) for _ in range(150))]


@pytest.mark.parametrize("name", ["fp64", "fp32", "fp16", "bf16", "e4m3"])
@pytest.mark.parametrize("formula", MPFR_NAMES)
def test_against_mpfr(formula, name):
    for operands, mode in itertools.product(cases(name, arity(formula)), MPFR_MODES):
        expected = float(theirs(formula, mpfr_context(name, mode), operands))
        assert same_floats(ours(formula, name, mode, operands), expected), (operands, mode)


@pytest.mark.parametrize("name", ["fp64", "fp16"])
@pytest.mark.parametrize("formula", MPFR_NAMES)
def test_ties_away_against_a_wide_mpfr(formula, name):
    wide = gmpy2.context(precision=3000, emin=-3000, emax=3000)
    for operands in cases(name, arity(formula)):
        exact = theirs(formula, wide, operands)
        is_plain = gmpy2.is_finite(exact) and exact != 0
        expected = exact
        if is_plain:
            expected = mpfr_round(
                Fraction(*map(int, exact.as_integer_ratio())), name, "nearest-away"
            )
        assert same_floats(ours(formula, name, "nearest-away", operands), float(expected)), operands


@pytest.mark.parametrize("mode", DETERMINISTIC_MODES)
@pytest.mark.parametrize("name", ["e4m3fn", "e5m2fnuz", "e2m1fn"])
def test_formats_that_mpfr_lacks(name, mode):
    values = [x for x in all_values(name).tolist() if 0 < abs(x) < math.inf]
    chance = random.Random(0)
    for x, y in (chance.choices(values, k=2) for _ in range(100)):
        for formula, exact in {"x*y": x * y, "x/y": x / y, "sin(x)": math.sin(x)}.items():
            assert same_floats(ours(formula, name, mode, (x, y)), search_round(exact, name, mode))


@pytest.mark.parametrize("mode", MPFR_MODES)
@pytest.mark.parametrize(
    ("formula", "operands"),
    [
        ("sin(x)", [math.ldexp(6381956970095103, 797)]),  # of all doubles, nearest to k × π/2
        ("cos(x)", [math.ldexp(6381956970095103, 797)]),
        ("sin(x)", [1e300]),
        ("exp(x)", [2.0**-109]),
        ("exp(x)", [-745.1332191019411]),
        ("exp(x)", [709.782712893384]),
        ("log(x)", [1 - 2.0**-53]),
        ("tanh(x)", [-19.1]),
        ("x^y", [1 + 2.0**-52, 2.0**60]),
        ("x^y", [-1 - 2.0**-52, 2.0**52 + 1]),
        ("x^y", [2.0**-1024, 2.0**-10]),
        ("x^y", [81.0, 0.75]),
        ("x^y", [0.5, 1074.0]),
        ("x^y", [0.5, 1075.0]),
        ("x^y", [0.5, 5000.0]),
        ("x^y", [3.0, 34.0]),
        ("x^y", [9.0, 387420489.0]),
    ],
)
def test_hard_cases_in_fp64(formula, operands, mode):
    expected = float(theirs(formula, mpfr_context("fp64", mode), operands))
    assert same_floats(ours(formula, "fp64", mode, operands), expected)
