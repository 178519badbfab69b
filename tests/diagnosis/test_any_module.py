"""Healthy modules of every sort raise no false alarm, and nothing of the caller's is changed."""

import copy
import dataclasses
import math
import pickle
import random
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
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
    transformer,
)
from torch import nn
from torch.nn import functional

import floatviz as fv

X, SEQUENCES = normal(8, 16), normal(2, 5, 16)
PADDING = torch.arange(5) >= torch.tensor([[5], [3]])


def fused_attention(self, x):
    q = self.q(x).unflatten(-1, (4, 4)).transpose(1, 2)
    return functional.scaled_dot_product_attention(
        q, q[:, :2], q[:, 2:], is_causal=True, enable_gqa=True
    )


def in_place(self, x):
    y = self.q(x).relu_()
    y[:, :4] += x[:, 4:8]
    torch.mul(y, 0.3, out=y)
    y.t_().addmm_(self.q.weight.to(y.dtype), x.T.to(y.dtype))
    return y.index_put_((torch.tensor([0]),), y[1] / 3, accumulate=True)


def convolutions():
    return nn.Sequential(
        nn.Conv2d(3, 8, 3),
        nn.BatchNorm2d(8),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.ConvTranspose2d(8, 4, 2),
        nn.GroupNorm(2, 4),
        nn.Upsample(scale_factor=2, mode="bilinear"),
    ).to(memory_format=torch.channels_last)


def wide_product():
    def forward(self, x):
        return torch.addmm(x[0, :500], x, self.w, alpha=2, beta=30)

    return Does(forward, w=nn.Parameter(normal(600, 500)))


def with_linear(function):
    return lambda: Does(function, q=nn.Linear(16, 16))


HEALTHY = {
    "one layer": (lambda: nn.Linear(16, 4), X),
    "no weights": (nn.Softplus, X),
    "no operations": (nn.Identity, X),
    "one number": (lambda: nn.Linear(1, 1), torch.ones(1)),
    "a large weight": (lambda: nn.Linear(600, 700), normal(3, 600)),
    "a large weight, transposed": (wide_product, normal(3, 600)),
    "in place": (with_linear(in_place), X),
    "convolutions": (convolutions, normal(2, 3, 10, 10)),
    "LSTM": (lambda: nn.LSTM(16, 8, 2, bidirectional=True), SEQUENCES),
    "GRU": (lambda: nn.GRU(16, 8), SEQUENCES),
    "attention": (lambda: nn.MultiheadAttention(16, 2, batch_first=True).eval(), (SEQUENCES,) * 3),
    "fused attention": (with_linear(fused_attention), SEQUENCES),
    "a transformer": (transformer, {"src": SEQUENCES}),
    "tied embeddings": (LanguageModel, tokens(2, 9)),
    "a bag of embeddings": (lambda: nn.EmbeddingBag(50, 16), tokens(3, 4)),
    "spectral norm": (lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(16, 4)), X),
    "an empty part": (with_linear(lambda self, x: torch.cat([self.q(x[:0]), self.q(x)])), X),
    "complex numbers": (with_linear(lambda self, x: torch.fft.rfft(self.q(x).float()).abs()), X),
    "a sparse product": (
        with_linear(lambda self, x: torch.eye(8).to_sparse() @ self.q(x).float()), X,
    ),
}  # fmt: skip


