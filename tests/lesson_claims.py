"""Every number in the built-in lessons, as the core computes it."""

import re
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

import floatviz as fv
from floatviz.exact.printing import about, brief
from floatviz.inputs.examples import example
from floatviz.simulate.gpus import GPUS
from floatviz.simulate.layers import Recipe
from floatviz.simulate.quantization.schemes import get_scheme
from floatviz.simulate.training.optimizer import FIRST_SCALE
from floatviz.studies.tensor.blocks import plant_outlier

FP16, BF16, FP32 = map(fv.get_format, ("fp16", "bf16", "fp32"))
_NUMBER = re.compile(r"(?<![\w.])(?<!\w-)(-?\d+(?:,\d{3})*(?:\.\d+)?(?:e-?\d+)?)(?!\w|\.\d|-bit)")


def numbers(text):
    """Those that stand alone: fp16 and H100 are names, and 2³ is 8."""
    text = text.replace("−", "-").replace("2³", "8").replace("2²", "4").replace("2¹¹", "2048")
    return {Fraction(found.replace(",", "")) for found in _NUMBER.findall(text)}


def states(text, result):
    """Whether a text holds a result, of which "1.31…" gives the first digits."""
    digits, cut, exponent = map(re.escape, result.partition("…"))
    more = r"\d*…?" * bool(cut)
    pattern = rf"(?<![\w.-]){digits}{more}{exponent}(?!\w|\.\d)"
    return re.search(pattern, text.replace("−", "-")) is not None


def stored(text, format, **options):
    return fv.round_number(text, format, **options)


def total(term, count, accumulator="fp16", **options):
    return fv.accumulate([term] * count, "fp16", accumulator=accumulator, **options)


def half(formula):
    return fv.evaluate(formula, "fp16", {"x": "3", "s": "0.1", "b": "-0.3"}).result.value


def gap_above(number, format):
    return stored(number, format).next_up().value - number


def first_missing(format):
    return next(n for n in range(1, 10**4) if stored(n, format).value != n)


def first_inexact(term, count):
    return total(term, count).trace.events["inexact"].addition


class Claims(NamedTuple):
    shown: list | None  # by the experiment; None where a device decides
    said: tuple = ()  # in the text, beyond the link's own numbers


_HALF_OF_13 = fv.decode(stored(13, "fp16").code - (1 << FP16.fraction_bits), "fp16")
_FRACTION = _HALF_OF_13.bits[6:9]
_BIASED = int(stored(13, "fp16").bits[1:6], 2)
_TINY = stored("0.000001", "fp16")
_DRIFTED, _THIRTIES = total(3, 1200).result.value, total(30, 200).result.value
_PI = stored("3.14", "bf16").value
_CUT_PI = stored("3.14", "bf16", mode="toward-zero").value
NATIVE, THROUGH_FLOAT = half("x*s + b"), half("fp16(fp32(x)*s + b)")
_COMPUTE_CAPABILITY = "5.3"  # from CUDA's manual


def error_in(scheme, tensor="weights"):
    """In percent, as Tensor prints it."""
    return about(100 * fv.quantize(example(tensor), scheme).relative_error)


def layer_error(inputs):
    """Of the outputs of Linear's random layer, with its weights in q4_0."""
    recipe = Recipe(24, inputs, 40, False, "normal", 1.0, 0, get_scheme("q4_0"))
    exact, quantized = (layer.x @ layer.w.T for layer in recipe.layers())
    return float(np.linalg.norm(quantized - exact) / np.linalg.norm(exact))


class Cost(NamedTuple):
    error: str  # in percent, as is the size
    size: str


# Running the built-in model takes seconds, so a test checks these, and importing them does not.
MODEL_COSTS = {
    "int4": Cost("23.6", "13"),
    "q4_0": Cost("8.8", "14.5"),
    "q8_0": Cost("0.569", "26.9"),
}
_SMALL = fv.quantize([3.5, 1.375, -2.125, 0.625], "int4")
_INT4_ENDS = _SMALL.scheme.elements[0], _SMALL.scheme.elements[-1]
_ALL_SHARE, _GROUPED = (
    plant_outlier(example("weights"), get_scheme("int4", per=per), 6, 20) for per in ("tensor", 32)
)
_Q4_0 = fv.quantize(example("weights"), "q4_0")
LAYER_ERROR = layer_error(4096)

