"""Real checkpoints, whose faults are known. flan-t5-base is in benchmarks/diagnose.py."""

import copy
import functools

import checkpoints
import pytest
import torch
from small_models import distance

import floatviz as fv

# One model at a time is kept, so the tests of each stand together.
_load = functools.lru_cache(maxsize=1)(checkpoints.load)


def load(name):
    pytest.importorskip("transformers")  # an extra, which `make test-lowest` leaves out
    try:
        return _load(name)
    except OSError as error:
        pytest.skip(f"Hugging Face cannot be reached: {error}")


@pytest.fixture(autouse=True, scope="module")
def without_gradients():
    with torch.no_grad():
        yield
    _load.cache_clear()


def test_t5_is_fine_in_fp16_though_it_takes_the_log_of_zero():
    report = fv.diagnose(*load(checkpoints.T5), "fp16")
    assert (report.verdict, report.cause, report.harmless) == ("fine", None, ())
    assert report.error < 0.001
    assert any(step.name == "log" and step.non_finite for step in report.operations)


def test_distilgpt2_has_one_harmless_overflow_in_fp16():
    model, inputs = load(checkpoints.DISTILGPT2)
    report = fv.diagnose(model, inputs, "fp16")
    assert (report.verdict, report.cause) == ("fine", None)
    [cube] = report.harmless
    assert "torch.pow(input, 3.0)" in cube.source.text and "66893 is past 65504" in str(report)
    loss = model(**inputs, labels=inputs["input_ids"]).loss
    assert report.answers.fp32_perplexity == pytest.approx(float(loss.exp()), rel=1e-4)


def test_distilgpt2_needs_its_head_in_fp32_in_bf16():
    model, inputs = load(checkpoints.DISTILGPT2)
    report = fv.diagnose(model, inputs, "bf16")
    assert (report.verdict, report.cause.kind) == ("degraded", "rounding")
    assert (report.cause.module, report.fix.modules) == ("lm_head", ("lm_head",))
    assert report.answers.changed > report.fix.score.answers.changed
    assert report.answers.kl > 20 * report.fix.score.answers.kl
    fixed = report.fix.apply(model)
    assert torch.equal(fixed(**inputs).logits.argmax(-1), model(**inputs).logits.argmax(-1))


def test_distilgpt2_loses_more_to_fewer_bits():
    int8, q4_0 = fv.compare(*load(checkpoints.DISTILGPT2), ["int8 per channel", "q4_0"])
    assert 0 < int8.kl < q4_0.kl and int8.agreement > q4_0.agreement
    assert q4_0.size / int8.size == pytest.approx(4.5 / 8, rel=0.02)


def test_flan_t5_overflows_silently_in_its_encoder():
    model, inputs = load(checkpoints.FLAN_SMALL)
    report = fv.diagnose(model, inputs, "fp16")
    assert (report.verdict, report.cause.kind, report.score.non_finite) == ("broken", "overflow", 0)
    assert report.cause.module.startswith("encoder.block.")
    assert report.cause.source.file.endswith("modeling_t5.py")
    assert all(name.startswith("encoder.") and name.endswith(".wo") for name in report.fix.modules)
    names = {"model": copy.deepcopy(model)}
    exec(report.fix.code, names)
    assert report.fix.error < 0.002
    assert distance(names["model"](**inputs).logits, model(**inputs).logits) < 0.002


def test_flan_t5_gives_nan_under_autocast():
    report = fv.diagnose(*load(checkpoints.FLAN_SMALL), "fp16", autocast=True)
    assert (report.verdict, report.cause.kind) == ("broken", "overflow")
    assert report.cause.module.endswith(".wo") and report.first_nan.module.endswith("layer_norm")
    assert report.fix.error < 0.002


def test_a_vision_model_is_fine_until_a_fault_is_planted_in_it():
    model, inputs = load(checkpoints.RESNET)
    assert fv.diagnose(model, inputs, "fp16").verdict == "fine"
    model = copy.deepcopy(model)
    name = "resnet.encoder.stages.1.layers.1.layer.0"
    layer = model.get_submodule(name)
    layer.convolution.weight *= 2**12  # batch norm undoes it, so fp32 gives the same answer
    layer.normalization.running_mean *= 2**12
    layer.normalization.running_var *= 2**24
    report = fv.diagnose(model, inputs, "fp16")
    assert report.cause.kind == "overflow" and report.cause.module.startswith(name)
    assert all(module.startswith(name) for module in report.fix.modules)
