"""The one exception that bad input raises, and the checks that many arguments share."""

import operator
from typing import Any


class InputError(ValueError):
    """Bad input. The message is plain text that a page can show as it is."""


def as_text(thing: object) -> str:
    try:
        return str(thing)
    except ValueError:  # Python refuses to write out a whole number of over 4,300 digits
        return "a very long number"


def quoted(text: object, limit: int = 40) -> str:
    """A user's text as a message repeats it: in quotes, and short."""
    shown = as_text(text)
    return f"“{shown[:limit]}…”" if len(shown) > limit else f"“{shown}”"


def as_whole_number(number: Any) -> int | None:
    """An int of Python's, numpy's or torch's as a plain int, and None for anything else."""
    try:
        return operator.index(number)
    except (TypeError, RuntimeError):  # torch raises the second for a tensor with no data
        return None


def checked_switch(switch: Any, name: str) -> bool:
    """Text such as "no" would count as true, so only True, False, 1 and 0 will do."""
    is_numpy_bool = getattr(switch, "dtype", None) == "bool" and not switch.ndim
    if not is_numpy_bool and as_whole_number(switch) not in (0, 1):
        raise InputError(f"{name} must be True or False, not {quoted(switch)}.")
    return bool(switch)
