import re

import numpy as np
import pytest
from harness import Visit
from safetensors.numpy import save_file

from floatviz.ui import address


def linear(**parameters):
    return Visit(address.to("linear", formats="fp32", **parameters))


def test_tensor_links_to_linear_with_the_same_tensor_and_scheme():
    links = Visit("tensor?data=weights&view=quantize&per=channel").links
    link = "linear?own=weights&w_data=weights&quantize=int4&per=channel"
    assert link in links
    visit = Visit(link)
    assert not visit.problems
    assert "Every row is used" in visit.text
    assert visit.findings != Visit(link.replace("&per=channel", "")).findings


def test_the_layer_is_made_of_the_pasted_numbers():
    own = {"own": "both", "x_data": "paste", "w_data": "paste", "x_values": "[1, 1000]"}
    assert "./?bits=fp32:45BB9800" in linear(**own, w_values="[3, 6]").links  # 6003
    # In int4 the 3.2 becomes 3, on a grid of whole numbers.
    assert "./?bits=fp32:45DAD800" in linear(**own, w_values="[3.2, 7]", quantize="int4").links
    assert "have 2 values" in linear(**own, w_values="[1, 2, 3]").problems[0]


@pytest.mark.parametrize("values", ["0", "nan, 1", "inf, 1e300"])
def test_linear_copes_with_any_tensor(values):
    visit = linear(own="weights", w_data="paste", w_values=values, quantize="mxfp4", open="gpus")
    assert visit.findings


@pytest.fixture
def outlier_in_row_90(tmp_path, monkeypatch):
    weights = np.random.default_rng(0).normal(size=(100, 64)).astype(np.float32)
    weights[90, 5] = 70_000
    weights *= np.where(abs(weights) < 10, 100, 1)
    save_file({"w": weights}, tmp_path / "model.safetensors")
    monkeypatch.setenv("FLOATVIZ_MODEL", str(tmp_path))
    return weights


@pytest.mark.parametrize("limit", ["", "&n=3"])
def test_an_overflow_in_a_late_row_is_not_left_out(outlier_in_row_90, limit):
    visit = Visit(f"linear?own=weights&w_data=model{limit}")
    assert "fp16 turns 24 of" in visit.findings[0]
    assert ("worst 3 of its 100 rows" if limit else "Every row is used") in visit.text


def test_linear_has_the_error_that_tensor_showed(outlier_in_row_90):
    tensor = Visit("tensor?view=quantize&scheme=int8")
    link = next(link for link in tensor.links if "own=weights" in link)
    shown = float(re.search(r"error is ([\d.]+)%", tensor.findings[0])[1])
    finding = Visit(link + "&formats=fp32&m=1000").findings[0]
    assert float(re.search(r"by ([\d.]+)%", finding)[1]) == pytest.approx(shown, rel=0.1)


def test_rows_that_are_kept_have_the_scale_of_the_whole():
    own = {"own": "both", "x_data": "paste", "w_data": "paste", "x_values": "[0, 1]"}
    # With a zero point, -5 and 10 give a scale of 1. The kept row alone would give 2/3.
    visit = linear(**own, w_values="[[10, 3.4], [-5, 0]]", quantize="int4", zero=1, n=1)
    assert "Output [0, 0] came out as 3," in visit.text


def test_more_rows_than_fit_are_cut_to_the_worst():
    visit = linear(own="weights", w_data="paste", w_values=str([[1]] * 99 + [[7]]), m=65_536)
    assert "worst 16 of its 100 rows are used" in visit.text
    assert "No more fit" in visit.text
    assert not visit.problems
