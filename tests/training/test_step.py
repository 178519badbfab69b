"""One step's arithmetic, against autograd, real torch and the exact core."""

import os
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest
import torch

import floatviz as fv
from floatviz.device import training as in_torch
from floatviz.device.hardware import DTYPES
from floatviz.exact.formats import FORMATS, FP32, FP64
from floatviz.simulate.rounding import float32_carries
from floatviz.simulate.training import kernels
from floatviz.simulate.training.idioms import idiom_of
from floatviz.simulate.training.loop import Trainer
from floatviz.simulate.training.optimizer import STEPS_TO_GROW, LossScaler, Optimizer
from floatviz.simulate.training.recipes import DYNAMIC, RECIPES, get_recipe
from floatviz.simulate.training.rounders import rounder
from floatviz.simulate.training.tasks import checked_setup

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def torch_gradient(setup, dtype, autocast=None, scale=1):
    """Of the first batch, in the order of floatviz's weights."""
    model = in_torch.network(setup).to(dtype)
    places, colours = (torch.tensor(part[0]) for part in setup.batches())
    with torch.autocast("cpu", autocast) if autocast else nullcontext():
        drawn = model(places.to(dtype))
    wide = torch.promote_types(dtype, torch.float32)
    (scale * torch.nn.functional.mse_loss(drawn.to(wide), colours.to(wide))).backward()
    parts = [part.grad.t().flatten() for part in model.parameters()]
    return torch.cat(parts).double().numpy()


@pytest.mark.parametrize("task", ["picture", "deep"])
@pytest.mark.parametrize("depth", [1, 3, 8])
@pytest.mark.parametrize(("recipe", "tolerance"), [("fp64", 1e-12), ("fp32", 1e-4)])
def test_gradients_are_autograds(task, depth, recipe, tolerance):
    setup = checked_setup(task=task, depth=depth, seed=depth)
    ours = Trainer(setup, get_recipe(recipe)).take_step(1).gradients.of_weights
    autograds = torch_gradient(setup, torch.float64)
    for own, theirs in zip(setup.layers_of(ours), setup.layers_of(autograds), strict=True):
        assert np.linalg.norm(own - theirs) <= tolerance * np.linalg.norm(theirs)


@pytest.mark.parametrize("name", ["fp16", "bf16", "fp16-unscaled", "fp16-mixed", "bf16-mixed"])
def test_rounded_gradients_are_nearer_to_torchs_than_to_the_true_ones(name):
    """torch adds in another order, and rounds inside the slope of tanh on some processors."""
    setup, idiom = checked_setup(), idiom_of(RECIPES[name])
    worked = Trainer(setup, RECIPES[name].changed({"scale": 1024} if idiom.scaler else {}))
    worked = worked.take_step(1)
    low = DTYPES[idiom.format]
    how = (torch.float32, low) if idiom.autocast else (low, None)
    theirs = torch_gradient(setup, *how, scale=worked.scale)
    true = torch_gradient(setup, torch.float64, scale=worked.scale)
    ours = worked.gradients.of_weights
    assert np.linalg.norm(ours - theirs) < 0.6 * np.linalg.norm(ours - true)


def test_the_layers_whose_gradients_vanish_in_fp16_are_those_in_torch():
    setup = checked_setup(task="deep")
    ours = Trainer(setup, RECIPES["fp16-unscaled"]).take_step(1).gradients.of_weights
    theirs = torch_gradient(setup, torch.float32, torch.float16)
    alive = [[bool(layer.any()) for layer in setup.layers_of(each)] for each in (ours, theirs)]
    assert alive[0] == alive[1]
    assert alive[0][-1] and not alive[0][0]


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
@pytest.mark.parametrize("format", ["bf16", "fp16"])
def test_the_optimizers_round_where_torchs_do(optimizer, format):
    """torch rounds an update and its addition as one, and floatviz does if the update is wide."""
    setup = checked_setup(optimizer=optimizer, epsilon=1e-4, rate=2**-6, steps=8)
    ours = Optimizer(setup, get_recipe(f"{format}/update:fp32"), FP32)
    weights = torch.tensor(ours.kept.weights).to(DTYPES[format])
    if optimizer == "adam":
        theirs = torch.optim.Adam([weights], eps=setup.epsilon)
    else:
        theirs = torch.optim.SGD([weights], momentum=0.9)
    random = np.random.default_rng(0)
    for step in range(1, 9):
        gradient = fv.round_array(random.normal(size=len(weights)).astype(np.float32), format)
        weights.grad = torch.tensor(gradient).to(weights.dtype)
        theirs.param_groups[0]["lr"] = setup.rate_at(step)
        theirs.step()
        ours.update(gradient, step)
    assert np.mean(ours.kept.weights == weights.float().numpy()) > 0.99


