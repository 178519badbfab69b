"""A room's visitors without a browser: the requests that their scripts would send.

The HTTP is written by hand, so that a thousand phones leave the processor to the server.
"""

import asyncio
import json
import secrets
from urllib.parse import urlencode, urlsplit


async def _sent(url, method, path, contents=None, headers=None):
    site = urlsplit(url)
    reader, writer = await asyncio.open_connection("127.0.0.1", site.port, limit=2**22)
    body = contents if isinstance(contents, bytes) else json.dumps(contents).encode()
    if method == "GET":
        body = b""
    fields = {
        "Host": site.netloc,
        "Connection": "close",
        "Content-Type": "application/json",
        "Content-Length": len(body),
        **(headers or {}),
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    writer.write(f"{method} {site.path}{path} HTTP/1.1\r\n{head}\r\n".encode() + body)
    return reader, writer


async def request(url, method, path, contents=None, headers=None):
    """The answer's status, and its body: parsed, if it is JSON."""
    reader, writer = await _sent(url, method, path, contents, headers)
    head, _, body = (await reader.read()).partition(b"\r\n\r\n")
    writer.close()
    return int(head.split()[1]), json.loads(body) if b"application/json" in head else body


class Phone:
    def __init__(self, url, code):
        self.url, self.code, self.device = url, code, secrets.token_hex(16)

    async def join(self):
        """Load the page, type the code, and wait for the first screen."""
        await request(self.url, "GET", "join", headers={"Accept-Encoding": "gzip"})
        _, answer = await request(self.url, "POST", f"rooms/{self.code}/enter", {})
        return await self.listen(answer["ticket"])

    async def listen(self, ticket):
        self.identity = {"ticket": ticket, "device": self.device}
        path = f"rooms/{self.code}/events?{urlencode(self.identity)}"
        self._reader, self._writer = await _sent(self.url, "GET", path)
        return await self.hear()

    async def hear(self):
        """The next screen or refusal, or None if the stream ends first."""
        while line := await self._reader.readline():
            if line.startswith(b"data: {"):
                self.heard = json.loads(line.removeprefix(b"data: "))
                return self.heard
        return None

    async def vote(self, letter):
        vote = {**self.identity, "round": self.heard["screen"]["round"], "letter": letter}
        return (await request(self.url, "POST", f"rooms/{self.code}/vote", vote))[0]

    def leave(self):
        self._writer.close()
