"""`compare` and `compare_batch`, against models that are converted and run by hand."""

import copy
import math

import pytest
import torch
from small_models import (
    Does,
    LanguageModel,
    Norm,
    between_linears,
    distance,
    normal,
    seeded,
    tokens,
)
from torch import nn
from torch.nn import functional

import floatviz as fv
from floatviz.simulate.quantization.schemes import SCHEMES

X = normal(8, 64)


def network():
    return nn.Sequential(nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 32), nn.Linear(32, 4))


@pytest.mark.parametrize("scheme", [*SCHEMES, "Int8 per channel", "int4 in groups of 16", "e5m2"])
def test_a_scheme_stores_each_matrix_as_quantize_does(scheme):
    model = seeded(network)
    by_hand, bits = copy.deepcopy(model), 0
    for weight in by_hand.parameters():
        each = 32
        if weight.ndim == 2:
            stored = fv.quantize(weight, scheme)
            weight.data, each = stored.values, stored.bits_per_value
        bits += each * weight.numel()
    [row] = fv.compare(model, X, [scheme])
    assert row.error == pytest.approx(distance(by_hand(X), model(X)), rel=1e-4)
    assert row.size == pytest.approx(bits / 8, abs=1) and row.simulated
    first = distance(by_hand[0](X), model[0](X))
    assert dict(row.worst_layers)["0"] == pytest.approx(first, rel=1e-4)


def test_the_layer_with_an_outlier_suffers_most_unless_it_is_kept():
    model = seeded(network)
    model[0].weight.data[0] = model[0].bias.data[0] = 0
    model[2].weight.data[0, 0] = 30  # its input is always 0, so it only stretches the scale
    report = fv.diagnose(model, X, "int8")
    [row], [kept] = fv.compare(model, X, "int8"), fv.compare(model, X, "int8", keep=["2"])
    assert (report.error, report.size, report.worst_layers) == (
        row.error,
        row.size,
        row.worst_layers,
    )
    assert "Storing them moves these outputs most: module 2 (" in str(report)
    assert (row.worst_layers[0].module, row.verdict, kept.verdict) == ("2", "broken", "fine")
    assert kept.size == row.size + 3 * 64 * 32 - 4 and "2" not in dict(kept.worst_layers)


class Conv1D(nn.Module):
    """GPT-2's linear layer, whose weight has a column for each output."""

    def __init__(self, weight):
        super().__init__()
        self.weight = nn.Parameter(weight.T.contiguous())

    def forward(self, x):
        return x @ self.weight


def test_a_channel_is_an_output_however_the_weight_is_laid_out():
    linear = nn.Linear(64, 8, bias=False)
    linear.weight.data = normal(8, 64) * torch.logspace(0, 3, 8)[:, None]
    errors = [
        fv.compare(m, X, "int4 per channel")[0].error for m in (linear, Conv1D(linear.weight))
    ]
    assert errors[0] == pytest.approx(errors[1], rel=1e-4)


def test_a_language_model_is_judged_by_its_answers_at_the_positions_that_count():
    model, ids = seeded(LanguageModel, -80), tokens(2, 30)
    mask = torch.arange(30) < torch.tensor([[30], [12]])
    inputs = {"input_ids": ids, "attention_mask": mask.long()}
    [row] = fv.compare(model, inputs, [torch.bfloat16], native=True)
    with torch.no_grad():
        true, low = model(ids).double(), copy.deepcopy(model).bfloat16()(ids).double()
    log_p, log_q = true[mask].log_softmax(1), low[mask].log_softmax(1)
    kl = functional.kl_div(log_q, log_p, reduction="batchmean", log_target=True)
    loss = functional.cross_entropy(low[:, :-1][mask[:, 1:]], ids[:, 1:][mask[:, 1:]])
    assert row.kl == pytest.approx(float(kl), rel=1e-3)
    assert row.perplexity == pytest.approx(math.exp(loss), rel=1e-4)
    assert row.agreement == pytest.approx(
        float((log_p.argmax(1) == log_q.argmax(1)).float().mean())
    )
    assert row.size == sum(weight.numel() * 2 for weight in model.parameters())  # tied: once


def test_one_token_has_no_perplexity_and_a_hidden_state_no_answers():
    [row] = fv.compare(seeded(LanguageModel), tokens(1, 1), "fp16")
    assert (row.agreement, row.perplexity) == (1, None)
    [row] = fv.compare(nn.Embedding(50, 50), tokens(1, 4), "fp16")
    assert (row.agreement, row.kl, row.perplexity) == (None, None, None)