def test_the_dynamic_scale_follows_grad_scaler():
    ours, theirs = LossScaler(DYNAMIC), torch.amp.GradScaler("cpu")
    weight = torch.zeros(1, requires_grad=True)
    optimizer = torch.optim.SGD([weight], lr=1)
    for factor in [1, np.inf, np.nan, 1, np.inf, *[1] * (STEPS_TO_GROW + 1)]:
        before = weight.item()
        optimizer.zero_grad()
        theirs.scale(factor * weight).backward()
        unscaled = ours.unscaled(weight.grad.numpy().copy())
        theirs.step(optimizer)
        theirs.update()
        assert ours.scale == theirs.get_scale()
        assert before - weight.item() == (0 if unscaled is None else unscaled[0])
    assert ours.scale == 2**14


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_tanh_and_sigmoid_are_within_a_few_last_bits(dtype):
    sizes = np.concatenate([np.geomspace(1e-30, 79, 5_000), np.linspace(0, 20, 5_001)])
    x = np.concatenate([sizes, -sizes]).astype(dtype)
    for kernel, function in [(kernels.tanh, torch.tanh), (kernels.sigmoid, torch.sigmoid)]:
        ours, edges = x.copy(), np.array([np.inf, -np.inf, np.nan], dtype)
        at_edges = function(torch.tensor(edges)).numpy()
        kernel(ours), kernel(edges)
        true = function(torch.tensor(x).double()).numpy()
        np.testing.assert_allclose(ours, true, rtol=4 * np.finfo(dtype).eps)
        np.testing.assert_allclose(edges, at_edges, atol=1e-34)


@pytest.mark.parametrize("outputs", [3, 32])
def test_a_layer_adds_its_products_in_order_and_then_the_bias(outputs):
    random = np.random.default_rng(outputs)
    x, layer = (random.normal(size=shape).astype(np.float32) for shape in [(6, 32), (33, outputs)])
    out = np.empty((6, outputs), np.float32)
    kernels.linear(x, layer, out)
    assert np.array_equal(out, fv.simulate_linear(x, layer[:-1].T, layer[-1], "fp32"))


@pytest.mark.parametrize("format", FORMATS.values(), ids=str)
def test_a_box_rounds_as_round_array_does(format):
    carrier, dtype = (FP32, np.float32) if float32_carries(format) else (FP64, np.float64)
    x = (np.random.default_rng(0).normal(size=(40, 25)) * np.logspace(-12, 6, 25)).astype(dtype)
    np.testing.assert_array_equal(rounder(format, carrier)(x), fv.round_array(x, format))


def test_kahans_carry_and_stochastic_rounding_keep_updates_that_nearest_loses():
    setup, moved = checked_setup(optimizer="sgd", rate=1e-5, steps=200), {}
    for name in ("fp32", "bf16", "bf16-kahan", "bf16-stochastic"):
        optimizer = Optimizer(setup, RECIPES[name], FP32)
        first = optimizer.kept.weights
        for step in range(1, 201):
            optimizer.update(np.ones_like(first), step)
        moved[name] = np.mean((first - optimizer.kept.weights)[abs(first) > 0.1])
    assert moved["bf16"] == 0
    assert moved["bf16-kahan"] == pytest.approx(moved["fp32"], rel=0.05)
    assert moved["bf16-stochastic"] == pytest.approx(moved["fp32"], rel=0.05)


_DIGEST = """
import hashlib
import floatviz as fv
runs = [fv.train("bf16-stochastic", seed=3, steps=60), fv.train("fp32", task="deep", steps=60)]
runs.append(fv.train("fp8", optimizer="sgd", steps=60))
digest = hashlib.sha256(b"".join(run.losses.tobytes() for run in runs)).hexdigest()[:16]
"""
_PINNED = "c6508b81f89029c2"


def test_a_seed_gives_the_same_bits_in_every_release():
    names = {}
    exec(_DIGEST, names)
    assert names["digest"] == _PINNED


def test_a_seed_gives_the_same_bits_on_a_processor_with_the_narrowest_vectors(tmp_path):
    oldest = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    found = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    oldest["NPY_DISABLE_CPU_FEATURES"] = " ".join(found)
    command = [sys.executable, "-c", _DIGEST + "print(digest)"]
    assert subprocess.check_output(command, env=os.environ | oldest, text=True).strip() == _PINNED
