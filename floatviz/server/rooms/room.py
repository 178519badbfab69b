"""One room while a server holds it: its record, and the phones that listen to it.

Only the server's event loop touches a room, so nothing here needs a lock.
"""

import asyncio
import secrets
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus

import msgspec
from msgspec.structs import replace

from floatviz.exact.errors import InputError
from floatviz.server.rooms import keys, refusals, reports
from floatviz.server.rooms.record import MAX_PHONES, Record, Round
from floatviz.server.rooms.refusals import Refusal

PING_SECONDS = 15
PRESENTER_SILENT_SECONDS = 10

_FULL = f"This room is full. It takes {MAX_PHONES:,} phones."


@dataclass(eq=False)
class _Listener:
    voter: str
    has_news: asyncio.Event = field(default_factory=asyncio.Event)


class Room:
    record: Record
    _open_round: Round | None  # kept at hand for a burst of votes

    def __init__(self, key: str, address: str, record: Record) -> None:
        self.key, self.ticket = key, keys.ticket_of(key)
        self.opened_from = address
        self.addresses = {address}  # those of its presenter and its phones
        self._listeners: set[_Listener] = set()
        self._silence: asyncio.TimerHandle | None = None
        self.restore(record)

    def restore(self, record: Record) -> None:
        # Tells this copy of the room from one on another replica, or from before a restart.
        self.life = secrets.token_hex(8)
        self.changes = 0
        self._seats = {voter: seat for seat, voter in enumerate(record.voters)}
        self._announce(record)
        self.hear_presenter()

    @property
    def has_ended(self) -> bool:
        return self.record.is_closed or keys.has_expired(self.key)

    @property
    def streams(self) -> int:
        return len(self._listeners)

    @property
    def phones(self) -> int:
        """Those that listen now, and those that have gone to sleep since they voted."""
        awake = {listener.voter for listener in self._listeners}
        if self._open_round is None:
            return len(awake)
        voted = (voter for voter, seat in self._seats.items() if self._open_round.vote_of(seat))
        return len(awake.union(voted))

    def hear_presenter(self) -> None:
        """When the presenter falls silent, the phones are made to connect afresh, once.

        The presenter may have been sent back to a replica that had been down. They then follow.
        """
        self.heard_at = time.monotonic()
        if self._silence:
            self._silence.cancel()
        loop = asyncio.get_running_loop()
        self._silence = loop.call_later(PRESENTER_SILENT_SECONDS, self._dismiss_phones)

    def steer(self, record: Record) -> None:
        if record != self.record and not self.has_ended:
            self._announce(record)

    def vote(self, device: str, round_id: str, letter: str) -> None:
        voting = self._open_round
        if self.has_ended:
            raise refusals.ended()
        if voting is None or voting.id != round_id:
            raise Refusal(HTTPStatus.CONFLICT, "Voting had closed, so that vote did not count.")
        if letter not in voting.counts:
            raise InputError("This question has no such choice.")
        seat = self._seat_for(keys.voter_of(self.key, device))
        self._open_round = voting.with_vote(seat, letter)
        self.record = self.record.with_round(self._open_round)
        self.changes += 1

    async def events(self, device: str) -> AsyncGenerator[bytes, None]:
        """A phone's stream. Each event is its whole screen, so one that is missed does no harm."""
        if self.streams >= MAX_PHONES:
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, _FULL)
        listener = _Listener(keys.voter_of(self.key, device))
        self._listeners.add(listener)
        listener.has_news.set()
        try:
            while listener in self._listeners:
                if self.has_ended:
                    raise refusals.ended()
                if listener.has_news.is_set():
                    listener.has_news.clear()
                    yield event("screen", {"screen": self._screen, "votes": self._votes(listener)})
                else:
                    yield event("ping", None)  # a script cannot see a stream's own comments
                with suppress(TimeoutError):
                    async with asyncio.timeout(PING_SECONDS):
                        await listener.has_news.wait()
        finally:
            self._listeners.discard(listener)

    def _announce(self, record: Record) -> None:
        self.record, self._open_round = record, record.open_round
        self.changes += 1
        self._screen = msgspec.Raw(msgspec.json.encode(reports.for_phones(record)))
        self._topic = record.cue.topic
        for listener in self._listeners:
            listener.has_news.set()

    def _votes(self, listener: _Listener) -> list[str | None]:
        """This phone's vote in each round of the question on screen."""
        seat = self._seats.get(listener.voter)
        return [each.vote_of(seat) for each in self.record.rounds if each.topic == self._topic]

    def _seat_for(self, voter: str) -> int:
        if voter not in self._seats:
            if len(self.record.voters) >= MAX_PHONES:
                raise Refusal(HTTPStatus.FORBIDDEN, _FULL)
            self._seats[voter] = len(self.record.voters)
            self.record = replace(self.record, voters=(*self.record.voters, voter))
        return self._seats[voter]

    def _dismiss_phones(self) -> None:
        while self._listeners:
            self._listeners.pop().has_news.set()


def event(name: str, contents: object) -> bytes:
    """A server-sent event. JSON has no line breaks, so it needs one line of data."""
    return b"event: %s\ndata: %s\n\n" % (name.encode(), msgspec.json.encode(contents))
