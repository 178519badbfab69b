from playwright.sync_api import expect


def test_stepping_and_following_a_remedy(visit):
    page = visit("sum")
    expect(page.get_by_text("First inexact: addition 683")).to_be_in_viewport()
    page.get_by_role("spinbutton", name="Addition").press("ArrowUp")
    expect(page.locator(".finding").last).to_contain_text("Addition 685 is 2052 + 3, or 2055")
    page.get_by_role("link", name="pairwise order").click()
    expect(page.locator(".finding").first).to_contain_text("give 3600, which is exactly right")
    assert page.url.endswith("sum?order=pairwise")
