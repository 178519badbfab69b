"""The cause that a sum's finding names is the one that an experiment finds."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import floatviz as fv
from floatviz.exact.formats import FORMATS
from floatviz.simulate.arithmetic import Stage
from floatviz.simulate.sums.method import ORDERS
from floatviz.studies.sums.causes import shares
from floatviz.studies.sums.comparisons import judge_libraries, try_remedies

FUSED_FP64 = {"storage": "fp64", "fused": True}


def test_a_stall_that_costs_little_is_not_blamed():
    assert repr(fv.accumulate([256, *[3] * 8, "0.1", "0.1"], "bf16")) == (
        "11 terms in bf16 give 288, not 280.2: each 3 counts as 4 in 8 additions, starting with "
        "addition 2, where 256 + 3 is rounded to 260. That adds 8; all other rounding takes away "
        "0.2."
    )


def test_a_total_that_is_too_high_is_not_blamed_on_a_rounding_down():
    assert repr(fv.accumulate([3], repeat=1200)) == (
        "1,200 additions of 3 in fp16 give 4116, not 3600: each 3 counts as 4 in 517 additions, "
        "starting with addition 684, where 2048 + 3 is rounded to 2052. That adds 517; all other "
        "rounding takes away 1."
    )


@pytest.mark.parametrize(
    ("values", "options", "words"),
    [
        (
            [1] * 3000,
            {},
            "from addition 2,049 the sum stalls at 2048 for good. That takes away 952.",
        ),
        ([2048, 1, 1, 1, 500], {}, "stalls at 2048 while 3 additions are lost"),
        ([2048, 3, 5, 7, 9], {"mode": "up"}, "4 additions are rounded up, and none the other way"),
        ([2048, 0.5, 4, 0.5, 4, 0.5, 4], {}, "in 3 additions one number is too small"),
        (
            [1],
            {"start": 2048},
            "1 addition of 1 to 2048 in fp16 gives 2048, not 2049: it goes wrong",
        ),
        ([-3] * 1200, {}, "each -3 counts as -4 in 517 additions"),
        ([3] * 1200, {"mode": "down"}, "each 3 counts as 2 in 518 additions"),
        ([3] * 1200, {"mode": "stochastic"}, " up and "),
        ([3] * 3000, {"order": "blocked", "block": 1}, "blocks of 1, give"),
        ([2048, 0.5], {"order": "kahan"}, "last correction, of 0.5, is never added"),
        ([1, 4096, -4096], {"order": "kahan"}, "corrections are themselves rounded"),
        ([-48, 65504, 0], {"order": "kahan"}, "correction leaves the range of fp16"),
        ([200] * 512, {}, "addition 338 overflows, since fp16 ends at ±65504."),
        ([200] * 512, {"saturate": True}, "give 65504, not 102400: addition 338 overflows"),
        ([1] * 9000, {"mode": "up"}, "Without the roundings before it, the sum would be only"),
        ([1e308] * 9, {"storage": "fp64", "mode": "down"}, "addition 2 overflows"),
        ([200] * 512, {"accumulator": "fp32", "output": "fp16"}, "102400 is out of the range"),
        (
            [3] * 1001,
            {"accumulator": "fp32", "output": "fp16"},
            "3003 is rounded to the fp16 output",
        ),
        (["0.1"], {"repeat": 1000, "accumulator": "fp32"}, "0.1 is stored as 0.0999755859"),
        (["0.1", "0.2"], {"accumulator": "fp32"}, "the terms are rounded to fp16"),
        ([1000.5, 2000.25, 3.5], {}, "No fp16 value is nearer."),
        ([0], {"start": 2049}, "the start is rounded to 2048"),
        ([47, -2208], {"factors": [47, 1]}, "the products are rounded to fp16"),
        (["0.1"], {"factors": 4, "accumulator": "fp32"}, "the factors are rounded to fp16"),
        ([4097, 1, 1], {"start": 0, "output": "fp16"}, "the sum stalls"),
        ([2049, 1], {}, "no one step is to blame"),
        ([40000, 40000, 1e9], {}, "a term is out of the range of fp16"),
        ([300], {"factors": 300}, "a product is out of the range of fp16"),
        ([1], {"start": 1e9}, "the start is out of the range"),
        ([1, -1], {"storage": "e8m0"}, "e8m0, which has no negative numbers"),
        (["1e-9"], {"repeat": 5}, "give 0, not 5e-9: 1e-9 is stored as 0"),
        ([math.nan], {}, "the true sum is nan."),
        (["1e999999"], {}, "gives inf. A number here is too far out"),
        ([0.1], {**FUSED_FP64, "factors": 0.3}, "the fused additions are rounded to fp64"),
        ([1e200], {**FUSED_FP64, "factors": 1e200}, "the running sum is out of the range of fp64"),
        ([1 + 2**-30], {**FUSED_FP64, "factors": 1 - 2**-30, "start": -1}, "is exactly right."),
        ([], {}, "0 terms in fp16 give 0, which is exactly right."),
        ([2048, 1, 3], {}, "exactly right, though some steps on the way were rounded."),
    ],
)
def test_the_words_of_each_cause(values, options, words):
    assert words in fv.accumulate(values, **options).finding


def lists(seed):
    random = np.random.default_rng(seed)
    yield [256, *[3] * 8, 0.1, 0.1]
    yield [*[3] * 100, *[0.25] * 20]
    yield [300, *[0.75] * 30, -300]
    yield random.normal(size=50).tolist()
    yield random.lognormal(0, 3, 50).tolist()
    yield random.integers(-200, 256, 40).tolist()
    yield [512, *random.integers(0, 4, 30).tolist()]


@pytest.mark.parametrize("mode", fv.Mode)
@pytest.mark.parametrize("order", ORDERS)
def test_taking_the_cause_away_mends_the_sum(order, mode):
    """The experiment is redone in Fractions, from each addition as the exact path rounds it."""
    named = 0
    for values in lists(ORDERS.index(order)):
        total = fv.accumulate(values, "bf16", order=order, mode=mode, block=4)
        cause, error = total.cause, total.error
        assert (cause is None) == (error == 0) and sum(shares(total).values()) == error
        if cause is None or cause.stage is None:
            assert all(abs(error - part) >= abs(error) / 2 for part in shares(total).values())
            continue
        steps = [total.addition(number + 1) for number in range(len(values))]
        share = share_of(cause, steps, total)
        assert cause.share == pytest.approx(share) and abs(error - share) < abs(error) / 2
        named += 1
    assert named >= 3


def share_of(cause, steps, total):
    if cause.stage is Stage.VALUES:
        return total.true_as_stored - total.true
    if total.method.order == "kahan":
        if "last correction" not in cause.clause:
            return Fraction(total.held) - total.true_as_stored
        last, mode = steps[-1], total.method.mode
        if mode == "stochastic":  # the correction's own draws are not on show
            return cause.share
        moved = fv.round_number(last.rounded.value - last.left.value, "bf16", mode=mode)
        return fv.round_number(moved.value - last.right.value, "bf16", mode=mode).value
    if (group := cause.additions) is None:
        return sum(step.rounded.error for step in steps)
    first, later = steps[group.addition - 1], steps[group.addition - 1 :]
    if "too small" in cause.clause:
        later = [one for one in later if one.rounded.value in (one.left.value, one.right.value)]
    elif "stalls" in cause.clause:
        later = [one for one in later if one.rounded.value == one.left.value == first.left.value]
    elif "counts as" in cause.clause:
        same = (first.right, first.rounded.error)
        later = [one for one in later if (one.right, one.rounded.error) == same]
    return sum([step.rounded.error for step in later if step.rounded.error][: group.size])


edges = st.sampled_from(
    ["0", "-0", "1", "3", "-1/3", "6e-8", "448", "65504", "-65504", "1e308", "-1e400", "inf", "nan"]
)
formats = st.sampled_from(list(FORMATS))


@settings(max_examples=1500)
@given(
    st.lists(edges, max_size=5),
    st.fixed_dictionaries(
        {"order": st.sampled_from(ORDERS), "mode": st.sampled_from(fv.Mode), "storage": formats},
        optional={
            **dict.fromkeys(["accumulator", "output"], formats),
            **dict.fromkeys(["start", "factors"], edges),
            **dict.fromkeys(["saturate", "fused"], st.booleans()),
            "repeat": st.integers(1, 20),
        },
    ),
)
def test_any_sum_has_a_finding(values, options):
    try:
        total = fv.accumulate(values, **options)
        finding = total.finding
    except fv.InputError as error:
        is_too_wide = options["storage"] == "fp64" and options["order"] != "sequential"
        assert "has no NaN" in str(error) or (is_too_wide and "sequential order" in str(error))
        return
    assert finding.endswith((".", "…")) and "addition 0" not in finding
    assert ("exactly right" in finding) == (total.error == 0)
    if total.cause and total.cause.share is not None:
        assert abs(total.error - total.cause.share) < abs(total.error) / 2


def test_the_remedies_that_are_named_were_tried():
    remedies = try_remedies(fv.accumulate([3] * 1200))
    assert remedies.finding.startswith("The sum comes out exact with an fp32 accumulator, pairwise")
    for attempt in remedies.attempts:
        if attempt.changes:
            assert fv.accumulate([3] * 1200, **dict(attempt.changes)) == attempt.result
    assert "<td>smallest first</td>" in remedies._repr_html_()
    assert "already exact" in try_remedies(fv.accumulate([1, 2])).finding
    assert "None of these" in try_remedies(fv.accumulate(["0.1"], mode="stochastic")).finding
    assert "itself inf" in try_remedies(fv.accumulate(["inf"])).finding


def test_a_library_that_cannot_add_a_format_is_named():
    judged = judge_libraries(fv.accumulate([1, 2], "e5m2"), {"np.sum 2": 3.0, "torch.sum 2": None})
    assert judged.finding.startswith("np.sum returns 3 and torch.sum cannot add e5m2 on the CPU")
