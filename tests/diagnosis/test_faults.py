"""Faults planted in small modules are named, and their fixes work in torch's own kernels."""

import copy
import math

import pytest
import torch
from small_models import (
    Attention,
    Does,
    Gelu,
    LanguageModel,
    Norm,
    between_linears,
    distance,
    encoder,
    normal,
    scaled,
    seeded,
    tokens,
    transformer,
)
from torch import nn
from torch.nn import functional

import floatviz as fv

X = normal(8, 16)
WITH_ZERO_ROW = torch.cat([X, torch.zeros(1, 16)])


def around(function, scale=1):
    return between_linears(Does(lambda _, x: function(x)), scale)


def at_root(function, scale=1):
    first, last = scaled(nn.Linear(16, 16), scale), nn.Linear(16, 4)
    return Does(lambda self, x: self.last(function(self.first(x))), first=first, last=last)


def unit_length(x):
    return x / (x * x).sum(-1, keepdim=True).sqrt()


def heavy_batch_norm():
    norm = nn.BatchNorm1d(16).eval()
    norm.running_var.fill_(1e6)
    return between_linears(norm, 1000)


def buffered_epsilon():
    middle = Does(
        lambda self, x: x / (x.abs() + self.epsilon), epsilon=nn.Buffer(torch.tensor(1e-9))
    )
    return between_linears(middle)


def waves():
    def forward(self, x):
        return x * torch.outer(torch.arange(8.0) * 500, self.rates.float()).cos().to(x.dtype)

    return between_linears(Does(forward, rates=nn.Buffer(torch.rand(16))))


def with_weight_norm():
    with pytest.warns(FutureWarning):
        last = nn.utils.weight_norm(nn.Linear(16, 16))
    parametrized = nn.utils.parametrizations.weight_norm(nn.Linear(16, 4))
    return nn.Sequential(scaled(nn.Linear(16, 16), 500), Norm(), last, parametrized)


def before(layer):
    def forward(self, x):
        x = self.norm(self.first(x))
        if isinstance(layer, nn.MultiheadAttention):
            return self.layer(x, x, x)[0]
        return self.layer(x)[0]

    return Does(forward, first=scaled(nn.Linear(16, 16), 500), norm=Norm(), layer=layer).eval()


def functional_head():
    def forward(self, x):
        return self.norm(self.first(x)) @ self.first.weight.T

    return Does(forward, first=scaled(nn.Linear(16, 16), 500), norm=Norm())


