"""The figures of each operation, against the same steps done by hand."""

import weakref

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from small_models import Does, Norm, between_linears, distance, encoder, normal, scaled, seeded
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

import floatviz as fv
from floatviz.device.diagnosis.calls import first_float
from floatviz.device.diagnosis.copies import converted
from floatviz.device.diagnosis.measures import measure
from floatviz.device.diagnosis.operands import operands_of
from floatviz.device.diagnosis.runs import running

X = normal(8, 16)


@settings(max_examples=60)
@given(arrays(np.float32, st.integers(1, 1200), elements=st.floats(width=32)))
def test_one_pass_gives_what_numpy_does(true):
    with np.errstate(all="ignore"):
        result = true.astype(np.float16).astype(np.float32)
    figures = measure(torch.tensor(true), torch.tensor(result))
    finite, both = np.isfinite(true), np.isfinite(result)
    sizes = abs(true[finite & (true != 0)])
    misses = abs(result[both].astype(float) - true[both])
    assert figures.norm == pytest.approx(np.linalg.norm(true[finite].astype(float)), 1e-12, abs=0)
    assert figures.error_norm == pytest.approx(np.linalg.norm(misses), 1e-12, abs=0)
    assert (figures.largest, figures.smallest) == (max(sizes, default=0), min(sizes, default=0))
    assert (figures.overflows, figures.nans) == ((finite & ~both).sum(), np.isnan(result).sum())
    assert figures.underflows == ((true != 0) & (result == 0)).sum()
    if figures.overflows:
        assert abs(true[figures.worst]) == figures.largest
    elif misses.any():
        assert abs(result[figures.worst] - true[figures.worst]) == misses.max()


@pytest.mark.parametrize(("rows", "slack"), [(8, 1e-4), (5000, 0.1)], ids=["exact", "sketched"])
def test_the_error_that_is_made_is_told_from_the_error_that_is_inherited(rows, slack):
    x = normal(rows, 16) * torch.logspace(-1, 1, 16)
    steps = [lambda x: x + 50, lambda x: x - 50, lambda x: x.tanh()]
    model = Does(lambda _, x: steps[2](steps[1](steps[0](x))))
    operations = fv.diagnose(model, x, "bf16").operations
    low, true = x.bfloat16(), x
    for step, operation in zip(steps, operations, strict=True):
        redone, low, true = step(low.float()), step(low), step(true)
        assert operation.own_error == pytest.approx(distance(low, redone), rel=1e-4)
        assert operation.inherited_error == pytest.approx(distance(redone, true), rel=slack)
        assert operation.error == pytest.approx(distance(low, true), rel=slack)
        assert operation.largest == redone.abs().max()
        assert operation.smallest == redone[redone != 0].abs().min()
    assert operations[1].own_error < operations[1].inherited_error / 5


def test_a_branch_on_the_dtype_does_not_shift_the_pairing():
    report = fv.diagnose(seeded(encoder, 1, 1, 1), X, "fp16")
    unpaired = {operation.name for operation in report.operations if operation.error is None}
    assert unpaired == {"clamp", "cast"}
    assert [layer.name for layer in report.layers] == "blocks.0 blocks.1 blocks.2 norm head".split()
    assert report.layers[-1].error == pytest.approx(report.error, rel=1e-4)


def test_layers_show_their_range_before_and_after_the_fix():
    report = fv.diagnose(seeded(between_linears, Norm(), 500), X, "fp16")
    before, after = report.layers[1], report.fix.layers[1]
    assert before.largest > 65504 and before.overflows and before.error > 0.5
    assert after.largest == before.largest and not after.overflows and after.error < 0.001
    assert "<td>1</td>" in report._repr_html_()


def test_the_operands_of_an_operation_come_from_a_rerun():
    model = seeded(between_linears, Does(lambda _, x: x.mul_(3)))
    report = fv.diagnose(model, X, "fp16")
    product, in_place = (operands_of(model, X, "fp16", number) for number in (0, 1))
    assert (product.operation, in_place.operation) == report.operations[:2]
    x, w = product.arguments
    assert np.array_equal(x, X.half()) and np.array_equal(w, model[0].weight.detach().half().T)
    assert np.array_equal(product.true.astype(np.float16), product.result)
    assert np.array_equal(in_place.arguments[0], product.result) and in_place.arguments[1] == 3
    worst = in_place.operation.worst
    assert worst.operands == (product.result[worst.position], 3)
    with pytest.raises(fv.InputError, match="no operation number"):
        operands_of(model, X, "fp16", 99)


@pytest.mark.parametrize("format", ["fp16", "bf16 autocast", "q4_0", "e6m3"])
def test_a_converted_model_runs_as_it_did_in_its_diagnosis(format):
    model = seeded(between_linears, Norm())
    low = converted(model, format)
    with running(low, format):
        output = low(X.to(low[0].weight.dtype))
    assert distance(output, model(X)) == pytest.approx(fv.diagnose(model, X, format).error, 1e-4)


class PeakMemory(TorchDispatchMode):
    """The most bytes that the tensors made inside it took at once."""

    def __init__(self, model):
        super().__init__()
        self.peak = 0
        self.sizes = {weight.data_ptr(): weight.nbytes for weight in model.parameters()}

    def __torch_dispatch__(self, function, _, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if (tensor := first_float(result)) is not None:
            storage = tensor.untyped_storage()
            if storage.data_ptr() not in self.sizes:
                self.sizes[storage.data_ptr()] = storage.nbytes()
                weakref.finalize(storage, self.sizes.pop, storage.data_ptr())
                self.peak = max(self.peak, sum(self.sizes.values()))
        return result


@pytest.mark.parametrize(("layers", "width", "rows"), [(24, 128, 128), (1, 2048, 4)])
def test_a_diagnosis_keeps_figures_and_not_activations(layers, width, rows):
    def make():
        parts = [part for _ in range(layers) for part in (nn.Linear(width, width), nn.Tanh())]
        return nn.Sequential(*parts, scaled(nn.Linear(width, 16), 1e4), Norm(), nn.Tanh())

    model, x = seeded(make), normal(rows, width)
    with PeakMemory(model) as memory:
        assert fv.diagnose(model, x, "fp16").fix
    size = sum(weight.nbytes for weight in model.parameters())
    assert 1.5 < memory.peak / size < 2
