"""Each format against fp32, and what limits an operation, judged from the timings alone."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal, NamedTuple

from floatviz.device.speed_records import BASELINE, COPY, OPERATIONS
from floatviz.device.speed_series import Series, Timing
from floatviz.exact.printing import about

_CLEAR_RATIO = 1.15
_MOST_SPREAD = 2.0  # from the least speed-up that the quartiles allow, to the greatest
_MEMORY_SHARE = 0.5  # of a plain copy's bytes a second


class Limit(StrEnum):
    CALL = "the call itself"
    MEMORY = "memory"
    ACCESS = "scattered access"
    ARITHMETIC = "arithmetic"
    CONVERSION = "arithmetic or conversion"


class Comparison(NamedTuple):
    timing: Timing
    baseline: Timing

    @property
    def speedup(self) -> float:
        return self.baseline.median / self.timing.median

    @property
    def speedup_range(self) -> tuple[float, float]:
        return self.baseline.low / self.timing.high, self.baseline.high / self.timing.low

    @property
    def factor(self) -> float:
        return max(self.speedup, 1 / self.speedup)

    @property
    def verdict(self) -> Literal["faster", "slower", "level", "unclear"]:
        least, greatest = self.speedup_range
        if self.timing.is_disturbed or greatest > _MOST_SPREAD * least:
            return "unclear"
        if self.factor < _CLEAR_RATIO:
            return "level"
        if least <= 1 <= greatest:
            return "unclear"
        return "faster" if self.speedup > 1 else "slower"

    @property
    def brief(self) -> str:
        words = {"level": "about the same", "unclear": "too noisy to tell"}
        return words.get(self.verdict, f"{about(self.factor, 2)}× {self.verdict}")

    @property
    def against_baseline(self) -> str:
        words = {"level": "about as fast as", "unclear": "too noisy to tell from"}
        return f"{words.get(self.verdict, f'{self.brief} than')} {BASELINE}"


def shared_size(*runs: Series, at_most: int | None = None) -> int | None:
    """The largest size at which no format had dropped out of any of these."""
    complete = [
        {size for size, found in timings.items() if len(found) == max(map(len, timings.values()))}
        for timings in (series.timings for series in runs)
        if timings
    ]
    sizes = set.intersection(*complete) if complete else set()
    return max((size for size in sizes if size <= (at_most or size)), default=None)


def comparisons(series: Series, size: int | None) -> dict[str, Comparison]:
    found = series.timings.get(size or 0, {})
    return {
        format: Comparison(timing, found[BASELINE])
        for format, timing in found.items()
        if format not in (BASELINE, COPY)
    }


def clear(found: Iterable[Comparison]) -> list[Comparison]:
    """Those whose ratio can be told from the noise. A finding speaks of no others."""
    return [comparison for comparison in found if comparison.verdict != "unclear"]


def limit(timing: Timing, copy: Timing) -> Limit:
    """What sets an operation's pace, judged against a plain copy of the same size."""
    work = OPERATIONS[timing.operation]
    if not work.matrices:
        return Limit.CALL
    if timing.gigabytes_per_second >= _MEMORY_SHARE * copy.gigabytes_per_second:
        return Limit.MEMORY
    if not work.flops:
        return Limit.ACCESS
    return Limit.CONVERSION if timing.is_16_bit else Limit.ARITHMETIC
