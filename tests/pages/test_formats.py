import pytest
from harness import Visit

from floatviz.exact.formats import FORMATS


def test_it_opens_on_the_trade_between_fp16_and_bf16():
    visit = Visit("formats")
    assert (
        "fp16 keeps 11 significant bits and goes up to 65504, while bf16 keeps 8"
        in visit.findings[0]
    )
    assert "2,048 in fp16 and 256 in bf16" in visit.findings[1]
    assert "e3m2fn has 32 values from 0 to 28" in visit.findings[2]
    assert "rounding?x=2049&format=fp16" in visit.links


@pytest.mark.parametrize("name", [*FORMATS, "e2m1", "e11m1", "e2m52"])
def test_any_format_alone(name):
    visit = Visit(f"formats?formats={name}&small={name}&open=code")
    assert all("too many to draw" in problem for problem in visit.problems)
    assert visit.app.code[-1].value.endswith(f"# {visit.snippet_output()}")


def test_sliders_design_a_format():
    visit = Visit("formats?e=5")
    visit.app.slider(key="formats-m").set_value(10)
    assert "to 65504. That is fp16." in visit.run().findings[-1]
    assert "bad “e”" in Visit("formats?e=12").problems[0]
