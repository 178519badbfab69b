"""Each page at ten times its usual size, at its limits, and just past them, on a real server."""

import asyncio
import threading

import psutil
import pytest
from harness import serve
from visitor import Visitor

from floatviz.ui.address import to

MAX_SECONDS, MAX_BYTES = 90, 1.5e9


def formats(count):
    return [f"e11m{52 - n}" for n in range(count)]


TEN_TIMES = [
    to("formula", view="sweep", points=10_000),
    to("formula", f="x + 0.001*(2 - x)", view="repeat", n=10_000),
    to("sum", n=12_000),
    to("linear", m=240, n=400, open="gpus"),
    to("compute-type", k=320, m=320),
    to("practice", count=100, open="print"),
]

# A page, its fixed parameters, the one that is tried at its limit and past it, and the refusal.
LIMITS = [
    ("bits", {}, "x", "0." + "7" * 1998, "0." + "7" * 1999, "up to 2,000 characters"),
    ("bits", {"x": "1e-320"}, "formats", formats(16), formats(17), "at most 16 formats"),
    (
        "rounding",
        {"format": "fp64", "open": "range,chain,code"},
        "x",
        "1.0001^7000",
        "1.0001^8000",
        "too many digits to work out",
    ),
    (
        "rounding",
        {"open": "range", "from": 0},
        "to",
        "1+2^-1999",
        "1+2^-2000",
        "range have too many digits",
    ),
    ("rounding", {"mode": "stochastic"}, "seed", 2**31 - 1, 2**31, "0 to 2,147,483,647"),
    ("formats", {}, "small", "e4m5", "e4m6", "up to 10 bits"),
    ("formula", {}, "f", "+".join(["x"] * 200), "+".join(["x"] * 201), "up to 200 operations"),
    ("formula", {}, "f", "(" * 40 + "x" + ")" * 40, "(" * 41 + "x" + ")" * 41, "up to 40 deep"),
    ("formula", {}, "f", "x #" + "-" * 9_997, "x #" + "-" * 9_998, "up to 10,000 characters"),
    ("formula", {}, "vars", "x:" + "1 " * 4_096, "x:" + "1 " * 4_097, "Up to 4,096 numbers"),
    ("formula", {"f": "x + 1", "view": "repeat"}, "n", 100_000, 100_001, "1 to 100,000"),
    (
        "sum",
        {"terms": "harmonic", "storage": "fp32"},
        "n",
        20_000_000,
        20_000_001,
        "1 to 20,000,000",
    ),
    ("sum", {}, "values", "1 " * 10_000, "1 " * 10_001, "Up to 10,000 numbers"),
    ("linear", {"m": 1, "n": 1}, "k", 65_536, 65_537, "1 to 65,536"),
    ("linear", {"m": 1024, "k": 512}, "n", 1024, 1025, "limit is 1,048,576"),
    ("linear", {"m": 32, "k": 65_536}, "n", 32, 33, "limit is 4,194,304"),
    ("linear", {}, "scale", "1e30", "1.1e30", "at most 1e30"),
    ("model", {}, "prompt", "word " * 100, "word " * 100 + "s", "up to 500 characters"),
    ("model", {}, "prompt", "a " * 127, "a " * 128, "up to 128 tokens"),
    ("model", {}, "scale", -16, -17, "-16 to 16"),
    ("compute-type", {"m": 1, "n": 1}, "k", 16_384, 16_385, "4 to 16,384"),
    ("compute-type", {"m": 1024, "k": 64}, "n", 1024, 1025, "too large to probe"),
    (
        "tensor",
        {"data": "paste", "view": "quantize"},
        "values",
        "1 " * 100_000,
        "1 " * 100_001,
        "Up to 100,000 numbers",
    ),
    ("tensor", {}, "scale", -40, -41, "-40 to 40"),
    ("tensor", {"view": "quantize", "open": "outlier"}, "outlier", 1000, 1001, "1 to 1,000."),
    ("training", {"recipes": "fp32", "depth": 8}, "steps", 5_000, 5_001, "1 to 5,000"),
    ("training", {"steps": 1}, "depth", 8, 9, "1 to 8."),
    ("training", {"steps": 1}, "recipes", formats(12), formats(13), "1 to 12 recipes"),
    ("practice", {}, "q", 1_000_000, 1_000_001, "1 to 1,000,000"),
    ("practice", {"open": "print"}, "count", 100, 101, "1 to 100."),
]


@pytest.fixture(scope="module")
def server():
    """It is killed, which fails the test, if it and its worker pass the cap on memory."""
    with serve() as process:
        done, watched = threading.Event(), psutil.Process(process.pid)

        def watch():
            while not done.wait(0.05):
                if (
                    sum(each.memory_info().rss for each in [watched, *watched.children()])
                    > MAX_BYTES
                ):
                    process.kill()
                    return

        threading.Thread(target=watch, daemon=True).start()
        yield process
        done.set()


def faults(server, link):
    async def look():
        async with Visitor.at(server.url) as visitor:
            await asyncio.wait_for(visitor.open(link), MAX_SECONDS)
            assert "exception" not in dict(visitor.drawn)
            return [fault[-500:] for fault in visitor.faults]

    return asyncio.run(look())


@pytest.mark.parametrize("link", TEN_TIMES)
def test_ten_times_the_usual_size(server, link):
    assert faults(server, link) == []


@pytest.mark.parametrize(
    ("page", "fixed", "name", "most", "too_much", "refusal"),
    LIMITS,
    ids=[f"{page}-{name}" for page, _, name, *_ in LIMITS],
)
def test_a_limit_is_reached_and_not_passed(server, page, fixed, name, most, too_much, refusal):
    assert faults(server, to(page, **fixed, **{name: most})) == []
    (fault,) = faults(server, to(page, **fixed, **{name: too_much}))
    assert refusal in fault
