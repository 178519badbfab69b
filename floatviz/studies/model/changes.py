"""Which words of two texts differ."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

_WORD_OR_MARK = re.compile(r"(\s*)(\w+(?:['’]\w+)?|\S)")


class Word(NamedTuple):
    space: str  # what comes before it
    text: str
    is_changed: bool


class Changes(NamedTuple):
    before: tuple[Word, ...]
    after: tuple[Word, ...]

    @property
    def word_count(self) -> int:
        """How many words and marks changed, on the side that has more."""
        return max(sum(1 for word in side if word.is_changed) for side in self)


def changes(before: str, after: str) -> Changes:
    old, new = _WORD_OR_MARK.findall(before), _WORD_OR_MARK.findall(after)
    matcher = SequenceMatcher(None, [text for _, text in old], [text for _, text in new], False)
    runs = matcher.get_matching_blocks()
    kept_old = {run.a + offset for run in runs for offset in range(run.size)}
    kept_new = {run.b + offset for run in runs for offset in range(run.size)}
    return Changes(_marked(old, kept_old), _marked(new, kept_new))


def _marked(words: list[tuple[str, str]], kept: set[int]) -> tuple[Word, ...]:
    return tuple(Word(*word, place not in kept) for place, word in enumerate(words))
