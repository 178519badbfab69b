"""What the Model page's jobs take and give. The server unpickles these, so they need no torch."""

from pathlib import Path
from typing import NamedTuple

MAX_PROMPT_CHARACTERS = 500
MAX_PROMPT_TOKENS = 128
WRITTEN_TOKENS = 20
MAX_CARRIED_VALUES = 128  # an address holds this many, and it is whole blocks of any scheme


class BuiltIn(NamedTuple):
    scale: int = 0  # its activations are multiplied by 2 to this power


# The built-in model, or the folder of the owner's.
Model = BuiltIn | Path


class About(NamedTuple):
    parameters: int
    loader: str | None  # the class of transformers that loads it


class Passage(NamedTuple):
    """A prompt, and what the model writes after it in fp32."""

    prompt: str
    text: str
    prompt_tokens: tuple[int, ...]
    inputs: dict[str, list[list[int]]]  # of the one pass that scores every written token


class Stretch(NamedTuple):
    """Some or all of one row of a tensor."""

    values: tuple[float, ...]
    row_length: int
    place: int | None = None  # among `values`, of the one that is followed, if it is there

    @property
    def is_whole(self) -> bool:
        return len(self.values) == self.row_length


class Dot(NamedTuple):
    """The two rows that make one output of a matrix product."""

    inputs: Stretch
    weights: Stretch
    has_bias: bool
    keeps_largest: bool  # which products a long row keeps: the largest, or else neighbours


class Calculation(NamedTuple):
    """A formula that has been seen to give one value of an operation's result."""

    formula: str
    variables: str


class Excerpt(NamedTuple):
    """As much of one operation's numbers as a link can carry, from around one value."""

    position: tuple[int, ...]
    true: float  # before it was rounded
    result: float
    row: Stretch  # before it was rounded
    dot: Dot | None
    weights: Stretch | None  # those that it reads, as they were before a scheme stored them
    calculation: Calculation | None
