"""The meanings of terms, read from docs/glossary.md. Its bold words are those that get marked."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the page inside the package.
_PLACES = (_PACKAGE / "site" / "glossary.md", _PACKAGE.parent / "docs" / "glossary.md")

# Two rows stand for whole families of spellings. A word that touches code, as in w.bias, is none.
_CANDIDATE = re.compile(
    r"""(?P<power>(?<=[\d…])e-?\d+\b)
      | (?<![\w./\\-]) (?: (?P<layout>e\d+m\d+(?:b-?\d+)?(?:fn|fnuz)?) | [a-z][a-z\d]*(?:-\w+)? )
        (?![\w(]|[./]\w)""",
    re.VERBOSE | re.IGNORECASE,
)
_FAMILIES = {"power": "e-9", "layout": "e4m3"}
_NEXT_WORD = re.compile(r" [a-z]+\b")


class Mention(NamedTuple):
    start: int
    end: int
    meaning: str


@cache
def meanings() -> dict[str, str]:
    """By each spelling of a term, in small letters, with its plural and its past tense."""
    page = next(path for path in _PLACES if path.exists()).read_text(encoding="utf-8")
    found: dict[str, str] = {}
    for terms, meaning in re.findall(r"^\| (.+?) \| (.+) \|$", page, re.MULTILINE):
        for term in re.findall(r"\*\*(.+?)\*\*", terms.lower()):
            past = f"{term}d" if term.endswith("e") else f"{term}ed"
            found |= dict.fromkeys([term, f"{term}s", past], meaning.replace("`", ""))
    return found


def mentions(text: str) -> Iterator[Mention]:
    """The terms in a plain text, in order. One of two words wins over its first word."""
    known, position = meanings(), 0
    while word := _CANDIDATE.search(text, position):
        term, position = _FAMILIES.get(word.lastgroup or "", word[0].lower()), word.end()
        following = _NEXT_WORD.match(text, position)
        if following and term + following[0] in known:
            term, position = term + following[0], following.end()
        if term in known:
            yield Mention(word.start(), position, known[term])
