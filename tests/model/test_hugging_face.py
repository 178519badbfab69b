"""--model on the Model page: with tiny models made here, and with real ones from the hub."""

import json
from pathlib import Path

import pytest
import torch
from harness import Visit
from model_runs import model_outcome
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from floatviz import InputError, cli
from floatviz.device import model as jobs
from floatviz.device.diagnosis.precisions import get_precision
from floatviz.device.text_models import hugging_face
from floatviz.device.text_models.hugging_face import HuggingFace
from floatviz.server.queue import resident_queue

transformers = pytest.importorskip("transformers")

WORDS = ["<pad>", "<unk>", *"a b c d e f g h".split()]
SMALL = {"vocab_size": len(WORDS), "bos_token_id": 0, "eos_token_id": None}
GPT2 = transformers.GPT2Config(n_embd=32, n_layer=2, n_head=2, n_positions=30, **SMALL)
T5 = transformers.T5Config(
    d_model=32, d_kv=16, d_ff=32, num_layers=1, num_heads=2, decoder_start_token_id=0, **SMALL
)


def saved(folder, kind, config):
    torch.manual_seed(0)
    getattr(transformers, kind)(config).save_pretrained(folder)
    words = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder)
    return folder


@pytest.fixture
def gpt2(tmp_path):
    return saved(tmp_path, "GPT2LMHeadModel", GPT2)


def change_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("kind", "config"), [("GPT2LMHeadModel", GPT2), ("T5ForConditionalGeneration", T5)]
)
def test_the_text_is_the_top_token_of_the_pass_that_is_diagnosed(tmp_path, kind, config):
    model = HuggingFace(saved(tmp_path, kind, config))
    prompt, shares = model.encode("a b c"), []
    written = model.write(model.module, prompt, 6, shares.append)
    inputs = {name: torch.tensor(row) for name, row in model.inputs(prompt, written).items()}
    assert model.module(**inputs).logits[0, -6:].argmax(-1).tolist() == written
    assert shares == [step / 6 for step in range(6)]
    outcome = model_outcome("fp32", prompt="a b c", folder=tmp_path)
    assert outcome.text == outcome.fp32_text and outcome.diagnosis.answers.agreement == 1


def test_a_run_can_be_stopped_and_the_model_stays_loaded(gpt2):
    def stop(_):
        raise InterruptedError

    passage = jobs.write_in_fp32(gpt2, "a b")
    (gpt2 / "config.json").unlink()
    with pytest.raises(InterruptedError):
        jobs.write(gpt2, passage, get_precision("bf16"), None, stop)
    assert jobs.write_in_fp32(gpt2, "a b") == passage


@pytest.mark.parametrize(
    ("prompt", "refusal"), [("", "Type a few"), ("a " * 11, "up to 10 tokens")]
)
def test_a_prompt_must_fit_the_model(gpt2, prompt, refusal):
    with pytest.raises(InputError, match=refusal):
        jobs.write_in_fp32(gpt2, prompt)


@pytest.mark.parametrize(
    ("changes", "refusal"),
    [
        ({"model_type": "bert"}, "“bert” model, which does not continue text"),
        ({"model_type": "vit"}, "“vit” model, which does not continue text"),
        ({"model_type": "whisper"}, "“whisper” model, which does not continue text"),
        ({"model_type": "unheard-of"}, "cannot read its config.json"),
        ({"quantization_config": {"quant_method": "gptq"}}, "already quantized"),
        ({"n_layer": 3}, "It lacks “transformer.h.2"),
        ({"n_embd": 2**18}, r"parameters takes about [\d.]+\sTB of memory"),
    ],
)
def test_a_model_that_cannot_be_run_is_told_why(gpt2, changes, refusal):
    change_config(gpt2, **changes)
    with pytest.raises(InputError, match=refusal):
        HuggingFace(gpt2)


def test_a_containers_limit_counts_and_no_weight_is_read_first(gpt2, monkeypatch):
    (gpt2 / "model.safetensors").unlink()
    (gpt2 / "memory.max").write_text("1000\n")
    monkeypatch.setattr(hugging_face, "_CONTAINER_MEMORY", gpt2 / "memory.max")
    with pytest.raises(InputError, match=r"of memory, and 0\sbytes is free"):
        HuggingFace(gpt2)


def test_a_missing_tokenizer_or_package_is_named(gpt2, monkeypatch):
    for file in gpt2.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(InputError, match="tokenizer"):
        HuggingFace(gpt2)
    monkeypatch.setattr(hugging_face, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"floatviz\[models\]"):
        HuggingFace(gpt2)


def test_a_models_own_code_is_never_run(gpt2):
    (gpt2 / "own.py").write_text(f"open({str(gpt2 / 'ran')!r}, 'w')")
    change_config(gpt2, auto_map={"AutoConfig": "own.C", "AutoModelForCausalLM": "own.M"})
    HuggingFace(gpt2)  # transformers has its own code for this kind
    change_config(gpt2, model_type="own")
    with pytest.raises(InputError, match="code of its own"):
        HuggingFace(gpt2)
    assert not (gpt2 / "ran").exists()


@pytest.fixture(scope="module")
def one_worker():
    yield
    resident_queue.stop()


@pytest.fixture
def own(monkeypatch, one_worker):
    def start_with(model):
        for name, value in cli._environment(str(model), None).items():
            monkeypatch.setenv(name, value)

    return start_with


def test_the_page_runs_it_reproduces_it_and_stops(gpt2, own):
    own(gpt2)
    visit = Visit("model?prompt=a b c&format=bf16&open=code,diagnosis")
    assert not visit.problems and "Inside transformer" in visit.text
    assert f"This is {gpt2.name}, with" in visit.text
    assert visit.snippet_output() in visit.text
    stopped = Visit("model?prompt=a b c")
    stopped.app.query_params["format"] = "int8 in groups of 8"
    stopped.app.session_state["model-stopped"] = (
        "model?prompt=a%20b%20c&format=int8%20in%20groups%20of%208"
    )
    assert stopped.run().problems == ["Stopped. Once loaded, the model stays loaded."]
    stopped.app.button(key="model-carry-on-lead").click()
    assert "In int8 in groups of 8" in stopped.run().findings[0]
    assert "tiny transformer" in Visit("model?scale=0").text


def test_weights_alone_get_a_message_and_still_open_in_tensor(tmp_path, own):
    save_file({"w": torch.ones(2, 2)}, tmp_path / "w.safetensors")
    own(tmp_path / "w.safetensors")
    visit = Visit("model")
    (problem,) = visit.problems
    assert problem.startswith("w.safetensors cannot be run here. It has weights, but no config")
    assert "tensor?data=model" in visit.links and Visit("tensor?data=model").findings


def test_flan_t5_overflows_in_silence_and_the_fix_mends_it():
    try:
        settings = cli._environment("google/flan-t5-small", None)
    except InputError as error:
        pytest.skip(str(error))
    assert settings["FLOATVIZ_MODEL_NAME"] == "google/flan-t5-small"
    asked = {"prompt": "Translate to German: The house is small.", "fix": 1}
    mended = model_outcome(**asked, folder=Path(settings["FLOATVIZ_MODEL"]))
    jobs._loaded.cache_clear()
    assert mended.diagnosis.cause.module.startswith("encoder.") and mended.score.error < 0.01
    assert mended.text == mended.fp32_text and "Haus" in mended.text
