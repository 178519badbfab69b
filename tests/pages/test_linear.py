import numpy as np
import pytest
from harness import Visit

from floatviz.pages.linear import PRESETS
from floatviz.simulate.layers import random_layer
from floatviz.ui import address


def test_it_opens_on_a_live_run():
    visit = Visit("linear")
    assert visit.findings[0].startswith("bf16 is furthest from the fp64 result, by 0.3")
    assert "largest cause is rounding the inputs: without it" in visit.findings[0]
    assert "measured on" in visit.findings[0]
    assert not visit.problems


@pytest.mark.parametrize(
    ("query", "finding"),
    [
        ("k=4096&data=positive&scale=5000", "because 960 results passed 65504"),
        ("scale=1e6", "of the layer's own numbers and "),
        ("scale=0", "Every output equals the fp64 result"),
        ("scale=1e-9", "by 100% of a typical output. The cause is underflow"),
        ("quantize=mxfp4", "With the weights in mxfp4, "),
        ("m=1&k=1&n=1&bias=0&formats=fp32", "fp32 is off from the fp64 result"),
    ],
)
def test_findings_and_snippets(query, finding):
    visit = Visit(f"linear?{query}&open=code")
    assert finding in visit.findings[0]
    promised = [
        line.split("# ")[1] for line in visit.app.code[-1].value.splitlines() if "item()" in line
    ]
    assert visit.snippet_output().splitlines() == promised


def test_the_presets_name_what_their_titles_promise():
    overflow, underflow = (
        Visit(address.to("linear", **PRESETS[name])).findings[0]
        for name in ("fp16 overflows", "fp16 underflows")
    )
    x, w, bias = random_layer(24, 4096, 40, "positive", 4070, 0)
    x, w, bias = (part.astype(np.float16).astype(float) for part in (x, w, bias))
    count = np.sum(x @ w.T + bias >= 65520)
    assert (
        f"{count} of 960 outputs into inf or NaN, because {count} results passed 65504" in overflow
    )
    assert "The cause is underflow: if numbers below 6.1e-5" in underflow


def test_a_cell_is_chosen_by_the_address():
    assert "Output [3, 5] came out as" in Visit("linear?format=fp16&row=3&column=5").text
    assert "bad “row”" in Visit("linear?row=24").problems[0]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("m=65536&n=65536", "too large"),
        ("scale=1e99", "at most 1e30"),
        ("formats=tf32&device=cpu", "cannot multiply in tf32"),
        ("device=tpu", "bad “device”"),
        ("k=1e9", "bad “k”"),
    ],
)
def test_plain_messages(query, message):
    assert message in Visit(f"linear?{query}").problems[0]
