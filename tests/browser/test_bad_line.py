"""What is on screen is what the person last did, on a line that delays, loses and breaks."""

import contextlib
import os
import random
import re
import time
from urllib.parse import parse_qsl, urlsplit

import pytest
from bad_line import DELAY, BadLine
from harness import serve, settle
from playwright.sync_api import Error, expect

from floatviz.sitemap import PAGES

CONNECTED = ".stApp[data-test-connection-state=CONNECTED]"
PATIENCE = 30
OUR_STORAGE = """Object.fromEntries(
    Object.entries(localStorage).filter(([key]) => key.startsWith('floatviz/')))"""
LONG_LIST = ", ".join(repr(n / 7 + 1e-9) for n in range(1, 161))


class Tab:
    """One browser behind a bad line, with two servers to stand for one that restarts."""

    def __init__(self, page, line, ports):
        self.page, self.line, self.ports = page, line, ports
        self.last_sent = self.last_received = 0
        page.on("websocket", self._listen)

    def _listen(self, socket):
        socket.on("framesent", lambda _: setattr(self, "last_sent", time.monotonic()))
        socket.on("framereceived", lambda _: setattr(self, "last_received", time.monotonic()))

    def open(self, link):
        self.page.goto(self.line.url + link)
        settle(self.page)
        return self.page

    def settle(self):
        """Wait until the last message has been answered, and nothing is on the line."""
        deadline = time.monotonic() + PATIENCE
        settle(self.page)
        while self.last_received < self.last_sent + DELAY or not self.line.is_quiet:
            assert time.monotonic() < deadline, "the last message was never answered"
            settle(self.page)

    def drop(self, restart=False):
        self.cut()
        self.mend(restart)

    def cut(self):
        self.line.cut()
        self.page.locator(CONNECTED).wait_for(state="detached")

    def mend(self, restart=False):
        if restart:
            self.ports.reverse()
        self.line.mend(self.ports[0])
        self.page.locator(CONNECTED).wait_for()

    def box(self, name):
        return self.page.get_by_role("textbox", name=name, exact=True)

    def enter(self, name, text):
        self.box(name).fill(text)
        self.page.keyboard.press("Enter")

    def bit(self, format, index):
        return self.page.get_by_label(f"{format} bit {index},")

    def shared_link(self):
        self.page.get_by_role("button", name="Share").click()
        return self.page.get_by_role("dialog").get_by_role("code").inner_text()

    @property
    def query(self):
        self.settle()
        return dict(parse_qsl(urlsplit(self.page.url).query, keep_blank_values=True))


@pytest.fixture(scope="module")
def ports(server):
    with serve() as restarted:
        yield [server.port, restarted.port]


@pytest.fixture(scope="module")
def line(server):
    with BadLine(server.port) as line:
        yield line


@pytest.fixture(scope="module")
def context(browser):
    """Shared, so that Streamlit's own scripts cross the slow line only once."""
    return browser.new_context(viewport={"width": 1280, "height": 1600})


@pytest.fixture
def tab(context, line, ports):
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    line.cut()
    line.mend(ports[0])
    yield Tab(page, line, ports)
    page.evaluate("localStorage.clear()")
    page.close()
    assert not faults


@pytest.mark.parametrize(
    ("link", "box", "parameter", "text", "finding"),
    [
        ("?x=0.3", "Number", "x", "0.7", "0.7"),
        ("sum?x=0.3", "Term", "x", "0.7", "additions of 0.7"),
        ("formula?f=1/3", "Formula", "f", "2046 + 3", "2048"),
    ],
)
def test_an_edit_counts_after_a_restart_and_during_one(tab, link, box, parameter, text, finding):
    page = tab.open(link)
    tab.drop(restart=True)
    tab.enter(box, text)
    expect(page.locator(".finding").first).to_contain_text(finding)
    assert tab.query[parameter] == text

    tab.line.lose()
    tab.enter(box, "0.9")
    tab.drop(restart=True)
    assert tab.query[parameter] == "0.9"
    expect(tab.box(box)).to_have_value("0.9")


