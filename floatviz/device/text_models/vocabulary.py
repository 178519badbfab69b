"""The built-in model's tokens. It reads any text, and writes only whole words that it knows."""

import re
import unicodedata
import zlib
from collections.abc import Sequence

STAND_INS = 32  # the tokens that all unknown words share

_WORD_OR_MARK = re.compile(r"\w+|\S")


def split(text: str) -> list[str]:
    return _WORD_OR_MARK.findall(unicodedata.normalize("NFKC", text).casefold())


class Vocabulary:
    """The known words come first, then the start of a text, then the stand-ins."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = tuple(words)
        self.start = len(words)
        self.token_count = len(words) + 1 + STAND_INS
        self._tokens = {word: token for token, word in enumerate(words)}

    def token(self, word: str) -> int:
        return self._tokens.get(word, self.stand_in(word))

    def stand_in(self, word: str) -> int:
        return self.start + 1 + zlib.crc32(word.encode(errors="replace")) % STAND_INS

    def encode(self, text: str) -> list[int]:
        return [self.start, *map(self.token, split(text))]

    def continued(self, prompt: str, tokens: Sequence[int]) -> str:
        """The text that `tokens` add to `prompt`, with its spaces and capitals."""
        text = prompt.rstrip()
        begins_at = len(text)
        for token in tokens:
            word = self.words[token]
            if word == "i" or not text or text[-1] in ".?!":
                word = word.capitalize()
            text += f" {word}" if text and word.isalnum() else word
        return text[begins_at:]
