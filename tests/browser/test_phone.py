"""A phone is a first-class screen, and so is a laptop that shows fp64."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from harness import settle
from playwright.sync_api import expect

from floatviz.sitemap import HOME, PAGES

PHONE = {"width": 390, "height": 760}
FOLDED = {name: "" if name == HOME else name for name in PAGES}
IN_FP64 = [
    "?x=-1e-300&formats=fp64,fp16&open=line,working",
    "?x=0.1%20%2B%200.2",
    "rounding?x=-1e-300&format=fp64&open=chain",
    "formats?formats=fp64,fp32",
    "formula?f=a%2Bb&vars=a=0.1,b=1e-9/3&format=fp64&step=3",
    "formula?f=a*b&vars=a=0.1,b=0.7&format=fp64&step=3&view=compare",
    "sum?x=0.1&storage=fp64&accumulator=fp64&open=step",
]
OTHERS = [
    *(f"{path}?open={','.join(PAGES[name].parts)}" for name, path in FOLDED.items()),
    "rounding?x=9.5e-7&format=fp16",
    "formula?view=sweep",
    "formula?view=repeat",
    "linear?first=gpus&storage=fp16",
    "tensor?view=quantize&scheme=mxfp4&open=grids,bits",
    "lessons?symptom=all",
    "lessons?lesson=sum&step=4&guess=a",
]

# What scrolls sideways, or is cut off by the window's edge. Examples and code are no one's point.
TOO_WIDE = """() => [...document.querySelectorAll('.stMain, .stMain :is(.drawn, .strip) *')]
    .filter(each => each.checkVisibility({visibilityProperty: true}))
    .filter(each => !each.closest('.presets, pre'))
    .filter(each => each.getBoundingClientRect().right > innerWidth + 1
        || getComputedStyle(each).overflowX === 'auto' && each.scrollWidth > each.clientWidth + 1)
    .slice(0, 3).map(each => each.outerHTML.slice(0, 120))"""


@pytest.mark.parametrize("link", IN_FP64 + OTHERS)
def test_nothing_that_carries_the_point_needs_sideways_scrolling(visit, link):
    page = visit(link, **PHONE)
    assert page.locator(".stException, .problem:visible").all_inner_texts() == []
    assert page.evaluate(TOO_WIDE) == []
    page.set_viewport_size({"width": 1280, "height": 720})
    settle(page)
    assert page.evaluate(TOO_WIDE) == []


@pytest.mark.parametrize("path", ["formula", "sum", "linear", "tensor", "rounding"])
def test_controls_leave_most_of_the_first_screen(visit, path):
    assert visit(path, **PHONE).locator(".finding").first.bounding_box()["y"] < 0.42 * 760


def test_the_first_screen_offers_the_lessons_and_says_that_bits_flip(visit):
    page = visit("", **PHONE)
    expect(page.get_by_role("link", name="Start the lessons")).to_be_in_viewport(ratio=1)
    field = page.locator(".field.exponent").first
    expect(field).to_be_in_viewport(ratio=1)
    assert "flip" in field.evaluate("field => getComputedStyle(field, '::after').content")


def test_scrolled_text_passes_behind_the_title_and_not_under_the_logo(visit):
    page = visit("rounding", **PHONE)
    header = {"x": 0, "y": 0, "width": 380, "height": 46}
    before = page.screenshot(clip=header)
    page.locator(".stMain").evaluate("main => main.scrollTo(0, 230)")
    assert page.screenshot(clip=header) == before


@pytest.mark.parametrize("query", ["x=9.5e-7&format=fp16", "x=-1e-300&format=fp64"])
def test_the_neighbours_do_not_print_over_each_other(visit, query):
    page = visit(f"rounding?{query}", **PHONE)
    low, high = (page.locator(f".labels .{side}").bounding_box() for side in ("first", "last"))
    assert low["x"] + low["width"] < high["x"]
    expect(page.get_by_title("guard")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_shares_note_can_be_read(visit, theme):
    page = visit("", theme=theme, **PHONE)
    page.get_by_role("button", name="Share").click()
    expect(page.get_by_text("opens on this computer only")).to_be_visible()
    found = Axe().run(page, {"include": [".sharing .note"]}, {"runOnly": ["color-contrast"]})
    (passed,) = found.response["passes"]
    assert passed["nodes"][0]["any"][0]["data"]["contrastRatio"] >= 4.5


@pytest.mark.parametrize(
    "query",
    ["f=x%2B1&vars=x=0&n=2200", "f=x-0.0001&vars=x=1", "f=x%2B0.0001&vars=x=1"],
    ids=["right", "top", "bottom"],
)
def test_the_label_of_a_stall_is_whole_at_any_edge_of_its_chart(visit, query):
    page = visit(f"formula?view=repeat&{query}", **PHONE)
    label = page.locator(".textpoint text")
    label.scroll_into_view_if_needed()
    corners_are_seen = """label => {
        label.style.pointerEvents = 'all';
        for (const other of document.querySelectorAll('.draglayer')) other.remove();
        const { left, right, top, bottom } = label.getBoundingClientRect();
        const isSeen = (x, y) => document.elementFromPoint(x, y) === label;
        return [isSeen(left + 1, top + 3), isSeen(right - 1, bottom - 3)];
    }"""
    assert label.evaluate(corners_are_seen) == [True, True]
