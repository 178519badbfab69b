"""A format with a bias of its own, on every page that takes a format."""

import pytest
from harness import Visit

# One ends below 1, one has nothing between 0 and 64, and two lie far outside fp32.
FORMATS = ["1-4-3 excess 8", "1-4-3 bias 20", "e4m3b-8", "e4m3b900", "e4m3b-900"]
LINKS = [
    "?formats={}&open=working,code",
    "rounding?format={}&open=chain,range,torch,code",
    "formats?formats=fp16,{}&open=code",
    "formula?format={}&open=code",
    "formula?view=compare&formats={}",
    "sum?storage={0}&accumulator={0}&open=code",
    "tensor?format={}&open=code",
    "formats?formats={0}&small={0}",
    *(f"practice?format={{}}&q={number}&open=print" for number in range(1, 7)),
]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("link", LINKS)
def test_the_page_takes_it(link, format):
    visit = Visit(link.format(format))
    assert not visit.problems
    assert visit.findings or link.startswith("practice")
