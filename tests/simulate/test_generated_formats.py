"""Every kernel and shortcut against the exact path, on formats that nobody has named.

The exact path is in turn checked against a search through the codes of each small format.
"""

import math
from fractions import Fraction
from functools import reduce

import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from references import DETERMINISTIC_MODES, same_floats

import floatviz as fv
from floatviz.exact.arithmetic import add, multiply
from floatviz.exact.values import from_float

UNSIGNED = fv.Format("u", 8, 3, 127, signed=False)
# Nearest-even has the shortcuts, so it is drawn as often as the others together.
modes = st.just("nearest-even") | st.sampled_from(DETERMINISTIC_MODES)
seeds = st.integers(0, 2**32)


@st.composite
def formats(draw, exponents=(2, 3, 4, 5, 8, 9, 11), fractions=None):
    """Half of them are IEEE's in all but width, and the rest differ from it in any way."""
    exponent_bits = draw(st.sampled_from(exponents))
    edges = [0, 1, 3, 7, 10, 11, 12, 21, 22, 23, 24, 25, 26, 50, 51, 52]
    fraction_bits = draw(st.sampled_from(fractions or edges))
    layout = {"bias": 2 ** (exponent_bits - 1) - 1}
    if draw(st.booleans()):
        layout["bias"] += draw(st.sampled_from([0, 0, 1, -1, 60, -60, 110, -110, 600, -600]))
        layout["specials"] = draw(st.sampled_from(fv.Specials))
        layout["signed"] = draw(st.booleans())
        layout["has_zero"] = layout["signed"] or fraction_bits > 0 or draw(st.booleans())
    try:
        return fv.Format("generated", exponent_bits, fraction_bits, **layout)
    except fv.InputError:
        assume(False)


def telling_numbers(format, seed):
    """Values of the format, the ties between them and their neighbours, and the far ends."""
    last = format.largest_code
    codes = [0, 1, 1 << format.fraction_bits, last - 1, last]
    codes += np.random.default_rng(seed).integers(0, last, 6).tolist()
    stored = [fv.decode(code, format) for code in codes]
    sizes = np.array([float(x) + share * float(x.gap) for x in stored for share in (0, 0.5, 1)])
    sizes = np.r_[sizes, np.nextafter(sizes, 0), np.nextafter(sizes, np.inf), 1, 1e308, np.inf]
    return np.r_[sizes, -sizes, np.nan]


def rounded(value, format, **options):
    """By the exact path, but as in an array, where NaN stays NaN even if the format has none."""
    if value != value:
        return math.nan
    return fv.round_number(value, format, **options).value


@settings(max_examples=300)
@given(formats(), modes, st.booleans(), st.sampled_from([np.float32, np.float64]), seeds)
@example(UNSIGNED, "nearest-even", False, np.float32, 0)
@example(fv.Format("shifted", 8, 3, 126), "nearest-even", False, np.float32, 0)
@np.errstate(over="ignore")
def test_arrays_round_as_single_numbers_do(format, mode, saturate, dtype, seed):
    numbers = telling_numbers(format, seed).astype(dtype)
    options = {"mode": mode, "saturate": saturate}
    expected = [float(rounded(number, format, **options)) for number in numbers.tolist()]
    assert same_floats(fv.round_array(numbers, format, **options), expected)


@given(formats(exponents=(2, 3, 4), fractions=(0, 1, 2, 3)), seeds)
def test_the_neighbours_are_those_that_a_search_finds(format, seed):
    stored = [fv.decode(code, format) for code in range(2**format.width)]
    values = [x.value for x in stored if x.is_finite]
    assert max(values) == format.largest and min(x for x in values if x > 0) == format.smallest
    assert format.first_missing_integer == min(set(range(1, 99)) - set(values))
    for number in telling_numbers(format, seed).tolist():
        if min(values) <= number <= max(values):
            result = fv.round_number(number, format)
            assert result.below.value == max(x for x in values if x <= number)
            assert result.above.value == min(x for x in values if x >= number)
            assert abs(result.error) == min(abs(Fraction(x) - Fraction(number)) for x in values)


