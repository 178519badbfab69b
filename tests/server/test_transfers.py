"""Uploads, downloads and the disk that holds them."""

import asyncio
import io
import os
import re
import time
from functools import partial
from urllib.parse import urlsplit

import numpy as np
import pytest
import uvicorn
from harness import free_port, serve
from sample_jobs import never_end
from starlette.applications import Starlette
from uploading import answer, begin, put, secret_of
from visitor import Visitor

from floatviz.inputs.tensors import Tensor
from floatviz.server import disk, downloads, tensor_jobs, uploads
from floatviz.server.jobs import Job
from floatviz.server.queue import queue
from floatviz.server.worker import Cancelled
from floatviz.studies.tensor.saving import as_npy

MB = 2**20


@pytest.fixture(autouse=True)
def empty_disk():
    disk.delete_all()
    yield
    disk.delete_all()


def with_routes(scenario):
    """Run `scenario(url)` beside a server that has only our routes, under a base path."""

    async def run():
        app, port = Starlette(routes=[*uploads.ROUTES, downloads.ROUTE]), free_port()
        server = uvicorn.Server(uvicorn.Config(app, "localhost", port, log_level="critical"))
        serving = asyncio.create_task(server.serve())
        await until(lambda: server.started)
        try:
            await asyncio.wait_for(scenario(f"http://localhost:{port}/base/"), 90)
        finally:
            server.should_exit = server.force_exit = True
            await serving

    asyncio.run(run())


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


def kept(megabytes, idle_seconds):
    space = disk.Space()
    space.grow_to(megabytes * MB)
    space.keep_while_used(lambda: None)
    space._used_at -= idle_seconds
    return space


def test_the_stated_size_is_taken_and_one_byte_more_is_not():
    locker = uploads.open_locker()

    async def scenario(url):
        assert await put(url, locker.secret, bytes(uploads.MAX_BYTES), name="../é.npy") == (204, "")
        too_large = await begin(url, locker.secret, uploads.MAX_BYTES + 1)
        assert await answer(*too_large) == (413, uploads.TOO_LARGE)

    with_routes(scenario)
    file = locker.arrived[""]
    assert (file.name, file.path.stat().st_size) == ("../é.npy", 50 * MB)
    assert file.path.parent.parent.stat().st_mode & 0o077 == 0


def test_only_a_page_of_this_site_can_upload():
    locker = uploads.open_locker()

    async def scenario(url):
        assert (await put(url, "0" * 64, b"1"))[0] == 403
        assert (await put(url, locker.secret, b"1", slot="y_"))[0] == 403
        assert (await put(url, locker.secret, b"1", Sec_Fetch_Site="cross-site"))[0] == 403
        assert not disk._spaces
        assert (await put(url, locker.secret, b"1", Sec_Fetch_Site="same-origin"))[0] == 204

    with_routes(scenario)


def test_stalled_uploads_block_nobody_and_meet_a_deadline(monkeypatch):
    monkeypatch.setattr(disk, "MAX_BYTES", 20 * MB)
    slow, quick = uploads.open_locker(), uploads.open_locker()

    async def scenario(url):
        stalled = [await begin(url, slow.secret, uploads.MAX_BYTES) for _ in range(3)]
        assert await put(url, quick.secret, bytes(9 * MB)) == (204, "")
        monkeypatch.setattr(uploads, "MAX_STALL_SECONDS", 0.05)
        for reader, writer in stalled:
            writer.write(b"a last few bytes")
            status, message = await answer(reader, writer)
            assert (status, message.split(".")[0]) == (408, "The upload stalled")

    with_routes(scenario)
    assert disk._spaces == {quick.arrived[""].space}
    assert not slow.arrived


def test_the_longest_idle_give_way_and_those_in_use_do_not(monkeypatch):
    monkeypatch.setattr(disk, "MAX_BYTES", 30 * MB)
    in_use, idle, most_idle = kept(9, 0), kept(9, 200), kept(9, 300)
    locker = uploads.open_locker()

    async def scenario(url):
        assert await put(url, locker.secret, bytes(9 * MB)) == (204, "")
        assert [each.path.exists() for each in (in_use, idle, most_idle)] == [True, True, False]
        idle.touch()
        status, message = await put(url, locker.secret, bytes(4 * MB))
        assert (status, message) == (507, str(disk.NoRoom()))

    with_routes(scenario)
    assert disk._spaces == {in_use, idle, locker.arrived[""].space}


