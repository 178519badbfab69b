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
        (
            "x=0.1",
            "None of these formats can hold 0.1 exactly. bf16 is furthest off: it stores "
            "0.10009765625.",
        ),
        ("x=-0", "fp32, fp16 and bf16 can hold -0 exactly."),
        ("x=1,5", "fp32, fp16 and bf16 can hold 1.5 exactly."),
        (
            "x=1e5",
            "fp32 can hold 100000 exactly. fp16 cannot go large enough for it: it overflows "
            "to infinity. bf16 cannot hold it exactly: it stores 99840.",
        ),
        (
            "x=1e-8",
            "fp16 cannot go small enough for 1e-8: it underflows to zero. fp32 and bf16 cannot",
        ),
        ("x=1e999999999", "fp32, fp16 and bf16 cannot go large enough for this number"),
        (
            "x=1.000000001",
            "None of these formats can hold 1.000000001 exactly. fp32 is as far off as any",
        ),
        ("x=nan&formats=fp16,e2m1fn", "fp16 can hold NaN. e2m1fn cannot hold it at all."),
        (
            "x=-inf&formats=fp16,e4m3fn,e2m1fn",
            "fp16 can hold -inf. e4m3fn cannot hold it: it becomes NaN. e2m1fn cannot hold "
            "it: it becomes -6.",
        ),
        (
            "x=0.1&mode=toward-zero&formats=bf16",
            "bf16 cannot hold 0.1 exactly: by truncating, it stores 0.099609375.",
        ),
        (
            "x=1e5&saturate=1&formats=fp16",
            "fp16 cannot go large enough for 100000: it saturates at 65504.",
        ),
        (
            "x=1e5&mode=trunc&formats=fp16",
            "fp16 cannot go large enough for 100000: by truncating, it stops at 65504.",
        ),
        (
            "x=65505&mode=up&formats=fp16",
            "fp16 cannot go large enough for 65505: by rounding up, it overflows",
        ),
        (
            "bits=fp32:C2ED4000",
            "In fp32, the bits 0xC2ED4000 mean -118.625. fp16 can hold it exactly. bf16 cannot",
        ),
    ],
)
def test_findings(query, finding):
    assert Visit(f"?{query}").findings[0].startswith(finding)


def test_edited_bits_stand_and_the_others_follow():
    shown = rows("?bits=fp16:7D01")
    assert [row["hex"] for row in shown.values()] == ["7FE02000", "7D01", "7FE0"]
    assert "signalling NaN, payload 0x101" in Visit("?bits=fp16:7D01").text
    assert list(rows("?bits=e5m2:3C")) == ["fp32", "fp16", "bf16", "e5m2"]


def test_a_subnormal_explains_itself():
    assert "leaves 5 of the usual 11 significant bits" in Visit("?x=1e-6").text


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


def typed(text, link=""):
    visit = Visit(link)
    visit.app.text_input(key="bits-x").set_value(text)
    return visit.run()


@pytest.mark.parametrize(
    ("text", "as_a_link", "as_typed"),
    [
        ("0x3C00", "46700000", "3F800000"),
        ("0xC2ED4000", "4F42ED40", "C2ED4000"),
        ("42E80000", "7F800000", "42E80000"),
        ("1.101 * 2^3", "410CED91", "41500000"),
    ],
)
def test_a_link_keeps_its_number_and_typing_leads_with_the_likeliest(text, as_a_link, as_typed):
    linked = Visit(address.to("bits", x=text))
    assert linked.strips[0]["rows"][0]["hex"] == as_a_link
    visit = typed(text)
    assert visit.strips[0]["rows"][0]["hex"] == as_typed
    shared = address.to("bits", **visit.app.session_state["address"].values)
    assert rows(shared)["fp32"]["hex"] == as_typed and shared in linked.links
    [back] = [link for link in visit.links if link.endswith("as=number")]
    assert rows(back)["fp32"]["hex"] == as_a_link


def test_typing_a_plain_number_forgets_the_last_meaning():
    assert typed("0.3", "?x=0x3C00&as=bf16").app.session_state["address"].values == {"x": "0.3"}


def test_bytes_show_every_order_and_a_bad_one_is_named():
    visit = Visit("?x=00 00 C4 41")
    assert visit.findings[0].startswith("In fp32, the bits 0x41C40000 mean 24.5.")
    assert "7.04026361…e-41 fp32, big-endian" in visit.text
    assert "bad “as”" in Visit("?x=00 00 C4 41&as=fp16").problems[0]
    assert rows("?x=3C00&as=e5m10b16")["e5m10b16"]["decimal"] == "0.5"


def test_a_formula_and_a_list_lead_to_their_pages():
    [formula] = [link for link in Visit("?x=sqrt(2)").links if link.startswith("formula")]
    assert "1.41421356" in Visit(formula).findings[0]
    [tensor] = [link for link in Visit("?x=[1, 2.5, 70000]").links if link.startswith("tensor")]
    assert "Pasted numbers: 3," in Visit(tensor).text


def test_the_famous_sum_stands_beside_the_stored_answer():
    visit = typed("0.1 + 0.2")
    assert visit.findings[0].startswith(
        f"In fp64, 0.1 + 0.2 does not equal 0.3. It gives {0.1 + 0.2}, "
        "which is 1 step above the stored 0.3."
    )
    assert {"./?bits=fp64:3FD3333333333334", "./?bits=fp64:3FD3333333333333"} <= set(visit.links)
    assert "0.1 + 0.2 equals 0.3" in Visit("?x=0.1%2B0.2&format=fp32").findings[0]


def test_the_working_goes_the_way_that_the_number_came():
    assert "118 ÷ 2 = 59" in Visit("?x=-118.625&open=working").text
    assert "133 − 127 = 6" in Visit("?x=0xC2ED4000&as=fp32&open=working").text
    assert "6 + 127 = 133" in Visit("?bits=fp32:C2ED4000&open=working&way=encode").text
    visit = Visit("?x=-0.15625&open=working,copy&format=half excess 16")
    text, latex = (block.value for block in visit.app.code)
    assert "1 01101 0100000000" in text and r"1\;01101\;0100000000" in latex
    assert "no NaN" in Visit("?x=nan&open=working&format=fp4").problems[0]
