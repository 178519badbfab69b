import math
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import reduce
from itertools import product

import gmpy2
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import (
    DETERMINISTIC_MODES,
    MPFR_MODES,
    mpfr_context,
    mpfr_round,
    same_floats,
    search_round,
    shared_parameters,
)

from floatviz.exact.errors import InputError
from floatviz.exact.modes import Mode
from floatviz.simulate.sums.method import ORDERS, checked_method
from floatviz.simulate.sums.terms import CHUNK, Generated
from floatviz.studies.sums.comparisons import try_remedies
from floatviz.studies.sums.total import Total, accumulate


def in_order_of(order, plus, terms, start, block=3):
    """Each order, as a textbook writes it."""

    def tree(part):
        half = len(part) // 2
        return plus(tree(part[:half]), tree(part[half:])) if half else part[0]

    if order == "pairwise":
        return plus(start, tree(terms))
    if order == "blocked":
        terms = [reduce(plus, terms[at : at + block]) for at in range(0, len(terms), block)]
    if order == "kahan":
        excess = 0.0
        for term in terms:
            corrected = plus(term, -excess)
            total = plus(start, corrected)
            start, excess = total, plus(plus(total, -start), -corrected)
        return start
    return reduce(plus, sorted(terms, key=abs) if order == "sorted" else terms, start)


def mpfr_plus(name, mode):
    if mode not in MPFR_MODES:
        return lambda a, b: (
            mpfr_round(Fraction(a) + Fraction(b), name, mode)
            if math.isfinite(a) and math.isfinite(b) and a != -b
            else a + b
        )
    context = mpfr_context(name, mode)
    return lambda a, b: float(context.add(gmpy2.mpfr(a, 53), gmpy2.mpfr(b, 53)))


def awkward_lists(name, seed):
    """Walks across powers of two, on ties, among the subnormals and into overflow."""
    random, format = np.random.default_rng(seed), checked_method(name).storage
    least, most, epsilon = float(format.smallest), float(format.largest), float(format.epsilon)
    yield random.normal(size=60)
    yield np.r_[1, random.integers(-6, 7, 60) * epsilon / 4]
    yield np.r_[-2, random.integers(-3, 4, 60) * epsilon / 2 * (1 + 2.0**-52)]
    yield np.r_[1, random.choice([-1, 1], 20) * 2.0 ** random.integers(-1074, -20, 20)]
    yield random.integers(-9, 10, 60) * max(least / 4, 5e-324)
    yield np.r_[float(format.smallest_normal), random.integers(-9, 10, 60) * least]
    yield np.r_[most, random.integers(-3, 4, 30) * (most * epsilon / 4)]
    yield random.normal(size=40) * (most / 8)
    yield np.array([-0.0, 1, -1, 0, -0.0])


@pytest.mark.parametrize("check", shared_parameters("sum", "dot"))
def test_reported_problems(check):
    total = accumulate(
        check.get("values") or check["a"],
        factors=check.get("b"),
        **{k: check[k] for k in ("storage", "accumulator", "output", "order", "start", "repeat")},
    )
    assert (float(total), total.code) == (float(check["value"]), int(check["code"], 16))


@pytest.mark.parametrize("mode", DETERMINISTIC_MODES)
@pytest.mark.parametrize("name", ["fp16", "bf16", "fp32", "fp64", "e2m1", "e8m50", "e11m3"])
def test_every_order_agrees_with_mpfr(name, mode):
    for values in awkward_lists(name, list(Mode).index(mode)):
        for storage in {name, "fp64"}:
            terms = [mpfr_round(x, storage, mode) if x else x for x in values.tolist()]
            for order in ORDERS:
                ours = accumulate(
                    values, storage, accumulator=name, order=order, mode=mode, block=3
                )
                theirs = in_order_of(order, mpfr_plus(name, mode), terms, 0.0)
                assert same_floats(float(ours), theirs), (storage, order, values)


@pytest.mark.parametrize("mode", DETERMINISTIC_MODES)
@pytest.mark.parametrize("name", ["e4m3fn", "e4m3fnuz", "e5m2fnuz", "e2m1fn", "e3m2fn"])
def test_formats_without_infinity(name, mode):
    def plus(a, b):
        return a + b if math.isnan(a + b) else search_round(a + b, name, mode)

    for values in awkward_lists(name, 7):
        terms = [search_round(x, name, mode) for x in values.tolist()]
        for order in ("sequential", "pairwise"):
            ours = float(accumulate(values, name, order=order, mode=mode))
            assert same_floats(ours + 0.0, in_order_of(order, plus, terms, 0.0) + 0.0)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
