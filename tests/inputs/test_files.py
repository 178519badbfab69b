import io
import json
import pickle
import tracemalloc
import zipfile

import ml_dtypes
import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

from floatviz import InputError
from floatviz.inputs.checkpoint import locate, open_checkpoint
from floatviz.inputs.files import read_file

X = np.array([[0.5, -2, 1], [4, 0.25, 8]], np.float32)
TYPES = "float64 float32 float16 bfloat16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz int64 int8 bool"
STATE = {name: torch.from_numpy(X.copy()).to(getattr(torch, name)) for name in TYPES.split()}


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def header_only(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, header)


def safetensors_of(header, data):
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def zipped(data, method=zipfile.ZIP_DEFLATED, name="x.npy"):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        archive.writestr(name, data)
    return file.getvalue()


def entry(dtype, size, start, end):
    return {"dtype": dtype, "shape": [size], "data_offsets": [start, end]}


def test_safetensors_are_read_at_their_offsets_in_any_order_and_alignment(tmp_path):
    header = {"__metadata__": {}, "a": entry("F32", 6, 1, 25), "b": entry("U8", 1, 0, 1)}
    (path := tmp_path / "m.safetensors").write_bytes(safetensors_of(header, b"\7" + X.tobytes()))
    for found in (read_file(path.name, path.read_bytes()), open_checkpoint(path)):
        assert (found["a"].read().tolist(), found["b"].read().tolist()) == (list(X.flat), [7])
        assert found["a"].read().flags.aligned


@pytest.mark.parametrize(
    "array",
    [X, X.astype(">f8"), X.astype("f2"), np.asfortranarray(X), X.astype(ml_dtypes.bfloat16)],
)
def test_npy_and_npz(array):
    assert read_file("X.NPY", saved(np.save, array))["X.NPY"].read().tolist() == X.tolist()
    found = read_file("x.npz", saved(np.savez_compressed, h10=array, h2=7, title="text"))
    assert list(found) == ["h2", "h10", "title"]
    assert (found["h10"].read().tolist(), found["h2"].read().tolist()) == (X.tolist(), [7])


def test_safetensors_of_every_type_uploaded_or_on_disk(tmp_path):
    packed = torch.zeros(3, dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    safetensors.torch.save_file(STATE | {"packed": packed}, path := tmp_path / "m.safetensors")
    for found in (read_file(path.name, path.read_bytes()), open_checkpoint(locate(str(tmp_path)))):
        for name, tensor in STATE.items():
            assert (found[name].dtype, found[name].read().tolist()) == (name, tensor.tolist())
        assert found["float8_e4m3fn"].format.name == "e4m3fn"
        assert found["int8"].format is None
        with pytest.raises(InputError, match="packed"):
            found["packed"].read()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("x.pt", saved(lambda file: torch.save(STATE, file)), "safetensors.torch.save_file"),
        ("x.npz", saved(lambda file: torch.save(STATE, file)), "is a pickle"),
        ("x.npy", pickle.dumps(X), "is a pickle"),
        ("x.npy", saved(np.save, X.astype(object)), "Python objects.*numpy.save"),
        ("x.npy", saved(np.save, X.astype(complex)), "real numbers"),
        ("x.npy", saved(np.save, X.astype(ml_dtypes.float8_e4m3fn)), "which fp8"),
        ("x.npy", saved(np.save, X.astype(ml_dtypes.float8_e5m2)), "which fp8"),
        ("x.npy", saved(np.save, X[:0]), "no values"),
        ("x.npy", saved(np.save, X)[:-1], "damaged"),
        ("x.npy", header_only((10**7,)), "damaged"),
        ("x.npy", header_only((10**6, 10**6)), "1,000,000,000,000 values"),
        ("x.npz", zipped(header_only((10**9,)) + bytes(10**6)), "1,000,000,000 values"),
        ("x.npz", zipped(saved(np.save, X), zipfile.ZIP_BZIP2), "unusual"),
        ("x.xlsx", zipped(b"", name="xl/workbook.xml"), "as CSV"),
        ("x.safetensors", safetensors_of({"x": entry("F32", 2**34, 0, 2**36)}, b""), "damaged"),
        ("x.safetensors", safetensors_of({"x": ["U8", [1], [0, 1]]}, b"1"), "damaged"),
        ("x.safetensors", safetensors.torch.save({}), "0 tensors"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause_and_allocate_nothing(name, data, cause):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            [tensor.read() for tensor in read_file(name, data).values()]
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


SOUND = {
    "x.npy": saved(np.save, X),
    "x.npz": saved(np.savez_compressed, a=X),
    "x.safetensors": safetensors.torch.save(STATE),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", SOUND)
@given(st.integers(0, 700), st.integers(0, 3), st.binary(max_size=3))
def test_a_damaged_file_gives_values_or_a_message(name, place, lost, added):
    data = SOUND[name]
    place %= len(data)
    try:
        found = read_file(name, data[:place] + added + data[place + lost :])
        assert all(tensor.read().size == tensor.size for tensor in found.values())
    except InputError as error:
        assert str(error)
