"""A lecture hall on one server.

Each visitor is a real websocket that acts every 2 s, with a value of its own each time, so
little comes from a cache. One more visitor runs Speed throughout. The visitors share the
machine with the server. SOAK_SECONDS sets the length of the run with 100 of them.
"""

import asyncio
import itertools
import os
import random
import shutil
import statistics
import time
from collections import defaultdict

import psutil
from harness import serve
from visitor import Visitor

from benchmarks.measure import Row, duration, within

PAUSE = 2.0
SOAK_SECONDS = int(os.environ.get("SOAK_SECONDS", "60"))
CROWDS = (120, 160, 200, 250, 300, 400)


def typed(key, text):
    return lambda visitor, draw: visitor.change(key, string_value=text(draw))


def counted(key, low, high):
    return lambda visitor, draw: visitor.change(key, double_value=draw.randint(low, high))


def flip_bits(visitor, draw):
    edit = {"format": "fp32", "code": f"{draw.getrandbits(32):032b}"}
    return visitor.report(edit)


def follow(link):
    return lambda visitor, draw: visitor.open(link(draw))


def lesson_step(draw):
    lesson, step = draw.choice(["bits", "formats", "sum", "cuda", "linear"]), draw.randint(1, 3)
    return f"lessons?lesson={lesson}&step={step}" + draw.choice(["", "&guess=a"])


# page: visitors in every 20, and what each of them does
MIX = {
    "bits": (5, flip_bits),
    "rounding": (3, typed("rounding-x", lambda draw: f"{draw.uniform(0, 100):.4f}")),
    "formats": (1, follow(lambda draw: f"formats?e={draw.randint(2, 11)}&m={draw.randint(1, 52)}")),
    "formula": (2, typed("formula-vars", lambda draw: f"x = {draw.uniform(0, 500):.2f}")),
    "sum": (2, follow(lambda draw: f"sum?n={draw.randint(100, 5000)}")),
    "linear": (1, counted("linear-k", 256, 768)),
    "tensor": (1, follow(lambda draw: f"tensor?scale={draw.randint(-20, 20)}")),
    "compute-type": (1, follow(lambda draw: f"compute-type?k={draw.randint(4, 40)}")),
    "lessons": (3, follow(lesson_step)),
    "practice": (1, follow(lambda draw: f"practice?q={draw.randint(1, 1000)}")),
}
QUICK = ("bits", "rounding")


def memory(server):
    process = psutil.Process(server.pid)
    return sum(member.memory_info().rss for member in [process, *process.children(True)])


async def attend(url, seat, page, begin, end, times, faults):
    draw = random.Random(seat + begin)
    await asyncio.sleep(draw.uniform(0, begin - time.monotonic() - 1))
    async with Visitor.at(url, open_timeout=60) as visitor:
        await visitor.open("" if page == "bits" else page)
        due = begin + draw.uniform(0, PAUSE)
        while due < end and time.monotonic() < end:
            await asyncio.sleep(due - time.monotonic())
            times[page].append(await MIX[page][1](visitor, draw))
            due += PAUSE
        faults += visitor.faults


async def run_speed(url, begin, end, faults):
    await asyncio.sleep(begin - time.monotonic())
    async with Visitor.at(url) as visitor:
        await visitor.open("speed")
        while time.monotonic() < end:
            await visitor.change("speed-again", trigger_value=True)
        faults += visitor.faults


async def crowd(server, size, seconds):
    """Each page's answer times, any errors shown, and the memory every few seconds."""
    seats = itertools.cycle([page for page, (count, _) in MIX.items() for _ in range(count)])
    times, faults, sizes = defaultdict(list), [], []
    begin = time.monotonic() + 3 + size / 30
    end = begin + seconds
    everyone = asyncio.gather(
        run_speed(server.url, begin, end, faults),
        *(attend(server.url, seat, next(seats), begin, end, times, faults) for seat in range(size)),
    )
    while not everyone.done():
        await asyncio.wait([everyone], timeout=3)
        sizes.append(memory(server))
    await everyone
    return times, faults, sizes


async def warm_up(url):
    async with Visitor.at(url) as visitor:
        for page in [*MIX, "speed"]:
            await visitor.open("" if page == "bits" else page)
            for seed in range(30 * (page in MIX)):
                await MIX[page][1](visitor, random.Random(seed))


def p95(times, pages):
    return statistics.quantiles([seconds for page in pages for seconds in times[page]], n=20)[-1]


def run():
    with serve(FLOATVIZ_WARM_UP="1") as server:
        asyncio.run(warm_up(server.url))
        times, faults, sizes = asyncio.run(crowd(server, 100, SOAK_SECONDS))
        for page in MIX:
            yield within(
                f"100 visitors: p95 on {page}", p95(times, [page]), 0.1 if page in QUICK else 0.5
            )
        yield Row(
            f"Errors in {sum(map(len, times.values())):,} actions",
            str(faults[:1] or 0),
            "0",
            not faults,
        )
        halfway, peak = sizes[len(sizes) // 2] / 1e6, max(sizes) / 1e6
        yield Row(
            f"Memory of server and worker over {duration(SOAK_SECONDS)}",
            f"{halfway:.0f} MB halfway, {sizes[-1] / 1e6:.0f} MB at the end, {peak:.0f} MB at most",
            "1,500 MB",
            peak < 1500,
        )
        yield from largest_crowd(server, "one server")
    if shutil.which("nginx"):
        with serve("--classroom=localhost", "--replicas=2", "--server.address=127.0.0.1") as server:
            for _ in range(8):  # nginx picks a replica at random for each
                asyncio.run(warm_up(server.url))
            yield from largest_crowd(server, "two replicas")


def largest_crowd(server, name):
    held = 0
    for size in CROWDS:
        times, faults, _ = asyncio.run(crowd(server, size, 20))
        yield Row(f"{size} visitors on {name}: p95 on all pages", duration(p95(times, MIX)))
        if faults or p95(times, MIX) > 0.25:
            break
        held = size
    yield Row(f"Visitors held by {name}, with p95 within 250 ms", str(held), "300", held >= 300)
