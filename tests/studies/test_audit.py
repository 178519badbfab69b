import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

import floatviz as fv
from floatviz.studies.tensor.one_tensor import Verdict


@pytest.fixture
def model():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.BatchNorm1d(3)).bfloat16()
    model[0].weight.data[1, 2] = 70_000
    return model


def test_a_module_its_state_dict_and_its_file_get_one_verdict(model, tmp_path):
    save_file(model.state_dict(), file := tmp_path / "model.safetensors")
    arrays = {name: each.float().numpy() for name, each in model.named_buffers() if each.ndim}
    arrays |= {name: each.detach().float().numpy() for name, each in model.named_parameters()}
    for source in (model, model.state_dict(), arrays, file, str(file), tmp_path):
        audit = fv.audit(source, "fp16")
        assert repr(audit) == "1 of 6 float tensors is not safe in fp16: “0.weight” overflows."
        assert next(iter(audit.tensors)) == "0.weight"
        assert not audit.fits
    assert fv.audit(model, torch.bfloat16).fits
    assert fv.audit(model, "fp16").left_out == ("1.num_batches_tracked",)


def test_one_tensor_gets_its_own_verdict(tmp_path):
    x = np.array([0.1, 1e-9, 3], np.float32)
    np.save(tmp_path / "x.npy", x)
    error = np.linalg.norm(x.astype(np.float16) - x.astype(float)) / np.linalg.norm(x)
    for source in (x, x.tolist(), torch.tensor(x), tmp_path / "x.npy"):
        audit = fv.audit(source, "fp16")
        assert audit.finding.startswith("Cast to fp16, 1 value vanishes to 0; the error is")
        assert audit.relative_error == pytest.approx(error)


@pytest.mark.parametrize(
    ("values", "target", "verdict"),
    [
        ([65519], "fp16", Verdict.FITS),
        ([65520, math.nan], "fp16", Verdict.OVERFLOWS),
        ([math.nan], "fp16", Verdict.HOLDS_NAN),
        ([math.nan, 1], "int8", Verdict.HOLDS_NAN),
        ([-math.inf, 1], "fp16", Verdict.FITS),
        ([-math.inf, 1], "e4m3fn", Verdict.LOSES_INFINITY),
        ([-math.inf, 1], "fp8", Verdict.LOSES_INFINITY),
        ([1e-9, 1e-9, 1], "fp16", Verdict.VANISHES),
        ([1e-7], "fp16", Verdict.UNDERFLOWS),
        ([0], "fp16", Verdict.FITS),
        ([1000], "e4m3fn", Verdict.OVERFLOWS),
        ([1000], "fp8", Verdict.QUANTIZED),
    ],
)
def test_verdicts(values, target, verdict):
    assert fv.audit(values, target).verdict is verdict


def test_a_scheme_is_named_as_for_quantize():
    x = np.random.default_rng(0).standard_t(3, (8, 64))
    for target, options in (("int8 per channel", {}), ("e4m3fn", {"per": 16}), ("nvfp4", {})):
        quantized = fv.quantize(x.T, target, **options)
        audit = fv.audit(x, target, **options, transpose=True)
        assert audit.finding == quantized.finding
        error = np.linalg.norm(quantized.values - x.T) / np.linalg.norm(x)
        assert audit.relative_error == pytest.approx(error)


def test_the_riskiest_come_first():
    file = {"small": [1.0], "large": [6e4], "nan": [math.nan], "over": [7e4], "far over": [7e9]}
    assert list(fv.audit(file, "fp16").tensors) == ["far over", "over", "nan", "large", "small"]


def test_a_quantized_file_is_ranked_by_error_after_any_nan():
    file = {"sparse": [7, 0.1, 0.1], "rough": [7, 2.5], "nan": [math.nan], "exact": [7.0]}
    audit = fv.audit(file, "int4")
    assert list(audit.tensors) == ["nan", "rough", "sparse", "exact"]
    assert audit.finding == (
        "1 of 4 float tensors is not safe in int4 per tensor: “nan” already holds NaN. "
        "In int4 per tensor, “rough” has the largest error, 6.73%. "
        "The median of 3 tensors is 2.02%, and in 1 most values vanish to 0."
    )


def test_a_nan_spreads_through_its_scale_only():
    assert fv.audit([[math.nan, 1, 2], [7, 7, 7]], "int4 per channel").finding.endswith(
        "1 value was already NaN or infinite. Sharing a scale with that, 2 values come back as NaN."
    )


VALUES = st.lists(st.floats() | st.sampled_from([0, 1e-9, 7e4]), min_size=1, max_size=4)


@given(st.lists(VALUES, max_size=5), st.sampled_from(["fp16", "e2m1fn", "uint8", "nvfp4"]))
def test_any_file_gets_whole_sentences(tensors, target):
    audit = fv.audit({f"<b>{place}": values for place, values in enumerate(tensors)}, target)
    for result in (audit, *audit.tensors.values()):
        assert result.finding.endswith(".")
        assert not any(word in result._repr_html_() for word in ("nan%", "inf%", "None", "<b>"))
    if any(np.isnan(values).any() for values in tensors):
        assert not audit.fits


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ([1], "fp17", "not a scheme or a format"),
        ([], "fp16", "no values"),
        ([1], "e8m0", "holds scales"),
        ("./nowhere/model.safetensors", "fp16", "no file or folder"),
        ({"model": {"w": [1.0]}}, "fp16", "holds a mapping"),
        ([1j], "fp16", "real numbers"),
        (torch.nn.Linear, "fp16", "Linear"),
        (torch.ones(2, device="meta"), "fp16", "meta|values"),
    ],
)
def test_bad_input_is_named(source, target, cause):
    with pytest.raises(fv.InputError, match=cause):
        fv.audit(source, target)


def test_it_needs_neither_streamlit_nor_torch():
    code = "import sys, floatviz; floatviz.audit([1], 'fp16'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "floatviz" in loaded
    assert not {"streamlit", "torch"} & set(loaded)


def test_a_tables_question_is_answered_with_a_reading(tmp_path):
    (path := tmp_path / "x.csv").write_text("0,5\n70000,25")
    with pytest.raises(fv.InputError, match="one number") as raised:
        fv.audit(path, "fp16")
    assert "One number: reading=fv.Reading(split='nothing')" in raised.value.__notes__
    assert fv.audit(path, "fp16", reading=fv.Reading(split="nothing")).profile.largest == 70000.25
    for source, reading in ((path, {"rows": "1"}), ([1.5], fv.Reading(rows="1"))):
        with pytest.raises(fv.InputError, match="reading"):
            fv.audit(source, "fp16", reading=reading)
