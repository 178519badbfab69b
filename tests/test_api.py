"""What holds across the whole of the Python API."""

import dataclasses
import inspect
import math
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
import torch

import floatviz as fv
from floatviz.exact import arithmetic, printing
from floatviz.exact.results import Result, worked_once
from floatviz.exact.rounding import round_value

ARITHMETIC = {"storage", "accumulator", "output", "mode", "saturate", "seed", "fused"}
FUNCTIONS = [name for name in fv.__all__ if inspect.isfunction(getattr(fv, name))]
CALLS = {
    "round_number": {"number": 1, "format": "fp16"},
    "decode": {"code": 1, "format": "fp16"},
    "get_format": {"format": "fp16"},
    "round_array": {"x": [1.0], "format": "fp16"},
    "simulate_linear": {"x": [1.0], "w": [[1.0]]},
    "accumulate": {"values": [1.0]},
    "quantize": {"x": [1.0], "scheme": "int8"},
    "audit": {"source": [1.0], "target": "fp16"},
    "diagnose": {"model": torch.nn.Tanh(), "inputs": torch.ones(2), "format": "fp16"},
    "compare": {"model": torch.nn.Tanh(), "inputs": torch.ones(2), "formats": ["fp16"]},
    "compare_batch": {"model": torch.nn.Tanh(), "inputs": torch.ones(2)},
    "train": {"steps": 1},
    "probe": {"linear": lambda x, w, bias: x @ w.T, "format": "fp32"},
}
WRONG = [
    object(),
    {"a": 1},
    [[1], [2, 3]],
    1j,
    "<b>",
    np.array([1j, 2j]),
    torch.ones(2, device="meta"),
    torch.ones((), dtype=torch.int64, device="meta"),
]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_options_are_keyword_only_and_errors_are_documented(name):
    function = getattr(fv, name)
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name in ARITHMETIC - {"storage"}:
            assert parameter.kind is parameter.KEYWORD_ONLY
    assert "InputError" in function.__doc__


@pytest.mark.parametrize("name", CALLS)
def test_a_wrong_type_anywhere_is_an_input_error(name):
    function = getattr(fv, name)
    for parameter in inspect.signature(function).parameters:
        for wrong in WRONG:
            if parameter == "source" and isinstance(wrong, dict | str):
                continue  # a state dict, and a path
            with pytest.raises(fv.InputError):
                function(**CALLS[name] | {parameter: wrong})


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize("mode", ["nearest-even", "nearest-away", "toward-zero", "up", "down"])
@pytest.mark.parametrize(
    "formats",
    [
        ("e4m3fn", "fp16", "storage"),
        ("bf16", "storage", "e5m2"),
        ("fp16", "e4m3fn", "fp32"),
        ("fp64", "storage", "storage"),
        ("e10m30", "fp16", "fp32"),
    ],
)
def test_a_dot_product_is_the_same_as_a_sum_and_as_a_layer(formats, mode, saturate, fused):
    options = dict(zip(("storage", "accumulator", "output"), formats, strict=True))
    options |= {"mode": mode, "saturate": saturate, "fused": fused, "seed": 3}
    assert set(options) == ARITHMETIC
    for scale in (1, 30, 1e3):
        x, w = np.random.default_rng(0).normal(size=(2, 40)) * scale
        summed = fv.accumulate(x, factors=w, **options)
        layer = fv.simulate_linear(x, [w], **options)
        assert np.array_equal([float(summed)], layer, equal_nan=True)
        assert math.isfinite(float(summed)) or not saturate


@pytest.mark.parametrize(
    "result",
    [fv.decode(0x3DCD, "bf16"), fv.round_number("0.1", "bf16"), fv.accumulate(["0.1"], "bf16")],
)
def test_a_result_prints_its_finding_draws_its_bits_and_cannot_be_changed(result):
    assert repr(result) == str(result) == result.finding and "0.100097656" in result.finding
    assert "<svg" in result._repr_html_() and pickle.loads(pickle.dumps(result)) == result
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(result, dataclasses.fields(result)[0].name, None)


def test_a_slow_result_holds_up_no_other():
    started, release = threading.Event(), threading.Event()

    class Waiting(Result):
        is_slow: bool

        @worked_once
        def answer(self):
            started.set()
            return not self.is_slow or release.wait(30)

    with ThreadPoolExecutor() as threads:
        slow = threads.submit(lambda: Waiting(True).answer)
        started.wait()
        assert Waiting(False).answer
        release.set()
        assert slow.result()


def test_a_switch_may_be_any_library_s_boolean():
    for switch in (True, 1, np.True_, torch.tensor(True)):
        assert float(fv.round_number(1e9, "fp16", saturate=switch)) == 65504


def test_round_array_sends_a_scheme_to_quantize():
    with pytest.raises(fv.InputError, match="use quantize"):
        fv.round_array([1.0], "int8")


@pytest.mark.parametrize("name", ["quantize", "audit", "probe"])
def test_a_result_can_be_hashed_and_sent_to_another_process(name):
    several = {"source": {"a": [1.0], "b": [1e9]}} if name == "audit" else {}
    with np.errstate(all="ignore"):
        result = getattr(fv, name)(**CALLS[name] | several)
    assert result in {result} and pickle.loads(pickle.dumps(result)).finding == repr(result)


def test_errors_are_signed_and_relative_errors_are_not():
    for result in (fv.round_number(2049, "fp16"), fv.accumulate([2048, 1])):
        assert (result.error, result.relative_error) == (-1, Fraction(1, 2049))


def test_a_mode_prints_as_its_name():
    mode = fv.round_number(1, "fp16", mode="RZ").mode
    assert mode is fv.Mode.TOWARD_ZERO and mode == "toward-zero"
    assert (str(mode), f"{mode}", repr(mode)) == ("toward-zero", "toward-zero", "'toward-zero'")


def test_a_finite_float_is_never_taken_for_a_special_value():
    tenth = Fraction(0.1)
    assert round_value(0.1, fv.get_format("fp64"), fv.Mode.UP).value == tenth
    assert arithmetic.add(0.1, Fraction(1)) == tenth + 1
    assert arithmetic.multiply(0.1, Fraction(3)) == tenth * 3
    assert arithmetic.divide(Fraction(1), 0.1) == 1 / tenth
    assert Fraction(printing.exact(0.1)) == tenth


@pytest.mark.parametrize("option", ["mode", "seed", "saturate", "order", "block", "repeat"])
def test_an_option_too_long_to_print_is_still_an_input_error(option):
    with pytest.raises(fv.InputError):
        fv.accumulate([1.0], **{option: 10**5000})
