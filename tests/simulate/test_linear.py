import math
from fractions import Fraction

import gmpy2
import ml_dtypes
import numpy as np
import pytest
from references import MPFR_MODES, mpfr_context, mpfr_round, same_floats, shared_checks

import floatviz as fv


def mpfr_linear(x, w, bias, storage, accumulator, output, mode, fused):
    context = mpfr_context(accumulator, mode)

    def stored(value):
        return gmpy2.mpfr(mpfr_round(float(value), storage, mode), 53)

    def cell(row, weights, offset):
        total = gmpy2.mpfr(0)
        for a, b in zip(map(stored, row), map(stored, weights), strict=True):
            total = context.fma(a, b, total) if fused else context.add(total, context.mul(a, b))
        return mpfr_round(float(context.add(total, stored(offset))), output, mode)

    return [[cell(row, *column) for column in zip(w, bias, strict=True)] for row in x]


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("mode", MPFR_MODES)
@pytest.mark.parametrize(
    ("storage", "accumulator", "output"),
    [
        ("bf16", "fp32", "bf16"),
        ("fp16", "fp16", "fp16"),
        ("bf16", "bf16", "fp32"),
        ("fp32", "fp16", "fp32"),
        ("fp32", "fp32", "fp32"),
        ("fp32", "e9m40", "fp64"),
        ("fp32", "fp64", "fp64"),
        ("fp64", "fp64", "fp64"),
        ("fp64", "e11m51", "fp64"),
        ("fp64", "bf16", "fp64"),
    ],
)
def test_against_mpfr_from_underflow_to_overflow(storage, accumulator, output, mode, fused):
    random = np.random.default_rng(5)
    top = fv.get_format(storage).max_exponent
    for exponent, spread in [(0, 1), (0, top // 2), (top // 2, 2), (-top // 2 - 5, 6), (-top, 3)]:
        x, w = (
            np.ldexp(
                random.normal(size=(rows, 5)),
                exponent + random.integers(-spread, spread, (rows, 5)),
            )
            for rows in (6, 19)
        )
        x[0, 1], x[1], w[0], w[1, :2], x[2, :2] = np.inf, -0.0, 0, w[1, 0], (x[2, 0], -x[2, 0])
        bias = np.where(np.arange(19) % 2, w[:, 0], 0)
        ours = fv.simulate_linear(
            x, w, bias, storage, accumulator=accumulator, output=output, mode=mode, fused=fused
        )
        assert same_floats(ours, mpfr_linear(x, w, bias, storage, accumulator, output, mode, fused))


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("mode", [*MPFR_MODES, "nearest-away"])
@pytest.mark.parametrize("name", ["fp16", "fp32", "fp64"])
def test_sums_a_hair_from_a_tie_or_a_value(name, mode, fused):
    gap = float(fv.get_format(name).epsilon)
    factors = [sign * (1 + nudge * gap) for sign in (1, -1) for nudge in (-0.5, 0, 1)]
    small = [
        size * (1 + nudge * gap) for size in (gap, gap / 2, gap / 4, 2**-14) for nudge in (-1, 0, 1)
    ]
    x, w = [[1, a] for a in factors], [[1, b] for b in small]
    ours = fv.simulate_linear(
        x, w, None, name, accumulator=name, output=name, mode=mode, fused=fused
    )

    def expected(a, b):
        product = Fraction(a) * Fraction(b)
        return mpfr_round(
            1 + (product if fused else Fraction(mpfr_round(product, name, mode))), name, mode
        )

    assert same_floats(ours, [[expected(a, b) for b in small] for a in factors])


def test_reported_dot_products():
    for check in shared_checks("dot"):
        if check["order"] == "sequential":
            x, w = (check[side] * check["repeat"] for side in "ab")
            formats = {role: check[role] for role in ("storage", "accumulator", "output")}
            assert fv.simulate_linear(x, [w], **formats).tolist() == [float(check["value"])]


@pytest.mark.parametrize("name", ["fp16", "fp64"])
def test_stochastic_sums_keep_terms_that_nearest_loses(name):
    term = float(fv.get_format(name).epsilon) / 1024
    x, w = np.ones((1, 4097)), np.tile([1] + [term] * 4096, (200, 1))
    assert (fv.simulate_linear(x, w, None, name, accumulator=name) == 1).all()
    runs = [
        fv.simulate_linear(x, w, None, name, accumulator=name, mode="stochastic", seed=4)
        for _ in range(2)
    ]
    assert (runs[0] == runs[1]).all()
    assert math.isclose((runs[0] - 1).mean(), 4096 * term, rel_tol=0.15)


def test_shapes_follow_torch():
    assert fv.simulate_linear(np.ones((2, 3, 4)), np.ones((5, 4))).shape == (2, 3, 5)
    assert fv.simulate_linear(np.ones((2, 0)), np.ones((1, 0)), [3]).tolist() == [[3], [3]]
    with pytest.raises(ValueError, match=r"\(2, 3\) and \(3, 2\)"):
        fv.simulate_linear(np.ones((2, 3)), np.ones((3, 2)))
    with pytest.raises(ValueError, match="bias must have shape"):
        fv.simulate_linear(np.ones((2, 3)), np.ones((4, 3)), [1, 2])


def test_a_wide_layer_matches_numpy_in_fp16():
    x, w = (
        np.random.default_rng(rows).normal(size=(rows, 7)).astype(np.float16) for rows in (3, 523)
    )
    expected = np.cumsum(x[:, None] * w, axis=-1)[..., -1]
    assert same_floats(fv.simulate_linear(x, w, None, "fp16", accumulator="fp16"), expected)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32])
def test_a_layer_that_cannot_overflow_matches_numpy_down_to_zero(dtype):
    random, format = np.random.default_rng(0), fv.get_format(dtype)
    for size in (1, math.sqrt(format.smallest_normal), math.sqrt(format.smallest)):
        x, w = (random.normal(size=(2, 40, 50)) ** 3 * size / 4).astype(dtype)
        x[0], w[0] = -0.0, -abs(w[0])
        expected = np.cumsum(x[:, None] * w + dtype(0), axis=-1)[..., -1]
        assert same_floats(fv.simulate_linear(x, w, storage=dtype, accumulator=dtype), expected)
