import io
import re

import numpy as np
import pytest
import torch
from harness import Visit
from safetensors.numpy import save_file

from floatviz import quantize
from floatviz.exact.printing import about
from floatviz.inputs.examples import example
from floatviz.inputs.files import read_file
from floatviz.simulate.quantization.schemes import SCHEMES
from floatviz.studies.tensor import saving
from floatviz.ui import address

NASTY = "=1+1 <img src=x> ![](x)"
CHECKPOINT = {
    "fine": np.full((2, 3), 0.1, np.float32),
    NASTY: np.array([1, 7e4], np.float32),
    "tiny": np.array([1e-9, 1e-9, 1], np.float32),
    "small": np.array([1e-7], np.float32),
    "ids": np.arange(3),
}


def pasted(values, **more):
    return Visit(address.to("tensor", data="paste", values=values, **more))


def test_it_opens_on_gradients_that_vanish_and_a_scale_saves_them():
    visit = Visit("tensor")
    vanished = np.mean(example("gradients").astype(np.float16) == 0)
    assert f"{100 * vanished:.3g}% of the values vanish" in visit.findings[0]
    assert "generated example" in visit.text
    assert "tensor?scale=25" in visit.links
    visit.app.slider(key="tensor-scale").set_value(25)
    assert "nothing overflows, vanishes or turns subnormal" in visit.run().findings[0]
    assert "1 value overflows to infinity" in Visit("tensor?scale=26").findings[0]


def test_a_tensor_too_wide_for_any_scale_and_one_that_overflows_within_the_top_binade():
    assert "No power of two fits" in pasted("1e-9, 1e5").findings[1]
    visit = pasted("300, 465, 470", format="e4m3fn")
    assert "2 values overflow to NaN" in visit.findings[0]
    bars = {trace["name"]: trace["y"] for trace in visit.charts[0]["data"] if "marker" in trace}
    assert (bars["normal"], bars["overflow"]) == ([1], [2])


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({}, "Scale0.5 largest magnitude ÷ 7 Divide-2.4 value ÷ scale Round-2 .* Store1110 "),
        ({"zero": 1}, r"Divide-7\.82979 .*Round-8 .*Store1000 .*\(-8 \+ 4\) × scale"),
        ({"scheme": "mxfp4"}, "Scale0.5 .*01111110 Divide-2.4 .*Round-2 .*Store1100 "),
        ({"scheme": "q4_0"}, r"Scale-0.4375 .*Divide10.7429 .*Round11 .*Store1011 .*\(11 − 8\)"),
        ({"scheme": "q8_0"}, r"Divide-43.5429 value ÷ 0.0275591 \(the scale before.*Round-44 "),
        ({"scheme": "nf4"}, "Scale3.5 .*Divide-0.342857 .*Round-0.3949 .*Store0011 "),
    ],
)
def test_one_value_is_followed_through(options, steps):
    assert re.search(steps, pasted("3.5, -1.2", view="quantize", index=1, **options).text)


def test_the_block_shown_is_the_one_that_holds_the_value():
    visit = pasted(
        str(np.arange(80.0).reshape(2, 40).tolist()), view="quantize", scheme="mxfp4", index=75
    )
    assert visit.charts[0]["data"][0]["x"] == list(range(72, 80))
    assert "x[1, 35] = 75 is stored as the e2m1fn value 4 and comes back as 64" in visit.findings[1]


def test_a_value_is_followed_into_its_own_tile():
    x = example("weights")
    visit = Visit(
        f"tensor?data=weights&view=quantize&scheme=fp8-block&index={130 * x.shape[1] + 200}"
    )
    scale = abs(x[128:256, 128:256]).max() / 448
    title = visit.charts[0]["layout"]["xaxis"]["title"]["text"]
    assert title == f"Index (32 of 16,384 with the scale {about(float(scale))})"


@pytest.mark.parametrize("scheme", ["q4_0", "q8_0", "nf4", "fp8-block"])
def test_the_libraries_schemes_cope_with_the_edges(scheme):
    for values in ("0", "inf, 1", "1e-9, 2e-9", "1e-44", "6e5, 1", "3.4e38, -1", "1e300, 1"):
        visit = pasted(values, view="quantize", scheme=scheme, open="outlier,download,code")
        assert visit.findings
        assert not visit.problems
        assert not re.search(r"nan%|inf%|None", visit.text)


