import re
from fractions import Fraction

import numpy as np
import pytest
from harness import Visit
from hypothesis import given
from hypothesis import strategies as st

import floatviz as fv
from floatviz.device import remote
from floatviz.simulate.gpus import GPUS, nearest_model
from floatviz.simulate.layers import random_layer
from floatviz.simulate.tensor_cores import block_at
from floatviz.ui import address, live
from floatviz.ui.linear import gpu_block, gpus

X, W, _ = random_layer(24, 512, 40, "normal", 1, 0)


def on(gpu):
    return fv.simulate_linear(X, W, None, "fp16", accumulator="fp32", output="fp32", gpu=gpu)


def test_one_preset_shows_gpus_disagreeing_and_the_other_fp8s_short_sum():
    disagree, short = (Visit(address.to("linear", **preset)) for preset in gpus.PRESETS.values())
    share = float(re.search(r"disagree on ([\d.]+)%", disagree.findings[0])[1])
    alike = (on("v100") == on("a100")) & (on("a100") == on("h100"))
    assert share == pytest.approx(100 - 100 * alike.mean(), abs=0.06)
    assert "predicted" not in disagree.text or "measured on" in disagree.findings[1]
    assert float(re.search(r"off by (\S+) of", short.findings[0])[1]) > 0.01
    assert "only the 14 bits" in short.text


def test_the_block_belongs_to_the_open_cell():
    page = Visit("linear?open=gpus&row=3&column=7&gpu=v100&block=127")
    assert "In block 127 of output [3, 7]" in page.findings[-1]
    stored = fv.round_number(on("v100")[3, 7], "fp32")
    assert page.links_to("./")[-1] == f"./?bits=fp32:{stored.hex}"


def test_a_real_gpu_is_held_against_its_model(monkeypatch):
    """The a100's own model stands in for a real a100, so this tests only the page's counting."""
    run, device = live.run, live.device

    def standing_in(job, *options):
        if job.call.func == remote.compute_type.sums_in_fp32:
            return on("a100").astype(np.float32)
        return run(job, *options)

    monkeypatch.setattr(live, "run", standing_in)
    monkeypatch.setattr(live, "device", lambda: device()._replace(capability=(8, 6)))
    finding = Visit("linear?first=gpus").findings[1]
    assert finding.startswith("The a100 model predicted 100% of")
    plain = float(re.search(r"loop ([\d.]+)%", finding)[1])
    assert plain == pytest.approx(100 * (on("a100") == on(None)).mean(), abs=0.06)


def test_the_model_for_a_real_gpu():
    capabilities = [None, (6, 1), (7, 0), (8, 6), (8, 9), (9, 0), (12, 0)]
    expected = [None, None, "v100", "a100", "ada", "h100", "b200"]
    assert list(map(nearest_model, capabilities)) == expected


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("scale=0", "agree on every fp32 output"),
        ("scale=1e30", "960 of 960 outputs are inf or NaN however they are added"),
        ("scale=1e30&storage=bf16", "disagree"),
        ("scale=1e-38&storage=tf32", "In block"),
        ("m=1&k=1&n=1", "no term loses a bit"),
        ("storage=e5m2&gpu=b200&k=40", "from zero"),
        ("storage=e4m3fn&gpu=v100", "not one of ada, h100, b200"),
    ],
)
def test_edges(query, words):
    assert words in Visit(f"linear?first=gpus&{query}").text


@given(st.sampled_from(["v100", "a100", "h100"]), st.integers(0, 2**32))
def test_drawn_bits_read_back_as_the_terms_and_their_kept_parts(gpu, seed):
    x, w = fv.round_array(np.random.default_rng(seed).normal(size=(2, 32)) ** 3, "fp16")
    block = block_at(GPUS[gpu], x, w, fv.get_format("fp16"), 1)
    top = round(np.log2(block.power)) + 7

    def worth(bits):
        return sum(Fraction(2) ** (top - place) for place, bit in enumerate(bits) if bit == "1")

    pairs = [*zip(block.terms, block.kept, strict=True), (block.kept.sum(), block.result)]
    for value, kept in pairs:
        row = gpu_block._row("", float(value), float(kept), top, block)
        drawn = re.search(r'"fraction">(.*)</span><a', row)[1]
        whole, standing = (re.sub(r"<[^>]*>", "", bits) for bits in (drawn, drawn.split("<s>")[0]))
        assert worth(standing) == abs(kept)
        assert "…" in whole or worth(whole) == abs(value)
