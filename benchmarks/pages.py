"""Pages in a browser."""

import statistics
import time

import psutil
from harness import chromium, serve, settle

from benchmarks.measure import Row, answer_time, duration, within
from floatviz.sitemap import HOME, PAGES

_CLICK = """index => new Promise(done => {
    const bit = document.querySelector(`[aria-label^="fp32 bit ${index},"]`);
    const hex = document.querySelector('[aria-label="fp32 hex"]');
    const [digit, code, started] = [bit.textContent, hex.value, performance.now()];
    bit.click();
    const painted = bit.textContent !== digit;
    new MutationObserver((_, observer) => {
        if (hex.value === code) return;
        observer.disconnect();
        done([painted, performance.now() - started]);
    }).observe(document.querySelector('.strip'), {childList: true, subtree: true});
})"""

# From a pointer's move to the next frame, and to the server's answer.
_WATCH_DRAG = """answer => {
    const marker = document.querySelector('.marker');
    const text = selector => document.querySelector(selector).textContent;
    window.moves = [];
    addEventListener('pointermove', event => {
        const [move, before, started] = [{}, text(answer), performance.now()];
        requestAnimationFrame(() => {
            move.follows = Math.abs(marker.getBoundingClientRect().left - event.clientX) < 1;
        });
        new MutationObserver((_, observer) => {
            if (text(answer) === before) return;
            observer.disconnect();
            moves.push(Object.assign(move, {ms: performance.now() - started}));
        }).observe(document.body, {childList: true, subtree: true, characterData: true});
    }, true);
}"""


def first_page(browser):
    page, started = browser.new_page(), time.perf_counter()
    with serve() as server:
        page.goto(server.url)
        page.get_by_label("fp32 bit 0,").wait_for()
        yield within("From launch to the first bits on screen", time.perf_counter() - started, 3)
        loaded = [area.path for area in psutil.Process(server.pid).memory_maps()]
        heavy = [name for name in ("libtorch", "llvmlite") if any(name in path for path in loaded)]
        yield Row(
            "torch or a compiler loaded by then",
            ", ".join(heavy) or "neither",
            "neither",
            not heavy,
        )
    page.close()


def first_visit(browser, url, link, most):
    """All that a browser with an empty cache is sent, over HTTP and the websocket."""
    page, sizes = browser.new_page(), []
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    network.on("Network.loadingFinished", lambda event: sizes.append(event["encodedDataLength"]))
    page.on("websocket", lambda ws: ws.on("framereceived", lambda frame: sizes.append(len(frame))))
    page.goto(url + link)
    page.locator(".js-plotly-plot" if link else ".finding").first.wait_for(timeout=90_000)
    settle(page)
    page.close()
    size = sum(sizes) / 1e6
    return Row(f"A first visit to {link or HOME}", f"{size:.2f} MB", f"{most} MB", size <= most)


def bits(page):
    clicks = []
    for index in range(40):
        clicks.append(page.evaluate(_CLICK, index % 23))
        time.sleep(0.1)
    painted = all(at_once for at_once, _ in clicks)
    yield Row(
        "A clicked bit is repainted",
        "before the next frame" if painted else "late",
        "next frame",
        painted,
    )
    yield within("The values follow", statistics.median(ms for _, ms in clicks) / 1000, 0.035)

    before = int(page.get_by_label("fp32 hex").input_value(), 16)
    page.evaluate("""async () => {
        for (let index = 0; index < 30; index++) {
            document.querySelector(`[aria-label^="fp32 bit ${index},"]`).click();
            await new Promise(next => setTimeout(next, 5));
        }
    }""")
    settle(page)
    kept = (before ^ int(page.get_by_label("fp32 hex").input_value(), 16)).bit_count()
    yield Row("Of 30 clicks 5 ms apart, those kept", str(kept), "30", kept == 30)


def drags(page, url):
    for title, link, answer in (
        ("Bits", "?open=line", ".strip .formula"),
        ("Rounding", "rounding", ".facts"),
    ):
        page.goto(url + link)
        settle(page)
        track = page.locator(".track").first
        track.scroll_into_view_if_needed()
        box = track.bounding_box()
        page.mouse.move(box["x"] + 5, box["y"] + 5)
        page.mouse.down()
        settle(page)
        page.evaluate(_WATCH_DRAG, answer)
        for step in range(1, 41):
            page.mouse.move(box["x"] + box["width"] * step / 42, box["y"] + 5)
            page.wait_for_function("step => 'follows' in (moves[step - 1] ?? {})", arg=step)
            time.sleep(0.05)
        page.mouse.up()
        moves = page.evaluate("moves")
        follows = all(move["follows"] for move in moves)
        when = "in the next frame" if follows else "late"
        yield Row(f"{title}: a dragged marker follows", when, "next frame", follows)
        seconds = statistics.median(move["ms"] for move in moves) / 1000
        yield within(f"{title}: the page's values follow the drag", seconds, 0.05)


def run():
    with chromium() as browser:
        yield from first_page(browser)
        with serve() as server:
            page = browser.new_page(viewport={"width": 1280, "height": 720})

            def view(name):
                started = time.perf_counter()
                page.goto(server.url + name * (name != HOME))
                page.locator(".finding" if PAGES[name].group != "Learn" else "h1").first.wait_for(
                    timeout=90_000
                )
                seconds = time.perf_counter() - started
                settle(page)
                return seconds

            for name, entry in PAGES.items():
                first, again = view(name), view(name)
                yield Row(
                    f"{entry.title}: first view on a new server; a reload",
                    f"{duration(first)}; {duration(again)}",
                )
            yield first_visit(browser, server.url, "", 1.4)
            yield first_visit(browser, server.url, "sum", 3)
            view(HOME)
            yield from bits(page)
            yield from drags(page, server.url)
            actions = {
                "Rounding: a new number": ("rounding?x=0.{}7", 0.1),
                "Formats: a new design": ("formats?m={}", 0.1),
                "Linear: a new seed": ("linear?seed={}", 0.3),
                "Linear: 512 × 2048 × 512": ("linear?m=512&k=2048&n=512&seed={}", None),
            }
            for work, (link, limit) in actions.items():
                seconds = answer_time(page, [link.format(n) for n in range(1, 9)])
                yield within(work, seconds, limit) if limit else Row(work, duration(seconds))
