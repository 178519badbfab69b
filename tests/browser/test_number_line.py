import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from harness import settle
from playwright.sync_api import expect


def number(page):
    settle(page)
    return float(parse_qs(urlsplit(page.url).query)["x"][0])


def point(page, share):
    track = page.locator(".track").first
    track.scroll_into_view_if_needed()
    box = track.bounding_box()
    return box["x"] + box["width"] * share, box["y"] + box["height"] / 2


def marker(page):
    return page.get_by_role("slider", name="The number")


def test_a_drag_moves_the_number_and_the_bits_and_a_reload_keeps_the_view(visit):
    page = visit("?x=1.5&zoom=0&open=line")
    page.mouse.move(*point(page, 0.1))
    page.mouse.down()
    page.mouse.move(*point(page, 0.9), steps=30)
    page.mouse.up()
    dragged = number(page)
    assert dragged == pytest.approx(0.5 + 2 * 0.9, abs=0.02)
    code = np.float16(dragged).view(np.uint16)
    expect(page.get_by_label("fp16 hex")).to_have_value(f"{code:04X}")
    expect(page.locator(".lane .bits").nth(1)).to_have_text(f"{code:016b}")
    page.reload()
    expect(page.get_by_text("From 0.5 to 2.5")).to_be_visible()


def test_it_snaps_without_waiting_for_the_server(visit):
    page = visit("?x=2048&formats=fp16&zoom=-1&open=line")
    page.evaluate("() => { WebSocket.prototype.send = () => {} }")
    page.mouse.click(*point(page, 0.6))
    expect(page.locator(".lane .value")).to_have_text("2050")
    expect(page.get_by_label("fp16 hex")).to_have_value("6800")


def test_it_zooms_from_the_whole_range_to_two_neighbours_and_keys_move_it(visit):
    page = visit("?x=2049")
    page.get_by_role("link", name="Number line").click()
    expect(marker(page)).to_be_in_viewport()
    page.get_by_role("button", name="Whole range").click()
    expect(page.get_by_text("fp16 has 63,487")).to_be_visible()
    page.get_by_role("button", name="Two neighbours in fp16").click()
    expect(page.get_by_text("From 2047 to 2051")).to_be_visible()
    marker(page).press("ArrowRight")
    expect(page.get_by_label("fp16 hex")).to_have_value("6801")
    marker(page).press("End")
    marker(page).press("ArrowRight")
    expect(page.get_by_text("From 2049 to 2053")).to_be_visible()
    marker(page).press("-")
    expect(page.get_by_text("From 2046 to 2054")).to_be_visible()
    page.get_by_role("button", name="Whole range").click()
    settle(page)
    marker(page).press("Home")
    expect(page.get_by_label("fp16 hex")).to_have_value("FC00")


def test_a_finger_drags_sideways_and_scrolls_up_and_down(visit):
    page = visit("rounding?x=2048.5&format=fp16", width=390, height=700)
    device = page.context.new_cdp_session(page)
    device.send("Emulation.setTouchEmulationEnabled", {"enabled": True})

    def swipe(x, y, across, down):
        for step in range(11):
            finger = {"x": x + across * step / 10, "y": y + down * step / 10}
            kind = "touchMove" if step else "touchStart"
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
        device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    (start, y), (end, _) = point(page, 0.25), point(page, 0.8)
    swipe(start, y, end - start, 4)
    dragged = number(page)
    assert dragged == pytest.approx(2049.6, abs=0.02)
    swipe(*point(page, 0.2), 2, -120)
    page.wait_for_function("document.querySelector('.stMain').scrollTop > 50")
    assert number(page) == dragged


def test_roundings_marker_finds_the_tie_and_both_neighbours(visit):
    page = visit("rounding?x=2048.5&format=fp16")
    chosen = page.locator(".labels .chosen")
    page.mouse.click(*point(page, 0.5))
    assert number(page) == 2049
    expect(page.locator(".finding").first).to_contain_text("exactly halfway")
    expect(chosen).to_have_text("2048even")
    marker(page).press("End")
    assert number(page) == 2050
    expect(chosen).to_have_text("2050odd")
    expect(page.locator(".labels")).to_have_text(re.compile("^2048"))


def test_a_drag_outlasts_what_comes_and_goes_above_the_line(visit):
    page = visit("?x=1&zoom=all&open=line")
    top = point(page, 0)[1]
    page.mouse.move(*point(page, 0.5))
    page.mouse.down()
    for share in (7 / 12, 0.9):  # 1e-36 can also be read as two bytes
        page.mouse.move(point(page, share)[0], top)
        settle(page)
    page.mouse.up()
    assert number(page) > 1e20
