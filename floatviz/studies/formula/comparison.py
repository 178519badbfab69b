"""One formula, or two, in several formats side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP64, Format
from floatviz.exact.results import Result, Table
from floatviz.exact.values import NAN
from floatviz.exact.words import listed
from floatviz.formula.blame import distance
from floatviz.formula.evaluation import Evaluation, evaluate
from floatviz.formula.machine import NoNaN
from floatviz.formula.pacing import paced
from floatviz.formula.truth import Truth
from floatviz.formula.wording import share, shown
from floatviz.studies.formula.asked import Asked


@dataclass(frozen=True)
class Column:
    formula: str
    true: Truth
    results: Mapping[Format, Evaluation | None]  # None for a NaN that the format cannot hold

    @property
    def is_vector(self) -> bool:
        return any(done and done.steps[-1].is_vector for done in self.results.values())

    def gives(self, format: Format) -> str:
        """The result, with its error and the cause of that."""
        evaluation = self.results[format]
        if evaluation is None:
            return "NaN"
        notes = [f"off by {share(evaluation.relative_error)}"] if evaluation.relative_error else []
        if evaluation.cause and not evaluation.is_ordinary:
            notes.append(evaluation.cause)
        result = shown(evaluation.result)
        if evaluation.steps[-1].is_vector:
            result += f" for element {evaluation.element:,}"
        return f"{result} ({'; '.join(notes)})" if notes else result


class Comparison(Result):
    format: Format  # the one in which two formulas are set against each other
    columns: tuple[Column, ...]
    second_left_out: str | None  # the reason, if the second formula cannot be worked out

    @property
    def formats(self) -> list[Format]:
        return list(self.columns[0].results)

    @property
    def finding(self) -> str:
        if any(column.is_vector for column in self.columns):
            return self._of_vectors()
        return self._of_formats() if len(self.columns) == 1 else self._of_formulas()

    def _of_vectors(self) -> str:
        if len(self.columns) == 1:
            results = [f"{format} gives {self.columns[0].gives(format)}" for format in self.formats]
            return f"Each at its worst element, {listed(results[:4])}."
        first, second = (column.gives(self.format) for column in self.columns)
        return (
            f"In {self.format}, each at its worst element, the first formula gives {first} "
            f"and the second {second}."
        )

    def _of_formats(self) -> str:
        (column,) = self.columns
        opening = f"The true value is {column.true.text()}"
        if column.true.finite is None or len(self.formats) == 1:
            results = [f"{format} gives {column.gives(format)}" for format in self.formats[:3]]
            return f"{opening}; {listed(results)}."
        distances = {
            format: distance(done.result.value if done else NAN, column.true.value)
            for format, done in column.results.items()
        }

        def named(apart: object) -> str:
            first, *tied = (format for format in self.formats if distances[format] == apart)
            level = f", level with {listed(tied)}" if tied else ""
            return f"{first}, with {column.gives(first)}{level}"

        least, most = min(distances.values()), max(distances.values())
        if least == most:
            result = f"{self.format} gives {column.gives(self.format)}"
            return f"{opening}, and no format here comes nearer than another: {result}."
        return f"{opening}. The nearest is {named(least)}. The furthest is {named(most)}."

    def _of_formulas(self) -> str:
        first, second = self.columns
        truth = f"their true values are {first.true.text()} and {second.true.text()}"
        if first.true.finite is not None and first.true.is_about(second.true):
            truth = f"the true value of both is {first.true.text()}"
        return (
            f"In {self.format} the first formula gives {first.gives(self.format)} and the second "
            f"{second.gives(self.format)}; {truth}."
        )

    def _figure(self) -> Table:
        head = ["Format", *(column.formula for column in self.columns)]
        rows = [[format, *(one.gives(format) for one in self.columns)] for format in self.formats]
        return Table(head, rows, [self.formats.index(self.format)])


def compare(asked: Asked, formats: Sequence[Format], second: str | None = None) -> Comparison:
    """Work out the formula, and a `second` one if given, in its own format and in `formats`."""
    if asked.format not in formats:
        formats = [asked.format, *formats]
    columns = [_column(asked, formats)]
    try:
        if second:
            columns.append(_column(asked._replace(formula=second), formats))
    except InputError as error:
        return Comparison(asked.format, tuple(columns), str(error))
    return Comparison(asked.format, tuple(columns), None)


def _column(asked: Asked, formats: Sequence[Format]) -> Column:
    results: dict[Format, Evaluation | None] = {}
    for format in paced(formats, "formats"):
        try:
            results[format] = evaluation = evaluate(**asked._replace(format=format).arguments)
            _ = evaluation.blame  # while this is still a job
        except NoNaN:
            results[format] = None
    known = next(filter(None, results.values()), None)
    true = (known or evaluate(**asked._replace(format=FP64).arguments)).true
    return Column(asked.formula, true, results)
