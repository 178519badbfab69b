"""One step looked at closely, and the bytes that a recipe keeps."""

import math

import numpy as np
import pytest
import torch

import floatviz as fv
from floatviz.device import training as in_torch
from floatviz.simulate.training.recipes import RECIPES, get_recipe
from floatviz.simulate.training.tasks import checked_setup
from floatviz.studies.training.memory import Memory, bytes_by_part, read_parameters
from floatviz.studies.training.moment import replay

SETUP, DEEP = checked_setup(steps=40), checked_setup(task="deep", steps=40)
ODD_RECIPES = ["fp64", "tf32", "e6m15", "bf16/update:fp32", "e8m40/update:e5m2", "fp32/state:e8m20"]


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
@pytest.mark.parametrize("recipe", [*RECIPES, *ODD_RECIPES])
def test_formula_gives_a_weight_the_same_bits(recipe, optimizer):
    setup = checked_setup(optimizer=optimizer, steps=40, depth=2)
    moment = replay(setup, get_recipe(recipe), 1 if recipe == "fp16" else 30)
    for index in [None, *range(0, setup.parameters, 211)]:
        weight = moment.weight(index)
        formula, format, variables, mode = weight.calculation
        worked_out = fv.evaluate(formula, format, variables, mode=mode)
        np.testing.assert_equal(float(worked_out), weight.after)


def test_a_replay_reaches_the_step_that_the_run_took():
    run = fv.train("bf16", steps=40)
    assert run.at(33).update.lost.mean() == run.history.lost[32] > 0.5


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        ("bf16", "so the weight stays as it is, and the update is lost."),
        ("bf16-mixed", "In fp32 it becomes"),
        ("bf16-kahan", "is carried to the next step."),
        ("bf16-stochastic", "chance to move there, and this time it stays."),
        ("fp32/update:e2m1fn", "That is 0 in e2m1fn, so the update is lost."),
        ("fp16", "is already NaN."),
    ],
)
def test_a_typical_weights_fate_is_told(recipe, words):
    assert words in replay(SETUP, get_recipe(recipe), 39).weight().finding


def test_the_weight_that_is_shown_first_is_one_that_broke():
    weight = replay(SETUP, RECIPES["fp16"], 1).weight()
    assert "Adam's divisor is 0 in fp16" in weight.finding
    assert not math.isfinite(weight.after)


def test_gradients_are_measured_against_the_formats_range():
    unscaled, scaled = (replay(DEEP, RECIPES[name], 1) for name in ("fp16-unscaled", "fp16-mixed"))
    assert "100% of layer 1's gradients vanish" in unscaled.finding
    assert max(unscaled.layers[0].sizes) < -25  # half of fp16's smallest value
    assert unscaled.layers[-1].vanished == 0
    assert scaled.layers[0].vanished < 0.1
    assert scaled.layers[0].typical == 2**16 * unscaled.layers[0].typical
    assert sum(scaled.layers[0].sizes.values()) == pytest.approx(1)


def test_a_step_that_went_wrong_says_how():
    skipped = replay(SETUP, get_recipe("fp16-mixed/scale:2^40"), 2)
    assert skipped.finding.endswith("so the step is skipped.")
    with pytest.raises(fv.InputError, match="skipped"):
        skipped.weight()
    assert "no gradients to see" in replay(SETUP, RECIPES["fp16"], 9).finding
    assert "are inf or NaN in e8m0" in replay(SETUP, get_recipe("fp32/backward:e8m0"), 1).finding


@pytest.mark.parametrize("bad", [-1, SETUP.parameters, 0.5, "first"])
def test_a_step_or_a_weight_that_is_not_there_is_refused(bad):
    with pytest.raises(fv.InputError):
        replay(SETUP, RECIPES["fp32"], bad)
    with pytest.raises(fv.InputError):
        replay(SETUP, RECIPES["fp32"], 1).weight(bad)


@pytest.mark.parametrize(("name", "dtype"), [("fp32", torch.float32), ("bf16", torch.bfloat16)])
@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_the_bytes_are_those_of_torchs_tensors(name, dtype, optimizer):
    model = in_torch.network(SETUP).to(dtype)
    weights = list(model.parameters())
    real = torch.optim.Adam(weights) if optimizer == "adam" else torch.optim.SGD(weights, 0.1, 0.9)
    model(torch.ones(2, dtype=dtype)).sum().backward()
    real.step()
    state = [kept for each in real.state.values() for kept in each.values() if kept.ndim]
    held = sum(tensor.nbytes for tensor in [*weights, *(each.grad for each in weights), *state])
    assert sum(bytes_by_part(RECIPES[name], optimizer).values()) == held / SETUP.parameters


def test_mixed_precision_saves_nothing_on_the_parameters():
    memory = Memory(RECIPES["bf16-mixed"], tuple(RECIPES.values()), "adam", 7 * 10**9)
    assert [memory.each(recipe) for recipe in memory.recipes] == [16, 8, 8, 16, 16, 16, 8, 10, 14]
    assert memory.finding == (
        "bf16-mixed keeps 16 bytes a parameter, just as fp32 does. "
        "That is 112\N{NO-BREAK SPACE}GB for 7,000,000,000 parameters, before any activations."
    )
    assert memory.each(get_recipe("fp32/forward:tf32/backward:tf32")) == 16


@pytest.mark.parametrize(
    "typed",
    [
        "1.5B",
        " 1.5 b ",
        "1,5B",
        "1500M",
        "1,500M",
        "1.5 billion parameters",
        "1.5e9",
        "1,500,000,000",
    ],
)
def test_a_models_size_is_read_as_people_write_it(typed):
    assert read_parameters(typed) == 1_500_000_000


@pytest.mark.parametrize("typed", ["", "B", "0", "-7B", "nan", "inf", "11T", "7 GB", "9" * 5_000])
def test_what_is_no_size_is_refused(typed):
    with pytest.raises(fv.InputError, match="number of parameters"):
        read_parameters(typed)
