"""The visitor's work that their browser keeps: practice answers, places in lessons, long text.

Each entry is a string under a key, in the format that docs/architecture.md gives. The session
holds a copy of those that it has used. What comes back from the browser is a visitor's input:
whoever reads an entry must check it.
"""

import hashlib
import json
import re

from markupsafe import Markup

VERSION = 1
MAX_ENTRIES = 500
MAX_CHARACTERS = 5_500_000  # a little more than a browser stores
_MAX_KEY = 300
_TEXT_REFERENCE = re.compile(r"kept:([0-9a-f]{16})")


class NotYetRecalled(Exception):
    """The page cannot go on until the browser has said what it keeps."""


class Kept:
    def __init__(self) -> None:
        self._held: dict[str, str] = {}
        self._recalled: dict[str, str] = {}
        self.begin_run()

    def begin_run(self) -> None:
        self._to_recall: set[str] = set()
        self._to_keep: dict[str, str] = {}

    def get(self, key: str) -> str:
        """An entry, or "". If the browser has one that we lack, the page is run again with it."""
        if key in self._held:
            return self._held[key]
        return self.from_browser(key)

    def from_browser(self, key: str) -> str:
        """An entry as an earlier session left it, whatever this one has put there since."""
        if key not in self._recalled:
            self._to_recall.add(key)
        return self._recalled.get(key, "")

    def has_changed(self, key: str) -> bool:
        return key in self._held

    def hold(self, key: str, entry: str) -> None:
        """Change an entry in this session only."""
        _store(self._held, key, entry)

    def put(self, key: str, entry: str) -> None:
        """Have the browser keep an entry. A run can be cut short, so each one must do it anew."""
        self.hold(key, entry)
        self._to_keep[key] = entry

    def recall(self, entries: object) -> None:
        """Take what the browser sends. Anything that is not of the right shape is left out."""
        if not isinstance(entries, dict):
            return
        for key, entry in list(entries.items())[:MAX_ENTRIES]:
            if len(key) <= _MAX_KEY and isinstance(entry, str) and len(entry) <= MAX_CHARACTERS:
                # JSON can spell half of a surrogate pair, which no page could show.
                _store(self._recalled, key, entry.encode(errors="replace").decode())

    def reference_to(self, text: str) -> str:
        """What an address holds in place of a text that is too long for it."""
        digest = _digest(text)
        self.hold(f"text/{digest}", text)
        return f"kept:{digest}"

    def text(self, reference: str) -> str:
        """The text that a reference stands for, or "" if this browser does not have it."""
        digest = reference.removeprefix("kept:")
        key = f"text/{digest}"
        if text := self._held.get(key):
            self.put(key, text)
            return text
        text = self.from_browser(key)
        if key not in self._recalled:
            raise NotYetRecalled
        return text if _digest(text) == digest else ""

    def errand(self) -> Markup | None:
        """A hidden element that tells kept.js what this run wants recalled and kept."""
        if not self._to_recall and not self._to_keep:
            return None
        errand = {"version": VERSION, "recall": sorted(self._to_recall), "keep": self._to_keep}
        return Markup('<span hidden data-kept="{}"></span>').format(json.dumps(errand))


def is_reference(text: str) -> bool:
    return bool(_TEXT_REFERENCE.fullmatch(text))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _store(entries: dict[str, str], key: str, entry: str) -> None:
    """The oldest entries give way."""
    entries.pop(key, None)
    entries[key] = entry
    while len(entries) > 1 and (
        len(entries) > MAX_ENTRIES or sum(map(len, entries.values())) > MAX_CHARACTERS
    ):
        del entries[next(iter(entries))]