@torch.no_grad()
def call(model, inputs, dtype):
    def cast(x):
        return x.to(dtype) if x.is_floating_point() else x

    model = copy.deepcopy(model).to(dtype)
    if isinstance(inputs, dict):
        return model(**{name: cast(x) for name, x in inputs.items()})
    output = model(*map(cast, inputs if isinstance(inputs, tuple) else [inputs]))
    return output[0] if isinstance(output, tuple) else output


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_module_is_fine_by_as_much_as_half_shows(name, native):
    make, inputs = HEALTHY[name]
    model = seeded(make)
    report = fv.diagnose(model, inputs, "fp16", native=native)
    assert (report.verdict, report.cause, report.fix, report.harmless) == ("fine", None, None, ())
    error = distance(call(model, inputs, torch.float16), call(model, inputs, torch.float32))
    assert report.error == pytest.approx(error, rel=0.5)
    assert all(step.own_error < 0.002 for step in report.operations)
    assert all((step.error or 0) < 0.02 for step in report.operations)
    assert ("Simulated" in str(report)) == report.simulated
    assert not (native and report.simulated)


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_module_can_be_compared(name):
    make, inputs = HEALTHY[name]
    rows = fv.compare(seeded(make), inputs, ["fp32", "bf16", "bf16 autocast", "int8 per channel"])
    assert rows[0].error == 0
    assert all(row.error < 0.05 for row in rows)


@pytest.mark.parametrize(
    ("make", "inputs"),
    [
        (lambda: between_linears(nn.Dropout(0.5)), X),
        (lambda: between_linears(Does(lambda _, x: x + torch.randn_like(x))), X),
        (lambda: between_linears(Does(lambda _, x: x * (1 + random.random()))), X),
        (lambda: transformer().train(), SEQUENCES),
        (lambda: nn.LSTM(16, 8, 2, dropout=0.5), SEQUENCES),
        (transformer, {"src": SEQUENCES, "src_key_padding_mask": PADDING}),
        (lambda: nn.GRU(16, 8), nn.utils.rnn.pack_padded_sequence(SEQUENCES, [5, 3], True)),
        (lambda: torch.compile(nn.Linear(16, 4)), X),
        (lambda: nn.Linear(16, 4).double(), X.double()),
    ],
    ids="dropout noise random training LSTM padded packed compiled double".split(),
)
def test_random_draws_and_unusual_inputs_are_no_error(make, inputs):
    assert 0 < fv.diagnose(seeded(make), inputs, "fp16").error < 0.003


@dataclasses.dataclass(slots=True)
class Output:
    steady: torch.Tensor
    shaky: torch.Tensor
    note: str = "text"


@pytest.mark.parametrize(
    ("pack", "name"),
    [
        (lambda a, b: (a, None, [b]), "2.0"),
        (lambda a, b: {"a": a, "more": {"b": b}}, "more.b"),
        (Output, "shaky"),
        (lambda a, b: SimpleNamespace(a=a, b=b), "b"),
        (lambda a, b: (a, b[0, 0].item()), "1"),
    ],
)
def test_a_small_output_is_not_drowned_by_a_large_one(pack, name):
    report = fv.diagnose(Does(lambda _, x: pack(x * 1000, x + 300 - 300)), X, "bf16")
    assert report.verdict == "broken" and report.score.output == name


def test_integers_are_judged_by_the_share_that_change():
    x = torch.tensor([[1, 1.001], [2, 1], [1, 2], [1, 3]])
    model = Does(lambda _, x: x.argmax(1))
    assert (fv.diagnose(model, x, "bf16").error, fv.diagnose(model, x, "fp16").error) == (0.25, 0)


def test_an_output_whose_shape_depends_on_the_values():
    report = fv.diagnose(Does(lambda _, x: x[x > 1]), torch.tensor([1.001, 2]), "bf16")
    assert report.verdict == "broken" and "another shape" in str(report)


def test_an_output_of_zeros():
    assert "is the same as in fp32" in str(fv.diagnose(nn.ReLU(), -X.abs(), "fp16"))
    report = fv.diagnose(Does(lambda _, x: x.float() - 0.1), torch.tensor([0.1]), "fp16")
    assert report.error == math.inf and "is all zeros in fp32" in str(report)


def test_nan_in_fp32_is_not_blamed_on_the_format():
    model = Does(lambda _, x: x.log() * 2)
    report = fv.diagnose(model, -X.abs(), "fp16")
    assert (report.verdict, report.cause, report.fix) == ("broken", None, None)
    assert "so fp16 is not to blame. The first NaN comes from log in" in str(report)
    report = fv.diagnose(model, torch.tensor([-1.0, 3.0]), "fp16")
    assert "The output has 1 NaN even in fp32" in str(report) and report.error < 0.001


