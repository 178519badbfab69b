import re

import pytest
from harness import settle
from playwright.sync_api import expect


@pytest.mark.parametrize("size", [{"width": 1280, "height": 720}, {"width": 390, "height": 760}])
def test_the_first_screen_has_the_pictures_the_curves_play_and_the_finding(visit, size):
    page = visit("training", **size)
    for part in (".pictures", ".curves", ".transport", ".finding"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    expect(page.locator(".counter")).to_have_text("step 2,000")  # it plays by itself
    expect(page.locator(".curves polyline")).to_have_count(3)
    expect(page.get_by_role("button", name=re.compile("^bf16 0"))).to_contain_text("updates lost")
    assert "at=" not in page.url


def test_playback_by_keyboard_is_kept_in_the_address(visit):
    page = visit("training?steps=200&at=0&open=update")
    page.get_by_role("slider", name="Step").press("End")
    expect(page).to_have_url(re.compile("at=200"))
    for _ in range(2):
        page.get_by_role("button", name="Step back").press("Enter")
    expect(page.locator(".finding").last).to_contain_text("At step 190,")
    expect(page.locator(".counter")).to_have_text("step 190")

    page.get_by_role("spinbutton", name="At step").fill("2")
    page.keyboard.press("Enter")
    expect(page.locator(".counter")).to_have_text("step 1")
    page.get_by_role("button", name="Play").press("Space")
    expect(page.get_by_role("button", name="Play again")).to_be_visible()
    expect(page).not_to_have_url(re.compile("at="))


def test_a_box_a_picture_and_the_menu_of_recipes_each_change_the_race(visit):
    page = visit("training?steps=200&at=200")
    finding, weights = page.locator(".finding"), page.get_by_label("Weights", exact=True)
    weights.select_option("other")
    page.keyboard.type("1-6-12\n")
    expect(finding).to_contain_text(re.compile(r"^bf16 \(weights e6m12\) ends"))
    expect(weights).to_have_value("e6m12")
    expect(weights).to_be_focused()

    page.get_by_role("button", name=re.compile("^bf16-mixed 0")).click()
    expect(weights).to_have_value("fp32")
    page.get_by_role("button", name="Recipes").click()
    page.get_by_role("button", name="fp16", exact=True).click()
    expect(finding).to_contain_text(re.compile("^fp16 ends in NaN"))
    expect(page.locator("button.tile")).to_have_count(5)


def test_inside_a_lesson_it_plays_and_the_remedy_stays_in_the_lesson(visit):
    page = visit("lessons?lesson=training&step=1&guess=b")
    page.get_by_role("link", name="Watch that run").click()
    expect(page.locator("button.tile")).to_have_count(3)
    settle(page)
    page.get_by_role("button", name="Step forward").click()
    expect(page).to_have_url(re.compile(r"lessons\?.*edited=.*at%3D"))
    expect(page.locator(".finding")).to_contain_text("bf16 (weights fp32) ends at 1.12")
