"""The Model page

With the built-in model, from following a link until the whole page is drawn. No link repeats,
so each is a new run.
"""

import asyncio
import contextlib
import time

import psutil
from harness import serve
from visitor import Visitor

from benchmarks.measure import Row, answer_time, browsing, within
from floatviz.exact.words import duration

LIMIT = 1.0
CLASS = 100
PROMPTS = ["The owl", "Hello, my name is", "We went to", "What is a float?", "One day", "I think"]
CHANGES = {
    "Another prompt": [f"prompt={prompt}" for prompt in PROMPTS],
    "Another scale": [f"scale={scale}" for scale in (0, 3, 4, 6, 8, -10)],
    "A scale that no fix mends": [f"scale={scale}" for scale in range(11, 17)],
    "Another precision": [f"format={name}" for name in "bf16 int4 q4_0 nf4 fp8 mxfp4".split()],
    "Apply the fix": [f"prompt={prompt}&fix=1" for prompt in PROMPTS],
    "The longest prompt": [f"prompt={'a b ' * 62}{prompt[:3]}" for prompt in PROMPTS],
}


async def whole_class(server):
    """The seconds until the last visitor has the page, and the worker's processor time."""

    def worked():
        workers = psutil.Process(server.pid).children()
        return sum(sum(worker.cpu_times()[:2]) for worker in workers)

    async with contextlib.AsyncExitStack() as stack:
        visitors = [await stack.enter_async_context(Visitor.at(server.url)) for _ in range(CLASS)]
        await visitors[0].open("model")
        before, started = worked(), time.perf_counter()
        await asyncio.gather(*(visitor.open("model?prompt=Our class") for visitor in visitors))
        assert not any(visitor.faults for visitor in visitors)
        return time.perf_counter() - started, worked() - before


def run():
    with browsing() as open_link:
        page = open_link("model")
        for name, queries in CHANGES.items():
            yield within(name, answer_time(page, [f"model?{query}" for query in queries]), LIMIT)
    with serve() as server:
        seconds, worked = asyncio.run(whole_class(server))
    yield Row(f"{CLASS} visitors open one new link at once: the last answer", duration(seconds))
    yield within("The worker's processor time for them all", worked, LIMIT)
