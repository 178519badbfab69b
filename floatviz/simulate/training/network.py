"""The forward and the backward pass. Each operation's result is rounded once, as in torch."""

from typing import NamedTuple

import numpy as np

from floatviz.exact.formats import Format
from floatviz.simulate.arrays import Floats
from floatviz.simulate.training import kernels
from floatviz.simulate.training.rounders import DTYPES, rounder
from floatviz.simulate.training.tasks import Setup

_ACTIVATIONS = {
    "tanh": (kernels.tanh, kernels.through_tanh),
    "sigmoid": (kernels.sigmoid, kernels.through_sigmoid),
}


class Gradients(NamedTuple):
    of_weights: Floats  # flat
    of_outputs: list[Floats]  # of each layer, before its activation


class Network:
    def __init__(self, setup: Setup, forward: Format, backward: Format, carrier: Format) -> None:
        self._to_forward, self._to_backward = rounder(forward, carrier), rounder(backward, carrier)
        self._activate, self._through_activation = _ACTIVATIONS[setup.activation]
        self._dtype = DTYPES[carrier]
        self._weights, self._gradient = np.empty((2, setup.parameters), self._dtype)
        self._layers = setup.layers_of(self._weights)
        self._layer_gradients = setup.layers_of(self._gradient)

    def load(self, weights: Floats) -> None:
        """Make the copy of the weights that both passes use."""
        self._weights[:] = self._to_forward(weights)

    def forward(self, places: Floats) -> list[Floats]:
        """Each layer's input, and then the colours that the network gives."""
        activations = [self._to_forward(places)]
        for layer in self._layers:
            x = np.empty((len(places), layer.shape[1]), self._dtype)
            kernels.linear(activations[-1], layer, x)
            x = self._to_forward(x)
            if layer is not self._layers[-1]:
                self._activate(x.ravel())
                x = self._to_forward(x)
            activations.append(x)
        return activations

    def backward(self, activations: list[Floats], errors: Floats, scale: float) -> Gradients:
        """The gradients of `scale` times the mean of the squared `errors`."""
        gradient = self._to_backward(errors * (2 * scale / errors.size))
        of_outputs = [gradient]
        for place in reversed(range(len(self._layers))):
            x = activations[place]
            kernels.layer_gradient(x, gradient, self._layer_gradients[place])
            if place > 0:
                of_input = np.empty_like(x)
                kernels.multiply(gradient, self._layers[place][:-1].T.copy(), of_input)
                of_input = self._to_backward(of_input)
                self._through_activation(of_input.ravel(), x.ravel())
                gradient = self._to_backward(of_input)
                of_outputs.insert(0, gradient)
        return Gradients(self._to_backward(self._gradient.copy()), of_outputs)