def test_the_table_has_a_row_for_each_and_names_the_smallest_that_is_fine():
    names = ["fp32", "fp16", "tf32", "int8 per channel", "q4_0"]
    table = fv.compare(seeded(network), X, names)
    assert [row.name for row in table] == names and len(table) == 5
    assert table.finding.startswith("The smallest of these that is fine is int8 per channel: ")
    assert [line.split("  ")[0] for line in str(table).splitlines()[2:]] == names
    assert "None of these is fine. The closest" in fv.compare(seeded(network), X, "int4").finding
    broken = fv.compare(seeded(LanguageModel, 1e5), tokens(1, 5), "fp16")
    assert (broken[0].verdict, broken[0].agreement, broken[0].kl) == ("broken", 0, math.inf)
    assert "None of these gives an output that can be compared" in str(broken)


def test_a_precision_that_raises_is_a_broken_row():
    model = seeded(between_linears, Does(lambda _, x: x + torch.zeros(16)))
    half, int8 = fv.compare(model, normal(8, 16), ["fp16", "int8"])
    assert half.verdict == "broken" and "dtype" in half.score.failure.message
    assert int8.error < 0.02


def test_the_first_operation_that_depends_on_the_batch_is_named():
    def scale_by_batch(_, x):
        return (x / (1 + len(x) * 2**-20)).tanh()

    model = nn.Sequential(nn.ReLU(), Does(scale_by_batch), nn.Tanh())
    report = fv.compare_batch(model, X, row=3)
    first = report.first_difference
    alone, together = model(X[3:4]), model(X)[3:4]
    assert (first.module, first.op, first.values) == ("1", "div", 64)
    assert first.changed == (X[3] > 0).sum() and first.alone > first.in_batch
    assert report.changed == (alone != together).sum()
    assert report.error == pytest.approx(distance(together, alone))
    assert "row 3 gives another output in this batch of 8 than alone" in str(report)
    assert "The first operation to differ is div in module 1 (test_compare.py:" in str(report)


def merged_axes(_, x):
    heads = x.unflatten(1, (4, 16)).transpose(0, 1).reshape(-1, 16) * 3
    rows = heads.unflatten(0, (4, -1)).transpose(0, 1).flatten(1) + torch.arange(64.0)
    return {"rows": rows.squeeze(), "loss": rows.mean()}


@pytest.mark.parametrize("format", ["fp32", "fp16"])
def test_merged_axes_and_a_mean_loss_are_no_difference(format):
    report = fv.compare_batch(Does(merged_axes), X, format, row=5)
    assert (report.changed, report.error, report.first_difference) == (0, 0, None)
    assert "exactly the same output alone and in this batch of 8" in str(report)


def test_a_statistic_of_the_whole_batch_is_named():
    report = fv.compare_batch(Does(lambda _, x: x / x.abs().max()), X, row=1)
    assert report.first_difference.op == "max"
    norm = nn.BatchNorm1d(4)
    assert fv.compare_batch(norm, normal(3, 4, 5)).first_difference.op == "batch_norm"
    assert norm.num_batches_tracked == 0


@pytest.mark.parametrize(
    ("make", "x", "axis"),
    [
        (lambda: between_linears(Norm()), normal(64, 16), 0),
        (lambda: nn.GRU(16, 8), normal(5, 7, 16), 1),
    ],
)
def test_real_kernels_differ_exactly_when_a_plain_run_shows_it(make, x, axis):
    model = seeded(make)
    report = fv.compare_batch(model, x, row=2, axis=axis)
    with torch.no_grad():
        outputs = [model(each) for each in (x.narrow(axis, 2, 1).clone(), x)]
    alone, together = (each if axis else [each] for each in outputs)
    changed = sum((a != b.narrow(axis, 2, 1)).sum() for a, b in zip(alone, together, strict=True))
    assert report.changed == changed and (report.first_difference or not changed)


@pytest.mark.parametrize(
    ("model", "x", "options", "message"),
    [
        (nn.ReLU(), X[:1], {}, "at least 2 rows"),
        (nn.ReLU(), X, {"row": 8}, "no row “8”"),
        (nn.ReLU(), X, {"axis": 2}, "no axis “2”"),
        (nn.BatchNorm1d(64), X, {}, "fails on row 0 alone"),
        (Does(lambda _, x: x.sum()), X, {}, "no part that belongs to one row"),
    ],
)
def test_a_batch_that_cannot_be_compared_is_refused(model, x, options, message):
    with pytest.raises(fv.InputError, match=message):
        fv.compare_batch(model, x, **options)
