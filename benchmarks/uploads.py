"""A class that uploads in lock-step.

Each visitor is a real websocket on loopback, and sends its file as the page would. One more flips
a bit on Bits ten times a second. The visitors share the machine with the server.
"""

import asyncio
import contextlib
import random
import re
import statistics
import time
from typing import NamedTuple

import numpy as np
import psutil
from harness import serve
from uploading import answer, begin, put, secret_of

from benchmarks.load import flip_bits, memory
from benchmarks.lock_step import DEADLINE, seated
from benchmarks.measure import Row, duration, within
from floatviz.server import uploads
from floatviz.studies.tensor.saving import as_csv, as_npy

TENSOR = "tensor?data=upload"
LINEAR = "linear?own=weights&w_data=upload"
COMPOSE_BYTES = 2 * 2**30
CLASS = 100


class File(NamedTuple):
    """Every visitor's file is `start` and an ending of their own, so that it is held only once."""

    name: str
    start: bytes
    ending: bytes = b""


async def send(url, visitor, file, link=TENSOR):
    """Seconds from choosing the file until its page is whole."""
    secret, started = secret_of(visitor), time.perf_counter()
    slot = "w_" if link == LINEAR else ""
    status, message = await put(url, secret, file.start, file.ending, name=file.name, slot=slot)
    assert status == 204, message
    await visitor.open(link)
    assert 'class=\\"finding' in str(visitor.drawn), visitor.faults
    return time.perf_counter() - started


async def beside_bits(server, name, clicker, work):
    """Rows for some visitors' work, for the clicks on Bits meanwhile, and for the memory."""
    everyone, clicks, sizes = asyncio.gather(*work, return_exceptions=True), [], []
    draw, deadline = random.Random(0), time.monotonic() + DEADLINE
    while (len(clicks) < 2 or not everyone.done()) and time.monotonic() < deadline:
        clicks.append(await flip_bits(clicker, draw))
        with contextlib.suppress(psutil.NoSuchProcess):
            sizes.append(memory(server))
        await asyncio.sleep(0.1)
    outcomes = await asyncio.wait_for(everyone, 1)
    failures = [each for each in outcomes if isinstance(each, Exception)]
    waits = sorted(each for each in outcomes if each not in failures) or [0]
    times = ", ".join(map(duration, (waits[0], statistics.median(waits), waits[-1])))
    refused = f"{len(failures)} refused {failures[0] if failures else ''}".strip()
    p95, peak = statistics.quantiles(clicks, n=20, method="inclusive")[-1], max(sizes)
    return [
        Row(f"{name}: first, median and last", f"{times}; {refused}", "none refused", not failures),
        within("A click on Bits meanwhile, p95", p95, 0.25),
        Row("Server and workers, at most", f"{peak >> 20:,} MB", "2,048 MB", peak < COMPOSE_BYTES),
    ]


async def all_upload(server, name, files, link=TENSOR):
    async with seated(server.url, len(files) + 1) as (clicker, *others):
        for visitor in others:
            await visitor.open(TENSOR)
        work = [send(server.url, *each, link) for each in zip(others, files, strict=True)]
        return await beside_bits(server, name, clicker, work)


async def download(server, visitor):
    """Ask for the visitor's first download, and read no more than its headers."""
    path = re.search(r"download/[\w-]+", str(visitor.drawn))[0]
    reader, writer = await asyncio.open_connection("localhost", server.port)
    writer.write(f"GET /{path} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
    assert b" 200 " in await reader.readuntil(b"\r\n\r\n")
    return reader, writer


async def beside_stalled(server, layer):
    async with seated(server.url, 2) as (slow, quick):
        for visitor in (slow, quick):
            await visitor.open(TENSOR)
        started = time.perf_counter()
        stalled = [await begin(server.url, secret_of(slow), uploads.MAX_BYTES) for _ in range(3)]
        await send(server.url, slow, layer, f"{TENSOR}&open=download")
        _, paused = await download(server, slow)
        sent = await send(server.url, quick, layer, f"{TENSOR}&open=download")
        asked = time.perf_counter()
        reader, writer = await download(server, quick)
        await reader.read()
        fetched = time.perf_counter() - asked
        statuses = [(await answer(*each))[0] for each in stalled]
        waited = duration(time.perf_counter() - started)
        for each in (paused, writer):
            each.close()
    return [
        within("A 9 MB layer and its page, beside three stalled uploads", sent, 2),
        within("Its download, beside a paused one", fetched, 1),
        Row("The stalled ones are told so", f"after {waited}", "status 408", statuses == [408] * 3),
    ]


def run():
    values = np.random.default_rng(0).standard_normal((768, 3072), np.float32)
    layer = File("layer.npy", as_npy(values))
    all_but_one = layer.start[:-4]
    different = [File("x.npy", all_but_one, np.float32(seat).tobytes()) for seat in range(CLASS)]
    table = as_csv(values[:1000, :1000].astype(float).round(6)) * 6
    table = File("table.csv", table[: table.rindex(b"\n", 0, 47 * 10**6)])
    largest = File("x.npy", as_npy(np.resize(values.astype(np.float16), (5000, 5000))))
    with serve(FLOATVIZ_WARM_UP="1") as server:
        asyncio.run(all_upload(server, "Warming up", [layer], LINEAR))
        yield from asyncio.run(all_upload(server, "5 CSVs of 47 MB", [table] * 5))
        name, link = "5 quantize 25 million values", f"{TENSOR}&view=quantize"
        yield from asyncio.run(all_upload(server, name, [largest] * 5, link))
        yield from asyncio.run(beside_stalled(server, layer))
    for name, files, link in (
        ("the same 9 MB layer", [layer] * CLASS, TENSOR),
        ("a layer of their own", different, TENSOR),
        ("a layer of their own, and run it on Linear", different, LINEAR),
    ):
        with serve(FLOATVIZ_WARM_UP="1") as server:
            asyncio.run(all_upload(server, "Warming up", [layer], link))
            yield from asyncio.run(all_upload(server, f"{CLASS} upload {name}", files, link))
