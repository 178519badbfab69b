"""A seed gives the same draws in every release.

seeds.json holds a digest of each result as release 0.1.0 gave it. Cases may be added to it, but
a digest that is there must never change: people have published links and snippets with seeds.
"""

import hashlib
import json
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import floatviz as fv
from floatviz import repeat, sweep
from floatviz.inputs.examples import example
from floatviz.simulate.layers import random_layer
from floatviz.simulate.sums.terms import Generated

RANDOMLY = {"mode": "stochastic", "seed": 7}


def numbers(*shape, dtype=np.float64):
    """Values from -0.5 to 1.5 that few formats hold, made with no random generator."""
    places = np.arange(np.prod(shape)).reshape(shape)
    return ((places * 7919 % 1009 + 0.3) / 504 - 0.5).astype(dtype)


def one_number():
    return [float(fv.round_number("0.1", "bf16", mode="stochastic", seed=s)) for s in range(200)]


def array(values, format):
    return fv.round_array(values, format, **RANDOMLY)


def linear(outputs, storage, accumulator, **options):
    x, w, bias = numbers(3, 20), numbers(outputs, 20)[:, ::-1], numbers(outputs)
    output = "e5m9" if accumulator == "fp16" else accumulator
    formats = {"storage": storage, "accumulator": accumulator, "output": output}
    return fv.simulate_linear(x, w, bias, **formats, **options, **RANDOMLY)


def total(size, storage, **options):
    stages = {"storage": storage, "accumulator": "fp16", "output": "e5m9", "start": "0.1"}
    return [
        float(fv.accumulate(numbers(size), **stages, **options, mode="stochastic", seed=seed))
        for seed in range(12)
    ]


def evaluated():
    formula, values = "fp32(x*y) + exp(x)/3", {"x": "0.1", "y": "7.7"}
    results = [fv.evaluate(formula, "bf16", values, mode="stochastic", seed=s) for s in range(50)]
    return [float(result) for result in results]


def swept():
    return sweep("x*x - 0.1", "bf16", low=1, high=2, points=100, **RANDOMLY).results


def repeated():
    return repeat("x - 0.001*g", "bf16", {"x": 1, "g": "0.7"}, times=200, **RANDOMLY).values


def layer(distribution):
    return np.concatenate([part.ravel() for part in random_layer(3, 70, 5, distribution, 2.0, 7)])


def terms(name):
    # As float32, since the last bit of a float64 exp or log differs between C libraries.
    return np.concatenate(list(Generated(name, 50_000, 7).given())).astype(np.float32)


def cases():
    yield "round_number", one_number
    for dtype, format in product(["float32", "float64"], ["bf16", "fp16", "e4m3fn", "e8m0"]):
        yield f"round_array {dtype} {format}", partial(array, numbers(2_500, dtype=dtype), format)
    yield "round_array text", partial(array, [f"{n}/7" for n in range(100)], "fp16")
    yield "round_array transposed", partial(array, numbers(30, 40).T, "fp16")
    for outputs, storage, fused in product([1, 5, 8, 9, 17, 70], ["bf16", "e10m30"], [False, True]):
        name = f"simulate_linear {outputs} {storage} fused={fused}"
        yield name, partial(linear, outputs, storage, "fp16", fused=fused)
    for accumulator in ("fp32", "fp64"):
        yield f"simulate_linear in {accumulator}", partial(linear, 9, "fp16", accumulator)
        yield f"simulate_linear fp64 in {accumulator}", partial(linear, 9, "fp64", accumulator)
    for gpu, accumulator in product(["v100", "h100"], ["fp16", "fp32"]):
        yield (
            f"simulate_linear {gpu} {accumulator}",
            partial(linear, 9, "fp16", accumulator, gpu=gpu),
        )
    for order in ("sequential", "pairwise", "blocked", "kahan", "sorted"):
        yield f"accumulate {order}", partial(total, 300, "bf16", order=order)
        yield f"accumulate {order} long", partial(total, 41_000, "bf16", order=order)
        yield f"accumulate {order} repeated", partial(total, 7, "bf16", order=order, repeat=50)
    for storage, fused in [("bf16", False), ("bf16", True), ("e10m30", False)]:
        dot = partial(total, 300, storage, factors=numbers(300)[::-1], fused=fused)
        yield f"accumulate dot {storage} fused={fused}", dot
    yield from {"evaluate": evaluated, "sweep": swept, "repeat": repeated}.items()
    for distribution in ("normal", "uniform", "positive", "outliers"):
        yield f"Linear's {distribution} layer", partial(layer, distribution)
    for name in ("weights", "activations", "gradients"):
        yield f"Tensor's {name}", partial(example, name)
    for name in ("uniform", "normal", "lognormal"):
        yield f"Sum's {name} terms", partial(terms, name)


CASES = dict(cases())


def digest(values):
    values = np.asarray(values, "<f8")
    return hashlib.sha256(np.where(np.isnan(values), np.inf, values).tobytes()).hexdigest()[:16]


@pytest.mark.parametrize("name", CASES)
def test_a_seed_gives_the_draws_that_it_always_gave(name):
    pinned = json.loads(Path(__file__).with_name("seeds.json").read_text())
    assert digest(CASES[name]()) == pinned[name]
