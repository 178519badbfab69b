"""Vectors: their bits, their true values, the element that is blamed, and the fix."""

import math
import pickle
import random
import threading

import flint
import gmpy2
import numpy as np
import pytest
import torch
from references import MPFR_MODES, mpfr_context, same_floats

import floatviz as fv
from floatviz.formula.compiler import compile_formula
from floatviz.formula.functions import FUNCTIONS
from floatviz.formula.operations import OPERATIONS, Shape
from floatviz.formula.tracing import results_of

ELEMENTWISE = [
    *(f"x {sign} y" for sign in "+ - * / ^ % < == >=".split()),
    *(
        f"{name}({', '.join('xyx'[: entry.arity])})"
        for name, entry in OPERATIONS.items()
        if name in FUNCTIONS and entry.shape is Shape.EACH and entry.arity < 4
    ),
    *"Math.round(x) roundf(x) gelu(x,True) bf16(x) e4m3fn(x) torch.abs(x)*0.1".split(),
]


def pool(format, chance, count):
    sizes = [0, 1, 0.5, 2.5, 30, 800, format.smallest, format.largest, math.inf]
    edges = [sign * float(size) for size in sizes for sign in (1, -1)] + [math.nan]
    near = [chance.gauss(0, 3) for _ in range(count)]
    return chance.sample(edges + near, k=len(edges) + count)


@pytest.mark.parametrize("code", ELEMENTWISE)
def test_each_element_has_the_bits_of_a_single_number(code):
    chance = random.Random(code)
    for name, mode in zip(
        ["fp16", "fp64", *chance.sample(["fp32", "bf16", "fp16", "e5m2fnuz", "fp64"], k=4)],
        ["nearest-even", "nearest-even", "up", "down", "toward-zero", "nearest-away"],
        strict=True,
    ):
        x, y = (pool(fv.get_format(name), chance, 12) for _ in "xy")
        together = results_of(compile_formula(code, name, {"x": x, "y": y}, mode=mode))
        alone = [
            results_of(compile_formula(code, name, {"x": a, "y": b}, mode=mode))[0]
            for a, b in zip(x, y, strict=True)
        ]
        assert same_floats(together, alone), (name, mode)


def normed(x, eps):
    size = gmpy2.sqrt(sum(a * a for a in x) / len(x) + eps)
    return [a / size for a in x]


def centred(x):
    return [a - sum(x) / len(x) for a in x]


def total_of_powers(x):
    return sum(map(gmpy2.exp, x))


def each(function):
    return lambda x: [function(a) for a in x]


BY_DEFINITION = {
    "sum(x)": lambda x: [sum(x)],
    "mean(x)": lambda x: [sum(x) / len(x)],
    "var(x)": lambda x: [sum(a * a for a in centred(x)) / len(x)],
    "std(x, ddof=1)": lambda x: [gmpy2.sqrt(sum(a * a for a in centred(x)) / (len(x) - 1))],
    "norm(x)": lambda x: [gmpy2.sqrt(sum(a * a for a in x))],
    "x @ x": lambda x: [sum(a * a for a in x)],
    "logsumexp(x)": lambda x: [gmpy2.log(total_of_powers(x))],
    "softmax(x)": lambda x: [gmpy2.exp(a) / total_of_powers(x) for a in x],
    "log_softmax(x)": lambda x: [a - gmpy2.log(total_of_powers(x)) for a in x],
    "rms_norm(x, eps=0.25)": lambda x: normed(x, 0.25),
    "layer_norm(x, eps=0.25)": lambda x: normed(centred(x), 0.25),
    "sigmoid(x)": each(lambda a: 1 / (1 + gmpy2.exp(-a))),
    "silu(x)": each(lambda a: a / (1 + gmpy2.exp(-a))),
    "softplus(x)": each(lambda a: gmpy2.log(1 + gmpy2.exp(a))),
    "gelu(x)": each(lambda a: a * (1 + gmpy2.erf(a / gmpy2.sqrt(2))) / 2),
    "rsqrt(abs(x))": each(lambda a: 1 / gmpy2.sqrt(abs(a))),
    "fract(x)": each(lambda a: a - gmpy2.floor(a) or gmpy2.mpfr(0)),
}


