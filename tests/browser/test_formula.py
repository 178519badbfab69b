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
    page.get_by_role("link", name="Cancellation").click()
    expect(page.get_by_role("textbox", name="Second formula")).to_have_value(re.compile("sin"))
    settle(page)
    page.get_by_role("textbox", name="Formula", exact=True).fill("exp(100*x)")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".finding", has_text="overflow in “exp(100*x)”")).to_be_visible()
    expect(page.get_by_text("the second formula")).to_have_count(0)


def test_pasted_code_asks_for_its_values_and_offers_a_fix(visit):
    page = visit("formula")
    editor = page.get_by_role("textbox", name="Formula", exact=True)
    editor.fill("v = h.pow(2).mean(-1, keepdim=True)")
    page.keyboard.press("Enter")  # after a statement, a new line
    page.keyboard.type("return h * torch.rsqrt(v + 1e-6)")
    page.keyboard.press("Control+Enter")
    page.get_by_role("textbox", name="h", exact=True).fill("[2, 0.5, 300]")
    page.keyboard.press("Enter")
    expect(page.locator(".formula-line mark")).to_have_text("h.pow(2)", timeout=120_000)
    page.get_by_role("link", name="Use this fix").click()
    expect(editor).to_have_value(re.compile(r"h\.float\(\)\.pow"))
    page.set_viewport_size({"width": 390, "height": 800})
    settle(page)
    assert page.get_by_label("The steps").evaluate("box => box.scrollWidth - box.clientWidth") == 0
