"""One prompt in one precision: the two texts, and the diagnosis in a sentence or two."""

import math
from collections.abc import Sequence

from floatviz.device.diagnosis.records import Fix, Layer, Operation, Score
from floatviz.device.diagnosis.results import Diagnosis
from floatviz.exact.printing import percent
from floatviz.exact.results import Result, worked_once
from floatviz.exact.words import counted
from floatviz.studies.model.changes import Changes, changes


class Outcome(Result, eq=False):
    diagnosis: Diagnosis
    fix: Fix | None  # if it is applied
    fp32_text: str
    text: str

    @worked_once
    def changes(self) -> Changes:
        return changes(self.fp32_text, self.text)

    @property
    def score(self) -> Score:
        return self.fix.score if self.fix else self.diagnosis.score

    @worked_once
    def layers(self) -> tuple[Layer, ...]:
        return self.fix.layers if self.fix else self.diagnosis.layers

    @property
    def operations(self) -> list[Operation]:
        return [operation for layer in self.layers for operation in layer.operations]

    @property
    def blamed(self) -> Operation | None:
        cause = self.diagnosis.cause
        return cause.operation if cause and not self.fix else None

    def most_telling(self, operations: Sequence[Operation]) -> Operation:
        """The cause, mended or not, or else the first to overflow, or the one that errs most."""
        if self.blamed and self.blamed in operations:
            return self.blamed
        if self.fix and (cause := self.diagnosis.cause):
            for operation in operations:
                if (operation.module, operation.name) == (cause.module, cause.op):
                    return operation
        overflowed = (operation for operation in operations if operation.overflows)
        return next(overflowed, None) or max(operations, key=lambda each: each.own_error)

    @property
    def finding(self) -> str:
        diagnosis, precision = self.diagnosis, self.diagnosis.precision
        if not diagnosis.fp32_output.has_numbers:
            return diagnosis.summary
        if self.fix:
            return f"With the fix, this model is fine in {precision}: {self._effects()}."
        verdict = f"In {precision}, this model is {diagnosis.verdict}: {self._effects()}."
        return " ".join(filter(None, [verdict, self._reason()]))

    @property
    def _is_fine(self) -> bool:
        return self.fix is not None or self.diagnosis.verdict == "fine"

    def _effects(self) -> str:
        if self.score.failure:
            return "it stops with an error"
        count = self.changes.word_count
        words = f"{counted(count, 'word')} changed" if count else "no word changed"
        if not math.isfinite(self.score.error):
            return f"its output has infinite or NaN values, and {words}"
        if not self.score.error:
            return f"its output is the same as in fp32, and {words}"
        error = percent(self.score.error)
        if count and self._is_fine:
            return f"its output is only {error} off, yet {words} after a close call"
        return f"its output is {error} off, {'and' if count or self._is_fine else 'though'} {words}"

    def _reason(self) -> str | None:
        diagnosis = self.diagnosis
        if cause := diagnosis.cause:
            opening = "The cause is" if cause.is_enough else "Part of the cause is"
            fault = "rounding" if cause.kind == "rounding" else f"an {cause.kind}"
            return f"{opening} {fault} in {module_name(cause.module)}: {cause.numbers}."
        if count := len(diagnosis.harmless):
            return "One overflow is harmless." if count == 1 else f"{count} overflows are harmless."
        if not diagnosis.precision.is_native:
            share = percent(diagnosis.size / diagnosis.fp32_size)
            return f"Its weights shrink to {share} of their size."
        return None if self._is_fine else "No single step was found to cause this."


def module_name(path: str) -> str:
    return path or "the top level"
