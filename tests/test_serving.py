"""The ways to start the app, and what a server does by default."""

import asyncio
import contextlib
import gzip
import http.client
import ipaddress
import os
import re
import socket
import subprocess
import sys
import zipfile

import numpy as np
import psutil
import pytest
import websockets
from harness import ROOT, serve
from safetensors.numpy import save_file
from visitor import Visitor

from floatviz import InputError
from floatviz.cli import classroom_flags, main
from floatviz.sitemap import PAGES
from floatviz.ui.model.choices import owners_name
from floatviz.ui.share import reachable

STREAMLIT = (sys.executable, "-m", "streamlit", "run", "app.py")


@pytest.fixture(scope="module")
def server():
    with serve(command=STREAMLIT) as process:
        yield process


def drawn(server, link, host="localhost"):
    async def look():
        connection = socket.create_connection(("localhost", server.port))
        async with Visitor.at(server.url.replace("localhost", host), sock=connection) as visitor:
            await visitor.open(link)
            return str(visitor.drawn)

    return asyncio.run(look())


def test_the_first_page_loads_neither_torch_nor_a_compiler(server):
    assert "0.10009765625" in drawn(server, "rounding")  # a deep link first
    assert "3DCCCCCD" in drawn(server, "")
    process = psutil.Process(server.pid)
    if hasattr(process, "memory_maps"):
        assert not [
            area
            for area in process.memory_maps()
            if "torch" in area.path or "llvmlite" in area.path
        ]
    assert not process.children()


def test_it_listens_on_loopback_and_talks_to_nobody_else(server):
    ends = [
        end
        for link in psutil.Process(server.pid).net_connections()
        for end in (link.laddr, link.raddr)
        if end
    ]
    assert ends
    assert all(ipaddress.ip_address(end.ip).is_loopback for end in ends)


def test_it_answers_only_to_its_own_names(server):
    assert drawn(server, "", "127.0.0.1")
    with pytest.raises(websockets.InvalidStatus):
        drawn(server, "", "rebound.test")


def test_a_classroom_server_admits_its_name():
    with serve("--classroom", "Room.test:8080", "--server.address=localhost") as classroom:
        assert drawn(classroom, "", "room.test")
        with pytest.raises(websockets.InvalidStatus):
            drawn(classroom, "", "rebound.test")
    assert "--server.address=0.0.0.0" in classroom_flags("room.test")


def test_a_shared_link_is_one_that_other_devices_can_open():
    local = "http://localhost:8501/sum?n=5"
    assert "this computer only" in reachable(local, "localhost")[1]
    assert reachable(local, "room.test") == ("http://room.test:8501/sum?n=5", None)
    assert reachable("https://a.test/x", "localhost") == ("https://a.test/x", None)
    assert "too long" in reachable("https://a.test/" + "x" * 2000, "localhost")[1]


def test_a_wheel_runs_from_any_folder_and_shows_no_traceback(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    installed = tmp_path / "installed"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(installed)
    (installed / "floatviz/pages/sum.py").write_text("raise KeyError('a secret')")
    with serve(cwd=tmp_path, PYTHONPATH=str(installed)) as process:
        assert "3DCCCCCD" in drawn(process, "")
        failure = drawn(process, "sum")
    assert "exception" in failure
    assert "a secret" not in failure
    assert "sum.py" not in failure


@pytest.mark.parametrize(
    "typed", ["room.test", " ROOM.test:8080", "https://room.test/", "http://room.test:80/a"]
)
def test_a_classrooms_name_is_taken_as_visitors_would_type_it(typed):
    assert "--server.allowedHosts=room.test" in classroom_flags(typed)


@pytest.mark.parametrize("typed", ["room.test:eighty", "my room", "http://"])
def test_what_is_no_host_name_stops_the_command(typed):
    with pytest.raises(InputError, match="is not a host name"):
        classroom_flags(typed)


def test_streamlits_scripts_are_sent_compressed_to_those_who_ask(server):
    def fetch(path, **headers):
        connection = http.client.HTTPConnection("localhost", server.port, timeout=60)
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response, response.read()

    script = re.search(r'src="\.(/static/js/index[^"]*)"', fetch("/")[1].decode())[1]
    plain, contents = fetch(script)
    packed, packed_contents = fetch(script, **{"Accept-Encoding": "gzip", "Range": "bytes=0-9"})
    assert gzip.decompress(packed_contents) == contents
    assert len(packed_contents) < len(contents) / 2
    assert packed.headers["Cache-Control"] == plain.headers["Cache-Control"]
    assert fetch(script, **{"Accept-Encoding": "gzip"})[1] == packed_contents
    assert fetch("/static/js/none.js", **{"Accept-Encoding": "gzip"})[1] == fetch("/")[1]


def test_more_visitors_get_in_than_a_macs_limit_on_open_files_allows():
    async def crowd(url):
        async with contextlib.AsyncExitStack() as hall:
            for _ in range(80):
                visitor = await hall.enter_async_context(Visitor.at(url))
                await visitor.open("")
            return str(visitor.drawn)

    limited = ("sh", "-c", 'ulimit -Sn 256; exec "$@"', "sh", sys.executable, "-m", "floatviz")
    with serve(command=limited) as process:
        assert "3DCCCCCD" in asyncio.run(crowd(process.url))


def test_arrays_are_rounded_where_no_folder_can_take_numbas_cache():
    # Root can write anywhere, so numba is left with no way to find a folder instead.
    program = (
        "import numba.core.caching as caching, floatviz as fv\n"
        "caching.CacheImpl._locator_classes = []\n"
        "print(fv.round_array([0.1], 'bf16')[0])"
    )
    assert (
        float(subprocess.check_output([sys.executable, "-c", program], cwd=ROOT)) == 0.10009765625
    )


def test_a_class_can_open_every_page_of_a_new_server_at_once():
    async def faults_on(url, page):
        async with Visitor.at(url, open_timeout=120) as visitor:
            await visitor.open(page)
            return visitor.faults

    async def everyone(url):
        links = [name for name in PAGES if name != "speed"] + ["lessons?lesson=cuda&step=1"]
        return await asyncio.gather(*(faults_on(url, link) for link in links))

    with serve(FLOATVIZ_WARM_UP="1") as server:
        assert not any(asyncio.run(everyone(server.url)))


def test_importing_the_formula_package_imports_none_of_its_modules():
    """Lessons and Practice import it in mid-run, when Formula's page may be loading too."""
    program = "import sys, floatviz.formula; print([m for m in sys.modules if '.formula.' in m])"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT).strip() == b"[]"


@pytest.mark.parametrize(("flags", "shown"), [([], "{}/mine"), (["--classroom=a.test"], "mine")])
def test_a_class_is_not_told_where_the_owners_model_lies(flags, shown, tmp_path, monkeypatch):
    (folder := tmp_path / "mine").mkdir()
    save_file({"weight": np.ones(2, np.float32)}, folder / "model.safetensors")
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(sys, "argv", ["floatviz", f"--model={folder}", *flags])
    monkeypatch.setattr("floatviz.server.streamlit_internals.run_command", lambda _: None)
    main()
    assert owners_name() == shown.format(tmp_path)
