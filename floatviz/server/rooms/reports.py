"""What is told of a record: to the phones, to the projector, and to a spreadsheet."""

import csv
import io
from collections import Counter
from contextlib import suppress
from typing import Any

from floatviz.exact.errors import InputError
from floatviz.server.rooms import links
from floatviz.server.rooms.record import Record
from floatviz.teaching import prose
from floatviz.teaching.lessons import LETTERS


def for_phones(record: Record) -> dict[str, Any]:
    """What every phone is shown. The answer and the counts are only under `reveal`."""
    cue, rounds, open_round = record.cue, record.rounds_on_screen, record.open_round
    reveal = None
    if cue.reveal:
        reveal = {
            "answer": cue.reveal.answer,
            "counts": rounds[-1].counts if rounds else None,
            "explanation": _paragraphs(cue.reveal.explanation),
            "link": _link(cue.reveal.link),
        }
    return {
        "topic": cue.topic,
        "lesson": _line(cue.lesson),
        "heading": _line(cue.heading),
        "intro": _paragraphs(cue.intro),
        "listings": cue.listings,
        "hasPicture": cue.has_picture,
        "question": _line(cue.question),
        "choices": dict(zip(LETTERS, map(_line, cue.choices), strict=False)),
        "round": open_round.id if open_round else None,
        "reveal": reveal,
        "sent": _link(record.sent),
    }


def _line(text: str) -> list[prose.Span]:
    return prose.spans(" ".join(text.split()))


def _paragraphs(text: str) -> list[list[prose.Span]]:
    return [prose.spans(paragraph) for paragraph in prose.paragraphs(text)]


def _link(link: str | None) -> dict[str, str] | None:
    """None if it is unfit to hand out. A lesson goes on without its link."""
    with suppress(InputError):
        if link:
            return links.checked(link)._asdict()
    return None


def for_projector(record: Record) -> list[dict[str, Any]]:
    """The rounds of the question on screen."""
    return [
        {
            "id": each.id,
            "isOpen": each.is_open,
            "counts": each.counts,
            "votes": sum(each.counts.values()),
        }
        for each in record.rounds_on_screen
    ]


def as_csv(record: Record) -> bytes:
    """A row for each choice in each round.

    Every text follows a label, as in `B: -1/3`. Bare, a spreadsheet would take it for a formula,
    a date or a number to round.
    """
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(["lesson", "question", "round", "choice", "right", "votes"])
    times_asked: Counter[str] = Counter()
    for each in record.rounds:
        if not each.has_votes:
            continue
        times_asked[each.topic] += 1
        asked = [f"Lesson: {each.lesson}", f"Step {each.step}: {each.question}"]
        for (letter, votes), text in zip(each.counts.items(), each.choices, strict=True):
            right = _verdict(letter, each.answer)
            writer.writerow([*asked, times_asked[each.topic], f"{letter}: {text}", right, votes])
    return file.getvalue().encode("utf-8-sig")  # without the mark, Excel does not read UTF-8


def _verdict(letter: str, answer: str | None) -> str:
    if answer is None:
        return ""
    return "yes" if letter == answer else "no"