def test_a_sweep_deletes_idle_files_and_what_a_dead_server_left(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    recent, old = kept(1, disk.MAX_IDLE_SECONDS - 60), kept(1, disk.MAX_IDLE_SECONDS + 1)
    folders = [tmp_path / name for name in ("floatviz-files-a", "floatviz-files-b", "unrelated")]
    for folder in folders:
        folder.mkdir()
    for folder in folders[1:]:
        os.utime(folder, (0, time.time() - disk.MAX_IDLE_SECONDS - 1))
    disk.sweep()
    assert (recent.path.exists(), old.path.exists()) == (True, False)
    assert [folder.exists() for folder in folders] == [True, False, True]


def test_a_locker_outlives_its_session_only_while_it_has_a_file():
    locker = uploads.open_locker()
    secret, file = locker.secret, uploads.Upload("x.csv", disk.Space())
    locker.put("", file)
    del locker
    assert uploads.open_locker(secret).arrived == {"": file}
    file.space.release()
    assert secret not in uploads._lockers


def test_a_paused_download_blocks_nobody_and_meets_a_deadline(monkeypatch):
    values = np.arange(8e6, dtype=np.float32)
    request = tensor_jobs.Request("x", False, as_npy)
    offer = downloads._Offer("x.npy")
    offer.writer = lambda path: Job.of(
        tensor_jobs.save_answer, Tensor.of(values), request, path
    ).large()
    downloads._offers[offer.token] = offer

    async def start(url):
        reader, writer = await asyncio.open_connection("localhost", urlsplit(url).port)
        writer.write(f"GET /base/download/{offer.token} HTTP/1.0\r\n\r\n".encode())
        assert b" 200 " in await reader.readuntil(b"\r\n\r\n")
        return reader, writer

    async def scenario(url):
        paused, other = await start(url), await start(url)
        np.testing.assert_array_equal(np.load(io.BytesIO(await other[0].read())), values)
        await until(lambda: len(disk._spaces) == 1)
        paused[1].close()
        await until(lambda: not disk._spaces)

        monkeypatch.setattr(downloads, "MAX_STALL_SECONDS", 0.05)
        paused = await start(url)
        await until(lambda: not disk._spaces)
        assert len(await paused[0].read()) < values.nbytes

    with_routes(scenario)


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_files_go_when_the_server_does(tmp_path, ending):
    files = partial(tmp_path.glob, "floatviz-files-*/*/upload")

    async def scenario(server):
        async with Visitor.at(server.url) as visitor:
            await visitor.open("tensor?data=upload")
            assert await put(server.url, secret_of(visitor), b"7e4", name="x.csv") == (204, "")
            await visitor.open("tensor?data=upload")
            assert "overflows to infinity" in re.sub("<[^>]*>", "", str(visitor.drawn))
            streamlits = await put(server.url, "", b"1", path="_stcore/upload_file/a/b")
            assert streamlits == (404, "Files are not taken here.")
        assert [file.read_text() for file in files()] == ["7e4"]
        getattr(server, ending)()
        await until(lambda: not any(tmp_path.glob("floatviz-files-*")))

    with serve(TMPDIR=str(tmp_path)) as server:
        asyncio.run(scenario(server))


def test_a_download_that_is_given_up_stops_being_made():
    offer = downloads._Offer("x.npy", writer=lambda path: Job.reporting(never_end))
    downloads._offers[offer.token] = offer

    async def scenario(url):
        _, writer = await asyncio.open_connection("localhost", urlsplit(url).port)
        writer.write(f"GET /base/download/{offer.token} HTTP/1.0\r\n\r\n".encode())
        await until(lambda: any(ticket.progress for ticket in queue._running))
        (ticket,) = queue._running
        writer.close()
        await until(lambda: not disk._spaces)
        assert isinstance(ticket.result.exception(), Cancelled)

    with_routes(scenario)
