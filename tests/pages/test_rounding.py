import pytest
from harness import Visit
from references import shared_checks

from floatviz.exact.formats import FORMATS
from floatviz.ui import address


def test_it_opens_on_a_telling_example():
    visit = Visit("rounding")
    assert "more than half a gap, so 0.10009765625" in visit.findings[0]
    assert "Truncated2⁻⁴×1.1001100=0.099609375" in visit.text.replace(" ", "")
    assert "./?bits=bf16:3DCD" in visit.links


def test_a_control_writes_the_address_and_the_address_sets_the_control():
    visit = Visit("rounding?x=1/3&format=Half&mode=truncate")
    assert visit.app.selectbox(key="rounding-format").value == "fp16"
    assert "1/3 = 0.333333333333…" in visit.text
    visit.app.text_input(key="rounding-x").input("2049")
    assert "leaves 2048" in visit.run().findings[0]
    assert visit.app.query_params["x"] in ("2049", ["2049"])


def test_a_chain_shows_double_rounding():
    finding = Visit("rounding?x=63343.99805&format=fp16&via=fp32").findings[0]
    assert "twice gives 63360 where rounding once gives 63328" in finding
    assert "tie" in finding
    assert "the same" in Visit("rounding?x=0.1&format=fp16&via=fp32").findings[0]


def test_truncation_is_biased_and_rounding_is_not():
    assert (
        "the average error is -0.50 of a gap with truncation" in Visit("rounding?open=range").text
    )
    assert "error is +0.50" in Visit("rounding?x=-7&open=range").text
    assert "must rise" in Visit("rounding?open=range&from=2&to=1").problems[0]


@pytest.mark.parametrize(
    ("query", "verdict"),
    [
        ("x=0.1&format=bf16", "So does torch"),
        ("x=63343.99805&format=fp16", "gives 63360: it passes through float32, and so rounds"),
        ("x=1.00000005960464477539062500001&format=fp32", "Python has already rounded the number"),
        ("x=465&format=e4m3fn", "torch gives 448: it saturates."),
    ],
)
def test_torch_really_casts(query, verdict):
    assert verdict in Visit(f"rounding?{query}&open=torch").findings[-1]


def test_every_reported_rounding_has_a_link_and_a_snippet():
    for check in shared_checks("round"):
        options = {key: check.get(key) for key in ("format", "mode", "saturate", "via")}
        visit = Visit(address.to("rounding", x=check["text"], open="code", **options))
        assert check["value"][:12] in visit.text
        assert visit.snippet_output() == repr(float(check["value"]))


@pytest.mark.parametrize(
    "x", ["0", "-0", "-1e-7", "-inf", "nan", "1e999999999", "-1e-999999999", "pi"]
)
def test_the_edges_of_every_format(x):
    for name in [*FORMATS, "e2m1"]:
        visit = Visit(address.to("rounding", x=x, format=name, open="chain,range,code"))
        if x == "nan" and not (name == "e2m1" or FORMATS[name].has_nan):
            assert "has no NaN" in visit.problems[0]
        else:
            assert not visit.problems
            assert visit.app.code[-1].value.endswith(f"# {visit.snippet_output()}")


def test_bad_parameters_are_named():
    visit = Visit("rounding?format=fp17&mod=up&x=1,000")
    assert sorted(problem[:28] for problem in visit.problems) == [
        "The address has a bad “forma",
        "The address has “mod”, which",
        "“1,000” is ambiguous: the co",
    ]
    assert visit.app.text_input(key="rounding-x").value == "1,000"
