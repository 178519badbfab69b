"""Pages without a browser, and real servers for the tests and benchmarks that need one."""

import contextlib
import html
import io
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
import warnings
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

ROOT = Path(__file__).parents[1]
_LOCAL = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def _run_page(name):
    from floatviz.sitemap import PAGES
    from floatviz.ui import layout

    layout.run(PAGES[name])


def _plain(markup):
    markup = re.sub(r"</(td|th|dt|dd|p|div|small|h\d)>", " ", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def numbered(edits, answered):
    """The log that edits.js sends, after `answered` earlier edits."""
    log = [{**edit, "number": number} for number, edit in enumerate(edits, answered + 1)]
    return json.dumps({"edits": log, "answered": answered, "touched": 0})


class Visit:
    """A page run by AppTest, as `Visit("rounding?x=0.1")`. A widget's key is "page-parameter"."""

    def __init__(self, link):
        from streamlit.testing.v1 import AppTest

        from floatviz.sitemap import HOME

        parts = urlsplit(link)
        name = parts.path.strip("./") or HOME
        self.app = AppTest.from_function(_run_page, args=(name,), default_timeout=120)
        self.app.query_params.update(parse_qsl(parts.query, keep_blank_values=True))
        self._edits = 0
        self.run()

    def report(self, *edits):
        """Send edits as edits.js would. Each is made on the page, unless it says otherwise."""
        made = [{"target": {"page": self.app.args[0]}, **edit} for edit in edits]
        log = numbered(made, self._edits)
        self._edits += len(edits)
        (shell,) = [c for c in self.app.get("bidi_component") if c.proto.id.endswith("-shell")]
        message = self.app._tree.get_widget_states()
        message.widgets.add(id=shell.proto.id, json_value=log)
        return self.run(message)

    @property
    def errand(self):
        """What the last run asked the browser to recall and to keep."""
        return json.loads(html.unescape(re.search('data-kept="(.*?)"', self.markup)[1]))

    def run(self, message=None):
        import plotly.graph_objects as go

        self.app._run(message or self.app._tree.get_widget_states())
        assert not self.app.exception, "\n".join(
            [self.app.exception[0].message, *self.app.exception[0].stack_trace]
        )
        for chart in self.charts:
            go.Figure(chart)  # the app skips Plotly's checks
        return self

    @property
    def markup(self):
        drawn = [element.proto.body for element in self.app.get("html")]
        for strip in self.strips:
            rows = [row["chip"] + row["summary"] + row["details"] for row in strip["rows"]]
            drawn += [strip["finding"], *rows, strip["legend"]]
        return "".join(drawn)

    @property
    def strips(self):
        sent = [
            json.loads(element.proto.json or "{}") for element in self.app.get("bidi_component")
        ]
        return [data for data in sent if "rows" in data]

    @property
    def text(self):
        return _plain(self.markup)

    @property
    def findings(self):
        return [
            _plain(found)
            for found in re.findall(r'<p class="finding">(.*?)</p>', self.markup, re.S)
        ]

    @property
    def problems(self):
        return [
            _plain(found) for found in re.findall(r'class="problem">(.*?)</p>', self.markup, re.S)
        ]

    @property
    def links(self):
        return [html.unescape(href) for href in re.findall(r'<a href="([^"]*)"', self.markup)]

    def links_to(self, page):
        return [link for link in self.links if link.partition("?")[0] == page]

    @property
    def charts(self):
        return [json.loads(chart.proto.spec) for chart in self.app.get("plotly_chart")]

    def snippet_output(self):
        """What the code under "Reproduce this" prints. The link needs `open=code`."""
        with contextlib.redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            exec(self.app.code[-1].value, {})
        return printed.getvalue().strip()


def missing(reason):
    """Skip a test for want of a program or of data, except in CI, which must have them all."""
    import pytest

    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until_healthy(url, process):
    deadline = time.monotonic() + 90
    while time.monotonic() < deadline and process.poll() is None:
        with contextlib.suppress(OSError):
            return _LOCAL.open(f"{url}_stcore/health", timeout=2).read()
        time.sleep(0.03)
    raise RuntimeError(f"nothing answered at {url}")


@contextlib.contextmanager
def serve(
    *flags, command=(sys.executable, "-m", "floatviz"), base="", cwd=ROOT, port=0, **environment
):
    """A server on a free loopback port. Yields its process, whose `url` ends in a slash."""
    port = port or free_port()
    process = subprocess.Popen(
        [*command, *flags, f"--server.port={port}", "--server.headless=true"],
        cwd=cwd,
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
    )
    process.port, process.url = port, f"http://localhost:{port}/{base}"
    try:
        wait_until_healthy(process.url, process)
        yield process
    finally:
        process.terminate()
        process.wait(30)


def replica(port=0):
    """A server as deploy/compose.yaml starts it."""
    return serve(
        base="floatviz/",
        port=port,
        STREAMLIT_SERVER_BASE_URL_PATH="floatviz",
        STREAMLIT_SERVER_COOKIE_SECRET="shared",
    )


@contextlib.contextmanager
def nginx_before(one, two, folder):
    """deploy/nginx.conf as shipped, but for its addresses. Yields the app's address."""
    nginx = shutil.which("nginx") or missing("no nginx on PATH")
    port, shipped = free_port(), (ROOT / "deploy/nginx.conf").read_text()
    for name, server in {"app1": one, "app2": two}.items():
        shipped = shipped.replace(f"{name}:8501", f"127.0.0.1:{server.port}")
    shipped = shipped.replace("listen 8080", f"listen 127.0.0.1:{port}")
    folders = "".join(
        f"{kind}_temp_path {folder};"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    config = folder / "nginx.conf"
    config.write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}} http "
        f"{{ access_log off; {folders} {shipped} }}"
    )
    with subprocess.Popen([nginx, "-c", config, "-e", folder / "errors"]) as proxy:
        try:
            wait_until_healthy(url := f"http://localhost:{port}/floatviz/", proxy)
            yield url
        finally:
            proxy.terminate()


@contextlib.contextmanager
def chromium():
    """The Chromium on PATH, or else Playwright's own."""
    from playwright.sync_api import sync_playwright

    found = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=["--disable-quic"])


def settle(page, timeout=90_000):
    """Wait until the script has run and its charts are drawn."""
    page.wait_for_function(
        """() => {
            const idle = document.querySelector('.stApp[data-test-script-state=notRunning] h1')
                && !document.querySelector('html:not(.answered) .title')
                && !document.querySelector('[data-testid=stSkeleton]')
                && !document.querySelector('.stPlotlyChart:not(:has(.main-svg))');
            window.idleFrames = idle ? (window.idleFrames || 0) + 1 : 0;
            return window.idleFrames > 8 && !(window.idleFrames = 0);
        }""",
        timeout=timeout,
    )
