import pytest
from harness import Visit

from floatviz.exact.formats import FORMATS
from floatviz.ui import address


def rows(link):
    return {row["format"]: row for row in Visit(link).strips[0]["rows"]}


def test_it_opens_on_one_tenth_in_three_formats():
    shown = rows("")
    assert {name: row["hex"] for name, row in shown.items()} == {
        "fp32": "3DCCCCCD",
        "fp16": "2E66",
        "bf16": "3DCD",
    }
    assert shown["bf16"]["changed"] == "0" * 15 + "1"
    assert shown["bf16"]["dropped"] == "1100110011001100"
    assert "rounding?x=0.1&amp;format=bf16" in shown["bf16"]["details"]


@pytest.mark.parametrize(
    ("query", "finding"),
    [
        ("x=0.1", "0.1 is rounded in fp32, fp16 and bf16: bf16 moves it most, by 0.0977%."),
        ("x=-0", "-0 is exact in fp32, fp16 and bf16."),
        ("x=1,5", "1.5 is exact in fp32, fp16 and bf16."),
        ("x=1e5", "100000 is exact in fp32; overflows in fp16; is rounded in bf16, by 0.16%."),
        ("x=1e-8", "1e-8 underflows to zero in fp16; is rounded in fp32 and bf16"),
        ("x=1e999999999", "This number overflows in fp32, fp16 and bf16."),
        ("x=nan&formats=fp16,e2m1fn", "nan stays NaN in fp16; does not exist in e2m1fn."),
        (
            "x=-inf&formats=fp16,e4m3fn,e2m1fn",
            "-inf is exact in fp16; becomes nan in e4m3fn; saturates at -6 in e2m1fn.",
        ),
        ("x=0.1&mode=toward-zero&formats=bf16", "0.1 is truncated in bf16, by 0.391%."),
        ("x=0.1&mode=up&formats=bf16", "0.1 is rounded up in bf16, by 0.0977%."),
        ("x=1e5&saturate=1&formats=fp16", "100000 saturates at 65504 in fp16."),
        ("x=inf&saturate=1&formats=fp16", "inf saturates at 65504 in fp16."),
        ("x=1e5&mode=trunc&formats=fp16", "100000 is too large, and truncated to 65504 in fp16."),
        ("x=65505&mode=up&formats=fp16", "65505 is rounded up, and overflows in fp16."),
        ("x=5e-8&mode=trunc&formats=fp16", "5e-8 is truncated to zero in fp16."),
    ],
)
def test_findings(query, finding):
    assert Visit(f"?{query}").findings[0].startswith(finding)


def test_edited_bits_stand_and_the_others_follow():
    shown = rows("?bits=fp16:7D01")
    assert [row["hex"] for row in shown.values()] == ["7FE02000", "7D01", "7FE0"]
    assert "signalling NaN, payload 0x101" in shown["fp16"]["summary"]
    assert list(rows("?bits=e5m2:3C")) == ["fp32", "fp16", "bf16", "e5m2"]


def test_a_subnormal_explains_itself():
    assert "has 5 of the usual 11 significant bits" in Visit("?x=1e-6").text


@pytest.mark.parametrize("bits", ["7E01", "fp16:17E01", "fp16:xyz", "fp17:00"])
def test_bad_bits_are_named(bits):
    assert "bad “bits”" in Visit(f"?bits={bits}").problems[0]


@pytest.mark.parametrize(
    "x",
    [
        "0",
        "-1",
        "1e-320",
        "1e400",
        "2^-3000",
        "1.0001^7000",
        "nan",
        "-inf",
        "1/3",
        "1.00390625000000000000001",
    ],
)
def test_the_snippet_prints_what_is_shown(x):
    visit = Visit(address.to("bits", x=x, formats=list(FORMATS), open="code"))
    promised = [
        line.split("# ")[1] for line in visit.app.code[-1].value.splitlines() if "#" in line
    ]
    assert visit.snippet_output().splitlines() == promised


def test_a_setting_in_the_closed_menu_is_named_beside_it():
    assert "in-force" not in Visit("?formats=fp16&mode=nearest-even").markup
    shown = Visit("?x=1&mode=truncate&saturate=1").text
    assert "Rounding: toward-zero · Saturate instead of overflowing" in shown
