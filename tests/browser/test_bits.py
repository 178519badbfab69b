import re

import pytest
from harness import settle
from playwright.sync_api import expect


def bit(page, format, index):
    return page.get_by_role("button", name=re.compile(f"^{format} bit {index},"))


def expect_hex(page, **codes):
    for format, code in codes.items():
        expect(page.get_by_label(f"{format} hex")).to_have_value(code)


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_clicks_drags_and_keys_edit_the_bits(visit):
    page = visit("?x=1")
    entries = page.evaluate("history.length")
    bit(page, "fp16", 9).click()
    expect_hex(page, fp16="3E00", fp32="3FC00000", bf16="3FC0")
    expect(page).to_have_url(re.compile(r"\?bits=fp16(:|%3A)3E00$"))
    expect(page.get_by_role("textbox", name="Number")).to_have_value("1.5")

    page.mouse.move(*centre(bit(page, "fp16", 3)))
    page.mouse.down()
    page.mouse.move(*centre(bit(page, "fp16", 0)))
    page.mouse.up()
    expect_hex(page, fp16="3E0F")

    bit(page, "fp16", 15).focus()
    for key in ["Space", "ArrowRight", "1", "0"]:
        page.keyboard.press(key)
    expect_hex(page, fp16="DE0F")
    assert page.evaluate("history.length") == entries


@pytest.mark.parametrize(("format", "width"), [("fp32", 32), ("fp64", 64)])
def test_thirty_quick_clicks_lose_none(visit, format, width):
    page = visit(f"?x=0&formats=fp16,{format}")
    for place in [centre(bit(page, format, index)) for index in range(width - 2, width - 32, -1)]:
        page.mouse.click(*place)
    expect_hex(page, **{format: "7FFFFFFE".ljust(width // 4, "0")})


def test_quick_steps_all_count(visit):
    page = visit("?x=1")
    page.get_by_label("bf16 next value").evaluate("b => { for (let n = 0; n < 20; n++) b.click() }")
    expect_hex(page, bf16="3F94")


def test_typing_in_a_row_and_a_mistake_there(visit):
    page = visit("")
    page.get_by_label("bf16 decimal").fill("1/3")
    page.keyboard.press("Enter")
    expect_hex(page, fp32="3EAAAAAB")
    page.get_by_label("fp16 hex").fill("12345")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("fp16 has 16 bits")
    expect_hex(page, fp16="12345", fp32="3EAAAAAB")


def test_links_need_no_reload_and_back_returns(visit):
    page = visit("?x=3.14")
    page.evaluate("window.sameDocument = true")
    page.get_by_role("group", name="bf16").get_by_role("link").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Rounding")
    expect(page.locator(".finding")).to_contain_text("3.140625")
    page.get_by_role("link", name="A tie").click()
    expect(page.get_by_role("textbox", name="Number")).to_have_value("2049")
    page.go_back()
    expect(page.get_by_role("textbox", name="Number")).to_have_value("3.14")
    page.go_back()
    expect_hex(page, bf16="4049")
    assert page.evaluate("window.sameDocument")


def test_typing_then_clicking_at_once_keeps_both(visit):
    page = visit("rounding")
    page.get_by_role("textbox", name="Number").fill("2049")
    page.get_by_text("Options").click()
    expect(page.get_by_text("Saturate instead")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_text("Reproduce this").click()
    settle(page)
    expect(page).to_have_url(re.compile(r"x=2049&open=code"))


def test_the_bits_download_as_svg(visit):
    page = visit("")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the bits").click()
    assert "0x3DCD" in download.value.path().read_text()


def test_typed_hex_is_read_as_bits_switched_by_a_click_and_worked(visit):
    page = visit("")
    box = page.get_by_role("textbox", name="Number")
    box.fill("0x3C00")
    box.press("Enter")
    expect_hex(page, fp16="3C00", fp32="3F800000")
    expect(page).to_have_url(re.compile("as=fp16"))
    page.get_by_role("link", name="bf16 bits").click()
    expect_hex(page, bf16="3C00", fp32="3C000000")
    page.get_by_role("link", name="Show the working").click()
    expect(page.locator(".stages")).to_contain_text("120 − 127 = -7")
    bit(page, "bf16", 7).click()
    expect(page.locator(".stages")).to_contain_text("121 − 127 = -6")
    expect(page).not_to_have_url(re.compile("as="))


def test_a_term_opens_by_tap_and_by_keyboard_within_a_phones_screen(visit):
    page = visit("", width=390, height=800)
    tip = page.locator(".term-meaning")
    page.locator(".finding dfn", has_text="bf16").click()
    expect(tip).to_contain_text("the range of fp32")
    expect(tip).to_be_in_viewport(ratio=1)
    page.keyboard.press("Tab")
    expect(tip).to_contain_text("exact arithmetic")
    page.keyboard.press("Escape")
    expect(tip).to_have_count(0)
