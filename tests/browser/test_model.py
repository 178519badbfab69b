import re

import pytest
from harness import serve, settle
from playwright.sync_api import expect

LESSON = """
version = 1
title = "A fix"
[[step]]
question = "Does it mend?"
link = "model?scale=5"
explanation = "It does."
[[step]]
question = "Which is smallest?"
link = "model?scale=0&format=q4_0"
parts = ["sizes"]
explanation = "See."
"""


@pytest.mark.parametrize("size", [(1280, 720), (390, 760)])
def test_the_first_screen_has_the_prompt_the_texts_the_finding_and_the_picture(visit, size):
    page = visit("model", *size)
    for part in (".st-key-model-prompt", ".finding", ".model-texts", ".model-picture .plot"):
        expect(page.locator(part).first).to_be_in_viewport(ratio=1)


def test_by_keyboard_from_a_prompt_to_the_fix_and_on_to_linear(visit):
    page = visit("model")
    page.get_by_role("textbox", name="Prompt").fill("The sleepy owl found")
    page.keyboard.press("Enter")
    expect(page.locator(".model-texts")).to_contain_text("The sleepy owl found")
    expect(page.locator(".model-texts mark").first).to_be_visible()
    settle(page)
    page.get_by_label("Apply the fix").press("Space")
    expect(page.locator(".model-texts mark")).to_have_count(0)
    settle(page)
    page.get_by_role("link", name="blocks.3: largest").press("Enter")
    expect(page.get_by_role("heading", name="Inside blocks.3")).to_be_in_viewport()
    page.get_by_role("link", name="mm", exact=True).last.press("Enter")
    expect(page.locator(".chosen h3")).to_contain_text("mm in blocks.3.mlp.down")
    again = visit(page.url.split("/", 3)[3])
    assert again.locator(".chosen").inner_text() == page.locator(".chosen").inner_text()
    page.locator(".chosen").get_by_role("link", name="Linear").press("Enter")
    expect(page.locator("h1")).to_have_text("Linear")
    expect(page.locator(".matrices")).to_contain_text("1 × 128")


def test_in_a_lesson_it_fits_a_projector_and_the_fix_can_be_applied(visit, tmp_path):
    (tmp_path / "fix.toml").write_text(LESSON)
    with serve(FLOATVIZ_LESSONS=str(tmp_path)) as server:
        page = visit("lessons?lesson=fix&step=1&guess=none&present=1", url=server.url)
        expect(page.locator(".model-picture")).to_be_in_viewport(ratio=1)
        page.get_by_role("button", name="Apply the fix").click()
        expect(page.locator(".finding")).to_contain_text("With the fix")
        expect(page).to_have_url(re.compile(r"lessons\?.*edited=.*fix"))
        page = visit("lessons?lesson=fix&step=2&guess=none&present=1", url=server.url)
        expect(page.locator(".model-sizes table")).to_be_in_viewport(ratio=1)
