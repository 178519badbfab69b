"""Hand-edited addresses, sent to every page of a real server. FUZZ_ROUNDS makes it longer."""

import asyncio
import html
import os
import random
import re
from urllib.parse import parse_qsl, urlencode, urlsplit

import psutil
import pytest
from harness import serve
from visitor import Visitor

from floatviz.sitemap import HOME, PAGES

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "25"))
MAX_SECONDS, MAX_BYTES = 60, 1.5e9
MARKUP = "![x](//evil.test/a) <img src=//evil.test/b> </p><script>evil()</script> =evil()"
VALUES = [
    *[
        "",
        "0",
        "-1",
        "1",
        "2",
        "0.5",
        "1e-320",
        "1e300",
        "nan",
        "-inf",
        "1,000",
        "\0",
        "２",
        "²",
        "a,b",
        "1:",
    ],
    *["65536", "200000000", "1e999999999", "9" * 5000, "(" * 3000, "1," * 12_000],
    *["fp64", "e8m0", "e2m1fn", "e11m1", "e2m52", "e4m3fnuz", "stochastic", "down"],
]


@pytest.fixture(scope="module")
def server():
    with serve("--client.showErrorDetails=full") as process:
        yield process


def markup_of(visitor):
    return "".join(element.body for kind, element in visitor.drawn if kind == "html")


async def send(visitor, path, parameters):
    visitor.cached.clear()
    await asyncio.wait_for(visitor.open(f"{path}?{urlencode(parameters)}"), MAX_SECONDS)
    where = f"{path}?{urlencode(parameters)[:300]}"
    for kind, element in visitor.drawn:
        assert kind != "exception", f"{where}\n{element}"
        # A box may hold the text as its value, and a code block shows it as it is.
        rendered = {"html": "body", "plotly_chart": "spec", "bidi_component": "json"}.get(kind)
        if rendered:
            assert not re.search(r"(<|\\u003c)(img src=//|script>)", getattr(element, rendered)), (
                where
            )
        elif kind != "code":
            labels = [
                getattr(element, field, "")
                for field in ("label", "help", "body", "text", "options")
            ]
            assert "evil" not in str(labels), where


async def fuzz(url, name):
    path, draw = name * (name != HOME), random.Random(name)
    async with Visitor.at(url) as visitor:
        await send(visitor, path, {"unknown": 1, MARKUP: 1})
        shown = markup_of(visitor)
        parameters = PAGES[name].parameters
        links = [urlsplit(html.unescape(href)) for href in re.findall(r'href="([^"]*)"', shown)]
        starts = [
            dict(parse_qsl(link.query)) for link in links if link.path.strip("./") == path
        ] or [{}]
        everything_open = {"open": ",".join([*PAGES[name].parts, "download"])}
        for parameter in [*parameters, "open", "present"]:
            await send(visitor, path, {parameter: MARKUP})
        for _ in range(ROUNDS):
            start = {key: value for key, value in draw.choice(starts).items() if key in parameters}
            edits = {
                key: draw.choice(VALUES) for key in draw.sample(parameters, draw.randint(1, 2))
            }
            await send(visitor, path, start | everything_open | edits)


@pytest.mark.parametrize("name", PAGES)
def test_any_address_gives_a_result_or_a_message_and_text_stays_text(server, name):
    asyncio.run(fuzz(server.url, name))
    assert psutil.Process(server.pid).memory_info().rss < MAX_BYTES
