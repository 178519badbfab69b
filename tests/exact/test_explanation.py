from fractions import Fraction

import gmpy2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import MPFR_MODES, mpfr_round

import floatviz as fv

NEAR_THE_ENDS = st.builds(
    lambda edge, nudge, sign: sign * edge * (1 + Fraction(nudge, 2**14)),
    st.sampled_from([Fraction(2) ** n for n in (-25, -24, -14, 0, 16)]),
    st.integers(-20, 20),
    st.sampled_from([1, -1]),
)


@settings(max_examples=1500)
@given(NEAR_THE_ENDS | st.fractions(), st.sampled_from(list(MPFR_MODES)))
def test_flags_and_neighbours_follow_ieee_754(value, mode):
    result = fv.round_number(value, "fp16", mode=mode)
    unbounded = abs(
        gmpy2.mpfr(gmpy2.mpq(value), 0, gmpy2.context(precision=11, round=MPFR_MODES[mode]))
    )
    inexact = mpfr_round(value, "fp16", mode) != value
    flags = {
        "overflow": unbounded > 65504,
        "underflow": inexact and unbounded < 2**-14,
        "inexact": inexact,
    }
    assert result.flags == tuple(name for name, raised in flags.items() if raised)
    assert [float(result.below), float(result.above)] == [
        mpfr_round(value, "fp16", way) for way in ("down", "up")
    ]
    assert (result.cut.kept + result.cut.dropped) * result.cut.gap == abs(value)


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (("0.5", "fp16"), "holds 0.5 exactly"),
        (("0.1", "fp16"), "less than half a gap, so 0.0999755859375"),
        (("-0.1", "bf16"), "more than half a gap, so -0.10009765625"),
        (("2049", "fp16"), "even (0): 2048"),
        (("2049", "fp16", "nearest-away"), "farther from zero: 2050"),
        (("0.999", "bf16"), "more than half a gap, so 1 is the nearer neighbour; the step carries"),
        (("2^-14-2^-26", "fp16"), "more than half a gap"),
        (("3.5", "e8m0"), "more than half a gap, so 4"),
        (("-0.1", "fp16", "up"), "neighbour above, -0.0999755859375"),
        (("1e-8", "fp16"), "underflowed to zero"),
        (("65519", "fp16"), "less than half a gap, so 65504"),
        (("65520", "fp16"), "it becomes inf"),
        (("1e5", "fp16", "toward-zero"), "toward zero stops it at 65504"),
        (("465", "e4m3fn"), "no infinity to go to, it becomes NaN"),
        (("465", "e4m3fn", "nearest-even", True), "saturation stops it at 448"),
        (("100", "e2m1fn"), "always saturates"),
        (("-0", "e4m3fnuz"), "only one zero"),
        (("0", "e8m0"), "has no zero"),
        (("-1", "e8m0"), "no sign bit"),
        (("2048.5", "fp16", "stochastic"), "chance of"),
    ],
)
def test_reasons(arguments, phrase):
    number, format, *options = arguments
    named = dict(zip(("mode", "saturate"), options, strict=False))
    assert phrase in fv.round_number(number, format, **named).reason
