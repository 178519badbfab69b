import json
import struct

import pytest
from harness import Visit

from floatviz.exact.formats import FORMATS
from floatviz.ui import address


def line(visit):
    sent = [json.loads(each.proto.json or "{}") for each in visit.app.get("bidi_component")]
    return next((data for data in sent if "line" in data), None)


def drag(visit, stop):
    drawn = line(visit)["line"]
    visit.report({"to": drawn["stops"][stop][2], "view": drawn["views"]["same"]})
    return drawn


def test_a_closed_line_costs_bits_nothing():
    assert line(Visit("")) is None


@pytest.mark.parametrize(
    "link",
    [
        "?open=line",
        "?open=line&x=0xC2ED4000&as=fp32",
        "?open=line&bits=fp16:7E01&formats=e2m1fn,e8m0",
        "?open=line&x=-inf&mode=stochastic",
        "?open=line&x=0&formats=fp64&zoom=1074",
        "?open=line&x=1e7&zoom=-20",
        "?open=line&x=1e400&formats=fp64,e4m3fnuz&saturate=1",
        "rounding?x=65520&format=fp16",
        "rounding?x=-1e-9&format=fp16&mode=stochastic&seed=4",
        "rounding?x=1/3&format=fp64",
    ],
)
def test_a_drag_gives_what_was_sent_ahead_and_leaves_the_view_alone(link):
    visit = Visit(link)
    for stop in (0, 37, 64, -1):
        before = drag(visit, stop)
        after = line(visit)
        assert not visit.problems
        assert after["line"] == before
        assert after["now"]["at"] == before["stops"][stop][0]
        ahead = [lane["snaps"][lane["snapOfStop"][stop]] for lane in before["lanes"]]
        assert after["now"]["snaps"] == ahead
        for strip in visit.strips:
            assert [row["bits"] for row in strip["rows"]] == [bits for _, _, bits in ahead]


def test_zooming_keeps_the_bits():
    visit = Visit("?open=line&bits=fp16:3C01")
    zooming = line(visit)["zooming"]
    visit.report({"view": {"zoom": zooming["levels"][zooming["neighbours"][1]]}})
    assert "fp16 has 2 and bf16 has 0" in line(visit)["line"]["finding"]
    assert visit.strips[0]["rows"][1]["hex"] == "3C01"


@pytest.mark.parametrize("x", ["0", "-0", "-1e-7", "1e300", "inf", "nan", "-1e999999999"])
def test_the_edges_of_every_format(x):
    visit = Visit(address.to("bits", x=x, formats=list(FORMATS), open="line"))
    assert not visit.problems
    assert (line(visit)["now"]["at"] is None) == (x == "nan")


@pytest.mark.parametrize("query", ["zoom=1e9", "zoom=near", "around=inf", "around=1e999999999"])
def test_a_bad_view_is_named(query):
    assert f"bad “{query.split('=')[0]}”" in Visit(f"?open=line&{query}").problems[0]


def test_a_stop_that_looks_like_bits_is_still_a_number():
    visit = Visit("?open=line&x=0x3C00&as=fp16")
    for text in ("1e-36", "3e10", "10000000", "4000"):
        visit.report({"to": text, "view": {"zoom": "all"}})
        assert visit.strips[0]["rows"][0]["hex"] == struct.pack(">f", float(text)).hex().upper()
