"""Small pieces of English that findings share."""

from collections.abc import Iterable


def listed(items: Iterable[object], last_joint: str = "and") -> str:
    """`a`, `a and b`, or `a, b and c`."""
    *others, last = map(str, items)
    return f"{', '.join(others)} {last_joint} {last}" if others else last


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 term` or `1,200 terms`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