@pytest.mark.parametrize("code", BY_DEFINITION)
@pytest.mark.parametrize("name", ["fp16", "bf16", "fp64"])
def test_a_fused_function_is_rounded_once_from_its_definition(code, name):
    chance = random.Random(code)
    for mode in MPFR_MODES:
        x = fv.round_array([chance.gauss(1, 6) for _ in range(9)], name).tolist()
        with gmpy2.context(precision=1500):
            exact = BY_DEFINITION[code](list(map(gmpy2.mpfr, x)))
        expected = [float(mpfr_context(name, mode).plus(value)) for value in exact]
        ours = fv.evaluate(code, name, {"x": x}, mode=mode, rules="plain")
        assert ours.values == expected, mode
        assert float(ours.true.value) == float(exact[ours.element])


def test_a_function_at_its_limit_still_rounds_to_the_right_side():
    def down(code):
        return fv.evaluate(code, "fp16", {"x": [60_000, 0]}, mode="down").values[0]

    assert down("sigmoid(x)") == down("softmax(x)") == down("erf(x)") == 1 - 2**-11
    assert (down("silu(x)"), down("softplus(x)")) == (60_000 - 32, 60_000)


@pytest.mark.parametrize(
    "given",
    [
        "[100, 200, -0.5]",
        "100 200 -0.5",
        "100\n200\n-0.5",
        "tensor([100.0000, 200.0000,  -0.5000], device='cuda:0', dtype=torch.float16)",
        "array([[100. , 200. ,  -0.5]], dtype=float32)",
        [100, "200", -0.5],
        np.array([100, 200, -0.5]),
        torch.tensor([100, 200, -0.5], dtype=torch.bfloat16),
    ],
    ids=repr,
)
def test_a_vector_as_people_give_it(given):
    assert fv.evaluate("x * 2", "fp16", {"x": given}).values == [200, 400, -1]


def test_a_fix_is_for_the_values_that_were_given():
    x = torch.tensor([300.0, 2.0])
    evaluation = fv.evaluate("(x * x).sqrt()", "fp16", {"x": x})
    x.zero_()
    assert evaluation.fix.values == (300, 2)


def test_vectors_in_the_code():
    assert fv.evaluate("[100,200] + [x, 1/4]", "fp16", {"x": 1}).values == [101, 200.25]
    assert fv.evaluate("np.sum([256, 1, 1])", "bf16").values == [256]
    assert fv.evaluate("[1 -2 3][1]", "fp16").values == [-2]
    assert fv.evaluate("torch.tensor([300., 1.]).square()", "fp16").values == [90_000, 1]


def test_vectors_with_the_same_bits_are_equal():
    a, b, c = (fv.evaluate(code, "fp16") for code in ("[1, 2] * 2", "[2, 4]", "[2, 5]"))
    assert a == b == pickle.loads(pickle.dumps(a))
    assert len({a, b, c, fv.evaluate("2", "fp16")}) == 3
    with pytest.raises(fv.InputError, match="values"):
        float(a)


def test_each_element_has_its_own_random_draw():
    values = fv.evaluate("x + 0.5", "fp16", {"x": [2048] * 400}, mode="stochastic").values
    assert 70 < values.count(2050) == 400 - values.count(2048) < 130