def test_typing_counts_without_enter(tab):
    page = tab.open("?x=0.3")
    tab.box("fp16 hex").fill("3C00")
    assert tab.shared_link().endswith("/?bits=fp16:3C00")
    page.keyboard.press("Escape")

    tab.box("fp16 hex").fill("5000")
    tab.bit("fp16", 15).click()
    assert tab.query == {"bits": "fp16:D000"}
    expect(tab.box("fp16 hex")).to_have_value("D000")

    tab.box("Number").fill("2")
    tab.bit("fp16", 0).click()
    assert tab.query == {"bits": "fp16:4001"}

    tab.box("Number").fill("0.7")
    assert tab.shared_link().endswith("/?x=0.7")
    page.keyboard.press("Escape")

    tab.box("Number").fill("0.9")
    page.get_by_role("group", name="bf16").get_by_role("link").click()
    assert tab.query == {"x": "0.9", "format": "bf16"}


def test_a_value_can_be_chosen_again_after_a_link_replaced_it(tab):
    page = tab.open("?x=0.7")
    page.get_by_role("link", name="1/3").click()
    expect(tab.box("Number")).to_have_value("1/3")
    tab.enter("Number", "0.7")
    expect(page.locator(".finding")).to_contain_text("0.7")


def test_a_worksheet_has_the_number_of_questions_just_typed(tab):
    page = tab.open("practice?open=print")
    for label, count in (("Worksheet", 20), ("Answer key", 7)):
        page.get_by_role("spinbutton", name="Questions").fill(str(count))
        with page.expect_download() as download:
            page.get_by_role("link", name=label).click()
        assert download.value.path().read_text(encoding="utf-8").count("<li><p>") == count


def test_a_widget_whose_script_a_drop_cost_comes_back(tab):
    page = tab.open("practice")
    page.route(re.compile("NumberInput"), lambda request: request.abort(), times=1)
    with page.expect_event("requestfailed"):
        page.get_by_text("Print a worksheet").click()
    tab.drop()
    expect(page.get_by_role("spinbutton", name="Questions")).to_have_value("12")


def test_bits_clicked_during_a_drop_count_once_and_in_order(tab):
    tab.open("?x=1")
    tab.line.lose("down")
    tab.page.get_by_label("fp16 next value").click()
    tab.cut()
    tab.bit("fp16", 15).click()
    tab.mend()
    assert tab.query == {"bits": "fp16:BC01"}

    tab.line.lose()
    tab.bit("fp16", 14).click()
    tab.enter("Number", "2")
    tab.drop()
    assert tab.query == {"x": "2"}
    expect(tab.box("fp16 hex")).to_have_value("4000")
    expect(tab.bit("fp16", 15)).to_have_text("0")


@pytest.mark.parametrize(
    ("lost", "restart", "box", "text", "query"),
    [
        ("up", False, "Number", "0.7", {"x": "0.7"}),
        ("down", False, "Number", "0.7", {"x": "0.7"}),
        ("up", True, "Number", "0.7", {"x": "0.7"}),
        ("up", False, "fp16 hex", "3C00", {"bits": "fp16:3C00"}),
    ],
)
def test_what_is_typed_after_a_lost_link_outlasts_it(tab, lost, restart, box, text, query):
    page = tab.open("?x=0.3")
    tab.line.lose(lost)
    page.get_by_role("link", name="1/3").click()
    expect(page).to_have_url(re.compile("x=1"))
    tab.enter(box, text)
    tab.drop(restart)
    assert tab.query == query
    expect(tab.box(box)).to_have_value(text)


def test_text_that_a_drop_interrupts_still_counts(tab):
    tab.open("?x=0.3")
    tab.box("Number").fill("0.7")
    tab.drop(restart=True)
    assert tab.query == {"x": "0.7"}


def test_of_a_link_and_an_edit_made_offline_the_later_one_stands(tab):
    link = tab.open("?x=0.3").get_by_role("link", name="1/3")
    tab.cut()
    link.click()
    tab.enter("fp16 hex", "3C00")
    tab.mend()
    assert tab.query == {"bits": "fp16:3C00"}

    tab.cut()
    tab.enter("fp16 hex", "4000")
    link.click()
    tab.mend()
    assert tab.query == {"x": "1/3"}


