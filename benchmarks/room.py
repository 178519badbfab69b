"""A thousand phones in one room.

The presenter is a real Chromium, which steps through a lesson by its keys. Each phone loads the
page, types the code, holds a real stream, and votes over a new connection. The phones and the
browser share the machine with the server. Each figure is the worst of the lesson's questions.
"""

import asyncio
import random
import shutil
import threading
import time
from typing import NamedTuple

import psutil
from harness import chromium, serve, settle
from phones import Phone, request

from benchmarks.measure import Row, within
from floatviz.exact.words import counted, duration, size
from floatviz.server.lifespan import allow_more_open_files

PHONES = 1_000
# How long the hall takes over its votes, for each question. At 0, all tap in the same instant.
VOTING_SECONDS = (3, 0, 3, 0)

# The presenter's page is timed by a link to the step that it is on, which redraws all of it.
_REDRAW = """() => new Promise(done => {
    const started = performance.now();
    document.querySelector('.trail [aria-current]').click();
    const isDrawn = () => document.querySelector('.answered [data-test-script-state=notRunning]');
    const look = () => isDrawn() || performance.now() - started > 30000
        ? done((performance.now() - started) / 1000) : setTimeout(look, 2);
    look();
})"""


class Timings(NamedTuple):
    """One question's, in seconds."""

    voting: float
    shown: float
    at_rest: float
    counted: float
    redraw: float
    processor: float


class Hall:
    """The phones, on an event loop of their own, since Playwright takes this thread's."""

    def __init__(self, url, code):
        self.phones = [Phone(url, code) for _ in range(PHONES)]
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def start(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def each(self, act):
        async def everyone():
            return await asyncio.gather(*map(act, self.phones))

        return self.start(everyone())


async def _arrive(phone):
    await asyncio.sleep(random.uniform(0, 10))
    await phone.join()


async def _see_a_new_question(phone):
    last = phone.heard["screen"]["topic"]
    while (await phone.hear())["screen"]["topic"] == last:
        pass
    return time.perf_counter()


async def _leave(phone):
    phone.leave()


def _voting_over(seconds):
    async def vote(phone):
        await asyncio.sleep(random.uniform(0, seconds))
        return await phone.vote(random.choice("AB"))

    return vote


def _processor_seconds(server):
    process = psutil.Process(server.pid)
    return sum(sum(each.cpu_times()[:2]) for each in [process, *process.children()])


def _ask(page, hall, server, voting_seconds):
    """From one reveal, through the next question's vote, to its reveal."""
    seen = hall.each(_see_a_new_question)
    pressed = time.perf_counter()
    page.keyboard.press("ArrowRight")
    shown = max(seen.result(60)) - pressed
    settle(page)
    at_rest = max(page.evaluate(_REDRAW) for _ in range(5))

    spent, began = _processor_seconds(server), time.perf_counter()
    votes, redraws = hall.each(_voting_over(voting_seconds)), []
    while not votes.done():
        redraws.append(page.evaluate(_REDRAW))
        time.sleep(0.1)
    page.get_by_text(f"{PHONES:,} of {PHONES:,} voted").wait_for()
    counted_in, spent = time.perf_counter() - began, _processor_seconds(server) - spent
    assert votes.result() == [204] * PHONES

    page.keyboard.press("ArrowRight")
    page.get_by_text(counted(PHONES, "vote"), exact=True).wait_for()
    settle(page)
    return Timings(voting_seconds, shown, at_rest, counted_in, max(redraws), spent)


def _lecture(name, *flags):
    with serve(*flags) as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(f"{server.url}lessons?lesson=bits&guess=none&present=1")
        settle(page)
        page.get_by_role("button", name="Open a room").click()
        hall = Hall(server.url, page.locator(".room-code").inner_text())
        hall.each(_arrive).result(120)
        page.get_by_text(f"{PHONES:,} phones are in").wait_for()
        page.keyboard.press("Escape")
        questions = [_ask(page, hall, server, seconds) for seconds in VOTING_SECONDS]
        hall.each(_leave).result()

    shown = max(each.shown for each in questions)
    yield within(f"{name}: key press until the last phone has the question", shown, 1)
    at_rest = max(each.at_rest for each in questions)
    yield Row(f"{name}: the presenter's slowest action while nobody votes", duration(at_rest))
    for seconds in sorted(set(VOTING_SECONDS)):
        alike = [each for each in questions if each.voting == seconds]
        worst = Timings(*map(max, zip(*alike, strict=True)))
        votes = f"{name}, votes " + (f"spread over {seconds} s" if seconds else "all at once")
        yield within(f"{votes}: first tap until the projector counts all", worst.counted, 5)
        yield within(f"{votes}: the presenter's slowest action", worst.redraw, 0.25)
        yield Row(f"{votes}: the server's processor time", duration(worst.processor))


def run():
    allow_more_open_files()
    with serve() as server:
        _, page = asyncio.run(request(server.url, "GET", "join"))
    yield Row("The phone's page, uncompressed", size(len(page)), "50 kB", len(page) <= 50_000)
    yield from _lecture("One server")
    if shutil.which("nginx"):
        flags = ("--classroom=localhost", "--replicas=2", "--server.address=127.0.0.1")
        yield from _lecture("Two replicas", *flags)