# The model, its input and the format; then the cause's module, operation and kind, and the fix.
FAULTS = {
    "a norm's square": (lambda: between_linears(Norm(), 500), X, "fp16", "1 pow overflow", ["1"]),
    "in place": (
        lambda: around(lambda x: x.mul_(1e5).div_(1e5)),
        X, "fp16", "1 mul overflow", ["1"],
    ),
    "a hidden overflow": (
        lambda: encoder(1, 6000, 6000),
        X, "fp16", "blocks.1.wo mm overflow", ["blocks.1.wo", "blocks.2.wo"],
    ),
    "an epsilon of 0": (
        lambda: between_linears(Norm(1e-12)), WITH_ZERO_ROW, "fp16", "1 add underflow", ["1"],
    ),
    "normalize's epsilon": (
        lambda: around(functional.normalize), WITH_ZERO_ROW, "fp16", "1 clamp_min underflow", ["1"],
    ),
    "small squares": (lambda: around(unit_length, 1e-4), X, "fp16", "1 mul underflow", ["1"]),
    "an epsilon in a buffer": (
        buffered_epsilon, WITH_ZERO_ROW, "fp16", "1 cast of epsilon underflow", ["1"],
    ),
    "a running variance": (heavy_batch_norm, X, "fp16", "1 cast of running_var overflow", ["1"]),
    "cancellation": (lambda: around(lambda x: x + 300 - 300), X, "bf16", "1 add rounding", ["1"]),
    "rounded frequencies": (waves, X, "bf16", "1 cast of rates rounding", ["1"]),
    "the root's own forward": (
        lambda: at_root(unit_length, 500), X, "fp16", " mul overflow", ["first"],
    ),
    "the root, on its input": (
        lambda: Does(lambda self, x: self.last(unit_length(x)), last=nn.Linear(16, 4)),
        X * 500, "fp16", " mul overflow", [""],
    ),
    "a cast back": (
        lambda: around(lambda x: (x.float() * 1e5).to(x.dtype) / 1e5),
        X, "fp16", "1 cast overflow", ["1"],
    ),
    "before a transformer": (
        lambda: before(transformer()),
        normal(2, 5, 16), "fp16", "norm pow overflow", ["norm"],
    ),
    "attention scores": (
        lambda: between_linears(Attention(lambda _: -math.inf), 1000),
        X, "fp16", "1 mm overflow", ["1.qkv"],
    ),
    "a mask of -1e9": (
        lambda: between_linears(Attention(lambda _: -1e9)),
        X, "fp16", "1 masked_fill overflow", ["1"],
    ),
    "weight norm": (with_weight_norm, X, "fp16", "1 pow overflow", ["1"]),
    "before an LSTM": (lambda: before(nn.LSTM(16, 8)), X, "fp16", "norm pow overflow", ["norm"]),
    "before attention": (
        lambda: before(nn.MultiheadAttention(16, 2)), X, "fp16", "norm pow overflow", ["norm"],
    ),
    "before a bare product": (functional_head, X, "fp16", "norm pow overflow", ["norm"]),
    "coarse logits": (
        lambda: LanguageModel(-80), tokens(2, 30), "bf16", "head mm rounding", ["head"],
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_and_mended(name):
    make, x, format, cause, modules = FAULTS[name]
    model = seeded(make)
    report = fv.diagnose(model, x, format)
    assert report.verdict != "fine"
    assert f"{report.cause.module} {report.cause.op} {report.cause.kind}" == cause
    assert list(report.fix.modules) == modules
    assert report.cause.is_enough and report.cause.numbers in str(report)

    dtype = {"fp16": torch.float16, "bf16": torch.bfloat16}[format]
    low = x.to(dtype) if x.is_floating_point() else x
    true, applied = model(x), report.fix.apply(model)(low)
    with torch.no_grad():  # which opens torch's fast paths
        assert distance(report.fix.apply(model)(low), true) < 0.01
    assert distance(applied, true) < 0.01
    assert distance(applied, true) == pytest.approx(report.fix.error, rel=0.3, abs=1e-5)
    names = {"model": seeded(make)}
    exec(report.fix.code, names)
    assert "floatviz" not in report.fix.code
    assert torch.equal(names["model"](low), applied)


def test_a_silent_overflow_is_told_from_the_harmless_one_before_it():
    model = seeded(encoder, 1, 6000, 6000)
    half = copy.deepcopy(model).half()(X.half())
    report = fv.diagnose(model, X, "fp16")
    assert half.isfinite().all() and report.verdict == "broken"
    assert report.error == pytest.approx(distance(half, model(X)), rel=0.01)
    assert [(each.module, each.name) for each in report.harmless] == [("blocks.0.act", "pow")]
    assert report.harmless[0].number < report.cause.operation.number
    assert report.cause.source.text == "x = x + self.wo(self.act(self.wi(self.norm(x))))"
    assert report.cause.source.file.endswith("small_models.py")
    assert report.fix.size == report.size + 2 * 2 * 32 * 16


def test_the_finding_gives_the_very_numbers():
    model = nn.Sequential(nn.Identity(), Does(lambda _, x: (x * x).sqrt()), nn.ReLU())
    report = fv.diagnose(model, torch.tensor([1.0, 300.0]), "fp16")
    assert str(report) == (
        "In fp16, this model is broken: its output has 1 infinite or NaN value. The cause is an "
        f"overflow at mul in module 1 (test_faults.py:{report.cause.source.line}): 90000 is past "
        "65504. Keeping module 1 in fp32 brings the error to 0%. Measured on the CPU."
    )
    assert report.cause.operation.worst == ((1,), (300, 300), 90000, math.inf)


def test_autocast_names_the_origin_of_the_nan():
    model = seeded(encoder, 1, 6000)
    report = fv.diagnose(model, X, "fp16", autocast=True)
    assert (report.verdict, report.error) == ("broken", math.inf)
    assert (report.cause.module, report.cause.kind) == ("blocks.1.wo", "overflow")
    assert (report.first_nan.module, report.first_nan.name) == ("norm", "mul")
    assert "The first NaN comes from mul in norm (small_models.py:" in str(report)
    names = {"model": copy.deepcopy(model)}
    exec(report.fix.code, names)
    with torch.autocast("cpu", torch.float16):
        unfixed, applied, coded = model(X), report.fix.apply(model)(X), names["model"](X)
    assert unfixed.isnan().any() and torch.equal(applied, coded)
    assert distance(applied, model(X)) < 0.01


def test_an_overflow_that_does_not_reach_the_output_is_harmless():
    report = fv.diagnose(seeded(between_linears, nn.Sequential(Gelu(), Norm()), 40), X, "fp16")
    assert (report.verdict, report.cause, report.fix) == ("fine", None, None)
    assert [operation.name for operation in report.harmless] == ["pow"]
    assert "One overflow is harmless, at pow in module 1.0 (small_models.py:" in str(report)


def test_an_overflow_that_does_reach_the_output_is_not_harmless_however_little_it_costs():
    model = seeded(around, lambda x: x + (x * 2e4).nan_to_num() / 1e6, 4)
    report = fv.diagnose(model, X, "fp16")
    assert report.error < 0.01 and report.fix.error < report.error / 4
    assert (report.verdict, report.cause.kind, report.harmless) == ("degraded", "overflow", ())


def adding_a_mask(x):
    lowest = torch.finfo(x.dtype).min
    return (x - 40 + torch.full_like(x, lowest).triu(1)).softmax(-1)


@pytest.mark.parametrize(
    "make",
    [
        lambda: between_linears(Attention(lambda _: -math.inf)),
        lambda: between_linears(Attention(lambda dtype: torch.finfo(dtype).min)),
        lambda: around(adding_a_mask),
        lambda: around(lambda x: (x + torch.ones_like(x).tril().log()).softmax(-1)),
    ],
    ids=["-inf", "the lowest value", "the lowest value, added", "log(0)"],
)
def test_a_deliberate_mask_is_no_trouble(make):
    report = fv.diagnose(seeded(make), X, "fp16")
    assert (report.verdict, report.harmless) == ("fine", ())
    assert all(operation.error < 0.05 for operation in report.operations)


def test_coarse_logits_are_judged_by_their_answers():
    report = fv.diagnose(seeded(LanguageModel, -80), tokens(2, 30), "bf16")
    assert report.verdict == "degraded" and report.error < 0.005
    assert report.answers.changed > report.fix.score.answers.changed
    assert report.answers.kl > 20 * report.fix.score.answers.kl
    assert report.cause.numbers.endswith("as bf16's values there are 0.5 apart")


def test_no_fix_mends_an_input_that_overflows():
    report = fv.diagnose(seeded(between_linears, nn.LayerNorm(16)), X * 1e5, "fp16")
    assert (report.cause.op, report.cause.kind, report.fix) == (
        "cast of the input",
        "overflow",
        None,
    )
    assert "No fix was found" in str(report)


def test_the_whole_model_in_fp32_is_no_fix():
    report = fv.diagnose(Norm(), X * 500, "fp16")
    assert (report.cause.module, report.cause.op, report.fix) == ("", "pow", None)


def test_rounding_that_adds_up_everywhere_is_blamed_on_no_one_step():
    model = seeded(lambda: nn.Sequential(*(nn.Linear(16, 16, bias=False) for _ in range(40))))
    report = fv.diagnose(model, X, "bf16", tolerance=0.006)
    assert (report.verdict, report.cause, report.fix) == ("degraded", None, None)
    assert "No single step was found" in str(report) and "No fix was found" in str(report)


def test_scraping_under_the_tolerance_is_no_fix():
    model = seeded(lambda: nn.Sequential(*(nn.Linear(16, 16, bias=False) for _ in range(12))))
    error = fv.diagnose(model, X, "bf16").error
    report = fv.diagnose(model, X, "bf16", tolerance=0.99 * error)
    assert (report.verdict, report.fix) == ("degraded", None)


def test_two_faults_of_different_kinds_are_both_mended():
    def make():
        cancelling = Does(lambda _, x: x + 2000 - 2000)
        return nn.Sequential(
            between_linears(Norm(), 500), nn.Linear(4, 16), between_linears(cancelling, 8)
        )

    report = fv.diagnose(seeded(make), X, "fp16")
    assert report.fix.modules == ("0.1", "2.1") and report.cause.module == "0.1"


class Residual(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(16), nn.Linear(16, 32), nn.Linear(32, 16)
        self.act = Does(lambda _, x: function(x))

    def forward(self, x):
        return x + self.down(self.act(self.up(self.norm(x))))


@pytest.mark.parametrize("faulty", [[0], [5], [11], [2, 9]])
@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        ("overflow", lambda x: (x * 1e5).nan_to_num() / 1e5),
        ("underflow", lambda x: x * 1e-8 * 1e4 * 1e4),
        ("rounding", lambda x: x + 2000 - 2000),
    ],
)
def test_a_fault_is_found_in_whichever_blocks_it_lies(kind, fault, faulty):
    functions = [fault if index in faulty else torch.relu for index in range(12)]
    report = fv.diagnose(seeded(lambda: nn.Sequential(*map(Residual, functions))), X, "fp16")
    assert report.cause.kind == kind and report.cause.module in [f"{at}.act" for at in faulty]
    assert [int(name.partition(".")[0]) for name in report.fix.modules] == faulty


def test_a_forward_that_raises_only_in_low_precision():
    model = seeded(around, lambda x: x + torch.zeros(16))
    with pytest.raises(RuntimeError):
        copy.deepcopy(model).half()(X.half())
    report = fv.diagnose(model, X, "fp16")
    assert (report.verdict, report.cause, report.score.failure.module) == ("broken", None, "2")
    assert "raises “RuntimeError" in str(report)
    assert report.fix.modules == ()
    assert distance(report.fix.apply(model)(X.half()), model(X)) < 0.002
