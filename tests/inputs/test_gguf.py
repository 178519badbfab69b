""".gguf files, written by the gguf package and compared with its own reader."""

import struct
import tracemalloc

import gguf
import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type
from gguf_samples import WEIGHTS, random_blocks, written
from hypothesis import given
from hypothesis import strategies as st
from references import same_floats

from floatviz import InputError, audit, quantize
from floatviz.inputs.checkpoint import locate, open_checkpoint
from floatviz.inputs.files import read_file

PLAIN = {Type[name] for name in "F16 F32 F64 I8 I16 I32 I64".split()}
UNDECODED = {kind for kind in set(Type) - PLAIN if kind not in gguf.quants._type_traits}


def text(words):
    return struct.pack("<Q", len(words)) + words


def header(*entries, tensors=(), counts=None, version=3):
    counts = counts or (len(tensors), len(entries))
    head = b"".join([b"GGUF", struct.pack("<IQQ", version, *counts), *entries, *tensors])
    return head + bytes(-len(head) % 32 + 128)


def listed(kind, count):
    return text(b"list") + struct.pack("<IIQ", gguf.GGUFValueType.ARRAY, kind, count)


def tensor(*lengths, kind=Type.F32, offset=0, name=b"w"):
    return text(name) + struct.pack(f"<I{len(lengths)}QIQ", len(lengths), *lengths, kind, offset)