@st.composite
def arithmetics(draw):
    storage = draw(formats())
    accumulator = draw(st.just(storage) | formats() | st.sampled_from(["fp16", "fp32", "fp64"]))
    options = {"mode": draw(modes), "saturate": draw(st.booleans())}
    return storage, fv.get_format(accumulator), options


def exact_sum(terms, accumulator, mode, **options):
    def plus(total, term):
        return rounded(add(total, term, fv.Mode(mode)), accumulator, mode=mode, **options)

    return float(reduce(plus, terms, rounded(0, accumulator)))


def near(size, format, random, shape):
    """Numbers of about one size with few bits, so that ties are common. Signed if they may be."""
    whole = random.integers(-40 if format.signed else 0, 41, shape)
    return whole * size * 2.0 ** random.integers(-format.precision - 6, -4, shape)


@settings(max_examples=300)
@given(arithmetics(), seeds)
@np.errstate(over="ignore", invalid="ignore")
def test_sums_add_as_single_numbers_do(arithmetic, seed):
    storage, accumulator, options = arithmetic
    random = np.random.default_rng(seed)
    for size in (accumulator.smallest_normal * 8, 1, accumulator.largest / 4, accumulator.largest):
        values = near(float(min(size, accumulator.largest)), accumulator, random, 25)
        terms = [rounded(value, storage, **options) for value in values.tolist()]
        ours = fv.accumulate(values, storage, accumulator=accumulator, **options).held
        assert same_floats(ours, exact_sum(terms, accumulator, **options))


@settings(max_examples=300)
@given(arithmetics(), st.booleans(), seeds)
@np.errstate(over="ignore", invalid="ignore")
def test_layers_add_as_single_numbers_do(arithmetic, fused, seed):
    storage, accumulator, options = arithmetic
    assume(accumulator.has_zero)
    random = np.random.default_rng(seed)
    sizes = [1, math.sqrt(accumulator.smallest_normal), math.sqrt(accumulator.largest)]
    for size in (*sizes, float(storage.smallest_normal), float(storage.largest)):
        sides = near(size, storage, random, (4, 5)) * random.uniform(1, 2, (4, 5))
        x, *w = fv.round_array(sides, storage, **options).tolist()
        expected = []
        for row in w:
            products = [multiply(from_float(a), from_float(b)) for a, b in zip(x, row, strict=True)]
            if not fused:
                products = [rounded(product, accumulator, **options) for product in products]
            expected.append(exact_sum(products, accumulator, **options))
        stages = {"storage": storage, "accumulator": accumulator, "output": "accumulator"}
        ours = fv.simulate_linear(x, w, **stages, **options, fused=fused)
        assert same_floats(ours, expected)


def test_a_negative_number_is_nan_in_an_unsigned_format():
    assert fv.round_number(-1, UNSIGNED).kind == "nan"
    assert np.isnan(fv.round_array(np.float32([-1]), UNSIGNED)).all()


@pytest.mark.parametrize(
    ("layout", "words"),
    [
        ((12, 3, 2047), "2 to 11 exponent bits"),
        ((5, 53, 15), "up to 52 fraction bits"),
        ((5, 0, 15), "tell NaN from infinity"),
        ((8, 3, 2000), "within those of fp64"),
        ((11, 3, 1023, fv.Specials.NONE), "within those of fp64"),
        ((4, 3, 7, fv.Specials.NONE, False), "no sign bit"),
        ((4, 3, 7, fv.Specials.NAN_ON_TOP, False, False), "may lack zero"),
        ((4, 3.0, 7), "fraction_bits must be of type int"),
        ((4, 3, 7, "ieee"), "specials must be of type Specials"),
    ],
)
def test_a_format_that_cannot_be_honoured_is_refused(layout, words):
    with pytest.raises(fv.InputError, match=words):
        fv.Format("odd", *layout)
