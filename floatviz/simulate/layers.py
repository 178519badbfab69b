"""The inputs, weights and bias of the layer that the Linear page runs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from floatviz.exact.errors import InputError
from floatviz.simulate.arrays import Floats
from floatviz.simulate.quantization.encoding import encode
from floatviz.simulate.quantization.schemes import Scheme

DISTRIBUTIONS = {
    "normal": "Normal",
    "uniform": "Uniform",
    "positive": "All positive",
    "outliers": "Normal, with outliers",
}

MAX_SIDE = 65_536
MAX_OUTPUTS = 2**20
MAX_OPERANDS = 2**22
MAX_PRODUCTS = 2**29


class Layer(NamedTuple):
    x: Floats  # batch × inputs
    w: Floats  # outputs × inputs
    bias: Floats | None

    def cell(self, row: int, column: int) -> "Layer":
        """The layer of just one output."""
        return Layer(
            self.x[[row]], self.w[[column]], None if self.bias is None else self.bias[[column]]
        )

    @property
    def not_finite(self) -> int:
        """How many of its numbers are inf or NaN."""
        return sum(int(np.sum(~np.isfinite(part))) for part in self if part is not None)


def random_layer(
    batch: int, inputs: int, outputs: int, distribution: str, scale: float, seed: int
) -> list[np.ndarray]:
    random = np.random.RandomState(seed)  # the one generator whose stream never changes

    def draw(*shape: int) -> np.ndarray:
        if distribution in ("uniform", "positive"):
            return random.uniform(-1 if distribution == "uniform" else 0, 1, shape)
        return random.standard_normal(shape)

    x, w, bias = draw(batch, inputs), draw(outputs, inputs), draw(outputs)
    w, bias = w / inputs**0.5, bias / inputs**0.5
    if distribution == "outliers":
        x[:, ::64] *= 100
    return [values.astype(np.float32) for values in (x * scale, w, bias * scale)]


@dataclass(frozen=True)
class Recipe:
    """A layer in a few numbers. Tensors of the visitor's own replace the random ones."""

    batch: int
    inputs: int
    outputs: int
    has_bias: bool
    distribution: str
    scale: float
    seed: int
    scheme: Scheme | None = None  # by which the weights are quantized
    own_x: Floats | None = None
    own_w: Floats | None = None
    # Rows taken from a larger tensor come already quantized, with the scales of the whole.
    quantized_w: Floats | None = None

    def __post_init__(self) -> None:
        sizes = {
            "outputs": (self.batch * self.outputs, MAX_OUTPUTS),
            "inputs and weights": ((self.batch + self.outputs) * self.inputs, MAX_OPERANDS),
            "products": (self.batch * self.inputs * self.outputs, MAX_PRODUCTS),
        }
        for name, (size, limit) in sizes.items():
            if size > limit:
                raise InputError(
                    f"This layer is too large: it has {size:,} {name}, and the limit is {limit:,}."
                )

    @property
    def is_random(self) -> bool:
        return self.own_x is None and self.own_w is None

    def layers(self) -> tuple[Layer, Layer]:
        """The layer as given, and as run. They are one object unless the weights are quantized."""
        needs_weights = self.own_w is None or self.has_bias  # the bias is drawn after them
        outputs = self.outputs if needs_weights else 0
        x, w, bias = random_layer(
            self.batch, self.inputs, outputs, self.distribution, self.scale, self.seed
        )
        layer = Layer(
            x if self.own_x is None else self.own_x,
            w if self.own_w is None else self.own_w,
            bias if self.has_bias else None,
        )
        if self.scheme is None:
            return layer, layer
        if self.quantized_w is not None:
            return layer, layer._replace(w=self.quantized_w)
        return layer, layer._replace(w=encode(layer.w, self.scheme).values)


def rows_that_fit(inputs: int, other_rows: int) -> int:
    """The most rows that one operand may have, when the other has `other_rows`."""
    limits = (
        MAX_SIDE,
        MAX_OUTPUTS // other_rows,
        MAX_OPERANDS // inputs - other_rows,
        MAX_PRODUCTS // (inputs * other_rows),
    )
    return max(min(limits), 1)
