"""A presenter and their class's phones, in real browsers."""

import csv
import re
import shutil
from contextlib import ExitStack

import psutil
import pytest
from axe_playwright_python.sync_playwright import Axe
from harness import missing, nginx_before, replica, serve, settle
from playwright.sync_api import expect

FIRST_STEP = "lessons?lesson=bits&step=1&present=1"  # its answer is B

OWN_LESSON = """
version = 2
title = "=Week <b>1</b>"

[[step]]
heading = "Welcome"
intro = "Take a seat -->"

[[step]]
question = "Which do you <i>use</i>?"
choices = ["`<img src=x>`", "-1/3"]

[[step]]
question = "Why?"
explanation = "Because."
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lessons")
    (folder / "week1.toml").write_text(OWN_LESSON)
    flags = ("--classroom=room.test", "--server.address=localhost")
    with serve(*flags, FLOATVIZ_LESSONS=str(folder)) as process:
        yield process


@pytest.fixture
def join(browser):
    """`join(url, typed)` is a new phone that types a code. Without one, it only opens `url`."""
    faults = []
    with ExitStack() as phones:

        def new_phone(url, typed=None):
            context = browser.new_context(viewport={"width": 390, "height": 750})
            page = phones.enter_context(context).new_page()
            page.on("pageerror", faults.append)
            page.goto(f"{url}join" if typed else url)
            if typed:
                page.get_by_label("Room code").fill(typed)
                page.keyboard.press("Enter")
            return page

        yield new_phone
    assert not faults


def open_room(page):
    """The code, and the link in the QR code. The clicker then puts both away."""
    page.get_by_role("button", name="Open a room").click()
    code, link = (
        page.locator(".room-code").inner_text(),
        page.locator(".door").get_attribute("href"),
    )
    for shown in page.locator(".room-dialog :is(.qr, .room-code, button)").all():
        expect(shown).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("PageDown")
    return code, link.replace("room.test", "localhost")


def vote(phones, letters):
    for phone, letter in zip(phones, letters, strict=True):
        phone.locator(f".choice[value={letter}]").click()
        expect(phone.locator("#receipt")).to_contain_text(f"vote for {letter} is counted")


def says(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text)


def counts(page):
    """The rows of the CSV."""
    page.get_by_role("button", name=re.compile("^Room ")).click()
    with page.expect_download() as download:
        page.get_by_role("dialog").get_by_role("button", name="Download the counts").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))[1:]


def kept(page, name):
    return page.evaluate(f"JSON.parse(localStorage['floatviz/1/{name}'])")


def is_accessible(page, within="html"):
    return Axe().run(page, context=within).response["violations"] == []


def test_a_class_votes_twice_sees_the_reveal_and_the_room_ends(server, visit, join):
    page = visit(FIRST_STEP, width=1366, height=650)
    code, link = open_room(page)
    phones = [join(server.url, f" {code[:3]}-{code[3:]} ".lower()), join(link), join(link)]
    vote(phones, "CAB")
    vote(phones[:1], "A")
    says(page, ".trail .turnout", "3 of 3 voted")
    expect(page.locator(".portion")).to_have_count(0)
    phones[0].reload()
    says(phones[0], "[aria-pressed=true]", "7.5")
    assert is_accessible(phones[0])

    page.keyboard.press("b")  # as some clickers send, to blank the screen
    says(page, ".room-notice", "Press Enter to choose B")
    expect(page.locator("a.choice:focus")).to_contain_text("13")
    page.keyboard.press("r")
    for phone in phones:
        says(phone, "#asked", "Round 2")
    vote(phones[:2], "BC")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".portion")).to_have_text(["0%", "50%", "50%"])
    expect(page.locator(".choice .detail")).to_have_text(["was 67%", "was 33%", "was 0%"])
    says(phones[0], "#verdict", "Right: you chose B.")
    says(phones[1], "#verdict", "Wrong: you chose C, and the answer is B.")
    says(phones[2], "#verdict", "Right: you chose B in round 1.")
    expect(phones[1].locator(".choice:enabled")).to_have_count(0)
    assert is_accessible(phones[1]) and is_accessible(page, ".lessons")
    experiment = phones[0].get_by_role("link", name="Try the experiment in Bits")
    opens = page.get_by_role("link", name="Open this in Bits")
    assert experiment.get_attribute("href") == opens.get_attribute("href")

    page.get_by_role("button", name="Ask again").click()
    says(page, ".trail .turnout", "Round 3: 0 of 3 voted")
    says(phones[0], "#receipt", "Tap to vote again")
    page.goto(server.url + "rounding?x=1/3&present=1")
    page.get_by_role("button", name="Send this page to the room").click()
    expect(phones[2].get_by_role("link", name="Open Rounding")).to_have_attribute(
        "href", "rounding?x=1/3"
    )
    assert [row[2:] for row in counts(page)] == [
        ["1", "A: 7.5", "no", "2"],
        ["1", "B: 13", "yes", "1"],
        ["1", "C: 65", "no", "0"],
        ["2", "A: 7.5", "no", "0"],
        ["2", "B: 13", "yes", "1"],
        ["2", "C: 65", "no", "1"],
    ]
    page.get_by_role("button", name="Close the room").click()
    page.get_by_role("button", name="Yes, close it").click()
    for phone in (phones[0], join(link), join(server.url, code)):
        says(phone, "#notice", "This room has ended")
    says(join(server.url, "BBBBBB"), "#notice", "No open room has this code")
    says(join(server.url, "BBBBB0"), "#notice", "never have “0”")


def test_only_one_tab_of_the_presenters_browser_steers(server, visit, join):
    page = visit(FIRST_STEP)
    code, link = open_room(page)
    phone = join(link)
    vote([phone], "A")
    room, voter = kept(page, "room"), kept(phone, "phone")  # a later release must still read these
    assert room.keys() >= {"key", "code", "ticket", "life", "changes", "record"}
    assert voter.keys() == {"device", "code", "round", "letter"}
    assert room["key"].partition("-")[2] not in page.content() + page.url + link

    student = visit(page.url.removeprefix(server.url) + "&guess=none")
    expect(student.get_by_role("button", name="Open a room")).to_be_visible()
    second_tab = page.context.new_page()
    second_tab.goto(page.url + "&guess=none")
    says(second_tab, "[data-room=bar]", "The phones follow another tab")
    second_tab.get_by_role("button", name="Send this page to the room").click()
    says(phone, "#sent", "Open Lessons")
    vote([phone], "B")  # neither has revealed the answer

    second_tab.get_by_role("button", name="Steer from here").click()
    says(phone, "#verdict", "Right")
    says(page, "[data-room=bar]", "The phones follow another tab")
    second_tab.reload()
    expect(second_tab.locator(".portion")).to_have_text(["0%", "100%", "0%"])
    says(second_tab, "[data-room=bar]", code)


def test_a_teachers_slide_poll_and_open_question_reach_a_phone_as_text(visit, join):
    page = visit("lessons?lesson=week1", width=390, height=750)
    phone = join(open_room(page)[1])
    says(phone, "#asked", "=Week <b>1</b>WelcomeTake a seat -->")
    page.keyboard.press("ArrowRight")
    says(phone, "#asked h1", "Which do you <i>use</i>?")
    says(phone, "[value=A] code", "<img src=x>")
    vote([phone], "B")
    page.keyboard.press("ArrowRight")
    says(phone, "#verdict", "You chose B. This question has no set answer.")
    expect(page.locator(".portion")).to_have_text(["0%", "100%"])
    assert page.evaluate("document.querySelector('.stMain').scrollWidth") <= 390
    page.keyboard.press("ArrowRight")
    says(phone, "#receipt", "This question has no vote")
    assert counts(page)[1] == [
        *("Lesson: =Week <b>1</b>", "Step 2: Which do you <i>use</i>?"),
        *("1", "B: -1/3", "", "1"),
    ]


def test_no_line_ends_inside_a_small_number(visit, join):
    page = visit("lessons?lesson=training&step=2")
    phone = join(open_room(page)[1])
    for text in (page.locator(".predict p").first, phone.locator("#asked p").last):
        expect(text).to_contain_text("change by -1.24e-5.")
        # As narrow as its words allow, so that it breaks wherever it can.
        text.evaluate("p => { p.style.width = 'min-content'; p.style.overflowWrap = 'normal'; }")
        exponent = text.locator(".whole")
        expect(exponent).to_have_text("4e-5")
        assert (
            exponent.evaluate("span => new Set([...span.getClientRects()].map(r => r.y)).size") == 1
        )


def set_asleep(phone, is_asleep):
    phone.evaluate(
        """value => {
            Object.defineProperty(document, "hidden", {value, configurable: true});
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        is_asleep,
    )


