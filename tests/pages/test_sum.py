import numpy as np
import pytest
from harness import Visit
from hypothesis import given, settings
from hypothesis import strategies as st
from references import shared_parameters

from floatviz.exact.formats import FORMATS
from floatviz.exact.modes import Mode
from floatviz.simulate.sums.method import ORDERS
from floatviz.studies.sums.asked import KINDS
from floatviz.ui import address
from floatviz.ui.sum.form import PRESETS


def visit(**parameters):
    return Visit(address.to("sum", **parameters))


def test_it_opens_on_adding_three():
    page = visit()
    lead, remedies, libraries, step = page.findings
    assert lead.startswith(
        "1,200 additions of 3 in fp16 give 4116, not 3600: "
        "each 3 counts as 4 in 517 additions, starting with addition 684"
    )
    assert "exact with an fp32 accumulator, pairwise order" in remedies
    assert (
        "np.sum returns 3600 and torch.sum returns 3600," in libraries
        and "measured on" in libraries
    )
    assert "Addition 684 is 2048 + 3, or 2051" in step and "tie" in step
    true, running, error, first, cause = page.charts[0]["data"]
    assert (true["y"][-1], running["y"][-1], error["y"][-1]) == (3600, 4116, 516)
    assert (first["x"], cause["x"]) == ([683], [684])


def test_stepping_and_then_shortening_the_sum():
    page = visit(at=684)
    assert "2048 + 3, or 2051" in page.findings[-1] and "moves by 4, not 3" in page.text
    page.app.number_input(key="sum-n").set_value(10)
    assert "exactly right" in page.run().findings[0] and not page.problems


def test_each_remedy_links_to_a_page_with_its_result():
    page = visit(n=3000, x="0.7")
    links = [link for link in page.links if link.startswith("sum?n=") and "at=" not in link]
    assert len(links) == 7
    for link in links:
        result = Visit(link).findings[0].split(" give ")[1].split(",")[0]
        assert f" {result} " in page.text


@pytest.mark.parametrize("check", shared_parameters("sum", "dot"))
def test_every_reported_sum_has_a_link_and_a_snippet(check):
    page = visit(
        values=", ".join(check.get("values") or check["a"]),
        times=", ".join(check.get("b", [])),
        open="code",
        **{k: check[k] for k in ("storage", "accumulator", "output", "order", "start", "repeat")},
    )
    assert check["value"][:9] in page.findings[0].split(", not ")[0].split(" give")[1]
    assert f"./?bits={check['output']}:{check['code'][2:]}" in page.links
    assert page.snippet_output() == repr(float(check["value"]))


def test_the_options_that_are_set_are_named_while_their_menu_is_closed():
    page = visit(output="bf16", mode="up", start=7, times=2, fused=1, order="blocked", block=5)
    assert page.findings[0].startswith(
        "1,200 additions of 3 × 2 to 7 in fp16 with bf16 output, added in blocks of 5, "
        "rounded up and fused, give"
    )
    page = visit(times="1, 2, 3", seed=4)
    assert page.problems and "Times: 1, 2, 3 · Seed: 4" in page.text


def with_long_lists():
    page = visit(terms="list")
    for name in ("values", "times"):
        page.app.text_area(key=f"sum-{name}").set_value("1.25, " * 600)
        page.run()
    assert page.findings[0].startswith("600 products")
    return page


def test_long_lists_last_while_other_controls_change():
    page = with_long_lists()
    page.app.selectbox(key="sum-order").set_value("pairwise")
    assert page.run().findings[0].startswith("600 products in fp16, added pairwise")


def test_long_lists_do_not_outlive_a_change_of_terms():
    page = with_long_lists()
    page.app.session_state["sum-more-Options"] = True
    page.app.selectbox(key="sum-terms").set_value("constant")
    assert page.run().findings[0].startswith("1,200 additions of 3 in") and not page.problems


def test_long_lists_do_not_outlive_a_preset():
    page = with_long_lists()
    page.app.query_params.clear()
    page.app.query_params.update(PRESETS["Order matters"])
    assert page.run().findings[0].startswith("4 terms in fp32") and not page.problems


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mode", ["nearest-even", "stochastic"])
def test_snippets_print_the_result(kind, mode):
    page = visit(terms=kind, n=300, mode=mode, seed=4, start="1/3", storage="bf16", open="code")
    assert page.app.code[-1].value.endswith(f"# {page.snippet_output()}")
    assert ("fv." in page.app.code[-1].value) == (mode == "stochastic")


def test_the_libraries_really_sum():
    import torch

    terms = np.random.default_rng(0).lognormal(size=50_000).astype(np.float32)
    page = visit(terms="lognormal", n=terms.size, storage="fp32")
    for total in (np.sum(terms), torch.from_numpy(terms).sum().numpy()):
        assert f"./?bits=fp32:{total.view(np.uint32):08X}" in page.links
    assert "torch.sum cannot add e5m2" in visit(storage="e5m2").findings[2]
    assert "Neither numpy nor torch" in visit(storage="tf32").text


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"n": 10**9}, "from 1 to 20,000,000"),
        ({"values": "1, 2", "repeat": 2 * 10**7}, "up to 20,000,000 terms"),
        ({"values": "1 " * 10_001}, "Up to 10,000 numbers"),
        ({"values": "1, 2, 3", "times": "1, 2"}, "3 and 2"),
        ({"values": ""}, "Paste some numbers"),
        ({"x": "1e99999"}, "out of every format's range"),
        ({"x": "nan", "storage": "e2m1fn"}, "has no NaN"),
        ({"terms": "harmonic", "times": 2}, "“times” is not used"),
        ({"at": 1201}, "from 1 to 1,200"),
        ({"x": "<img src=x>"}, "<img src=x>"),
    ],
)
def test_bad_input_is_named_once(parameters, words):
    page = visit(**parameters)
    assert [words in problem for problem in page.problems] == [True]
    assert "<img" not in page.markup


def test_presets_open():
    for preset in PRESETS.values():
        page = visit(**preset | ({"n": 1000} if preset.get("n", 0) > 10**6 else {}))
        assert len(page.findings) == 4 and not page.problems


edges = st.sampled_from(["0", "-0", "1", "-1/3", "6e-8", "65504", "1e308", "-1e400", "inf", "nan"])
formats = st.sampled_from(list(FORMATS))


@settings(max_examples=60)
@given(
    st.fixed_dictionaries(
        {"values": st.lists(edges, min_size=1, max_size=4).map(", ".join)},
        optional={
            **dict.fromkeys(["storage", "accumulator", "output"], formats),
            **dict.fromkeys(["start", "times"], edges),
            "order": st.sampled_from(ORDERS),
            "mode": st.sampled_from(list(Mode)),
            "repeat": st.integers(1, 20),
        },
    )
)
def test_any_sum_gives_a_finding_and_a_snippet_that_agrees(parameters):
    page = visit(**parameters, open="code")
    if page.problems:
        assert all("has no NaN" in problem for problem in page.problems)
    else:
        assert page.findings and page.app.code[-1].value.endswith(f"# {page.snippet_output()}")
