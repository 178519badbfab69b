import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import DTYPES, search_round

from floatviz import InputError, get_format
from floatviz.simulate.casts import cast_damage, profile
from floatviz.studies.tensor.scales import SafeScales

EDGES = [65519.99, 65520, 2.0**-25, 2.0**-14 - 2.0**-25, 464, 465, 7, 6.9, 0, 1e-45, 3e38]
TENSORS = st.lists(st.floats(width=32) | st.sampled_from(EDGES), min_size=1, max_size=8).map(
    lambda values: np.array(values, np.float32)
)
NAMES = st.sampled_from(["fp16", "bf16", "e4m3fn", "e5m2", "e5m2fnuz"])


def damage_of(x, name, exponent=0):
    return cast_damage(x, profile(x), get_format(name), exponent)


@given(TENSORS)
def test_a_profile_counts_every_value(x):
    held, sizes = profile(x), [abs(float(v)) for v in x if v and np.isfinite(v)]
    assert (held.zeros, held.not_finite) == ((x == 0).sum(), (~np.isfinite(x)).sum())
    assert (held.smallest, held.largest) == (min(sizes, default=0), max(sizes, default=0))
    exponents = [math.frexp(size)[1] - 1 for size in sizes]
    assert held.binades == {exponent: exponents.count(exponent) for exponent in exponents}


@given(TENSORS, NAMES, st.integers(-40, 40) | st.just(0))
def test_damage_matches_a_search_of_the_formats_values(x, name, exponent):
    scaled = [float(v) * 2.0**exponent for v in x if v and np.isfinite(v)]
    pairs = [(v, search_round(v, name, "nearest-even")) for v in scaled]
    finite = [(v, result) for v, result in pairs if math.isfinite(result)]
    ours = damage_of(x, name, exponent)
    assert ours.overflowed == len(pairs) - len(finite)
    assert ours.vanished == sum(result == 0 for _, result in finite)
    normal = get_format(name).smallest_normal
    assert ours.subnormal == sum(0 < abs(result) < normal for _, result in finite)
    if finite:
        noise = sum((Fraction(result) - Fraction(v)) ** 2 for v, result in finite)
        assert ours.relative_error == pytest.approx(
            math.sqrt(noise / sum(v * v for v, _ in finite))
        )
    else:
        assert ours.relative_error is None


@given(TENSORS.map(lambda x: x.astype(float)), NAMES | st.just("e2m1fn"))
def test_safe_scales_are_the_exact_ends(x, name):
    safe = SafeScales(profile(x), get_format(name)).ends
    if safe is None:
        assert not x[np.isfinite(x)].any()
        return
    for step, harmed in ((0, False), (1, True)):
        assert bool(damage_of(x, name, safe.none_overflow_to + step).overflowed) == harmed
        assert bool(damage_of(x, name, safe.none_vanish_from - step).vanished) == harmed
        low = damage_of(x, name, safe.all_normal_from - step)
        assert bool(low.vanished + low.subnormal) == harmed


def test_a_long_tensor_matches_numpy():
    x = np.random.default_rng(0).lognormal(-10, 3, 200_001).astype(np.float32)
    result = x.astype(DTYPES["fp16"]).astype(float)
    ours = damage_of(x, "fp16")
    assert ours.vanished == (result == 0).sum() > 0
    assert ours.relative_error == pytest.approx(
        np.linalg.norm(result - x) / np.linalg.norm(x.astype(float))
    )


def test_formats_that_clip_and_the_ends_of_float64():
    assert damage_of(np.array([6.9, 7, -100]), "e2m1fn").overflowed == 2
    assert damage_of(np.array([1e300, 2049]), "fp16").relative_error == pytest.approx(1 / 2049)
    assert damage_of(np.array([1e308, 5e-324]), "fp64", 1)[:3] == (1, 1, 0)
    with pytest.raises(InputError, match="holds scales"):
        damage_of(np.ones(2), "e8m0")