def test_a_bit_flipped_in_a_lesson_goes_with_its_links(tab):
    page = tab.open("lessons?lesson=bits&step=1&guess=a")
    page.get_by_label(re.compile("bit 0,")).first.click()
    link = tab.shared_link()
    flipped = page.get_by_label(re.compile(" hex$")).first
    code = flipped.input_value()
    tab.open(link.removeprefix(tab.line.url))
    expect(flipped).to_have_value(code)
    page.get_by_role("link", name="Open this in Bits").click()
    assert tab.query["bits"].endswith(code) and "x" not in tab.query


def test_the_formats_box_keeps_what_was_chosen(tab):
    page = tab.open("formats?formats=fp16,bf16")
    box = page.get_by_role("combobox", name="Formats")
    for typed in ("e4m3fn", "e4m3fn", "fp8"):
        box.click()
        box.press_sequentially(typed)
        page.get_by_role("option").first.wait_for()
        box.press("Enter")
        assert tab.query == {"formats": "fp16,bf16,e4m3fn"}
    page.locator("h1").click()
    expect(page.get_by_role("alert")).to_contain_text("fp8")
    expect(page.get_by_role("alert")).not_to_contain_text("address")
    expect(page.locator("[data-tag]")).to_have_text(["fp16", "bf16", "e4m3fn"])

    page.get_by_role("button", name="Clear all").click()
    expect(page.locator(".problem")).to_have_text("Choose one or more formats.")
    expect(page.locator("[data-tag]")).to_have_count(0)


def test_a_row_opened_from_formats_outlasts_typing_in_it(tab):
    tab.open("?bits=e3m2fn:1F")
    tab.enter("e3m2fn decimal", "1")
    expect(tab.box("e3m2fn hex")).to_have_value("0C")


def test_the_steps_of_a_repeat_leave_its_start_alone(tab):
    page = tab.open("formula?f=x%2B0.1&vars=x%3D0&view=repeat&n=3000")
    before = page.locator(".finding").first.inner_text()
    page.get_by_text(re.compile("steps of repeat")).click()
    assert tab.query["vars"] == "x=0"
    expect(page.locator(".finding").first).to_have_text(before)


def test_the_score_and_the_place_in_a_lesson_survive(tab):
    page = tab.open("practice")
    tab.cut()
    tab.enter("Your answer", "15/16")
    tab.mend(restart=True)
    page.get_by_role("link", name="Next question →").click()
    expect(page.locator(".asked")).to_contain_text("2.")
    tab.drop(restart=True)
    page.get_by_role("button", name="Show the solution").click()
    expect(page.get_by_text("1 of 2 right first time")).to_be_visible()
    tab.open("lessons?lesson=sum&step=2")
    tab.open("lessons")
    expect(page.get_by_role("link", name="Carry on at step 2")).to_have_attribute(
        "href", "lessons?lesson=sum&step=2"
    )
    tab.open("practice")
    expect(page.get_by_text("1 of 2 right first time")).to_be_visible()
    expect(page.locator(".finding")).to_contain_text("Right")
    assert page.evaluate(OUR_STORAGE) == {
        "floatviz/1/lesson/sum": "2",
        "floatviz/1/practice/1-1/e4m3/decode,encode,round,gap,add,overflow": (
            '[[1,true,"15/16"],[2,false,null]]'
        ),
    }


def test_a_long_text_survives_a_restart_back_and_a_reload(tab):
    page = tab.open("sum?terms=list")
    finding = page.locator(".finding").first
    tab.box("Numbers").fill(LONG_LIST)
    assert "kept:" in tab.shared_link()
    expect(page.get_by_role("dialog")).to_contain_text("too long for this link")
    page.keyboard.press("Escape")
    tab.drop(restart=True)
    tab.settle()
    expect(finding).to_contain_text("160 terms")
    page.get_by_role("link", name="Order matters").click()
    expect(finding).to_contain_text("4 terms")
    page.go_back()
    expect(finding).to_contain_text("160 terms")
    page.reload()
    expect(finding).to_contain_text("160 terms")
    expect(tab.box("Numbers")).to_have_value(LONG_LIST)


