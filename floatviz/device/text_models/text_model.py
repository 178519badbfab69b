"""What the Model page needs of a model, whichever library it comes from."""

from collections.abc import Callable, Sequence
from typing import Protocol

from torch import nn

Tokens = Sequence[int]


class TextModel(Protocol):
    module: nn.Module  # in fp32
    most_tokens: int | None  # that it can take at once, where it has such a limit

    def encode(self, prompt: str) -> list[int]: ...

    def write(
        self, module: nn.Module, prompt: Tokens, count: int, progress: Callable[[float], None]
    ) -> list[int]:
        """Up to `count` more tokens, each the likeliest. `module` may be a low-precision copy."""

    def text(self, prompt: str, written: Tokens) -> str:
        """What `written` adds to the prompt."""

    def inputs(self, prompt: Tokens, written: Tokens) -> dict[str, list[list[int]]]:
        """The one pass that scores each of the `written` tokens, given those before it."""
