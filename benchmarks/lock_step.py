"""A class that acts in lock-step.

Each visitor is a real websocket on loopback. All open the same page at one moment, each with
numbers of their own, while one more flips a bit on Bits ten times a second.
"""

import asyncio
import contextlib
import random
import re
import statistics
import sys
import time

import psutil
from harness import serve
from visitor import Visitor

from benchmarks.load import flip_bits, memory, warm_up
from benchmarks.measure import Row, duration, within
from floatviz.server.lifespan import OPEN_FILES

DEADLINE = 300
BURSTS = [
    (100, "Compute type", lambda seat: f"compute-type?k={40 + seat}"),
    (300, "Compute type", lambda seat: f"compute-type?k={140 + seat}"),
    (100, "Linear", lambda seat: f"linear?seed={1 + seat}"),
    (300, "Linear", lambda seat: f"linear?seed={101 + seat}"),
    (100, "a sweep", lambda seat: f"formula?view=sweep&points=2000&vars=x%3D{301 + seat}"),
    (100, "a sum of 200,000 terms", lambda seat: f"sum?terms=normal&n=200000&seed={seat}"),
]


@contextlib.asynccontextmanager
async def seated(url, count):
    async with contextlib.AsyncExitStack() as hall:
        visitors = []
        for _ in range(count):
            visitors.append(await hall.enter_async_context(Visitor.at(url, open_timeout=60)))
            await visitors[-1].open("")
        yield visitors


async def burst(url, count, link):
    """Each visitor's wait, the times of clicks on Bits meanwhile, and what the visitors saw."""
    async with seated(url, count + 1) as (clicker, *others):
        everyone = asyncio.gather(*(each.open(link(seat)) for seat, each in enumerate(others)))
        clicks, draw, deadline = [], random.Random(0), time.monotonic() + DEADLINE
        while not everyone.done() and time.monotonic() < deadline:
            clicks.append(await flip_bits(clicker, draw))
            await asyncio.sleep(0.1)
        waits = await asyncio.wait_for(everyone, 1)
        told = sum(bool(re.search("ahead in the queue", str(each.drawn))) for each in others)
        return sorted(waits), clicks, [fault for each in others for fault in each.faults], told


async def seconds_until_idle(server, link):
    """From the moment that a visitor leaves a long job, until no worker uses the processor."""

    def worked():
        total = 0
        for child in psutil.Process(server.pid).children():
            with contextlib.suppress(psutil.Error):
                total += sum(child.cpu_times()[:2])
        return total

    async with Visitor.at(server.url) as visitor:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(visitor.open(link), 1.5)
    left = time.monotonic()
    for _ in range(300):
        before, looked = worked(), time.monotonic()
        await asyncio.sleep(0.1)
        if worked() == before:
            break
    return looked - left


async def fill_the_hall(server, count):
    async with seated(server.url, count) as visitors:
        return await flip_bits(visitors[0], random.Random(0)), memory(server)


def run():
    psutil.Process().rlimit(psutil.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
    limited = ("sh", "-c", 'ulimit -Sn 256; exec "$@"', "sh", sys.executable, "-m", "floatviz")
    with serve(command=limited, FLOATVIZ_WARM_UP="1") as server:
        asyncio.run(warm_up(server.url))
        for count, name, link in BURSTS:
            waits, clicks, faults, told = asyncio.run(burst(server.url, count, link))
            first, middle, last = map(duration, (waits[0], statistics.median(waits), waits[-1]))
            yield Row(
                f"{count} open {name}: first, median and last answer",
                f"{first}, {middle}, {last}; {told} saw their place; {len(faults)} refused",
                "none refused",
                not faults,
            )
            p95 = statistics.quantiles(clicks, n=20, method="inclusive")[-1]
            yield within("A click on Bits meanwhile, p95", p95, 0.25)
            yield Row("The slowest, which came in just behind them all", duration(max(clicks)))
        for name, link in {
            "a sweep": "formula?view=sweep&points=100000",
            "a sorted sum": "sum?terms=normal&n=20000000&order=sorted",
        }.items():
            idle = asyncio.run(seconds_until_idle(server, link))
            yield within(f"From leaving {name} until its work stops", idle, 1)
        click, size = asyncio.run(fill_the_hall(server, 1000))
        yield Row(
            "1,000 visitors under a limit of 256 open files",
            f"all in; a click takes {duration(click)}; {size / 1e6:.0f} MB",
        )
