"""What `compare` and `compare_batch` return. Neither needs torch."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from floatviz.device.diagnosis.precisions import Precision
from floatviz.device.diagnosis.records import (
    LayerError,
    Score,
    Source,
    Verdict,
)
from floatviz.device.diagnosis.wording import (
    SIMULATED_PRODUCTS,
    SIMULATED_WEIGHTS,
    error_in_words,
    where,
    worst_in_words,
)
from floatviz.exact.printing import about, percent
from floatviz.exact.results import Result, Table
from floatviz.exact.words import counted, size


class Row(NamedTuple):
    """A model in one precision. The last three properties are None unless it predicts tokens."""

    precision: Precision
    size: int  # of the weights, in bytes
    score: Score
    verdict: Verdict
    worst_layers: tuple[LayerError, ...]  # worst first
    simulated: bool

    @property
    def name(self) -> str:
        return str(self.precision)

    @property
    def error(self) -> float:
        return self.score.error

    @property
    def agreement(self) -> float | None:
        return self.score.answers.agreement if self.score.answers else None

    @property
    def kl(self) -> float | None:
        return self.score.answers.kl if self.score.answers else None

    @property
    def perplexity(self) -> float | None:
        return self.score.answers.perplexity if self.score.answers else None


class Comparison(Result):
    """One model in several precisions. It is a sequence of rows, and prints as their table."""

    rows: tuple[Row, ...]
    fp32_size: int
    device: str

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Row:
        return self.rows[index]

    @property
    def finding(self) -> str:
        return f"{self.summary} {self.method}"

    @property
    def summary(self) -> str:
        if best := self._smallest_fine:
            return (
                f"The smallest of these that is fine is {best.name}: {size(best.size)} against "
                f"{size(self.fp32_size)} in fp32, with an error of {percent(best.error)}."
            )
        closest = min(self.rows, key=lambda row: row.error)
        if math.isinf(closest.error):
            return "None of these gives an output that can be compared with fp32's."
        return (
            f"None of these is fine. The closest to fp32 is {closest.name}, with an error of "
            f"{percent(closest.error)}."
        )

    @property
    def method(self) -> str:
        simulated = [row.precision for row in self.rows if row.simulated]
        ways = []
        if any(precision.is_native for precision in simulated):
            ways.append(SIMULATED_PRODUCTS)
        if not all(precision.is_native for precision in simulated):
            ways.append(f"for a scheme, {SIMULATED_WEIGHTS}")
        return (
            f"Simulated on {self.device}: {'; '.join(ways)}."
            if ways
            else f"Measured on {self.device}."
        )

    @property
    def _smallest_fine(self) -> Row | None:
        fine = (row for row in self.rows if row.verdict == "fine")
        return min(fine, key=lambda row: (row.size, row.error), default=None)

    def _figure(self) -> Table:
        has_answers = any(row.score.answers for row in self.rows)
        head = ["Precision", "Size", "Verdict", "Error"]
        if has_answers:
            head += ["Same top token", "KL", "Perplexity"]
        rows = []
        for row in self.rows:
            cells = [row.name, size(row.size), row.verdict, error_in_words(row.error)]
            if has_answers:
                cells.append(error_in_words(row.agreement))
                cells.append("" if row.kl is None else about(row.kl, 2))
                cells.append("" if row.perplexity is None else about(row.perplexity, 4))
            rows.append([*cells, worst_in_words(row.worst_layers[:1]) if row.worst_layers else ""])
        marked = [index for index, row in enumerate(self.rows) if row is self._smallest_fine]
        return Table([*head, "Suffers most"], rows, marked)

    def __repr__(self) -> str:
        table = self._figure()
        lines = [list(map(str, cells)) for cells in (table.head, *table.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = ("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in lines)
        return "\n".join([self.finding, *aligned])


class Difference(NamedTuple):
    """The first operation that gives one input another result in a batch than alone."""

    module: str
    op: str
    source: Source | None
    changed: int
    values: int
    alone: float  # the value that moves furthest
    in_batch: float


class BatchComparison(Result):
    """One row of a batch, run alone and among the others."""

    precision: Precision
    row: int
    batch_size: int
    error: float  # of its output in the batch, relative to its output alone
    changed: int  # values of its output
    values: int
    first_difference: Difference | None
    device: str

    @property
    def finding(self) -> str:
        opening = f"In {self.precision}, row {self.row:,} gives"
        batch = f"in this batch of {self.batch_size:,}"
        if self.changed:
            sentences = [
                f"{opening} another output {batch} than alone: the two differ in {self.changed:,} "
                f"of {counted(self.values, 'value')}, and the error between them is "
                f"{error_in_words(self.error)}."
            ]
        else:
            sentences = [f"{opening} exactly the same output alone and {batch}."]
        if first := self.first_difference:
            sentences.append(
                f"The first operation to differ is {where(first.op, first.module, first.source)}, "
                f"in {first.changed:,} of {counted(first.values, 'value')}: one is "
                f"{about(first.alone, 9)} alone and {about(first.in_batch, 9)} in the batch."
            )
        stored = "" if self.precision.is_native else f", where {SIMULATED_WEIGHTS}"
        return " ".join([*sentences, f"Measured on {self.device}{stored}."])
