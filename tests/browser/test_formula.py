import re

from harness import settle
from playwright.sync_api import expect


def test_a_typed_formula_is_traced_and_opens_by_hand(visit):
    page = visit("formula")
    page.get_by_role("textbox", name="Formula").fill("2048 + 1")
    page.keyboard.press("Enter")
    expect(page.locator(".finding")).to_contain_text("absorbs 1 into 2048")
    page.get_by_role("link", name="by hand").click()
    expect(page.locator(".by-hand")).to_contain_text("11 places right")
    settle(page)
    assert "step=3" in page.url


def test_a_long_repeat_shows_progress_and_gives_way_to_a_click(visit):
    page = visit("formula?f=sin(x)%2Bcos(x*x)/9&view=repeat&n=10&mode=stochastic")
    # By its address, since typing would race with the click, and with no wait for it to settle.
    page.goto(page.url.replace("n=10", "n=100000"))
    progress = page.get_by_role("status").filter(has_text="Repeating")
    expect(progress).to_be_visible(timeout=120_000)
    page.get_by_text("Steps", exact=True).click()
    # A slow page holds the old view and the new for a moment, so this names the one it wants.
    expect(page.locator(".finding", has_text="the result is")).to_be_visible(timeout=120_000)
    expect(progress).to_have_count(0)


def test_a_presets_second_formula_is_in_sight_and_leaves_with_it(visit):
    page = visit("formula")
    page.get_by_role("link", name="RMSNorm").click()
    expect(page.get_by_role("textbox", name="Second formula")).to_have_value(re.compile("fp32"))
    settle(page)
    page.get_by_role("textbox", name="Formula", exact=True).fill("exp(x)")
    page.keyboard.press("Enter")
    expect(page.locator(".finding", has_text="overflow in “exp(x)”")).to_be_visible()
    expect(page.get_by_text("the second formula")).to_have_count(0)
