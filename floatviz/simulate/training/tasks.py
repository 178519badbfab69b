"""What is learnt, by which network, from where: all of a run but its recipe."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from floatviz.exact.errors import InputError, as_text, as_whole_number, quoted
from floatviz.exact.modes import DRAW_BITS, checked_seed, random_draw
from floatviz.exact.parsing import read_number
from floatviz.simulate.arrays import Floats
from floatviz.simulate.training.picture import SIDE, picture

WIDTH = 32  # of each hidden layer
COLOURS = 3
BATCH = 128

MAX_DEPTH = 8
MAX_STEPS = 5_000
MAX_RATE = 100

OPTIMIZERS = {"adam": "Adam", "sgd": "SGD with momentum"}

_WEIGHT_DRAWS, _ORDER_DRAWS, _ROUNDING_DRAWS = range(3)


class Task(NamedTuple):
    activation: str
    depth: int
    steps: int
    rates: dict[str, float]  # by optimizer
    epsilon: float
    # A weight starts within ±gain/√inputs.
    first_gain: float
    later_gain: float


TASKS = {
    # As in a large model, the weights are large beside their updates.
    "picture": Task("tanh", 4, 2_000, {"adam": 0.002, "sgd": 0.05}, 1e-8, 3.5, 3.5),
    # Each layer shrinks the gradient about sevenfold, to below the usual epsilon.
    "deep": Task("sigmoid", 8, 1_500, {"adam": 0.009, "sgd": 0.05}, 1e-15, 3, 1),
}


@dataclass(frozen=True, kw_only=True)
class Setup:
    task: str
    optimizer: str
    rate: float
    epsilon: float
    depth: int  # hidden layers
    steps: int
    seed: int

    @property
    def activation(self) -> str:
        return TASKS[self.task].activation

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """Of each layer: a row for each input and one for the biases, and a column an output."""
        widths = [2, *[WIDTH] * self.depth, COLOURS]
        return [(inputs + 1, outputs) for inputs, outputs in pairwise(widths)]

    @property
    def parameters(self) -> int:
        return sum(rows * columns for rows, columns in self.shapes)

    def layers_of(self, weights: Floats) -> list[Floats]:
        """Views of a flat array that has one number for each parameter."""
        layers, start = [], 0
        for rows, columns in self.shapes:
            layers.append(weights[start : start + rows * columns].reshape(rows, columns))
            start += rows * columns
        return layers

    def first_weights(self) -> Floats:
        task = TASKS[self.task]
        weights = 2 * self._uniform(_WEIGHT_DRAWS, self.parameters) - 1
        first, *later = self.layers_of(weights)
        first *= task.first_gain / math.sqrt(2)
        for layer in later:
            layer *= task.later_gain / math.sqrt(WIDTH)
        if task.activation == "sigmoid":
            # The biases cancel its mean of 0.5, and the network starts at the picture's mean
            # colour. Otherwise the first steps could saturate it for good.
            later[-1][-1] = pixels()[1].mean(axis=0, dtype=np.float64)
            for layer in later:
                layer[-1] -= 0.5 * layer[:-1].sum(axis=0)
        return weights.astype(np.float32)

    def state_dict(self) -> dict[str, Floats]:
        """The first weights, for a `torch.nn.Sequential` of linear layers and activations."""
        named: dict[str, Floats] = {}
        for place, layer in enumerate(self.layers_of(self.first_weights())):
            named |= {f"{2 * place}.weight": layer[:-1].T, f"{2 * place}.bias": layer[-1]}
        return named

    def batches(self) -> tuple[Floats, Floats]:
        """The pixels' places and their colours, shuffled once. Steps take the batches in turn."""
        order = np.argsort(self._uniform(_ORDER_DRAWS, SIDE * SIDE), kind="stable")
        places, colours = pixels()
        return places[order].reshape(-1, BATCH, 2), colours[order].reshape(-1, BATCH, COLOURS)

    def rate_at(self, step: int) -> float:
        """It falls in a straight line, from `rate` at step 1 to nearly 0 at the last."""
        return self.rate * (1 - (step - 1) / self.steps)

    def rounding_seed(self, step: int) -> int:
        return random_draw(random_draw(self.seed, _ROUNDING_DRAWS), step)

    def _uniform(self, stream: int, count: int) -> Floats:
        indices: Any = np.arange(count, dtype=np.int64)  # the hash works on arrays as on ints
        return np.divide(random_draw(random_draw(self.seed, stream), indices), 2.0**DRAW_BITS)


@cache
def pixels() -> tuple[Floats, Floats]:
    """Each pixel's x and y, from about −1.5 to 1.5, and its colour from 0 to 1."""
    axis = (np.arange(SIDE, dtype=np.float32) - (SIDE - 1) / 2) / 16
    places = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    return places, picture().reshape(-1, COLOURS) / np.float32(255)


@cache
def flat_loss() -> float:
    """The loss of the best picture that is all one colour."""
    return float(pixels()[1].var(axis=0, dtype=np.float64).mean())


def checked_setup(
    *,
    task: object = "picture",
    optimizer: object = "adam",
    rate: object = None,
    epsilon: object = None,
    depth: object = None,
    steps: object = None,
    seed: object = 0,
) -> Setup:
    """Where an option is None, the task's own stands in."""
    task, optimizer = _one_of(task, TASKS, "task"), _one_of(optimizer, OPTIMIZERS, "optimizer")
    usual = TASKS[task]
    return Setup(
        task=task,
        optimizer=optimizer,
        rate=usual.rates[optimizer] if rate is None else _number(rate, "The rate", MAX_RATE),
        epsilon=usual.epsilon if epsilon is None else _number(epsilon, "Epsilon", 1),
        depth=usual.depth if depth is None else checked_count(depth, "The depth", MAX_DEPTH),
        steps=usual.steps if steps is None else checked_count(steps, "The steps", MAX_STEPS),
        seed=checked_seed(seed),
    )


def _one_of(given: object, names: Collection[str], kind: str) -> str:
    name = as_text(given).strip().lower()
    if name not in names:
        raise InputError(f"The {kind} must be {' or '.join(names)}, not {quoted(given)}.")
    return name


def _number(given: object, name: str, most: int) -> float:
    try:
        number = read_number(as_text(given))
    except InputError as error:
        raise InputError(f"{name} must be a number. {error}") from None
    if not 0 <= number <= most:
        raise InputError(f"{name} must be from 0 to {most}, not {quoted(given)}.")
    return float(number)


def checked_count(given: object, name: str, most: int) -> int:
    count = as_whole_number(given)
    if count is None or not 1 <= count <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {quoted(given)}.")
    return count