def test_a_restart_loses_no_round_and_no_vote(visit, join):
    with serve() as first:
        page = visit(FIRST_STEP, url=first.url)
        awake, sleeper = phones = [join(link) for link in [open_room(page)[1]] * 2]
        vote(phones, "AC")
        page.get_by_role("button", name="Ask again").click()
        for phone in phones:
            says(phone, "#asked", "Round 2")
        vote(phones, "AB")
        says(page, ".trail .turnout", "2 of 2 voted")
        set_asleep(sleeper, True)
    # Leaving that block waited for the server to stop, though a stream was open.
    says(page, ".room-notice", "The server is not answering")
    awake.locator(".choice[value=B]").click()
    says(awake, "#receipt", "Sending your vote for B")

    with serve(port=first.port):
        says(awake, "#receipt", "vote for B is counted")
        page.reload()
        settle(page)
        page.keyboard.press("ArrowRight")
        expect(page.locator(".portion")).to_have_text(["0%", "100%", "0%"])
        expect(page.locator(".choice .detail")).to_have_text(["was 50%", "was 0%", "was 50%"])
        set_asleep(sleeper, False)
        says(sleeper, "#verdict", "Right: you chose B.")


def connections_of(server):
    links = psutil.Process(server.pid).net_connections()
    return sum(link.status == psutil.CONN_ESTABLISHED for link in links)


