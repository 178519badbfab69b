"""The addresses of rooms. Each that needs a room's replica has the code in its path, for nginx."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from http import HTTPStatus
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace
from sse_starlette import EventSourceResponse
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from floatviz.exact.errors import InputError
from floatviz.server.rooms import keys, links, phone, reports
from floatviz.server.rooms.directory import Directory
from floatviz.server.rooms.record import MAX_ROUNDS, Cue, Letter, Record
from floatviz.server.rooms.refusals import Refusal
from floatviz.server.rooms.room import Room, event
from floatviz.server.streamlit_internals import is_host_allowed

T = TypeVar("T")
Endpoint = Callable[[Request], Awaitable[Response]]

MAX_STALL_SECONDS = 30
_MAX_RECORD_BYTES = 2 * 2**20
_MAX_ORDER_BYTES = 2**17  # a whole lesson file, and a link
_MAX_SMALL_BYTES = 2**10

_NO_MORE_ROUNDS = f"A room takes {MAX_ROUNDS} rounds. Download the counts, and open a new room."

_directory = Directory()


class _Order(Struct, frozen=True, kw_only=True):
    """What the presenter's browser sends twice a second. The same order twice does no harm."""

    life: str
    changes: int  # with `life`, the record that the browser has
    cue: Cue | None = None
    again: str | None = None  # the round to follow with another
    send: str | None = None
    close: bool = False


class _Phone(Struct, frozen=True):
    ticket: str
    device: Annotated[str, Meta(min_length=16, max_length=64)]


class _Vote(_Phone, frozen=True):
    round: str
    letter: Letter


async def _new_key(_: Request) -> Response:
    key = keys.new_key()
    return json({"key": key, "code": await _directory.code_of(key), "ticket": keys.ticket_of(key)})


async def _open(request: Request) -> Response:
    record = await body(request, Record)
    room = await _directory.open(_code(request), _key(request), _address(request), record)
    return _to_presenter(room, None)


async def _steer(request: Request) -> Response:
    order = await body(request, _Order)
    room = _directory.for_presenter(_code(request), _key(request), order.life)
    record = room.record
    if order.cue and order.cue != record.cue:
        record = record.following(order.cue)
    if order.again:
        record = record.asking_again(order.again)
    if order.send:
        record = replace(record, sent=links.checked(order.send).href)
    if order.close:
        record = replace(record, is_closed=True)
    room.steer(record)
    return _to_presenter(room, order.changes)


def _to_presenter(room: Room, known_changes: int | None) -> Response:
    record = room.record
    return json(
        {
            "life": room.life,
            "changes": room.changes,
            "record": None if known_changes == room.changes else record,
            "hasEnded": room.has_ended,
            "phones": room.phones,
            "rounds": reports.for_projector(record),
            "warning": _NO_MORE_ROUNDS if record.is_full else None,
        }
    )


async def _counts(request: Request) -> Response:
    """It needs only the browser's record, so it also works long after the room has gone."""
    return Response(reports.as_csv(await body(request, Record)), media_type="text/csv")


async def _enter(request: Request) -> Response:
    return json({"ticket": await _directory.ticket_for(_code(request), _address(request))})


async def _listen(request: Request) -> Response:
    listening = msgspec.convert(dict(request.query_params), _Phone)

    async def events() -> AsyncIterator[bytes]:
        try:
            room = _directory.for_phone(_code(request), listening.ticket)
            _directory.admit(room, _address(request))
            async with aclosing(room.events(listening.device)) as screens:
                async for screen in screens:
                    yield screen
        except Refusal as refusal:  # as an event, since a script cannot see a stream's status
            yield event("refusal", {"status": refusal.status, "message": str(refusal)})

    # It tells nginx not to buffer, and ends the stream when the server is told to stop.
    return EventSourceResponse(events(), ping=0, send_timeout=MAX_STALL_SECONDS)


async def _vote(request: Request) -> Response:
    vote = await body(request, _Vote)
    _directory.for_phone(_code(request), vote.ticket).vote(vote.device, vote.round, vote.letter)
    return Response(status_code=HTTPStatus.NO_CONTENT)


def _code(request: Request) -> str:
    return request.path_params["code"][: keys.CODE_LENGTH + 1]


def _key(request: Request) -> str:
    return request.headers.get("floatviz-key", "")


def _address(request: Request) -> str:
    """Behind a proxy that uvicorn trusts, this is the address that the proxy saw."""
    return request.client.host if request.client else ""


async def body(request: Request, kind: type[T]) -> T:
    async with asyncio.timeout(MAX_STALL_SECONDS):
        return msgspec.json.decode(await request.body(), type=kind)


def json(contents: Any, status: HTTPStatus = HTTPStatus.OK) -> Response:
    return Response(msgspec.json.encode(contents), status, media_type="application/json")


def route(method: str, path: str, endpoint: Endpoint, max_bytes: int = _MAX_SMALL_BYTES) -> Route:
    """A route that answers only this app's own pages, and puts every refusal into words."""

    async def guarded(request: Request) -> Response:
        try:
            _check_origin(request)
            return await endpoint(request)
        except Refusal as refusal:
            return json({"message": str(refusal)}, refusal.status)
        except InputError as error:
            return json({"message": str(error)}, HTTPStatus.BAD_REQUEST)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            message = "The server could not read this request. Reload the page."
            return json({"message": message}, HTTPStatus.BAD_REQUEST)
        except (TimeoutError, ClientDisconnect):
            return json({"message": "The connection stalled."}, HTTPStatus.REQUEST_TIMEOUT)

    return Route("/{sub_path:path}" + path, guarded, methods=[method], max_body_size=max_bytes)


def _check_origin(request: Request) -> None:
    """Another site's page cannot send this type: its browser would ask first, and be refused."""
    if not is_host_allowed(request.headers.get("host")):
        raise Refusal(HTTPStatus.FORBIDDEN, "This server does not answer to that name.")
    is_json = request.headers.get("content-type", "").startswith("application/json")
    if request.method in ("POST", "PUT") and not is_json:
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "The request must be JSON.")


ROUTES = [
    route("POST", "rooms/{code}/vote", _vote),
    route("GET", "rooms/{code}/events", _listen),
    route("POST", "rooms/{code}/enter", _enter),
    route("POST", "rooms/{code}/steer", _steer, _MAX_ORDER_BYTES),
    route("PUT", "rooms/{code}/record", _open, _MAX_RECORD_BYTES),
    route("POST", "rooms/key", _new_key),
    route("POST", "rooms/counts", _counts, _MAX_RECORD_BYTES),
    *phone.ROUTES,
]
