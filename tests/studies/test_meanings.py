import contextlib
import struct
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import floatviz as fv
from floatviz.exact.parsing import read_number
from floatviz.studies.meanings.of_text import meanings_of

USUAL = [fv.get_format(name) for name in ("fp32", "fp16", "bf16")]


def values(text, formats=USUAL):
    return {each.key: float(each.number) for each in meanings_of(text, formats).meanings[:1]}


@pytest.mark.parametrize(
    ("text", "key", "value"),
    [
        ("0xC2ED4000", "fp32", -118.625),
        ("3C00", "fp16", 1),
        ("0x3C00", "fp16", 1),
        ("3F80", "bf16", 1),
        ("42E80000", "fp32", 116),
        ("3e800000", "fp32", 0.25),
        ("11000010111011010100000000000000", "fp32", -118.625),
        ("0011 1100 0000 0000", "fp16", 1),
        ("0 10000000 1001…", "fp32", 3.125),
        ("0 0110 111", "e4m3", 0.9375),
        ("0 011 01", "e3m2", 1.25),
        ("01000011", "e4m3", 2.75),
        ("400921FB54442D18", "fp64", np.pi),
        ("00 00 C4 41", "fp32:little", 24.5),
        ("41 C4 00 00", "fp32", 24.5),
        (r"b'\x00<'", "fp16:little", 1),
        ("0x42,0x34,0x00,0x00", "fp32", 45),
        ("0x0000 0x41C4", "fp32:swapped-words", 24.5),
        ("[16836, 0]", "fp32", 24.5),
        ("[0, 0, 196, 65]", "fp32:little", 24.5),
        ("bf16:3C00", "bf16", 2**-7),
        ("np.float16(0.1)", "fp16", float(np.float16(0.1))),
        ("tensor(0.1000, …)", "fp32", float(np.float32(0.1))),
        ("tensor([0.1000], device='cuda:0', dtype=torch.float16)", "fp16", float(np.float16(0.1))),
        ("1101.101₂", "number", 13.625),
        ("1101.101_2", "binary", 13.625),
        ("1.101 × 2^3", "binary", 13),
        ("0b111100", "number", 60),
        ("FLT_MAX", "number", float(np.finfo(np.float32).max)),
        *[(text, "number", float(text)) for text in ("1e10", "4E20", "1000", "41200000", "0.011")],
        ("1 000 000", "number", 1e6),
        ("1,5", "number", 1.5),
    ],
)
def test_the_likeliest_meaning_leads(text, key, value):
    assert values(text) == {key: value}


def test_the_others_follow_with_their_values():
    def shown(text):
        return [(each.label, each.shown) for each in meanings_of(text, USUAL).meanings]

    assert shown("0x3C00") == [
        ("fp16 bits", "1"),
        ("bf16 bits", "0.0078125"),
        ("a whole number in hex", "15360"),
    ]
    assert ("fp32, big-endian", "7.04026361…e-41") in shown("00 00 C4 41")
    assert ("fp32 bits", "10") in shown("41200000")
    assert [len(shown(text)) for text in ("0.1", "2049", "65504", "16777217")] == [1] * 4


def test_a_chosen_format_comes_first():
    assert values("3C00", [fv.get_format("bf16")]) == {"bf16": 2**-7}
    course = [*USUAL, fv.get_format("half excess 16")]
    assert values("1 01101 0100000000", course) == {"e5m10b16": -0.15625}


@given(st.floats(width=32, allow_nan=False), st.sampled_from("<>"))
def test_bytes_mean_what_struct_says(number, order):
    data, key = struct.pack(f"{order}f", number), {"<": "fp32:little", ">": "fp32"}[order]
    for text in (repr(data), data.hex(" "), ", ".join(map(hex, data))):
        found = meanings_of(text, USUAL)
        in_fp32 = [float(each.number) for each in found.meanings if each.key.startswith("fp32")]
        assert number in in_fp32, text
        assert not found.named(key) or float(found.named(key).number) == number


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("0.1 + 0.2", "formula"),
        ("sqrt(2)", "formula"),
        ("1, 2, 3", "list"),
        ("tensor([1., 2.])", "list"),
    ],
)
def test_what_is_no_single_number(text, kind):
    found = meanings_of(text)
    assert (found.meanings, found.also) == ((), kind)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("00 00 C4", "3 bytes"),
        ("7FC0000", "7 hex digits"),
        ("1,000", "ambiguous"),
        ("1/0", "divides by zero"),
        ("FLT_DIG", "true_min"),
        ("hello", "not a number"),
    ],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(fv.InputError, match=cause):
        meanings_of(text)


PIECES = [*"01 ,.:-_|()[]'e9FB…₂", "0x", "0b", "00 ", "C4", "\\x", "b'", "tensor(", "fp16", "1111"]


@settings(max_examples=2000)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_has_a_meaning_or_a_message_and_a_number_keeps_its_own(text):
    with contextlib.suppress(fv.InputError):
        found = meanings_of(text, USUAL)
        assert found.finding
        value = read_number(text)
        assert found.named("number").number == value


def test_limits_by_name():
    single, double = np.finfo(np.float32), sys.float_info
    limits = {
        "FLT_MIN": single.tiny,
        "-FLT_MAX": single.min,
        "DBL_EPSILON": double.epsilon,
        "torch.finfo(torch.float16).max": 65504,
        "np.finfo('float32').min": single.min,
        "np.finfo(float).eps": double.epsilon,
        "torch.finfo(torch.float).eps": single.eps,
        "sys.float_info.min": double.min,
        "std::numeric_limits<float>::min()": single.tiny,
        "f32::MIN": single.min,
        "Float.MIN_VALUE": single.smallest_subnormal,
        "Number.EPSILON": double.epsilon,
        "float.Epsilon": single.smallest_subnormal,
    }
    assert {name: read_number(name) for name in limits} == {
        name: Fraction(float(value)) for name, value in limits.items()
    }


def test_the_api_still_reads_hex_as_a_number():
    assert fv.round_number("0x3C00", "fp32").value == 15360
    assert fv.round_number("-1.101₂ × 2³", "fp32").value == -13
    assert fv.round_number("1.8₁₆", "fp32").value == 1.5


def test_decode_takes_bytes_and_an_order():
    orders = {
        "big": "41C40102",
        "little": "0201C441",
        "swapped-words": "010241C4",
        "swapped-bytes": "C4410201",
    }
    for order, digits in orders.items():
        for code in (bytes.fromhex(digits), digits):
            assert fv.decode(code, "fp32", byte_order=order).code == 0x41C40102
    assert fv.decode(b"8", "e4m3fn").value == 1
    for code, order, cause in [
        (b"\0<", None, "need an order"),
        (b"\0", "big", "takes 2 bytes"),
        (b"\0<", "middle", "not a byte order"),
    ]:
        with pytest.raises(fv.InputError, match=cause):
            fv.decode(code, "fp16", byte_order=order)


def test_decode_reads_0b_as_bits_and_its_own_hex_as_hex():
    assert fv.decode("0b111100", "fp32").code == 0b111100
    for format, code in (("fp16", 0x0B11), ("fp32", 0x0B111100)):
        assert fv.decode(fv.decode(code, format).hex, format).code == code
