"""What the upload box does, without a browser."""

import asyncio
import json
from urllib.parse import quote, urlsplit


def upload(visit, contents, name="x.csv", slot=""):
    """Put a file in the locker of a `harness.Visit`, as the route would, and run its page."""
    from floatviz.server.disk import Space
    from floatviz.server.uploads import Upload

    file = Upload(name, Space())
    file.path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    visit.app.session_state["locker"].put(slot, file)
    return visit.run()


def secret_of(visitor):
    """That of the upload box which a `visitor.Visitor` has just been shown."""
    sent = [
        json.loads(each.json or "{}") for kind, each in visitor.drawn if kind == "bidi_component"
    ]
    return next(data["secret"] for data in sent if "maxBytes" in data)


async def begin(url, secret, size, name="x.npy", slot="", path="upload", **more):
    """Send an upload's headers to a server on this computer. Returns the reader and the writer."""
    address = urlsplit(url)
    reader, writer = await asyncio.open_connection("localhost", address.port)
    headers = {
        "Host": address.netloc,
        "Content-Length": size,
        "Floatviz-Secret": secret,
        "Floatviz-Slot": slot,
        "Floatviz-Name": quote(name),
    } | {key.replace("_", "-"): value for key, value in more.items()}
    lines = [f"PUT {address.path}{path} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items())]
    writer.write("\r\n".join([*lines, "", ""]).encode())
    return reader, writer


async def answer(reader, writer):
    """The status, and the server's message if it sent one."""
    head = await reader.readuntil(b"\r\n\r\n")
    status = int(head.split()[1])
    message = "" if status == 204 else json.loads(await reader.readuntil(b"}"))["message"]
    writer.close()
    return status, message


async def put(url, secret, *parts, **options):
    reader, writer = await begin(url, secret, sum(map(len, parts)), **options)
    for part in parts:
        for start in range(0, len(part), 2**18):
            writer.write(part[start : start + 2**18])
            await writer.drain()
    return await answer(reader, writer)