def test_a_model_that_is_already_half():
    model = seeded(between_linears, Norm(), 500).half()
    report = fv.diagnose(model, X.half(), "fp16")
    assert report.fix.modules == ("1",) and "came with 16-bit weights" in str(report)
    assert distance(report.fix.apply(model)(X.half()), call(model, X.half(), torch.float32)) < 0.002
    assert {weight.dtype for weight in model.parameters()} == {torch.float16}


def test_the_models_own_hooks_are_part_of_it():
    model = seeded(between_linears, Norm())
    model[0].register_forward_hook(lambda _, __, output: output * 500)
    assert fv.diagnose(model, X, "fp16").cause.module == "1"
    assert [len(module._forward_hooks) for module in model] == [1, 0, 0, 0, 0]


def restless(self, x, cache):
    """Changes all that it can reach."""
    self.calls.append(1)
    cache.append(x.mul_(2))
    self.first.weight.data.mul_(500)
    x = self.first(self.drop(self.stats(sum(cache))) + self.table(torch.arange(8)))
    self.last_input = x
    return self.norm(x) * (1 + random.random() + np.random.rand())  # noqa: NPY002


def restless_model():
    return Does(
        restless,
        calls=[],
        stats=nn.BatchNorm1d(16),
        drop=nn.Dropout(0.2),
        table=nn.Embedding(8, 16, max_norm=1),
        first=nn.Linear(16, 16),
        norm=Norm(),
    )


def everything(model, inputs):
    flags = (
        torch.is_grad_enabled(),
        torch.is_autocast_enabled("cpu"),
        torch.get_autocast_dtype("cpu"),
        torch.is_autocast_cache_enabled(),
        torch.backends.mha.get_fastpath_enabled(),
        torch.backends.cudnn.allow_tf32,
        torch.backends.cuda.matmul.allow_tf32,
        torch.get_float32_matmul_precision(),
        torch.backends.mkldnn.matmul.fp32_precision,
        torch._C._len_torch_dispatch_stack(),
        torch._C._len_torch_function_stack(),
    )
    draws = torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[1:3]  # noqa: NPY002
    weights = [(name, w.dtype, w.tolist(), w._version) for name, w in model.state_dict().items()]
    modules = [(m.training, sorted(vars(m)), len(m._forward_pre_hooks)) for m in model.modules()]
    return (
        flags,
        pickle.dumps(draws),
        weights,
        modules,
        model.calls[:],
        inputs[0].tolist(),
        inputs[1][:],
    )


class Stop(Exception):
    pass


@pytest.mark.parametrize(
    "study",
    [
        lambda *given, **options: fv.diagnose(*given, "fp16", **options),
        lambda *given, **options: fv.diagnose(*given, "fp16", autocast=True, **options),
        lambda *given, **options: fv.compare(*given, ["fp32", "bf16", "nf4"], **options),
    ],
    ids=["diagnose", "autocast", "compare"],
)
@pytest.mark.parametrize("ending", ["finishes", "is stopped", "raises", "is interrupted"])
def test_everything_is_left_as_it_was(study, ending):
    def stop(done):
        if done > 0.1:
            raise Stop

    def fail(*_):
        raise KeyboardInterrupt if ending == "is interrupted" else ZeroDivisionError("oops")

    model, inputs = seeded(restless_model), (X.clone(), [])
    if ending in ("raises", "is interrupted"):
        model.norm.register_forward_hook(fail)
    before = everything(model, inputs)
    if ending == "finishes":
        study(model, inputs)
    elif ending == "is stopped":
        with pytest.raises(Stop):
            study(model, inputs, progress=stop)
    else:
        with pytest.raises(fv.InputError if ending == "raises" else KeyboardInterrupt):
            study(model, inputs)
    assert everything(model, inputs) == before


