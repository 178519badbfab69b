"""How a sum is to be worked: its arithmetic, and its order."""

from dataclasses import dataclass
from typing import Any

from floatviz.exact.errors import InputError, as_text, as_whole_number, quoted
from floatviz.simulate.arithmetic import Arithmetic, checked_arithmetic

MAX_TERMS = 1_000_000_000
ORDERS = ("sequential", "pairwise", "blocked", "kahan", "sorted")
DEFAULT_BLOCK = 32


@dataclass(frozen=True, kw_only=True)
class Method(Arithmetic):
    order: str
    block: int


def checked_method(
    storage: object = "fp16", *, order: str = ORDERS[0], block: int = DEFAULT_BLOCK, **options: Any
) -> Method:
    """The other options are those of `checked_arithmetic`."""
    if (name := as_text(order).strip().lower()) not in ORDERS:
        raise InputError(f"{quoted(order)} is not an order. Use one of {', '.join(ORDERS)}.")
    arithmetic = checked_arithmetic(storage, **options)
    return Method(**vars(arithmetic), order=name, block=checked_count(block, "block"))


def checked_count(count: object, name: str) -> int:
    whole = as_whole_number(count)
    if whole is None or not 1 <= whole <= MAX_TERMS:
        raise InputError(
            f"The {name} must be a whole number from 1 to {MAX_TERMS:,}, not {quoted(count)}."
        )
    return whole