@pytest.mark.parametrize("code", ["softmax(x) + var(x)", "layer_norm(x) + sum(x*x)", "rms_norm(x)"])
def test_the_points_of_a_sweep_do_not_meet(code):
    swept = fv.sweep(code, "fp16", low=-300, high=300, points=12)
    assert same_floats(
        swept.results, [float(fv.evaluate(code, "fp16", {"x": x})) for x in swept.points]
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("code", "outlier", "guilty"),
    [
        ("x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)", 300, "x.pow(2)"),
        ("e = x.exp()\nreturn e / e.sum()", 12, "x.exp()"),
        ("(x * 1e-7).float().sum() + (x * x).float().mean()", 280, "x * x"),
        ("-F.softmax(x, -1).log().mean()", -25, "F.softmax(x, -1)"),
    ],
)
def test_the_guilty_element_is_found_among_harmless_troubles(code, outlier, guilty, seed):
    chance = random.Random(seed)
    x = [chance.gauss(0, 1) * chance.choice([1, 1e-4]) for _ in range(200)]
    x[place := chance.randrange(200)] = outlier
    evaluation = fv.evaluate(code, "fp16", {"x": x})
    step = evaluation.first_trouble
    assert (step.text, step.element) == (guilty, place)
    assert place in step.wrong
    assert f"at element {place}" in evaluation.finding

    # The fix is real code: torch runs it, and gets what the fix says.
    *lines, last = evaluation.fix.code.split("\n")
    space = {"torch": torch, "F": torch.nn.functional, "x": torch.tensor(x).half()}
    exec("\n".join([*lines, f"z = {last.removeprefix('return ')}"]), space)
    theirs = space["z"].reshape(-1).tolist()
    assert evaluation.fix.values == pytest.approx(theirs, rel=2e-3, abs=1e-7)
    assert theirs[evaluation.element] == pytest.approx(float(evaluation.true.value), rel=5e-3)


@pytest.mark.parametrize(
    ("code", "fixed"),
    [
        ("x / sqrt(x*x + 1e-6)", "x / fp16(sqrt(fp32(x)*x + 1e-6))"),
        ("x / (x**2 + 1).sqrt()  # a note", "x / (x.float()**2 + 1).sqrt().half()  # a note"),
        ("np.sqrt(x * x)", "np.sqrt(x.astype(np.float32) * x).astype(np.float16)"),
        ("jnp.sqrt(x * x)", "jnp.sqrt(x.astype(jnp.float32) * x).astype(jnp.float16)"),
        ("tf.sqrt(x * x)", "tf.cast(tf.sqrt(tf.cast(x, tf.float32) * x), tf.float16)"),
        ("x *= x\nx.sqrt()", "x = x.float() * x\nx.sqrt().half()"),
        ("x.mul_(x)\nx.sqrt()", "x = x.float().mul_(x)\nx.sqrt().half()"),
        ("(x.float() * x).half().sqrt()", "(x.float() * x).sqrt().half()"),
        ("(float)(x*x) * 2.0f", "(float)((float)x*x) * 2.0f"),
        (
            "half s = __hmul(x, x);\nhalf r = hsqrt(s);",
            "float s = ((float)x * (float)x);\nhalf r = __float2half(sqrtf(s));",
        ),
        (
            "mediump float s = x * x;\nreturn inversesqrt(s);",
            "highp float s = fp32(x) * x;\nreturn fp16(inversesqrt(s));",
        ),
    ],
)
def test_a_fix_is_the_smallest_and_is_in_the_visitors_language(code, fixed):
    evaluation = fv.evaluate(code, "fp16", {"x": 300})
    assert evaluation.fix.code == fixed
    again = fv.evaluate(fixed, "fp16", {"x": 300})
    assert (again.rules, tuple(again.values)) == (evaluation.rules, evaluation.fix.values)
    assert again.relative_error < 1e-3


@pytest.mark.parametrize(
    ("code", "format", "words"),
    [
        ("x * x", "fp16", "With the result left in fp32, this code gives 90000"),
        ("cos(x * 53.2)", "bf16", "With one part in fp32"),
        ("cos(y)", "bf16", "No cast mends it. With the variables stored in fp32, not bf16"),
        ("exp(x) / exp(x)", "fp16", None),  # fp32 overflows too
        ("x + 1", "fp16", None),
        ("sqrt(-x)", "fp16", None),
    ],
)
def test_only_a_fix_that_works_is_offered(code, format, words):
    fix = fv.evaluate(code, format, {"x": 300, "y": 15962}).fix
    assert fix.finding.startswith(words) if words else fix is None


def test_threads_do_not_disturb_each_others_precision():
    def work(results, code):
        results += [fv.evaluate(code, "fp64").true for _ in range(30)]

    codes = ["exp(1e-300) - exp(2e-300)", "sin(1)"] * 2
    results, before = [[] for _ in codes], flint.ctx.prec
    threads = [
        threading.Thread(target=work, args=pair) for pair in zip(results, codes, strict=True)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [set(some) for some in results] == [{fv.evaluate(c, "fp64").true} for c in codes]
    assert flint.ctx.prec == before
