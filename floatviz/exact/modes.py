"""The rounding modes: the whole of what tells one from another.

The three rules here use only integers and booleans, so that the same source runs on Python's
big integers for one exact number and, compiled by numba, on arrays.
"""

import re
from enum import IntEnum, StrEnum
from functools import cached_property

from floatviz.exact.errors import InputError, as_text, as_whole_number, quoted

DRAW_BITS = 62  # the most that leaves room to add in a signed 64-bit integer
_DRAW_MASK = (1 << DRAW_BITS) - 1


class Mode(StrEnum):
    """Which neighbour a number becomes. A mode prints as its name, and equals that text."""

    NEAREST_EVEN = "nearest-even"
    NEAREST_AWAY = "nearest-away"
    TOWARD_ZERO = "toward-zero"
    UP = "up"
    DOWN = "down"
    STOCHASTIC = "stochastic"

    @cached_property
    def code(self) -> int:
        """Its ModeCode, as a plain int: numba takes ten times as long to be handed an enum."""
        return ModeCode[self.name].value

    def __repr__(self) -> str:
        return repr(self.value)


class ModeCode(IntEnum):
    """A Mode as the rules below and the kernels take it: compiled loops cannot compare text."""

    NEAREST_EVEN, NEAREST_AWAY, TOWARD_ZERO, UP, DOWN, STOCHASTIC = range(len(Mode))


def rounds_away(mode: int, dropped: int, half: int, odd: bool, negative: bool, draw: int) -> bool:
    """Whether to step away from zero, having cut a number short.

    `dropped` is what the cut took off, on a scale where a whole step is `2 * half`.
    `odd` is the last kept bit, and `draw` is a random point within the step.
    `|` and `&` stand in for `or` and `and`, whose branches would stop loops from vectorising.
    """
    if mode == ModeCode.NEAREST_EVEN:
        return (dropped > half) | ((dropped == half) & odd)
    if mode == ModeCode.NEAREST_AWAY:
        return dropped >= half
    if mode == ModeCode.STOCHASTIC:
        return draw < dropped
    return (dropped > 0) & (mode == (ModeCode.DOWN if negative else ModeCode.UP))


def stops_at_largest(mode: int, negative: bool) -> bool:
    """Whether an overflow gives the largest finite value, as in the modes that point inward."""
    return (mode == ModeCode.TOWARD_ZERO) | (mode == (ModeCode.UP if negative else ModeCode.DOWN))


def random_draw(seed: int, index: int) -> int:
    """The `index`-th draw from `seed`, uniform below 2^62.

    It is a hash, shaped like SplitMix64, rather than a stream: any step of a long sum can be
    replayed alone, and a loop over draws still vectorises.
    """
    start = ((seed + 1) * 0x2545F4914F6CDD1D) & _DRAW_MASK
    mixed = ((start ^ (start >> 29)) + ((index * 0x278DDE6E5FD29F05) & _DRAW_MASK)) & _DRAW_MASK
    mixed = ((mixed ^ (mixed >> 30)) * 0x3F58476D1CE4E5B9) & _DRAW_MASK
    mixed = ((mixed ^ (mixed >> 27)) * 0x14D049BB133111EB) & _DRAW_MASK
    return mixed ^ (mixed >> 31)


_SPELLINGS = {
    Mode.NEAREST_EVEN: "nearesteven nearest even rne rn tiestoeven nearesttiestoeven halfeven",
    Mode.NEAREST_AWAY: "nearestaway away rna tiestoaway tiesaway nearesttiestoaway",
    Mode.TOWARD_ZERO: "towardzero towardszero zero truncate truncation trunc chop rz rtz",
    Mode.UP: "up upward ceil ceiling towardpositive ru",
    Mode.DOWN: "down downward floor towardnegative rd",
    Mode.STOCHASTIC: "stochastic sr",
}
_ALIASES = {alias: mode for mode, aliases in _SPELLINGS.items() for alias in aliases.split()}


def get_mode(mode: object) -> Mode:
    """The Mode that a name stands for, in any usual spelling."""
    if isinstance(mode, Mode):
        return mode
    name = re.sub(r"^round(to(?!ward))?", "", re.sub(r"[\s_-]", "", as_text(mode).lower()))
    if name not in _ALIASES:
        raise InputError(f"{quoted(mode)} is not a rounding mode. Use one of {', '.join(Mode)}.")
    return _ALIASES[name]


def checked_seed(seed: object) -> int:
    whole = as_whole_number(seed)
    if whole is None or not 0 <= whole <= _DRAW_MASK:
        raise InputError(f"The seed must be a whole number from 0 to 2^62 − 1, not {quoted(seed)}.")
    return whole
