"""What a cast or a quantization does to every tensor of a file, riskiest first."""

import statistics
from collections.abc import Mapping
from heapq import nlargest
from types import MappingProxyType

from floatviz.exact.formats import Format
from floatviz.exact.results import Result, Table
from floatviz.exact.words import counted, listed
from floatviz.inputs.tensors import Tensor
from floatviz.simulate.quantization.schemes import Scheme
from floatviz.studies.tensor import words
from floatviz.studies.tensor.one_tensor import PASSING, TensorAudit, Verdict, table_of

MAX_NAMED = 3
_ROWS_IN_NOTEBOOK = 10


class FileAudit(Result, eq=False):
    """Several tensors against one format or scheme. `tensors` has the riskiest first."""

    target: Format | Scheme
    _ranked: dict[str, TensorAudit]
    left_out: tuple[str, ...]  # the names of those that hold no floats

    @classmethod
    def of(
        cls, target: Format | Scheme, audits: Mapping[str, TensorAudit], held: Mapping[str, Tensor]
    ) -> "FileAudit":
        """`held` has all of the file's tensors, audited or not."""
        order = sorted(audits, key=lambda name: _rank(audits[name]))
        ranked = {name: audits[name].read_from(held[name]) for name in order}
        left_out = tuple(name for name in held if name not in audits)
        return cls(target, ranked, left_out)

    @property
    def tensors(self) -> Mapping[str, TensorAudit]:
        return MappingProxyType(self._ranked)  # made here, since a proxy cannot be pickled

    @property
    def fits(self) -> bool:
        """Whether there are float tensors, and every one fits."""
        return bool(self.tensors) and all(each.fits for each in self.tensors.values())

    @property
    def relative_error(self) -> float | None:
        """The largest of any tensor."""
        return max(self._errors().values(), default=None)

    @property
    def finding(self) -> str:
        if not self.tensors:
            return f"There is no tensor of floats here to store in {self.target}."
        if isinstance(self.target, Scheme):
            sentences = [self._failures(), self._worst_error()]
        else:
            sentences = [self._failures() or self._all_fit()]
        return " ".join(filter(None, [*sentences, self._already_quantized()]))

    @property
    def named(self) -> list[str]:
        """The tensors that the finding may speak of."""
        errors = self._errors()
        return [*self._failed()[:MAX_NAMED], *nlargest(1, errors, key=errors.__getitem__)]

    def _errors(self) -> dict[str, float]:
        errors = {name: each.relative_error for name, each in self.tensors.items()}
        return {name: error for name, error in errors.items() if error is not None}

    def _failed(self) -> list[str]:
        return [name for name, each in self.tensors.items() if _ranked_as(each) not in PASSING]

    def _failures(self) -> str | None:
        if not (failed := self._failed()):
            return None
        named = [f"{words.name(name)} {self.tensors[name].verdict}" for name in failed[:MAX_NAMED]]
        if len(failed) > MAX_NAMED:
            named.append(f"the table has {len(failed) - MAX_NAMED:,} more")
        count = f"{len(failed):,} of {counted(len(self.tensors), 'float tensor')}"
        verb = "is" if len(failed) == 1 else "are"
        return f"{count} {verb} not safe in {self.target}: {listed(named)}."

    def _all_fit(self) -> str:
        is_model = any("weight" in name for name in self.tensors)
        stored = "weights" if is_model else "stored values"
        sentence = f"The {stored} fit in {self.target}: nothing overflows in "
        sentence += counted(len(self.tensors), "float tensor")
        if coarse := self._count(Verdict.UNDERFLOWS):
            sentence += f", though underflow adds to the error of {coarse:,}"
        computed = "The activations are" if is_model else "What is computed from them is"
        return f"{sentence}. {computed} another question, which only a run can answer."

    def _worst_error(self) -> str | None:
        if not (errors := self._errors()):
            return None if self._failed() else f"{self.target} has only zeros to store here."
        worst = max(errors, key=errors.__getitem__)
        sentence = (
            f"In {self.target}, {words.name(worst)} has the largest error, "
            f"{words.error(errors[worst])}. The median of {counted(len(errors), 'tensor')} is "
            f"{words.error(statistics.median(errors.values()))}"
        )
        if vanishing := self._count(Verdict.VANISHES):
            sentence += f", and in {vanishing:,} most values vanish to 0"
        return f"{sentence}."

    def _already_quantized(self) -> str | None:
        schemes = [each.quantized_as for each in self.tensors.values() if each.quantized_as]
        if not schemes:
            return None
        subject = "1 tensor is" if len(schemes) == 1 else f"{len(schemes):,} tensors are"
        return f"{subject} already quantized, as {listed(sorted(set(schemes)))}, {words.ON_TOP}."

    def _count(self, verdict: Verdict) -> int:
        return [each.verdict for each in self.tensors.values()].count(verdict)

    def _figure(self) -> Table | None:
        shown = list(self.tensors.items())[:_ROWS_IN_NOTEBOOK]
        rows = [{"Riskiest tensors": name, **each.figures()} for name, each in shown]
        failed = [place for place, (_, each) in enumerate(shown) if not each.fits]
        return table_of(rows, failed) if rows else None


def float_tensors(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Those worth auditing. Integers, such as token ids, are never cast to a float format."""
    return {name: each for name, each in tensors.items() if each.holds_floats and each.size}


def _ranked_as(audit: TensorAudit) -> Verdict:
    """Under a scheme, values vanish by degrees like any other error, so only the error counts."""
    is_matter_of_degree = isinstance(audit.target, Scheme) and audit.verdict is Verdict.VANISHES
    return Verdict.QUANTIZED if is_matter_of_degree else audit.verdict


def _rank(audit: TensorAudit) -> tuple[int, float]:
    """By verdict; then by nearness to overflow where that is the risk, or else by error."""
    verdict = _ranked_as(audit)
    is_about_size = verdict in (Verdict.OVERFLOWS, Verdict.FITS)
    risk = audit.profile.largest if is_about_size else audit.relative_error or 0
    return list(Verdict).index(verdict), -risk
