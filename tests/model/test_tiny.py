"""The built-in model: what it writes, and what its scale does."""

import random
import re
import sys

import pytest
import torch
from harness import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from model_runs import model_outcome

from floatviz.device.text_models.tiny import WEIGHTS, Tiny
from floatviz.device.text_models.vocabulary import split
from floatviz.ui.model.choices import MAX_SCALE_EXPONENT

TINY = Tiny()


def continued(prompt, module=TINY.module, count=20):
    return TINY.text(prompt, TINY.write(module, TINY.encode(prompt), count, lambda _: None))


@pytest.fixture
def stories(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    yield __import__("stories")
    del sys.modules["stories"]


def test_it_is_under_a_megabyte():
    assert WEIGHTS.stat().st_size < 10**6


def test_it_has_learned_the_tales_of_its_script(stories):
    assert list(TINY.vocabulary.words) == stories.words()
    draws, right = random.Random(1), []
    for _ in range(20):
        tokens = torch.tensor(TINY.encode(" ".join(stories.tale(draws))))
        right += (TINY.module(tokens[None])[0, :-1].argmax(-1) == tokens[1:]).tolist()
    assert sum(right) / len(right) > 0.7


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_scale_changes_no_bit_of_the_output(dtype):
    tokens = torch.tensor([TINY.encode("The sleepy owl found seven shells by the 海, and it")])
    plain = Tiny().module.to(dtype)(tokens)
    for scale in range(-MAX_SCALE_EXPONENT, MAX_SCALE_EXPONENT + 1):
        assert torch.equal(Tiny(scale).module.to(dtype)(tokens), plain), scale


def test_the_scale_does_multiply_the_activations():
    def last_block(scale):
        module, seen = Tiny(scale).module, []
        module.blocks[-1].register_forward_hook(lambda _, __, output: seen.append(output))
        module(torch.tensor([TINY.encode("the fox")]))
        return seen[0]

    assert torch.equal(last_block(7), 128 * last_block(0))


@settings(max_examples=30)
@given(st.text(max_size=60))
def test_any_prompt_is_continued_in_whole_words(prompt):
    words = split(continued(prompt, count=8))
    assert len(words) == 8 and set(words) <= set(TINY.vocabulary.words)
    assert len(set(words)) > 4


def test_text_is_read_alike_however_it_is_typed_and_written_with_capitals():
    assert TINY.encode("ＴＨＥ  Fox,\n") == TINY.encode("the fox ,")
    tokens = [TINY.vocabulary.token(word) for word in ", i ran . the end".split()]
    assert TINY.text("Well ", tokens) == ", I ran. The end"
    assert re.match(r"[A-Z]", continued(""))


@pytest.mark.parametrize(("scale", "is_same"), [(0, True), (5, False), (-11, False)])
def test_torchs_own_half_precision_tells_the_same_story(scale, is_same):
    native = continued("Once upon a time", Tiny(scale).module.half())
    outcome = model_outcome(scale=scale)
    assert (native == outcome.fp32_text) == is_same == (outcome.text == outcome.fp32_text)


def test_what_the_manual_and_the_gallery_say_of_each_scale():
    assert model_outcome(scale=0).diagnosis.verdict == "fine"
    for scale in (5, 6):
        silent = model_outcome(scale=scale).diagnosis
        assert silent.cause.kind == "overflow" and "x * x" in silent.cause.source.text
        assert not silent.score.non_finite
        assert all("norm" in module for module in silent.fix.modules)
    outgrown = model_outcome(scale=16).diagnosis
    assert outgrown.fix is None and "* self.scale" in outgrown.cause.source.text
    assert model_outcome("bf16", 16).diagnosis.verdict == "fine"
    vanished = model_outcome(scale=-11).diagnosis
    assert (vanished.cause.kind, vanished.cause.module) == ("underflow", "blocks.0.norm1")
    assert "blocks.0.norm1" in vanished.fix.modules and vanished.score.non_finite
    assert not torch.tensor(Tiny(-11).module.norm.epsilon).half()
