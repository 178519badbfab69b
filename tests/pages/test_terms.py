"""A term opens its meaning from the glossary, and a visitor's own words are left alone."""

import html
import re

import pytest
from harness import ROOT, Visit

from floatviz.teaching import glossary
from floatviz.ui import address, terms
from floatviz.ui.markup import link, mono, tag


def marked(markup):
    found = re.findall(r'<dfn [^>]*aria-description="([^"]*)">(.*?)</dfn>', markup)
    return {term: html.unescape(meaning) for meaning, term in found}


def test_the_home_page_explains_its_words_from_the_glossary():
    visit = Visit("?x=1e-6")
    found = marked(visit.markup)
    assert {"subnormal", "bias", "Gap", "e-6", "bf16", "hidden bit", "calculated"} <= set(found)
    assert "ulp" in found["Gap"] and "mantissa" in found["fraction"]
    assert "Single precision" in found["fp32"]
    page = (ROOT / "docs/glossary.md").read_text().replace("`", "")
    assert all(f"| {meaning} |" in page for meaning in found.values())


def test_a_meaning_is_short_plain_text():
    for meaning in glossary.meanings().values():
        assert len(meaning) < 200 and not re.search(r"\]\(|\*", meaning)


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["It overflows, and overflows again in e5m10b16."], ["overflows", "e5m10b16"]),
        (["Double rounding in a tensor core"], ["Double rounding", "tensor core"]),
        (["“a bias” in fc.bias, bias_2 and fp32(x), with a gap."], ["gap"]),
        ([link("a gap", "bits"), mono(tag("b", "NaN"), "bias"), " a tie"], ["tie"]),
        (["<b>&gap"], ["gap"]),
    ],
)
def test_what_is_marked(parts, expected):
    terms.begin_page()
    note = tag("p.note", *parts)
    assert list(marked(note)) == expected
    assert re.sub("</?dfn[^>]*>", "", note) == tag("p.plain", *parts).replace("plain", "note")


def test_a_visitors_variable_is_no_term():
    visit = Visit(address.to("formula", f="gap * bias", vars="gap = 300, bias = 300"))
    found = marked(visit.markup)
    assert "overflows" in found and not {"gap", "bias"} & set(found)
