import re
from urllib.parse import parse_qs, urlsplit

import pytest
from harness import Visit
from lesson_claims import states

from floatviz.pages.model import PRESETS
from floatviz.server.queue import queue
from floatviz.studies.model.sizes import PRECISIONS
from floatviz.ui.address import to


def link_to(visit, page):
    (link,) = [each for each in visit.links if urlsplit(each).path == page]
    return link


def test_it_opens_on_an_overflow_and_the_switch_brings_the_text_back():
    visit = Visit("model")
    assert "overflow in blocks.1.norm1" in visit.findings[0] and "<mark>" in visit.markup
    assert "changes nothing in exact arithmetic" in visit.text
    visit.app.toggle(key="model-fix").set_value(True)
    visit.run()
    assert "no word changed" in visit.findings[0] and "<mark>" not in visit.markup
    assert visit.text.count("there was a kind frog") == 2 and "It keeps 7 modules" in visit.text


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_is_reproduced_by_its_code(preset):
    visit = Visit(to("model", **PRESETS[preset], open="code,diagnosis"))
    printed = " ".join(visit.snippet_output().split())
    assert not visit.problems and printed in visit.text
    assert all(figure in printed for figure in visit.findings[0].split()[:12] if "%" in figure)


def test_the_cause_opens_in_formula_tensor_and_bits_with_its_numbers():
    visit = Visit("model?scale=4")
    (value,) = parse_qs(urlsplit(link_to(visit, "./")).query)["x"]
    assert float(value) > 65504 and f"should be {value}, and comes out as inf" in visit.text
    assert states(Visit(link_to(visit, "formula")).findings[0], "inf")
    tensor = link_to(visit, "tensor")
    assert value in tensor and "overflow" in Visit(tensor).findings[0]
    assert "leaves out the other rows" in visit.text


@pytest.mark.parametrize("format", ["fp16", "q4_0", "int4", "fp4", "fp16 autocast"])
def test_the_last_product_opens_in_linear_and_tensor(format):
    layers = [each for each in Visit(f"model?scale=0&format={format}").links if "op=" in each]
    visit = Visit(max(layers, key=lambda link: int(parse_qs(urlsplit(link).query)["op"][0])))
    assert "Inside head" in visit.text and "the 64 products of this value, without" in visit.text
    assert ("scales from these alone" in visit.text) == (format == "int4")
    for page in ("linear", "tensor"):
        opened = Visit(link_to(visit, page))
        assert opened.findings and not opened.problems
    assert ("quantize=" in link_to(visit, "linear")) == (format in ("q4_0", "int4"))


def test_the_table_has_every_precision_and_one_that_is_typed():
    visit = Visit("model?format=INT4 in groups of 8")
    chosen = {parse_qs(urlsplit(link).query).get("format", [""])[0] for link in visit.links}
    assert chosen >= {*map(str, PRECISIONS), "int4 in groups of 8"}


def test_a_second_visitor_costs_no_run(monkeypatch):
    first = Visit("model?prompt=A class of a hundred")
    monkeypatch.setattr(queue, "_line_up", lambda _: pytest.fail("a job was run again"))
    assert Visit("model?prompt=A class of a hundred").text == first.text


@pytest.mark.parametrize(
    ("query", "problem"),
    [("op=9999", "bad “op”"), ("format=fp64", "cannot hold fp64"), ("model=own", "bad “model”")],
)
def test_a_bad_parameter_is_named_and_the_page_goes_on(query, problem):
    visit = Visit(f"model?{query}")
    assert problem in visit.problems[0] and visit.findings


def test_where_there_is_no_fix_it_says_so():
    visit = Visit("model?scale=16&fix=1")
    assert "No fix was found" in visit.text and not visit.app.toggle


@pytest.mark.parametrize("page", ["tensor", "linear", "model"])
def test_the_networks_pages_link_to_the_gallery(page):
    assert "lessons?symptom=all" in Visit(page).links


def test_bits_gets_every_digit_of_a_value_that_fp32_holds():
    bits = link_to(Visit("model?scale=0&format=bf16"), "./")
    assert Visit(bits).findings[0].startswith("fp32 can hold")


def test_a_quantized_embedding_opens_in_tensor_on_the_value_that_was_followed():
    visit = Visit("model?format=q4_0")
    place, result = re.search(
        r"at \[0, \d+, (\d+)\].* comes out as (\S+)\. Tensor", visit.text
    ).groups()
    followed = Visit(link_to(visit, "tensor")).findings[1]
    assert followed.startswith(f"x[{place}] = ")
    back = re.search(r"comes back as (-?[\d.]*\d)", followed)[1]
    assert float(back) == pytest.approx(float(result), abs=1e-5)
    assert "Bits shows the value that it should be" in visit.text


def test_the_caption_says_that_fp32_may_pass_the_ceiling_only_where_it_does():
    assert "can pass the ceiling" in Visit("model?fix=1").text
    assert "can pass the ceiling" not in Visit("model?scale=0").text


def test_tf32_is_as_large_as_fp32():
    assert "tf32 709" in Visit("model").text
