"""Sums.

Each contender starts from the same array, rounds it to the format, and adds in order.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import ml_dtypes
import numpy as np
import psutil
from apytypes import APyFloatArray, APyFloatQuantizationContext, QuantizationMode

import floatviz as fv
from benchmarks.measure import Row, against, answer_time, browsing, duration, within

LAYOUTS = {"fp16": (np.float16, 5, 10), "bf16": (ml_dtypes.bfloat16, 8, 7)}


def in_order(label, values, format):
    dtype, *layout = LAYOUTS[format]
    peers = {
        "numpy": lambda: float(np.cumsum(values.astype(dtype))[-1]),
        "apytypes": lambda: float(APyFloatArray.from_array(values, *layout).sum()),
    }
    assert {peer() for peer in peers.values()} == {float(fv.accumulate(values, format))}
    return against(label, lambda: float(fv.accumulate(values, format)), peers, 2)


def toward_zero(values):
    def peer():
        with APyFloatQuantizationContext(QuantizationMode.TO_ZERO):
            return float(APyFloatArray.from_array(values, 5, 10).sum())

    def ours():
        return float(fv.accumulate(values, "fp16", mode="toward-zero"))

    return against("`accumulate`, 1e5 float64, fp16, toward zero", ours, {"apytypes": peer}, 2)


def largest(open_link):
    server = next(child for child in psutil.Process().children() if "floatviz" in child.cmdline())
    done = Event()

    def peak():
        sizes = [0]
        while not done.wait(0.005):
            sizes.append(server.memory_info().rss)
        return max(sizes) / 1e6

    with ThreadPoolExecutor() as pool:
        memory = pool.submit(peak)
        try:
            for kind in ("harmonic", "normal"):
                started = time.perf_counter()
                open_link(f"sum?terms={kind}&storage=fp32&n=20000000")
                seconds = time.perf_counter() - started
                yield Row(f"Page: 20 million {kind} terms, all remedies", duration(seconds))
        finally:
            done.set()
    used = memory.result()
    yield Row("The server's peak memory meanwhile", f"{used:.0f} MB", "500 MB", used < 500)


def run():
    random = np.random.default_rng(0)
    for power in (5, 7):
        normal = random.normal(size=10**power)
        for dtype in ("float64", "float32"):
            name, values = f"`accumulate`, 1e{power} {dtype}", normal.astype(dtype)
            yield in_order(f"{name}, fp16", values, "fp16")
            yield in_order(f"{name}, fp16, subnormal", values * 1e-6, "fp16")
        yield in_order(f"{name}, bf16", values, "bf16")
    yield toward_zero(random.normal(size=10**5))

    with browsing() as open_link:
        page = open_link("sum?terms=normal&n=50000")
        steps = [f"sum?at={at}" for at in range(683, 690)]
        yield within("Page: step to the next addition", answer_time(page, steps), 0.5)
        for query in ("x=3", "terms=normal&storage=fp32", "terms=normal&order=sorted"):
            links = [f"sum?{query}&n={10**6 - less}" for less in range(4)]
            seconds = answer_time(page, links)
            yield within(f"Page: a million terms, all remedies (`{query}`)", seconds, 0.5)
        yield from largest(open_link)
