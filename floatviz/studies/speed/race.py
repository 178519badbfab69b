"""Every series that one visitor asked for, and the sentence that they support."""

from collections.abc import Sequence
from dataclasses import replace

from floatviz.device.records import Device
from floatviz.device.speed_records import BASELINE, OPERATIONS
from floatviz.device.speed_series import Series
from floatviz.exact.results import Result, Table
from floatviz.studies.speed import findings
from floatviz.studies.speed.comparison import comparisons, shared_size


class Race(Result):
    device: Device
    now: Sequence[Series]
    older: Sequence[Series] = ()  # the same operations, with the CPU held to AVX2
    at_most: int | None = None  # the size to compare at, if not the largest

    @property
    def all(self) -> list[Series]:
        """In the order of timing, which brings each comparison out as early as it can be."""
        if not self.older:
            return list(self.now)
        return [series for pair in zip(self.now, self.older, strict=True) for series in pair]

    @property
    def shown(self) -> Sequence[Series]:
        """The ones that the parts below the lead explain."""
        return self.older or self.now

    @property
    def is_finished(self) -> bool:
        return not any(series.next for series in self.all)

    @property
    def is_disturbed(self) -> bool:
        return any(
            found[BASELINE].is_disturbed for series in self.all for found in series.timings.values()
        )

    def updated(self, newer: Series) -> "Race":
        """With a later stage of one of its series."""

        def latest(group: Sequence[Series]) -> list[Series]:
            return [newer if series.name == newer.name else series for series in group]

        return replace(self, now=latest(self.now), older=latest(self.older))

    @property
    def headline(self) -> str | None:
        """None until some ratio stands clear of the noise."""
        if not self.older:
            return findings.headline(self.now, self.at_most)
        pairs = zip(self.now, self.older, strict=True)
        sentences = (findings.older_headline(now, older, self.at_most) for now, older in pairs)
        return next(filter(None, sentences), None)

    @property
    def finding(self) -> str:
        if headline := self.headline:
            return headline
        if not any(series.timings for series in self.shown):
            return "Too little was timed to compare."
        if self.is_disturbed:
            return "The server was too busy for these timings to be compared."
        return "These timings vary too much to be compared."

    def _figure(self) -> Table:
        rows = [
            (OPERATIONS[series.operation].label, found.timing.size, format, found.brief)
            for series in self.shown
            for format, found in comparisons(
                series, shared_size(series, at_most=self.at_most)
            ).items()
        ]
        return Table(("Operation", "Size", "Format", f"Against {BASELINE}"), rows)
