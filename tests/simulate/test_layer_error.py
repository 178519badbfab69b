import math
from fractions import Fraction

import numpy as np
import pytest
from references import mpfr_round, same_floats

from floatviz import get_format
from floatviz.simulate import layer_error, layer_report
from floatviz.simulate.layers import Layer, Recipe


def best_possible(layer, name):
    return layer_error.best_possible(layer, layer_error.in_float64(layer), get_format(name))


@pytest.mark.parametrize("name", ["fp32", "fp16", "bf16"])
@pytest.mark.parametrize("inputs", [1, 3, 200])
def test_the_best_possible_output_is_the_exact_one_rounded_once(name, inputs):
    layer = layer_error.stored(
        Recipe(6, inputs, 7, True, "outliers", 1, 2).layers()[0], get_format(name)
    )
    x, w, bias = (np.vectorize(Fraction)(part.astype(object)) for part in layer)
    expected = [[mpfr_round(cell, name, "nearest-even") for cell in row] for row in x @ w.T + bias]
    assert same_floats(best_possible(layer, name), expected)


def test_what_float64_loses_still_counts():
    x = np.array([[1, 2**-8, 2**-100], [2**100, 3, -(2**100)]], np.float32)
    assert best_possible(Layer(x, np.ones((1, 3)), None), "bf16").tolist() == [[1 + 2**-7], [3]]


def test_a_large_map_keeps_its_worst_cell():
    reference = np.ones((1000, 300))
    live = reference.copy()
    live[777, 299], live[0, 0] = math.inf, 1.001
    picture = layer_report.picture(live, reference)
    assert picture.heat.shape == (128, 128)
    assert picture.worst_cell == (777, 299)
    assert np.isinf(picture.heat).sum() == 1
    assert picture.heat[0, 0] == pytest.approx(-3)
