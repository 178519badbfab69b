"""One operation timed at rising sizes, for as long as its share of the run lasts.

Each stage is planned from the times so far, so a format that turns out a hundred times slower
stops at a smaller size, and the run takes no longer.
"""

import statistics
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from floatviz.device.records import Progress, Slices
from floatviz.device.speed_records import BASELINE, COPY, OPERATIONS, SAMPLES, Batch, Setup, Stage

SIZES = (32, 64, 128, 256, 512, 1024, 2048, 4096)
MAX_SERIES_SECONDS = 1.25
STAGE_SECONDS = 0.2
LONG_FACTOR = 4
_FEWEST_SAMPLES = 3


class Timing(NamedTuple):
    operation: str
    size: int
    format: str
    low: float  # the lower quartile, in seconds
    median: float
    high: float
    samples: int
    error: float | None
    is_disturbed: bool

    @property
    def is_16_bit(self) -> bool:
        return self.format in ("fp16", "bf16")

    @property
    def gigabytes_per_second(self) -> float:
        """Counting each matrix once, which is the least that the work can move."""
        matrices = 2 if self.format == COPY else OPERATIONS[self.operation].matrices
        width = 2 if self.is_16_bit else 4
        return matrices * self.size**2 * width / self.median / 1e9

    @property
    def gigaflops(self) -> float:
        work = OPERATIONS[self.operation]
        return 0 if self.format == COPY else work.flops * self.size**work.order / self.median / 1e9


@dataclass(frozen=True)
class Series:
    """The timings so far, and all that is needed to carry on from them."""

    setup: Setup
    operation: str
    next: Stage | None
    name: str = field(default_factory=lambda: uuid.uuid4().hex)  # the same at every stage
    started: float = field(default_factory=time.time)
    timings: Mapping[int, Mapping[str, Timing]] = field(default_factory=dict)  # by size and format
    threads: int | None = None
    seconds: float = 0.0
    batches: tuple[Batch, ...] = ()  # those taken so far at the size of `next`

    @classmethod
    def begin(cls, setup: Setup, operation: str) -> "Series":
        multiplies = OPERATIONS[operation].order == 3
        formats = tuple(format for format in setup.formats if multiplies or format != "tf32")
        seconds = STAGE_SECONDS * _time_scale(setup)
        return cls(setup, operation, Stage(setup, operation, SIZES[0], formats, seconds))

    @property
    def progress(self) -> float:
        return SIZES.index(self.next.size) / len(SIZES) if self.next else 1.0

    def slices(self, take: Callable[[Stage], Batch]) -> Slices["Series"]:
        """Take the stages that remain, with a pause after each."""
        series = self
        while series.next:
            series = series._after(series.next, take(series.next))
            yield Progress(series.progress, series)
        return series

    def _after(self, stage: Stage, batch: Batch) -> "Series":
        if self.seconds:
            series = replace(self, seconds=self.seconds + batch.seconds)
        else:  # a GPU may load its kernels in the first stage, which says nothing of later ones
            first_seconds = min(batch.seconds, stage.seconds)
            series = replace(
                self, seconds=first_seconds, started=time.time(), threads=batch.threads
            )
        batches = (*self.batches, batch)
        samples = {
            name: [seconds for each in batches for seconds in each.samples[name]]
            for name in batch.samples
        }
        count, is_disturbed = len(samples[BASELINE]), any(each.is_disturbed for each in batches)

        def timing(name: str) -> Timing:
            low, median, high = statistics.quantiles(samples[name], method="inclusive")
            figures = (low, median, high, count, batch.errors.get(name), is_disturbed)
            return Timing(self.operation, stage.size, name, *figures)

        if count >= _FEWEST_SAMPLES:
            found = {name: timing(name) for name in samples}
            series = replace(series, timings={**self.timings, stage.size: found})
        if count < SAMPLES and series._affords(batch.seconds):
            return replace(series, batches=batches)
        return replace(series, next=series._larger(stage, batch, samples), batches=())

    def _larger(self, stage: Stage, batch: Batch, samples: dict[str, list[float]]) -> Stage | None:
        """Twice the size, without the formats that would make a stage too long."""
        if stage.size == SIZES[-1]:
            return None
        growth = 2 ** OPERATIONS[self.operation].order
        expected = {format: growth * min(samples[format]) for format in stage.formats}
        setup_seconds = 4 * batch.setup_seconds if stage.size > SIZES[2] else 0
        others = sorted(set(stage.formats) - {BASELINE}, key=expected.__getitem__)
        while others:
            one_round = 4 * min(samples[COPY]) + sum(expected[f] for f in (BASELINE, *others))
            warm_up_and_round = 2 * one_round
            fits = warm_up_and_round <= stage.seconds
            if fits and self._affords(_FEWEST_SAMPLES * (setup_seconds + warm_up_and_round)):
                kept = tuple(f for f in stage.formats if f == BASELINE or f in others)
                return stage._replace(size=2 * stage.size, formats=kept)
            others.pop()
        return None

    def _affords(self, seconds: float) -> bool:
        return self.seconds + seconds <= MAX_SERIES_SECONDS * _time_scale(self.setup)


def _time_scale(setup: Setup) -> int:
    return LONG_FACTOR if setup.long else 1