def test_long_sums_agree_with_numpy(dtype):
    values = np.random.default_rng(1).normal(size=2 * CHUNK + 7).astype(dtype)
    assert float(accumulate(values, dtype)) == np.cumsum(values)[-1]
    rising = values[np.argsort(np.abs(values.astype(float)), kind="stable")]
    assert float(accumulate(values, dtype, order="sorted")) == np.cumsum(rising)[-1]
    blocks = [np.cumsum(values[at : at + 999])[-1] for at in range(0, values.size, 999)]
    assert float(accumulate(values, dtype, order="blocked", block=999)) == np.cumsum(blocks)[-1]
    tree = in_order_of("pairwise", np.add, values, dtype(0))
    assert float(accumulate(values, dtype, order="pairwise")) == tree


@pytest.mark.parametrize("mode", MPFR_MODES)
@pytest.mark.parametrize(("storage", "fused"), list(product(["fp16", "fp64"], [False, True])))
def test_dot_products_agree_with_mpfr(storage, fused, mode):
    a, b = np.random.default_rng(2).normal(size=(2, 200))
    context, total = mpfr_context("fp16", mode), gmpy2.mpfr(0)
    for pair in zip(a.tolist(), b.tolist(), strict=True):
        x, y = (gmpy2.mpfr(mpfr_round(value, storage, mode), 53) for value in pair)
        total = context.fma(x, y, total) if fused else context.add(total, context.mul(x, y))
    ours = accumulate(a, storage, accumulator="fp16", mode=mode, factors=b, fused=fused)
    assert float(ours) == total


def test_wide_products_are_fused_across_chunks():
    a, b = np.random.default_rng(3).normal(size=(2, 7))
    repeat, context, total = CHUNK // 7 + 9, mpfr_context("fp64", "up"), gmpy2.mpfr(0)
    for x, y in list(zip(a.tolist(), b.tolist(), strict=True)) * repeat:
        total = context.fma(x, y, total)
    assert float(accumulate(a, "fp64", mode="up", factors=b, repeat=repeat, fused=True)) == total


finite = st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(st.tuples(finite, finite), max_size=20), st.integers(1, 3))
def test_the_true_sum_is_exact(pairs, repeat):
    a, b = np.array(pairs).reshape(-1, 2).T
    assert accumulate(a, repeat=repeat).true == repeat * sum(map(Fraction, a))
    products = sum(Fraction(x) * Fraction(y) for x, y in pairs)
    assert accumulate(a, factors=b, repeat=repeat).true == repeat * products


def test_the_true_sum_is_of_the_terms_as_typed():
    total = accumulate(["0.1", "1/3"], "fp16", accumulator="fp64", start="0.2", repeat=CHUNK + 3)
    assert total.true == Fraction(13, 30) * (CHUNK + 3) + Fraction(1, 5)
    stored = float(np.float16(0.1)) + float(np.float16(1 / 3))
    assert total.true_as_stored == Fraction(stored) * (CHUNK + 3) + Fraction(0.2)
    assert accumulate(["inf", "1e400"]).true == math.inf
    assert math.isnan(accumulate([math.inf, 1], factors=[0, 1]).true)
    assert accumulate([math.inf, -math.inf]).error is None


def test_the_true_sum_outlives_a_change_to_the_array():
    values = np.ones(5)
    total = accumulate(values)
    values[:] = 2
    assert (total.true, total.error) == (5, 0)


@settings(max_examples=150)
@given(
    st.lists(st.floats(width=16) | st.floats(-9, 9), min_size=1, max_size=12),
    st.sampled_from(["fp16", "bf16", "e5m2", "e4m3fn", "e8m0", "fp64"]),
    st.sampled_from(ORDERS),
    st.sampled_from(list(Mode)),
)
def test_the_trace_and_the_exact_additions_retell_the_fast_sum(values, name, order, mode):
    total = accumulate(values, name, order=order, mode=mode, block=2, seed=5, repeat=2)
    steps = [total.addition(number + 1) for number in range(2 * len(values))]
    assert same_floats(float(steps[-1].rounded), float(total))
    assert same_floats(float(total.trace.running[-1]) + 0.0, float(total) + 0.0)
    if all(step.left.is_finite and step.right.is_finite for step in steps):
        inexact = [step.number for step in steps if not step.rounded.is_exact]
        assert total.trace.tally.inexact.size == len(inexact)
        assert inexact[:1] == [e.addition for k, e in total.trace.events.items() if k == "inexact"]