@pytest.mark.parametrize(
    ("link", "result"),
    [
        ("tensor?data=gradients&scale=-3", "gradients.fp16-times-2p-3"),
        ("tensor?data=paste&view=quantize&per=32", "Pasted-numbers.int4-in-groups-of-32"),
        ("tensor?data=model&tensor=fine&transpose=1", "fine-transposed.fp16"),
        (
            address.to("tensor", data="model", tensor=NASTY, view="quantize", scheme="q4_0"),
            "1-1-img-src-x-x.q4_0",
        ),
    ],
)
def test_a_download_is_named_for_its_tensor_and_scheme(checkpoint, link, result):
    checkpoint(CHECKPOINT)
    visit = Visit(link + "&open=download,code")
    names = re.findall('download="(.*?)"', visit.markup)
    assert names[:2] == [f"{result}.npy", f"{result}.csv"]
    assert names[-1] == f"{result.partition('.')[0]}.input.npy"
    assert (f'np.load("{names[-1]}")' in visit.app.code[-1].value) == ("model" in link)


def test_the_owners_pt_file_opens(tmp_path, monkeypatch):
    torch.save({"net": {"a": torch.tensor([7e4]), "b": torch.ones(2, 2)}}, tmp_path / "m.pt")
    monkeypatch.setenv("FLOATVIZ_MODEL", str(tmp_path / "m.pt"))
    assert "not safe in fp16: net.a overflows" in Visit("tensor").findings[0]
    assert "net.b: 2 × 2, fp32" in Visit("tensor?tensor=net.b").text


def test_an_outlier_harms_its_own_block_only():
    visit = Visit("tensor?data=weights&view=quantize&per=32&open=outlier&outlier=100")
    assert "to 100%" in visit.findings[-1]
    assert "and 31 with it" in visit.findings[-1]
    with_it, without = (trace["y"] for trace in visit.charts[-1]["data"])
    assert with_it[32:] == without[32:]


@pytest.mark.parametrize(
    "values", ["0", "nan", "inf, 1", "5e-324", "1.7e308, -1.7e308, 1", "-0.0, 1e-40", "0, 0, 3"]
)
def test_every_part_copes_with_the_edges(values):
    for options in (
        {"scale": 40},
        {"format": "fp64", "scale": -40},
        {"view": "all"},
        *({"view": "quantize", "scheme": name} for name in ("uint8", "mxfp8", "nvfp4")),
    ):
        visit = pasted(values, open="outlier,download,code", **options)
        assert visit.findings
        assert not visit.problems
        assert not re.search(r"nan%|inf%|None", visit.text)


@pytest.mark.parametrize(
    "link",
    [
        "tensor?scale=3",
        "tensor?data=paste&format=e2m1fn",
        "tensor?data=weights&view=quantize&zero=1&per=64",
        "tensor?data=paste&view=quantize&scheme=nvfp4&transpose=1",
        "tensor?data=weights&view=quantize&scheme=fp8-block",
    ],
)
def test_the_snippet_prints_the_error_shown(link):
    visit = Visit(link + "&open=code")
    printed = re.search(r"error: (.*)%", visit.snippet_output())[1]
    assert float(re.search(r"error is ([^%]*)%", visit.findings[0])[1]) == pytest.approx(
        float(printed), 1e-3
    )


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    def start_with(tensors):
        save_file(tensors, tmp_path / "model.safetensors")
        monkeypatch.setenv("FLOATVIZ_MODEL", str(tmp_path))

    return start_with


@pytest.mark.parametrize("link", ["tensor", "tensor?view=all", "tensor?view=all&tensor=fine"])
def test_a_checkpoint_opens_on_the_tensors_that_cannot_be_cast(checkpoint, link):
    checkpoint(CHECKPOINT)
    visit = Visit(link)
    assert visit.findings[0].startswith(
        f"2 of 4 float tensors are not safe in fp16: {NASTY} overflows and tiny mostly vanishes."
    )
    assert "<img" not in visit.markup
    table = visit.app.dataframe[0].value
    assert list(table["Tensor"]) == ["'" + NASTY, "tiny", "small", "fine"]
    assert list(table["Verdict"])[2:] == ["fits, with underflow", "fits"]
    assert "1 value overflows" in Visit(visit.links_to("tensor")[-2]).findings[0]
    assert "fine: 3 × 2, fp32" in Visit("tensor?tensor=fine&transpose=1").text


