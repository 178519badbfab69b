"""Break `modes.rounds_away`, and everything changes but the shortcuts that shortcuts.py lists."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import floatviz as fv
from floatviz.exact import modes
from floatviz.exact.modes import ModeCode
from floatviz.simulate import shortcuts

# In each case a tie lies between the first number, which is even, and the next value up.
TIE, BF16_TIE = [2048, 1], np.float32([257])
ONES = [[1, 1]]


def layer(x, storage, accumulator, **options):
    formats = {"storage": storage, "accumulator": accumulator, "output": "fp64"}
    return fv.simulate_linear(x, ONES, **formats, **options).item()


GENERAL = {
    "round_number": lambda: float(fv.round_number(2049, "fp16")),
    "shortest": lambda: float(fv.round_number(4112, "fp16").shortest),
    "evaluate": lambda: float(fv.evaluate("2048 + 1", "fp16")),
    "array of text": lambda: fv.round_array(["2049"], "fp16").item(),
    "array with no -0": lambda: fv.round_array([17.0], "e4m3fnuz").item(),
    "array saturating": lambda: fv.round_array(BF16_TIE, "bf16", saturate=True).item(),
    "sum in fp64": lambda: float(fv.accumulate([2.0**53, 1], "fp64")),
    "sum with no -0": lambda: float(fv.accumulate([16, 1], "e4m3fnuz", order="pairwise")),
    "layer of wide products": lambda: layer([TIE], "fp64", "fp16"),
    "layer in a wide accumulator": lambda: layer([[2.0**31, 1]], "fp32", "e8m30"),
    "bias": lambda: fv.simulate_linear([2048], [[1]], [1], "fp16", accumulator="fp16").item(),
}
for name in ("nearest-away", "toward-zero", "up", "down", "stochastic"):
    GENERAL[f"number {name}"] = lambda m=name: float(fv.round_number(2049, "fp16", mode=m))
    GENERAL[f"array {name}"] = lambda m=name: fv.round_array([2049.0], "fp16", mode=m).item()
    GENERAL[f"sum {name}"] = lambda m=name: float(fv.accumulate(TIE, mode=m))
    GENERAL[f"layer {name}"] = lambda m=name: layer([TIE], "fp16", "fp16", mode=m)

SHORTCUTS = {
    "array by the adder": lambda: fv.round_array([2049.0], "fp16").item(),
    "array by a carry": lambda: fv.round_array(BF16_TIE, "bf16").item(),
    "sum by lifting": lambda: float(fv.accumulate(TIE)),
    "sum by the adder": lambda: float(fv.accumulate(TIE, order="pairwise")),
    "layer in range": lambda: layer([TIE], "fp16", "fp16"),
    "layer by the adder": lambda: layer([[32768, 16]], "fp16", "fp16"),
    "fused layer by the adder": lambda: layer([TIE], "fp16", "fp16", fused=True),
    "layer in float64": lambda: layer([[2.0**53, 1]], "fp32", "fp64"),
}


def outcomes(cases):
    return {name: case() for name, case in cases.items()}


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    """From a process of its own, whose kernels are compiled afresh around the broken rule."""
    cache = {"NUMBA_CACHE_DIR": str(tmp_path_factory.mktemp("kernels"))}
    return json.loads(subprocess.check_output([sys.executable, __file__], env=os.environ | cache))


def test_breaking_the_rule_changes_every_general_path(broken):
    right = outcomes(GENERAL)
    assert [name for name in right if broken["general"][name] == right[name]] == []


def test_a_shortcut_escapes_only_by_its_precondition(broken):
    right = outcomes(SHORTCUTS)
    assert broken["shortcuts"] == right
    assert [name for name in right if broken["without shortcuts"][name] == right[name]] == []


def report_with_a_broken_rule():
    def wrong_on_a_tie(mode, dropped, half, odd, negative, draw):
        if dropped != half:
            return dropped > half
        if mode == ModeCode.STOCHASTIC:
            return draw >= dropped
        return (mode != ModeCode.NEAREST_AWAY) & (mode != ModeCode.UP) & (not odd)

    modes.rounds_away.__code__ = wrong_on_a_tie.__code__
    report = {"general": outcomes(GENERAL), "shortcuts": outcomes(SHORTCUTS)}
    for precondition in ("adder_suits", "carry_suits", "float64_suits"):
        setattr(shortcuts, precondition, lambda *_: False)
    print(json.dumps(report | {"without shortcuts": outcomes(SHORTCUTS)}))


if __name__ == "__main__":
    report_with_a_broken_rule()
