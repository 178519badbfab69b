"""Times and sizes, to three digits."""


def _scaled(amount: float, units: dict[str, float]) -> str:
    unit = next(
        (unit for unit, size in units.items() if amount >= 0.9995 * size),
        min(units, key=units.__getitem__),
    )
    return f"{amount / units[unit]:.3g}\N{NO-BREAK SPACE}{unit}"


def duration(seconds: float) -> str:
    return _scaled(seconds, {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9})


def size(count: float) -> str:
    return _scaled(count, {"GB": 1e9, "MB": 1e6, "kB": 1e3, "bytes": 1})