def test_a_checkpoint_opens_on_its_worst_quantized_tensor(checkpoint):
    columns = np.array([[7, 0.4], [7, 0.4]], np.float32)
    checkpoint({"a.weight": np.ones((2, 2), np.float32), "b.weight": columns})
    visit = Visit("tensor?view=quantize&per=channel")
    error = 100 * 0.4 / np.hypot(7, 0.4)
    assert f"b.weight has the largest error, {error:.3g}%" in visit.findings[0]
    assert list(visit.app.dataframe[0].value["Tensor"]) == ["b.weight", "a.weight"]
    assert f"the error is {error:.3g}%" in Visit(visit.links_to("tensor")[-1]).findings[0]
    assert Visit("tensor?view=quantize&per=channel&transpose=1").app.dataframe[0].value[
        "Error (%)"
    ].max() == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("query", ["format=e5m2", "view=quantize&zero=1&per=channel&transpose=1"])
def test_the_snippet_prints_a_checkpoints_finding(checkpoint, tmp_path, monkeypatch, query):
    checkpoint(CHECKPOINT | {"rows": example("weights")[:3]})
    visit = Visit(f"tensor?{query}&open=code")
    monkeypatch.chdir(tmp_path)
    assert re.sub("[“”]", "", visit.snippet_output()) + " simulated" == visit.findings[0]


def test_weights_that_fit_say_nothing_for_the_activations(checkpoint):
    checkpoint({"a.weight": np.ones(2, np.float32), "a.bias": np.ones(2, np.float32)})
    finding = Visit("tensor").findings[0]
    assert finding.startswith("The weights fit in fp16")
    assert "The activations are another question" in finding


def test_nan_does_not_fit(checkpoint):
    assert "all NaN already" in pasted("nan, nan").findings[0]
    assert "nothing overflows" not in pasted("nan, nan").text
    checkpoint({"good": np.ones(2, np.float32), "lost": np.full(2, np.nan, np.float32)})
    for link in ("tensor", "tensor?view=quantize"):
        assert "lost already holds NaN" in Visit(link).findings[0]


def test_only_gradients_have_loss_scaling():
    assert "This is loss scaling" in Visit("tensor").text
    assert "loss scaling" not in Visit("tensor?data=weights").text + pasted("1e-9").text


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        ("tensor?data=model", "“model” is not one of"),
        ("tensor?data=weights.npy", "is not one of"),
        ("tensor?data=upload", "Choose a file"),
        ("tensor?data=paste&values=[1,...,3]", "shortened"),
        ("tensor?scale=999", "from -40 to 40"),
        ("tensor?view=quantize&index=131072", "from 0 to 131,071"),
    ],
)
def test_bad_addresses_are_named(link, cause):
    assert cause in Visit(link).problems[0]


def test_downloads_read_back_exactly():
    x = quantize(example("weights")[:3], "nvfp4")
    for name, data in (("x.npy", saving.as_npy(x.values)), ("x.csv", saving.as_csv(x.values))):
        np.testing.assert_array_equal(read_file(name, data)[name].read(), x.values)
    parts = np.load(io.BytesIO(saving.as_codes(example("weights")[:3], SCHEMES["nvfp4"])))
    assert list(parts) == ["codes", "scales", "tensor_scale"]
    np.testing.assert_array_equal(parts["codes"], x.codes)


def test_a_cast_that_loses_an_infinity_does_not_pass():
    assert "1 value goes from infinity to NaN" in pasted("-inf, 1", format="e4m3fn").findings[0]
    assert "vanishes in fp16, bf16 and e5m2." in pasted("-inf, 1", format="e2m1fn").findings[2]


def test_the_error_of_a_huge_value_that_saturates():
    assert "the error is 100%" in pasted("1e200, 1", format="e2m1fn").findings[0]
