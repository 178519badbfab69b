"""The rooms of one server, and who may reach them."""

import asyncio
from http import HTTPStatus
from time import monotonic

from cachetools import TTLCache

from floatviz.server.rooms import keys, refusals
from floatviz.server.rooms.record import Record
from floatviz.server.rooms.refusals import Refusal
from floatviz.server.rooms.room import Room

MAX_ROOMS = 100
MAX_ROOMS_FROM_AN_ADDRESS = 30
GIVES_WAY_AFTER_SECONDS = 300
MAX_STREAMS = 4_000
MAX_WRONG_CODES = 20
WRONG_CODES_COUNT_FOR_SECONDS = 60
GUESSER_WAITS_SECONDS = 1

_MAX_GUESSING_ADDRESSES = 10_000
_MAX_WAIT_FOR_A_CODE_SECONDS = 10


class Directory:
    def __init__(self) -> None:
        self._rooms: dict[str, Room] = {}
        # The wrong codes from each address, which are all forgotten a minute after the first.
        self._wrong_codes: TTLCache[str, set[str]] = TTLCache(
            _MAX_GUESSING_ADDRESSES, WRONG_CODES_COUNT_FOR_SECONDS, timer=monotonic
        )
        self._hashing = asyncio.Lock()

    async def code_of(self, key: str) -> str:
        """One at a time and off the event loop, since it is slow on purpose."""
        try:
            async with asyncio.timeout(_MAX_WAIT_FOR_A_CODE_SECONDS), self._hashing:
                return await asyncio.to_thread(keys.code_of, key)
        except TimeoutError:
            raise _busy("The server is busy. Try again in a moment.") from None

    async def open(self, code: str, key: str, address: str, record: Record) -> Room:
        """Open a room with this record, or put the record in the place of the room's own."""
        if not keys.is_key(key) or await self.code_of(key) != code:
            raise Refusal(HTTPStatus.FORBIDDEN, "This is not the key of that room.")
        if keys.has_expired(key):
            raise refusals.ended()
        room = self._rooms.get(code)
        if room and keys.are_same(key, room.key):
            room.restore(record)
        elif room and not room.has_ended:
            raise Refusal(HTTPStatus.FORBIDDEN, "Another room has this code. Open a new room.")
        else:
            self._make_space(address)
            room = self._rooms[code] = Room(key, address, record)
        return room

    def for_presenter(self, code: str, key: str, life: str) -> Room:
        room = self._rooms.get(code)
        if room is None or not keys.are_same(key, room.key) or life != room.life:
            raise refusals.no_such_room()
        room.hear_presenter()
        return room

    def for_phone(self, code: str, ticket: str) -> Room:
        room = self._rooms.get(code)
        if room is None or not keys.are_same(ticket, room.ticket):
            raise refusals.no_such_room()
        return room

    def admit(self, room: Room, address: str) -> None:
        """Let a phone that has the room's ticket listen to it."""
        if sum(each.streams for each in self._rooms.values()) >= MAX_STREAMS:
            raise _busy("This server has all the phones that it can take.")
        if len(room.addresses) < MAX_STREAMS:
            room.addresses.add(address)

    async def ticket_for(self, code: str, address: str) -> str:
        """The one place where a code can be guessed.

        An address that has tried too many is told nothing of any room but those that are already
        in use there. So a prankster slows their own class down by a second, and no more.
        """
        wrong = self._wrong_codes.get(address, set())
        if len(wrong) >= MAX_WRONG_CODES:
            await asyncio.sleep(GUESSER_WAITS_SECONDS)
            room = self._rooms.get(code)
            if room is None or address not in room.addresses:
                raise Refusal(
                    HTTPStatus.TOO_MANY_REQUESTS,
                    "Too many wrong codes have come from this network. "
                    "Check the code, and scan the QR code or try again in a minute.",
                )
        room = self._rooms.get(code)
        if room is None:
            self._wrong_codes.setdefault(address, wrong).add(code)
            raise refusals.no_such_room()
        if room.has_ended:
            raise refusals.ended()
        return room.ticket

    def _make_space(self, address: str) -> None:
        """A room that is forgotten here loses nothing: its presenter's browser brings it back."""
        if self._obstacle(address):
            self._rooms = {code: room for code, room in self._rooms.items() if _is_in_use(room)}
        if obstacle := self._obstacle(address):
            raise _busy(obstacle)

    def _obstacle(self, address: str) -> str | None:
        from_here = [room for room in self._rooms.values() if room.opened_from == address]
        if len(from_here) >= MAX_ROOMS_FROM_AN_ADDRESS:
            return f"{MAX_ROOMS_FROM_AN_ADDRESS} rooms are open from this network. Close one first."
        if len(self._rooms) >= MAX_ROOMS:
            return f"This server has {MAX_ROOMS} rooms open, and takes no more. Try again later."
        return None


def _is_in_use(room: Room) -> bool:
    has_presenter = monotonic() - room.heard_at < GIVES_WAY_AFTER_SECONDS
    return not room.has_ended and (has_presenter or room.streams > 0)


def _busy(message: str) -> Refusal:
    return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, message)