trained = cache(fv.train)


def _over_fp32(recipe, digits):
    return Fraction(about(trained(recipe).loss / trained("fp32").loss, digits))


_IN_BF16, _UNSCALED = trained("bf16"), trained("fp16-unscaled", task="deep")
_STALLED, _LOST = _over_fp32("bf16", 2), round(100 * _IN_BF16.history.share_lost)
TYPICAL_WEIGHT = _IN_BF16.at(1000).weight()
_CHANGE, _GAP = about(TYPICAL_WEIGHT.change), about(stored(TYPICAL_WEIGHT.before, "bf16").gap)
_DIVIDED_BY_0 = trained("fp16").history.breakdown.zero_divisors
_VANISHED = round(100 * _UNSCALED.history.share_vanished)
_BYTES = int(sum(trained("bf16-mixed").bytes_per_parameter.values()))


def binary(number):
    """As a lesson writes it, such as 110.1."""
    digits = f"{int(Fraction(number) * 2**8):09b}"
    return f"{digits[:-8]}.{digits[-8:]}".rstrip("0").rstrip(".")


CLAIMS = {
    "binary": [
        Claims([Fraction(5)], (binary(5), *(2**place for place in (1, 2)))),
        Claims([Fraction("0.75")], (binary("0.75"), 2**-1, 2**-2, 2)),
        Claims([Fraction("1.6")], (int("011", 2) / 2**3, 2)),
        Claims([Fraction("6.25e-2"), "6.25 / 100"], (2,)),
        Claims([Fraction("6.5")], (binary("6.5"), binary(6.5 / 4), 2, 2**2)),
    ],
    "bits": [
        Claims(
            [2 * _HALF_OF_13.value],
            (
                *(_HALF_OF_13.value, f"1.{_FRACTION}", f"1{_FRACTION[:2]}.{_FRACTION[2]}"),
                *(FP16.bias, _BIASED, 2 ** (_BIASED - FP16.bias), 2 ** (_BIASED - FP16.bias - 1)),
            ),
        ),
        Claims(
            ["0.1000000014…", "0.100000000000000005…"],
            (brief(stored("0.1", "fp32").value).rstrip("…"),),
        ),
        Claims(
            [first_missing("fp16"), stored(2049, "fp16").value],
            (
                FP16.fraction_bits,
                FP16.precision,
                (2049).bit_length(),
                2048,
                gap_above(2048, "fp16"),
            ),
        ),
        Claims([stored(70000, "fp16").decimal], (FP16.largest,)),
        Claims(
            [_TINY.kind],
            (
                about(fv.decode(1 << FP16.fraction_bits, "fp16").value, 2),
                _TINY.code.bit_length(),
                about(fv.decode(1, "fp16").value / 2, 1),
            ),
        ),
    ],
    "formats": [
        Claims(
            [FP16.largest, FP16.precision, BF16.precision],
            (
                *(FP16.width, FP16.fraction_bits - BF16.fraction_bits, FP16.largest),
                *(about(BF16.largest, 2), about(FP32.largest, 2), BF16.precision, FP16.precision),
            ),
        ),
        Claims([stored(257, "bf16").value], (BF16.precision, first_missing("bf16") - 1)),
        Claims([_PI, _CUT_PI], (_PI, _CUT_PI)),
        Claims([_PI]),
        Claims(
            ["int4", "steps are even"],
            (len(fv.quantize([1.0], "int4").scheme.element).bit_length() - 1,),
        ),
    ],
    "sum": [
        Claims(
            [_DRIFTED, first_inexact(3, 1200)],
            (
                3 * 1200,
                _DRIFTED // 1000 * 1000,
                _DRIFTED,
                first_inexact(3, 1200),
                2**FP16.precision,
            ),
        ),
        Claims([half("2048 + 3")], (2048 + 3, half("2048 + 3"), half("2052 + 3") - 2052)),
        Claims([_DRIFTED], (total(3, 1200, factors=[1] * 1200, fused=True).result.value,)),
        Claims(
            [_THIRTIES, first_inexact(30, 200)],
            (
                *(120, total(30, 120).result.value, 30 * 200, _THIRTIES, first_inexact(30, 200)),
                *(gap_above(2048, "fp16"), 2 ** (FP16.precision + 1), gap_above(4096, "fp16")),
            ),
        ),
        Claims(
            [total(3, 1200, order="pairwise").result.value],
            (
                total(3, 1200, order="pairwise").addition(1199).left.value,
                total(3, 1200, "fp32").result.value,
            ),
        ),
    ],
    "training": [
        Claims([_STALLED, _LOST], (_STALLED, _LOST)),
        Claims([_CHANGE, _GAP], (_CHANGE, _GAP)),
        Claims([_over_fp32("bf16-mixed", 3)], (_over_fp32("bf16-mixed", 3),)),
        Claims(["NaN", _DIVIDED_BY_0], (_DIVIDED_BY_0, about(_IN_BF16.setup.epsilon))),
        Claims([_VANISHED], (_VANISHED, _UNSCALED.setup.depth, FIRST_SCALE)),
        Claims([_BYTES, 7 * _BYTES], (7, _BYTES, 7 * _BYTES)),
        Claims([_over_fp32("bf16-stochastic", 3)], (_over_fp32("bf16-stochastic", 3),)),
    ],
    "quantization": [
        Claims(
            [_SMALL.scales.item(), _SMALL.codes.item(1), _SMALL.values.item(1)],
            (
                *(*_INT4_ENDS, _SMALL.scales.item(), 1.375 / _SMALL.scales.item()),
                *(_SMALL.codes.item(1), _SMALL.values.item(1)),
            ),
        ),
        Claims([_ALL_SHARE.after.vanished], (len(_ALL_SHARE.window), _ALL_SHARE.after.vanished)),
        Claims(
            [_GROUPED.after.vanished],
            (_GROUPED.after.vanished, _ALL_SHARE.neighbours, get_scheme("int4").width),
        ),
        Claims(
            [_Q4_0.bits_per_value, error_in("q4_0")],
            (
                *(_Q4_0.scheme.width, _Q4_0.scheme.per, _Q4_0.scheme.scale_format.width),
                *(_Q4_0.bits_per_value, _Q4_0.bits_per_value - _Q4_0.scheme.width),
                *(error_in("q4_0"), error_in("int4")),
            ),
        ),
        Claims(
            [error_in("int8"), error_in("fp8")],
            (get_scheme("fp8").width, *(error_in(name, "activations") for name in ("int8", "fp8"))),
        ),
        Claims([about(100 * LAYER_ERROR)], (round(100 * LAYER_ERROR),)),
        Claims([MODEL_COSTS["int4"].error], (MODEL_COSTS["int4"].error,)),
        Claims(
            [MODEL_COSTS["q4_0"].error, MODEL_COSTS["q4_0"].size],
            tuple(figure for cost in MODEL_COSTS.values() for figure in cost),
        ),
    ],
    "cuda": [
        Claims([half("x*s"), half("fp16(fp32(x)*s)")], (_COMPUTE_CAPABILITY,)),
        Claims([NATIVE, THROUGH_FLOAT]),
        Claims([half("fma(x, s, b)"), "__hfma", "__float2half"]),
    ],
    "linear": [
        Claims([FP32.precision], (FP16.precision, FP32.precision)),
        Claims([FP16.precision, "gives 1", "gives 0"], (2**FP16.precision, FP16.precision)),
        Claims([FP32.precision], tuple(GPUS[gpu].cores["fp16"].block for gpu in ("v100", "h100"))),
        Claims(None, (BF16.precision, FP32.precision)),
        Claims(None),
    ],
    "speed": [Claims(None)] * 4,
}


def unmet(claims, text):
    """What an experiment's text should show, and does not."""
    wanted = ["measured on"] if claims.shown is None else claims.shown
    return [
        result
        for result in wanted
        if not (states(text, result) if isinstance(result, str) else result in numbers(text))
    ]
