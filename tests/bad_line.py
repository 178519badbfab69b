"""Bad Wi-Fi on loopback: a proxy that delays every byte, and that can lose them or cut the line."""

import asyncio
import contextlib
import threading
import time

DELAY = 0.1  # in each direction


class BadLine:
    def __init__(self, server_port):
        self._server_port = server_port
        self._writers = set()
        self._is_cut = False
        self._busy_until = 0
        self._losing = set()  # "up" is toward the server

    @property
    def is_quiet(self):
        """Whether all that was sent has arrived, and has had a moment to be answered."""
        return time.monotonic() > self._busy_until

    def lose(self, *directions):
        """Drop what is sent, while both ends think that they are connected. `cut` must follow."""
        self._losing = set(directions or ("up", "down"))

    def cut(self):
        async def close_all():
            self._is_cut = True
            for writer in self._writers:
                writer.transport.abort()
            self._writers.clear()
            self._losing = set()

        asyncio.run_coroutine_threadsafe(close_all(), self._loop).result()

    def mend(self, server_port=None):
        """To the browser, another server is the same one after a restart."""
        self._server_port = server_port or self._server_port
        self._is_cut = False

    async def _connect(self, from_browser, to_browser):
        with contextlib.closing(to_browser), contextlib.suppress(OSError):
            from_server, to_server = await asyncio.open_connection("localhost", self._server_port)
            with contextlib.closing(to_server):
                if not self._is_cut:
                    self._writers |= {to_browser, to_server}
                    await asyncio.gather(
                        self._carry(from_browser, to_server, "up"),
                        self._carry(from_server, to_browser, "down"),
                    )

    async def _carry(self, reader, writer, direction):
        on_the_way = asyncio.Queue()

        async def deliver():
            with contextlib.closing(writer):
                while piece := await on_the_way.get():
                    due, data = piece
                    await asyncio.sleep(due - time.monotonic())
                    if direction not in self._losing and not writer.is_closing():
                        writer.write(data)

        delivering = asyncio.create_task(deliver())
        with contextlib.suppress(OSError):
            while data := await reader.read(2**20):
                self._busy_until = time.monotonic() + 3 * DELAY
                on_the_way.put_nowait((time.monotonic() + DELAY, data))
        on_the_way.put_nowait(None)
        await delivering

    async def _serve(self, listening):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        self.url = f"http://localhost:{server.sockets[0].getsockname()[1]}/"
        listening.set()
        await self._stop.wait()
        server.close()

    def __enter__(self):
        listening = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(listening)))
        self._thread.start()
        listening.wait()
        return self

    def __exit__(self, *exception):
        self.cut()
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