def test_every_run_of_a_restless_model_starts_afresh():
    report = fv.diagnose(seeded(restless_model), (X, []), "fp16")
    assert report.fix.modules == ("norm",) and report.fix.error < 0.002


@pytest.mark.parametrize(
    "setting", [torch.inference_mode, torch.no_grad, lambda: torch.autocast("cpu")]
)
def test_the_callers_modes_change_nothing(setting):
    model = seeded(between_linears, Norm(), 500)
    plain = fv.diagnose(model, X, "fp16")
    with setting():
        assert fv.diagnose(model, X.clone(), "fp16") == plain


def test_a_model_that_was_made_in_inference_mode():
    with torch.inference_mode():
        model = seeded(between_linears, nn.Sequential(Norm(), nn.BatchNorm1d(16)), 500)
    assert fv.diagnose(model, X, "fp16").fix.modules == ("1.0",)


def test_a_fixed_copy_shares_nothing_and_keeps_its_ties():
    model = seeded(LanguageModel, -80)
    fix = fv.diagnose(model, tokens(2, 30), "bf16").fix
    fixed, before = fix.apply(model), copy.deepcopy(model.state_dict())
    assert (fixed.embed.weight.dtype, fixed.head.weight.dtype) == (torch.bfloat16, torch.float32)
    fixed(tokens(1, 4)).sum().backward()
    torch.optim.SGD(fixed.parameters(), lr=1).step()
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert torch.equal(pickle.loads(pickle.dumps(fixed))(tokens(1, 4)), fixed(tokens(1, 4)))
    with pytest.raises(fv.InputError, match="has no “head”"):
        fix.apply(nn.Linear(2, 2))

    model = seeded(between_linears, Norm(), 500)
    model[2].weight = model[0].weight
    fixed = fv.diagnose(model, X, "fp16", tolerance=0.09).fix.apply(model)
    assert fixed[2].weight is fixed[0].weight


def test_progress_rises_to_one():
    shares = []
    fv.diagnose(seeded(between_linears, Norm(), 500), X, "fp16", progress=shares.append)
    assert shares == sorted(set(shares)) and (shares[0], shares[-1]) == (0, 1) and len(shares) > 4


def test_results_are_read_without_torch():
    model = seeded(between_linears, Norm(), 500)
    results = (
        fv.diagnose(model, X, "fp16"),
        fv.compare(model, X, "q4_0"),
        fv.compare_batch(model, X),
    )
    script = (
        "import pickle, sys\n"
        "for result in pickle.load(sys.stdin.buffer): print(ascii(result._repr_html_()))\n"
        "assert 'torch' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(results))
    assert printed.decode().splitlines() == [ascii(result._repr_html_()) for result in results]


@pytest.mark.parametrize(
    ("make", "inputs", "format", "message"),
    [
        (lambda: nn.Linear(3, 2), X, "fp16", "Even in fp32, .* shapes cannot be multiplied"),
        (lambda: torch.relu, X, "fp16", "must be a torch.nn.Module"),
        (lambda: nn.Linear(16, 2, device="meta"), X, "fp16", "Load its weights"),
        (lambda: nn.LazyLinear(2), X, "fp16", "Run it once first"),
        (lambda: Does(None, lock=threading.Lock()), X, "fp16", "copying it failed"),
        (lambda: Does(lambda _, x: "text"), X, "fp16", "holds no numbers"),
        (nn.ReLU, X.numpy(), "fp16", "must be a tensor, a tuple"),
        (nn.ReLU, X, "fp17", "not a scheme or a format"),
        (nn.ReLU, X, "fp64", "cannot hold fp64"),
        (nn.ReLU, X, "int8 autocast", "Autocast computes in fp16 or bf16"),
    ],
)
def test_what_cannot_be_diagnosed_is_refused_with_its_reason(make, inputs, format, message):
    with pytest.raises(fv.InputError, match=message):
        fv.diagnose(make(), inputs, format)