def test_a_room_behind_nginx_moves_when_its_replica_stops_and_when_it_returns(
    visit, join, tmp_path
):
    with replica() as one, replica() as two, nginx_before(one, two, tmp_path) as url:
        page = visit(FIRST_STEP, url=url)
        code, link = open_room(page)
        assert link.startswith(f"{url}join?")
        phones = [join(url, code) for _ in range(4)] + [join(link)]
        vote(phones, "AABBC")
        says(page, ".trail .turnout", "5 of 5 voted")

        home = max(one, two, key=connections_of)
        home.kill()
        home.wait()
        vote(phones[:1], "B")
        page.reload()  # its own session may have been on either replica
        settle(page)
        page.keyboard.press("ArrowRight")
        expect(page.locator(".portion")).to_have_text(["20%", "60%", "20%"])

        with replica(home.port) as returned:
            for _ in range(600):  # nginx shuns it for ten seconds, and the phones take ten more
                if connections_of(returned) >= len(phones):
                    break
                page.wait_for_timeout(100)
            assert connections_of(returned) >= len(phones)
            page.keyboard.press("ArrowRight")
            for phone in phones:
                says(phone, "#asked", "Does it hold 0.1")
            vote(phones, "CCCCA")
            assert [row[-1] for row in counts(page)] == list("131104")


def test_a_room_works_with_the_replicas_of_one_command(visit, join):
    shutil.which("nginx") or missing("no nginx on PATH")
    with serve("--classroom=room.test", "--replicas=2", "--server.address=127.0.0.1") as hall:
        page = visit(FIRST_STEP, url=hall.url)
        code, link = open_room(page)
        phones = [join(hall.url, code) for _ in range(3)] + [join(link)]
        vote(phones, "ABBB")
        page.keyboard.press("ArrowRight")
        expect(page.locator(".portion")).to_have_text(["25%", "75%", "0%"])
        says(phones[0], "#verdict", "Wrong")
