"""Small pieces of English that findings share."""

from collections.abc import Iterable


def listed(items: Iterable[object], last_joint: str = "and") -> str:
    """`a`, `a and b`, or `a, b and c`."""
    *others, last = map(str, items)
    return f"{', '.join(others)} {last_joint} {last}" if others else last


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 term` or `1,200 terms`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    return _scaled(seconds, {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9})


def size(count: float) -> str:
    return _scaled(count, {"TB": 1e12, "GB": 1e9, "MB": 1e6, "kB": 1e3, "bytes": 1})


def _scaled(amount: float, units: dict[str, float]) -> str:
    """To three digits, in the first of the falling `units` that it reaches, or else the last."""
    unit = next((name for name in units if amount >= 0.9995 * units[name]), list(units)[-1])
    return f"{amount / units[unit]:.3g}\N{NO-BREAK SPACE}{unit}"
