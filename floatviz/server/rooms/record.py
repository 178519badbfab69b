"""All that a room knows. The presenter's browser keeps a copy, and brings it back after a restart.

That makes `Record` a stored format, which tests/server/test_rooms.py pins.
"""

import hashlib
import secrets
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct
from msgspec.structs import replace

from floatviz.teaching import prose
from floatviz.teaching.lessons import LETTERS

MAX_PHONES = 2_000
MAX_ROUNDS = 100
MAX_KEPT_CHARACTERS = 300
NO_VOTE = "-"

Letter = Annotated[str, Meta(pattern=f"^[{LETTERS}]\\Z")]
Choices = Annotated[tuple[str, ...], Meta(max_length=len(LETTERS))]
Ballots = Annotated[str, Meta(pattern=f"^[{LETTERS}{NO_VOTE}]*\\Z", max_length=MAX_PHONES)]


class Reveal(Struct, frozen=True, kw_only=True):
    answer: Letter | None = None
    explanation: str = ""
    link: str | None = None  # to the experiment


class Cue(Struct, frozen=True, kw_only=True):
    """The screen of a lesson that the presenter is on. Its texts are a lesson's prose."""

    lesson: str = ""  # the title
    step: int = 0
    heading: str = ""
    intro: str = ""
    listings: tuple[str, ...] = ()  # what the question is about, as plain text
    has_picture: bool = False
    question: str = ""
    choices: Choices = ()
    reveal: Reveal | None = None

    @property
    def topic(self) -> str:
        """The same for a question and its reveal, and another once a teacher has reworded it."""
        asked = (self.lesson, self.step, self.question, self.choices)
        return hashlib.sha256(repr(asked).encode()).hexdigest()[:16]


class Round(Struct, frozen=True, kw_only=True):
    """One asking of one question."""

    id: str
    topic: str
    lesson: str
    step: int
    question: str
    choices: Choices
    answer: Letter | None = None
    is_open: bool = True
    ballots: Ballots = ""  # a letter for each of the record's voters, in their order

    @classmethod
    def of(cls, cue: Cue) -> Self:
        return cls(
            id=secrets.token_hex(6),
            topic=cue.topic,
            lesson=_kept(cue.lesson),
            step=cue.step,
            question=_kept(cue.question),
            choices=tuple(map(_kept, cue.choices)),
        )

    @property
    def counts(self) -> dict[str, int]:
        return {letter: self.ballots.count(letter) for letter in LETTERS[: len(self.choices)]}

    @property
    def has_votes(self) -> bool:
        return bool(self.ballots)

    def vote_of(self, seat: int | None) -> str | None:
        if seat is None or seat >= len(self.ballots) or self.ballots[seat] == NO_VOTE:
            return None
        return self.ballots[seat]

    def with_vote(self, seat: int, letter: str) -> Self:
        before, after = self.ballots[:seat].ljust(seat, NO_VOTE), self.ballots[seat + 1 :]
        return replace(self, ballots=before + letter + after)


class Record(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    cue: Cue = Cue()
    rounds: Annotated[tuple[Round, ...], Meta(max_length=MAX_ROUNDS)] = ()
    voters: Annotated[tuple[str, ...], Meta(max_length=MAX_PHONES)] = ()
    sent: str | None = None  # the last link that the presenter sent
    is_closed: bool = False

    @property
    def rounds_on_screen(self) -> list[Round]:
        topic = self.cue.topic
        return [each for each in self.rounds if each.topic == topic]

    @property
    def open_round(self) -> Round | None:
        """The round that phones can vote in now."""
        return next((each for each in self.rounds_on_screen if each.is_open), None)

    @property
    def is_full(self) -> bool:
        return len(self.rounds) >= MAX_ROUNDS

    def following(self, cue: Cue) -> Self:
        """A question opens its first round, and its reveal closes the last."""
        # A round in which nobody voted is forgotten, so that clicking through costs nothing.
        is_asked = cue.reveal is None
        rounds = [
            each for each in self.rounds if each.has_votes or (is_asked and each.topic == cue.topic)
        ]
        moved = replace(self, cue=cue, rounds=tuple(rounds))
        if cue.reveal:
            for each in moved.rounds_on_screen:
                moved = moved.with_round(replace(each, is_open=False, answer=cue.reveal.answer))
        elif cue.choices and not moved.rounds_on_screen:
            moved = moved._with_new_round()
        return moved

    def asking_again(self, last_round: str) -> Self:
        """Follow this round with another. A request that comes twice opens only one."""
        rounds = self.rounds_on_screen
        if not rounds or rounds[-1].id != last_round or not rounds[-1].has_votes:
            return self
        if self.cue.reveal or self.is_full:
            return self
        return self.with_round(replace(rounds[-1], is_open=False))._with_new_round()

    def with_round(self, changed: Round) -> Self:
        rounds = (changed if each.id == changed.id else each for each in self.rounds)
        return replace(self, rounds=tuple(rounds))

    def _with_new_round(self) -> Self:
        return self if self.is_full else replace(self, rounds=(*self.rounds, Round.of(self.cue)))


def _kept(text: str) -> str:
    """Plain and short, so that every round fits in a browser's storage."""
    plain = "".join(span.text for span in prose.spans(" ".join(text.split())))
    return plain if len(plain) <= MAX_KEPT_CHARACTERS else plain[: MAX_KEPT_CHARACTERS - 1] + "…"