def test_stochastic_sums_are_seeded_and_unbiased():
    totals = [float(accumulate([1], repeat=6000, mode="stochastic", seed=s)) for s in range(200)]
    assert len(set(totals)) > 30 and abs(np.mean(totals) - 6000) < 25
    long = accumulate(np.full(CHUNK + 50, 0.1), mode="stochastic", seed=3)
    assert float(long.addition(CHUNK + 50).rounded) == float(long)


def test_a_sum_does_not_wait_for_another():
    begun, may_end = threading.Event(), threading.Event()

    class Endless(Generated):
        def given(self):
            begun.set()
            may_end.wait()
            return super().given()

    long = Total(Endless("counting", 3), Fraction(0), checked_method())
    with ThreadPoolExecutor() as pool:
        pool.submit(repr, long)
        begun.wait()
        try:
            assert "give 3," in pool.submit(lambda: accumulate([1, 2]).finding).result(120)
        finally:
            may_end.set()


def test_adding_three():
    total = accumulate([3] * 1200)
    step = total.addition(683)
    assert total.trace.events == {"inexact": (683, 683)}
    assert (step.left.value, step.rounded.exact, step.rounded.value) == (2046, 2049, 2048)
    assert float(accumulate([3] * 1200, factors=1, fused=True)) == 4116
    assert accumulate([30] * 200).trace.events["inexact"].addition == 137
    mended = {one.name: float(one.result) for one in try_remedies(total).attempts}
    assert (
        mended["an fp32 accumulator"]
        == mended["pairwise order"]
        == mended["120 larger terms"]
        == 3600
    )


def test_the_harmonic_series_stalls_in_fp32():
    total = Total(Generated("harmonic", 3_000_000), Fraction(0), checked_method("fp32"))
    trace = total.trace
    assert float(total) == float(np.float32(15.403683))
    assert (trace.events["stall"].addition, trace.stall_lasts) == (2_097_152, True)
    assert len(trace.terms) < 500 and {2_097_151, 2_097_152} <= set(trace.terms)
    assert float(total.true) == math.fsum(1 / np.arange(1, 3_000_001)) == float(trace.true[-1])


@pytest.mark.parametrize(
    ("values", "settings", "events"),
    [
        ([1] * 3000 + [500], {}, {"inexact": 2049, "stall": 2049}),
        (
            [1] * 5000,
            {"storage": "bf16", "order": "blocked", "block": 2},
            {"inexact": 514, "stall": 514},
        ),
        ([40000, 40000, 1], {}, {"inexact": 2, "overflow": 2}),
        ([40000] * 2, {"mode": "toward-zero"}, {"inexact": 2, "overflow": 2}),
        ([1, math.nan, 1], {}, {"invalid": 2}),
        ([1, 0, 0, 0, 0], {}, {}),
        ([], {}, {}),
    ],
)
def test_events(values, settings, events):
    found = accumulate(values, **settings).trace.events
    assert {kind: event.addition for kind, event in found.items()} == events


@pytest.mark.parametrize("order", ORDERS)
def test_no_terms_leave_the_start(order):
    assert float(accumulate([], order=order, start="0.1")) == np.float16(0.1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"order": "random"}, "not an order"),
        ({"block": 0}, "block"),
        ({"seed": [1]}, "seed"),
        ({"repeat": 1.5}, "repeat"),
        ({"repeat": 10**9}, "up to"),
        ({"factors": [1, 2]}, "3 and 2"),
        ({"start": "soon"}, "not a number"),
        ({"storage": "fp64", "fused": True, "factors": 2, "order": "kahan"}, "Fused"),
    ],
)
def test_bad_input(settings, message):
    with pytest.raises(InputError, match=message):
        accumulate([1, 2, 3], **settings)


@pytest.mark.parametrize("values", [["1e999999"], [Fraction(1, 10**50 + k) for k in range(999)]])
def test_a_true_sum_that_is_out_of_reach_is_refused(values):
    with pytest.raises(InputError, match="exactly"):
        _ = accumulate(values).true


def test_a_sorted_sum_too_long_for_memory_is_refused():
    with pytest.raises(InputError, match="sorted sum can have up to 100,000,000 terms"):
        accumulate([1.0], repeat=10**9, order="sorted")
