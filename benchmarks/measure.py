"""Timing, and the rows that a benchmark's `run` yields."""

import contextlib
import statistics
import time
import timeit
from typing import NamedTuple

from harness import chromium, serve, settle

from floatviz.exact.words import duration


class Row(NamedTuple):
    work: str
    measured: str
    target: str = ""
    met: bool | None = None


def race(contenders, rounds=7):
    """Each callable's median seconds, warmed up and interleaved so that noise hits all alike."""
    repeats = {}
    for name, work in contenders.items():
        if timeit.timeit(work, number=1) < 1:
            repeats[name] = max(1, int(0.01 / timeit.timeit(work, number=1)))
        else:
            repeats[name] = 1
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            if sum(times[name]) < 3:
                times[name].append(timeit.timeit(work, number=repeats[name]) / repeats[name])
    return {name: statistics.median(samples) for name, samples in times.items()}


def within(work, seconds, limit):
    return Row(work, duration(seconds), duration(limit), bool(seconds <= limit))


def against(work, ours, peers, factor):
    """A row for being `factor` times as fast as the fastest of `peers`, by name."""
    times = race({"floatviz": ours, **peers})
    own = times.pop("floatviz")
    best = min(times, key=times.get)
    measured = f"{duration(own)}, {times[best] / own:.1f}× {best}"
    return Row(work, measured, f"{factor}×", times[best] / own >= factor)


@contextlib.contextmanager
def browsing(*flags):
    """Yields a function that opens a link on a fresh server, and returns the Playwright page."""
    with serve(*flags) as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 720})

        def open_link(link):
            page.goto(server.url + link)
            settle(page)
            return page

        yield open_link


_FOLLOW = """href => new Promise(done => {
    const finding = () => [...document.querySelectorAll('.finding')].map(e => e.textContent).join();
    const before = finding(), link = Object.assign(document.createElement('a'), {href});
    link.dataset.link = 'stay';
    document.body.append(link);
    const started = performance.now();
    link.click();
    link.remove();
    const idle = () => document.querySelector('.stApp[data-test-script-state=notRunning]');
    const look = () => (finding() !== before && idle()) || performance.now() - started > 60000
        ? done(performance.now() - started) : setTimeout(look, 1);
    look();
})"""


def answer_time(page, links):
    """Median seconds from following each link, in the open app, until the run has ended.

    The first link warms up and is not counted. Each must change the page's findings.
    """
    samples = []
    for link in links:
        samples.append(page.evaluate(_FOLLOW, link) / 1000)
        settle(page)
        time.sleep(0.05)
    return statistics.median(samples[1:])