def test_the_theme_survives_a_reload_on_another_page(tab):
    page = tab.open("")
    page.get_by_test_id("stMainMenuButton").click()
    page.get_by_role("menuitemradio", name="Dark").click()
    page.keyboard.press("Escape")
    page.locator(".stSidebar").get_by_role("link", name="Rounding").click()
    expect(page.locator("h1")).to_have_text("Rounding")
    page.reload()
    expect(page.locator(".stApp")).to_have_css("color-scheme", "dark")


# What a person could read: the text, and the value of each control.
SCREEN = """() => [...document.querySelectorAll(
    '.stMain :is(.stHtml, .strip, input, textarea, [aria-checked], summary, [data-tag])'
)].filter(each => each.name !== 'answer').flatMap(each => {
    if (each.matches('[type=checkbox]')) return each.checked;
    if (each.matches('input, textarea')) return each.value;
    return each.checkVisibility() ? each.innerText + (each.ariaChecked ?? '') : [];
})"""
BOXES = "input[type=text]:not([role=combobox], .hex *), input[type=number], [name=answer]"
CLICKABLE = (
    ".cells button, .step, .presets a[data-link=stay], .stButtonGroup button, .stCheckbox label, "
    ".stExpander > * > summary, a[data-step], a.choice, [role=combobox], .give-up"
)
# Presets that run for seconds, and pages where the device's timings would differ between loads.
SLOW = re.compile("harmonic|Stochastic|here|row at|batch|autocast|flags|bias|remed|librar|GPU")
STARTS = {
    "compute-type": "compute-type?target=loop",
    "lessons": "lessons?lesson=bits&step=1&guess=a",
    "linear": "linear?m=4&k=16&n=4",
    "speed": "speed?ops=view&size=64",
}


def act(tab, draw):
    """One edit or click, without waiting for the last one's answer."""
    page = tab.page
    boxes = page.locator(".stMain").locator(BOXES).locator("visible=true")
    if draw.random() < 0.4 and (count := boxes.count()):
        boxes.nth(draw.randrange(count)).fill(draw.choice("2348"), timeout=500)
        if draw.random() < 0.5:
            page.keyboard.press("Enter")
        return
    targets = page.locator(".stMain").locator(CLICKABLE).filter(has_not_text=SLOW, visible=True)
    kinds = {}
    for place, kind in enumerate(targets.evaluate_all("all => all.map(each => each.tagName)")):
        kinds.setdefault(kind, []).append(place)
    if kinds:
        kind = draw.choice(sorted(kinds))
        targets.nth(draw.choice(kinds[kind])).click(timeout=500)
        if kind == "INPUT":
            options = page.get_by_role("option").filter(has_not_text=re.compile("This|Upload"))
            options.nth(draw.randrange(2)).click(timeout=500)
            page.keyboard.press("Escape")


def screen(page, name):
    settle(page)
    shown = page.evaluate(SCREEN)
    return [each for each in shown if name != "speed" or len(str(each)) < 40]  # timings vary


@pytest.mark.parametrize("name", PAGES)
def test_after_random_use_the_screen_equals_a_fresh_load(tab, name):
    """FLOATVIZ_SEED plays another sequence."""
    draw = random.Random(f"{name} {os.environ.get('FLOATVIZ_SEED', 1)}")
    page = tab.open(STARTS.get(name, name))
    drop_at = draw.randrange(2, 9)
    for turn in range(9):
        if turn == drop_at - 2:
            tab.line.lose(*draw.choice([["down"], ["up", "down"]]))
        if turn == drop_at:
            tab.drop(restart=draw.random() < 0.5)
        with contextlib.suppress(Error):  # an answer or a reload took the control away
            act(tab, draw)
    page.keyboard.press("Escape")
    page.locator("h1").click()
    fresh, deadline = page.context.new_page(), time.monotonic() + PATIENCE
    with contextlib.closing(fresh):
        while True:  # a busy server may still owe an answer
            tab.settle()
            if fresh.url != page.url:
                fresh.goto(page.url)
            used, loaded = screen(page, name), screen(fresh, name)
            if used == loaded or time.monotonic() > deadline:
                break
    assert used == loaded, page.url
