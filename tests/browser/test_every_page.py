"""What every page promises: accessible, usable on a phone and by keyboard, shareable."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from harness import serve, settle
from playwright.sync_api import expect

from floatviz.sitemap import HOME, PAGES

PATHS = [name * (name != HOME) for name in PAGES]
OUR_MARKUP = {"include": [".stHtml", ".strip", ".number-line"]}


def open_every_fold(page):
    closed = page.locator(".stExpander details:not([open]) > summary")
    for _ in range(closed.count()):
        closed.first.focus()
        page.keyboard.press("Enter")
        page.wait_for_timeout(100)
        settle(page)


def serious_findings(page):
    violations = Axe().run(page, OUR_MARKUP).response["violations"]
    return [
        (violation["id"], node["html"][:200], node["failureSummary"][:250])
        for violation in violations
        for node in violation["nodes"][:2]
        if violation["impact"] in ("serious", "critical")
    ]


OTHER_VIEWS = [
    "?x=00 00 C4 41&open=working",
    "?x=-1e-310&open=working&format=fp64",
    "?x=0.1%2B0.2",
    "lessons?lesson=bits&step=2",
    "lessons?symptom=all",
    "lessons?lesson=sum&step=4&guess=a",
    "formula?view=compare",
    "tensor?view=quantize",
    "rounding?x=63343.99805&format=fp16&via=fp32",
]


@pytest.mark.parametrize("path", PATHS + OTHER_VIEWS)
def test_accessible_in_both_themes_and_no_wider_than_a_phone(visit, path):
    page = visit(path)
    if not path.startswith(("lessons", "practice")):
        expect(page.locator(".finding").first).to_be_in_viewport(ratio=1)
    open_every_fold(page)
    assert page.locator(".stException, .problem:visible").all_inner_texts() == []
    assert serious_findings(page) == []

    phone = visit(page.url.split("/", 3)[3], width=390, height=800, theme="dark")
    assert serious_findings(phone) == []
    assert phone.locator(".stMain").evaluate("main => main.scrollWidth - main.clientWidth") == 0


@pytest.mark.parametrize("path", PATHS)
def test_tab_reaches_everything_of_ours_that_can_be_clicked(visit, path):
    page = visit(path)
    targets = ":is(.stHtml, .strip) :is(a, summary, input, button:not([tabindex='-1']))"
    page.evaluate(
        """targets => {
            const all = [...document.querySelectorAll(targets)];
            window.unreached = new Set(all.filter(element => element.checkVisibility()));
            addEventListener('focusin', event => unreached.delete(event.target));
        }""",
        targets,
    )
    for _ in range(page.evaluate("unreached.size") + 120):
        page.keyboard.press("Tab")
        if not page.evaluate("unreached.size"):
            break
    assert page.evaluate("[...unreached].map(element => element.outerHTML)") == []


def test_presenter_mode_is_kept_in_the_address_and_across_links(visit):
    page = visit("?x=0.3")
    usual = page.get_by_label("fp16 bit 0,").bounding_box()["height"]
    page.get_by_role("button", name="Share").click()
    expect(page.get_by_text("opens on this computer only")).to_be_visible()
    expect(page.get_by_role("code")).to_have_text(page.url)
    page.get_by_role("button", name="Presenter mode").click()
    page.keyboard.press("Escape")
    expect(page.locator(".stSidebar")).to_be_hidden()
    assert page.get_by_label("fp16 bit 0,").bounding_box()["height"] > 1.15 * usual
    page.get_by_role("link", name="Why").first.click()
    expect(page).to_have_url(re.compile(r"/rounding\?x=0.3.*present=1"))
    expect(page.locator(".presenting h1")).to_contain_text("Rounding")
    page.get_by_role("button", name="Leave presenter mode").click()
    expect(page.locator(".stSidebar")).to_be_visible()


def test_on_a_large_projector_widgets_and_charts_grow_with_the_type(visit):
    usual, large = visit("sum"), visit("sum?present=1", width=1920, height=1080)
    for part, side in ((".st-key-sum-storage", "width"), (".stPlotlyChart .main-svg", "height")):
        sizes = [page.locator(part).first.bounding_box()[side] for page in (usual, large)]
        assert sizes[1] > 1.7 * sizes[0]


def test_on_a_phone_the_sidebar_closes_once_a_page_is_chosen(visit):
    page = visit("", width=390, height=800)
    page.get_by_test_id("stExpandSidebarButton").click()
    page.locator(".stSidebar").get_by_role("link", name="Lessons").click()
    page.get_by_role("link", name="Start the first lesson").click()
    expect(page.locator(".stSidebar")).to_have_attribute("data-collapsed", "true")


def test_in_a_classroom_the_link_and_its_qr_code_are_for_other_devices(visit):
    with serve("--classroom", "room.test") as classroom:
        page = visit("rounding?x=1/3", url=classroom.url)
        page.get_by_role("button", name="Share").click()
        expect(page.get_by_role("code")).to_have_text(
            f"http://room.test:{classroom.port}/rounding?x=1/3"
        )
        assert page.get_by_alt_text("QR code").evaluate("image => image.naturalWidth")


def test_it_works_embedded_in_a_course_page(visit, server):
    page = visit("")
    page.set_content(
        f'<iframe src="{server.url}?x=1&embed=true" width="900" height="700"></iframe>'
    )
    frame = page.frame_locator("iframe")
    frame.get_by_label("fp16 bit 9,").click()
    expect(frame.get_by_label("bf16 hex")).to_have_value("3FC0")
    frame.get_by_role("link", name="1/3").click()
    expect(frame.get_by_label("bf16 hex")).to_have_value("3EAB")
    expect(frame.locator(".stSidebar")).to_be_hidden()
    assert "embed=true" in page.frames[1].url
    frame.get_by_role("button", name="Share").click()
    expect(frame.get_by_role("code")).to_have_text(f"{server.url}?x=1/3")
    assert not frame.locator(".problem:visible").count()


def test_enter_in_the_formats_box_takes_a_name_that_begins_another_as_it_is(visit):
    page = visit("formats?formats=fp16")
    box, chosen = page.get_by_role("combobox", name="Formats"), ["fp16"]
    for typed in ("e2m1", "e3m2", "e2m3"):
        box.click()
        box.press_sequentially(typed)
        expect(page.get_by_role("option").first).to_contain_text(typed)
        box.press("Enter")
        chosen.append(typed)
        expect(page.locator("[data-tag]")).to_have_text(chosen)
        settle(page)


RECORD_BOXES = """
    window.shown = {};
    new MutationObserver(() => {
        for (const box of document.querySelectorAll('.stMain :is(input, textarea)[aria-label]')) {
            (shown[box.ariaLabel] ??= new Set()).add(box.value || box.placeholder);
        }
    }).observe(document, { subtree: true, childList: true, attributes: true });
"""


@pytest.mark.parametrize(
    ("link", "boxes"),
    [("sum?x=0.7&n=50", {"Term": "0.7", "How many": "50"}), ("formula?f=1/3", {"Formula": "1/3"})],
)
def test_after_a_reload_a_box_shows_its_value_from_the_start(visit, link, boxes):
    page = visit(link)
    page.add_init_script(RECORD_BOXES)
    page.reload()
    settle(page)
    for label, value in boxes.items():
        assert page.evaluate("label => [...shown[label]]", label) == [value]