def test_every_type_is_read_as_the_package_reads_it(tmp_path):
    blocks = {kind.name: (random_blocks(kind), kind) for kind in set(Type) - PLAIN - UNDECODED}
    plain = {dtype: (WEIGHTS * 99).astype(dtype) for dtype in ("f2", "f4", "f8", "i1", "i4")}
    path = written(tmp_path / "m.gguf", blocks | plain | {"stack": WEIGHTS.reshape(2, 4, -1)})
    assert {"Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "BF16"} <= blocks.keys()
    for found in (read_file("m.gguf", path.read_bytes()), open_checkpoint(locate(str(tmp_path)))):
        for theirs in gguf.GGUFReader(path).tensors:
            ours, kind = found[theirs.name], theirs.tensor_type
            with np.errstate(all="ignore"):
                expected = theirs.data if kind in PLAIN else gguf.dequantize(theirs.data, kind)
            np.testing.assert_array_equal(ours.read(), expected)
            assert ours.shape == expected.shape
            assert ours.is_quantized == (kind not in {*PLAIN, Type.BF16})
        assert [found[name].stored_as for name in ("BF16", "Q4_K")] == ["bf16", "Q4_K"]


def test_a_tensor_longer_than_is_decoded_at_once(tmp_path):
    x = np.tile(WEIGHTS, (150, 1)) * np.arange(1200, dtype=np.float32)[:, None]
    path = written(tmp_path / "m.gguf", {"w": (gguf.quantize(x, Type.Q4_0), Type.Q4_0)})
    assert same_floats(open_checkpoint(path)["w"].read(), quantize(x, "q4_0").values)


def test_what_is_already_quantized_says_so(tmp_path):
    q8 = (gguf.quantize(WEIGHTS, Type.Q8_0), Type.Q8_0)
    alone = audit(written(tmp_path / "one.gguf", {"w": q8}), "q8_0")
    assert (alone.quantized_as, alone.relative_error) == ("Q8_0", 0)
    assert alone.finding.endswith(
        "is already quantized, as Q8_0, so any error here comes on top of what that lost."
    )
    undecoded = (random_blocks(Type.Q8_K), Type.Q8_K)
    q4 = (gguf.quantize(WEIGHTS, Type.Q4_0), Type.Q4_0)
    path = written(tmp_path / "m.gguf", {"a": q8, "b": q4, "c": WEIGHTS, "d": undecoded})
    whole = audit(path, "fp16")
    assert "2 tensors are already quantized, as Q4_0 and Q8_0, so" in whole.finding
    assert (whole.tensors["c"].quantized_as, whole.left_out) == (None, ("d",))
    with pytest.raises(InputError, match="cannot decode this tensor's type, Q8_K"):
        open_checkpoint(path)["d"].read()


def test_a_tokenizer_takes_no_memory(tmp_path):
    path = written(tmp_path / "m.gguf", {"w": WEIGHTS}, words=20_000, alignment=4096)
    tracemalloc.start()
    try:
        found = open_checkpoint(path)
        assert tracemalloc.get_traced_memory()[1] < 200_000  # the package's own takes 80 MB
    finally:
        tracemalloc.stop()
    assert same_floats(found["w"].read(), WEIGHTS)


def test_a_split_model_is_read_whole_from_any_part(tmp_path):
    parts = [written(tmp_path / f"m-0000{n}-of-00002.gguf", {f"w{n}": WEIGHTS}) for n in (1, 2)]
    for path in (*parts, tmp_path):
        assert list(open_checkpoint(path)) == ["w1", "w2"]
    written(tmp_path / "other.gguf", {"w": WEIGHTS})
    with pytest.raises(InputError, match=r"several .gguf files: m-00001-of-00002.gguf and other"):
        open_checkpoint(tmp_path)
    parts[1].unlink()
    with pytest.raises(InputError, match=r"m-00002-of-00002.gguf” cannot be read"):
        open_checkpoint(parts[0])


@pytest.mark.parametrize("name", ["M.GGUF", "m.bin", "download"])
def test_an_upload_is_known_by_its_first_bytes(name):
    assert read_file(name, header(tensors=[tensor(2)]))["w"].read().tolist() == [0, 0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"GGUF", "damaged"),
        (b"version https://git-lfs.github.com/spec/v1", "damaged or incomplete"),
        (header(), "holds 0 tensors"),
        (header(version=9), "version 9"),
        (b"GGUF" + struct.pack(">IQQ", 3, 1, 1) + bytes(99), "big-endian"),
        (header(counts=(2**60, 0)), "1,152,921,504,606,846,976 tensors"),
        (header(counts=(1, 2**60)), "1,152,921,504,606,846,976 entries"),
        (header(struct.pack("<Q", 2**40)), "name of over 256 bytes"),
        (header(listed(gguf.GGUFValueType.STRING, 2**40)), "1,099,511,627,776 strings"),
        (header(listed(gguf.GGUFValueType.STRING, 1000)), "damaged"),
        (header(listed(gguf.GGUFValueType.STRING, 2) + b"\xff" * 8), "damaged"),
        (header(listed(gguf.GGUFValueType.FLOAT64, 2**63)), "damaged"),
        (header(listed(gguf.GGUFValueType.ARRAY, 2**40)), "damaged"),
        (header(tensors=[tensor(2**20, 2**20)]), "damaged"),
        (header(tensors=[tensor(2**32, 2**32)]), "damaged"),
        (header(tensors=[tensor(*[1] * 9)]), "damaged"),
        (header(tensors=[tensor(2, offset=2**64 - 32)]), "damaged"),
        (header(tensors=[tensor(33, kind=Type.Q4_0)]), "damaged"),
        (header(tensors=[tensor(2), tensor(2)]), "damaged"),
        (header(tensors=[tensor(2, name=b"\xff")]), "damaged"),
        (header(tensors=[tensor(2, kind=999)]), "“w” has the type number 999"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_header_is_refused_and_allocates_nothing(data, cause, tmp_path):
    (tmp_path / "m.gguf").write_bytes(data)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            read_file("m.gguf", data)
        with pytest.raises(InputError, match=cause):
            open_checkpoint(tmp_path / "m.gguf")
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


def test_an_upload_cannot_count_the_same_bytes_past_the_limit():
    same = [tensor(2**18, name=b"%d" % number) for number in range(100)]
    with pytest.raises(InputError, match="26,214,400 values"):
        read_file("m.gguf", header(tensors=same) + bytes(2**20))


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    blocks = {"q": (random_blocks(Type.Q4_K)[:1], Type.Q4_K), "w": WEIGHTS[0, :8]}
    return written(tmp_path_factory.mktemp("gguf") / "m.gguf", blocks, words=3).read_bytes()


@given(st.dictionaries(st.integers(0, 400), st.integers(0, 255), max_size=3), st.integers(0, 900))
def test_any_damage_gives_values_or_a_message(sound, changes, length):
    data = bytes(changes.get(place, byte) for place, byte in enumerate(sound))[:length]
    try:
        for each in read_file("m.gguf", data).values():
            assert each.read().size == each.size
    except InputError as error:
        assert str(error).endswith(".")
