"""The ways to start the app, and what a server does by default."""

import asyncio
import http.client
import ipaddress
import socket
import subprocess
import sys
import zipfile

import psutil
import pytest
import websockets
from harness import ROOT, serve
from visitor import Visitor

from floatviz.cli import classroom_flags
from floatviz.server.upload_gate import MAX_ARRIVING_BYTES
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


def test_uploads_on_their_way_in_have_a_budget(server):
    def status(size):
        connection = http.client.HTTPConnection("localhost", server.port, timeout=20)
        connection.request("PUT", "/_stcore/upload_file/a/b", headers={"Content-Length": size})
        return connection.getresponse().status

    assert (status(MAX_ARRIVING_BYTES + 1), status(0)) == (429, 403)


def test_a_classroom_server_admits_its_name():
    with serve("--classroom", "room.test", "--server.address=localhost") as classroom:
        assert drawn(classroom, "", "room.test")
        with pytest.raises(websockets.InvalidStatus):
            drawn(classroom, "", "rebound.test")
    assert "--server.address=0.0.0.0" in classroom_flags("room.test")


def test_a_shared_link_is_one_that_other_devices_can_open():
    local = "http://localhost:8501/sum?n=5"
    assert "this computer only" in reachable(local, "localhost", "localhost")[1]
    assert reachable(local, "0.0.0.0", "room.test") == ("http://room.test:8501/sum?n=5", None)
    assert reachable("https://a.test/x", "localhost", "localhost") == ("https://a.test/x", None)
    assert "too long" in reachable("https://a.test/" + "x" * 2000, None, "localhost")[1]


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
