"""Where a sum's work is done: a short one in the page, and a longer one in the queue."""

from typing import TypeVar

from floatviz.server.jobs import Job
from floatviz.studies.sums.asked import Asked
from floatviz.ui import live

T = TypeVar("T")

_SHORT_TERMS, _SHORT_TEXT = 20_000, 200
_LARGE_TERMS = 2_000_000


def run(job: Job[T], asked: Asked, doing: str, *details: object) -> T:
    is_short = _most_terms(asked) <= _SHORT_TERMS and len(asked.values + asked.times) <= _SHORT_TEXT
    return live.run(shared(job, asked, *details), doing, in_page=is_short)


def shared(job: Job[T], asked: Asked, *details: object) -> Job[T]:
    """The job, shared with all who ask for the same sum and the same `details`."""
    return job.shared((asked, details)).large(_most_terms(asked) > _LARGE_TERMS)


def _most_terms(asked: Asked) -> int:
    """Judged from the length of a list's text, since even reading a long one takes time."""
    listed = len(asked.values + asked.times) // 2 + 1 if asked.kind == "list" else 1
    return asked.repeat * listed
