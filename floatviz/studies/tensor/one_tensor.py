"""What a cast or a quantization does to one tensor."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum

import numpy as np

from floatviz.exact.formats import Format
from floatviz.exact.printing import about, power
from floatviz.exact.results import Result, Table
from floatviz.exact.words import listed
from floatviz.inputs.tensors import Tensor
from floatviz.simulate.arrays import Floats
from floatviz.simulate.casts import Damage, Profile, cast_damage, damage, profile
from floatviz.simulate.quantization.encoding import encode
from floatviz.simulate.quantization.schemes import Scheme
from floatviz.studies.tensor import words


class Verdict(Enum):
    """The worst that befalls a tensor, gravest first."""

    OVERFLOWS = "overflows"
    HOLDS_NAN = "already holds NaN"
    LOSES_INFINITY = "loses an infinity"
    VANISHES = "mostly vanishes"
    UNDERFLOWS = "fits, with underflow"
    FITS = "fits"
    QUANTIZED = "is rounded"  # a scale makes any range fit, so only the error tells

    def __str__(self) -> str:
        return self.value


PASSING = (Verdict.UNDERFLOWS, Verdict.FITS, Verdict.QUANTIZED)


class TensorAudit(Result):
    """One tensor against one format or scheme. Every value was counted."""

    target: Format | Scheme
    profile: Profile
    damage: Damage
    bits_per_value: float
    exponent: int = 0  # of the power of two that the tensor was multiplied by before a cast
    quantized_as: str | None = None  # the scheme that its file had it in

    def read_from(self, tensor: Tensor) -> "TensorAudit":
        """The same audit, knowing how the values were stored."""
        return replace(self, quantized_as=tensor.dtype) if tensor.is_quantized else self

    @property
    def relative_error(self) -> float | None:
        """‖result − x‖ / ‖x‖ over the finite results, or None if that leaves nothing but zeros."""
        return self.damage.relative_error

    @property
    def lost_infinities(self) -> int:
        """Such as an attention mask's, where the target has no infinity."""
        keeps_them = isinstance(self.target, Format) and self.target.has_infinity
        return 0 if keeps_them else self.profile.infinities

    @property
    def overflows(self) -> bool:
        """Whether a finite value is too large. A scheme also loses those that lie beside a NaN."""
        if isinstance(self.target, Format) or not self.damage.overflowed:
            return self.damage.overflowed > 0
        alone = encode(np.array([self.profile.largest]), self.target).values
        return not np.isfinite(alone).all()

    @property
    def verdict(self) -> Verdict:
        held, harm, target = self.profile, self.damage, self.target
        if self.overflows:
            return Verdict.OVERFLOWS
        if held.nans:
            return Verdict.HOLDS_NAN
        if self.lost_infinities:
            return Verdict.LOSES_INFINITY
        if 2 * harm.vanished > sum(held.binades.values()):
            return Verdict.VANISHES
        if isinstance(target, Scheme):
            return Verdict.QUANTIZED
        # Rounding within the normal range never errs by more than half of epsilon.
        is_coarse = (self.relative_error or 0) > target.epsilon / 2
        return Verdict.UNDERFLOWS if is_coarse else Verdict.FITS

    @property
    def fits(self) -> bool:
        """Whether nothing overflows or is NaN, and most values outlive the rounding."""
        return self.verdict in PASSING

    @property
    def finding(self) -> str:
        held, target = self.profile, self.target
        if held.nans == held.size:
            return f"This tensor is all NaN already, so {target} has no number to store."
        sentences = [self._cast(target) if isinstance(target, Format) else self._quantized()]
        if held.not_finite:
            given = words.some(held.not_finite, held.size, "was", "were")
            sentences.append(f"{given} already NaN or infinite.")
        if isinstance(target, Scheme) and self.overflows:
            sentences.append(self._scale_overflow(target))
        elif isinstance(target, Scheme) and self.damage.overflowed:
            spread = words.some(self.damage.overflowed, held.size, "comes", "come")
            sentences.append(f"Sharing a scale with that, {spread} back as NaN.")
        if self.quantized_as:
            sentences.append(
                f"This tensor is already quantized, as {self.quantized_as}, {words.ON_TOP}."
            )
        return " ".join(sentences)

    def _cast(self, format: Format) -> str:
        held, harm = self.profile, self.damage
        past = "to the limit"
        if format.has_nan:
            past = "to infinity" if format.has_infinity else "to NaN"
        harms: list[str] = []
        for count, one, many in (
            (harm.overflowed, f"overflows {past}", f"overflow {past}"),
            (self.lost_infinities, f"goes from infinity {past}", f"go from infinity {past}"),
            (harm.vanished, "vanishes to 0", "vanish to 0"),
            (harm.subnormal, "is subnormal", "are subnormal"),
        ):
            if count:  # only the first says what it is a share of
                whole = "" if harms else " of the values"
                harms.append(words.some(count, held.size, one, many, whole))
        outcome = listed(harms) if harms else "nothing overflows, vanishes or turns subnormal"
        cast = f"Scaled by {power(self.exponent)} and cast" if self.exponent else "Cast"
        is_partial = held.not_finite or (harm.overflowed and format.has_nan)
        return f"{cast} to {format}, {outcome}{self._error_clause(bool(is_partial))}."

    def _quantized(self) -> str:
        held, vanished = self.profile, self.damage.vanished
        sentence = f"{self.target} takes {words.bits(self.bits_per_value)} bits a value, "
        is_partial = held.not_finite > 0 or self.damage.overflowed > 0
        sentence += f"including its scales{self._error_clause(is_partial)}"
        if vanished:
            sentence += f" and {words.some(vanished, held.size, 'vanishes', 'vanish')} to 0"
        return f"{sentence}."

    def _scale_overflow(self, scheme: Scheme) -> str:
        held = self.profile
        lost = words.some(self.damage.overflowed, held.size, "comes", "come")
        cause = words.too_large(held.largest, scheme)
        return f"{lost} back as infinity or NaN: {cause}."

    def _error_clause(self, is_partial: bool) -> str:
        if self.relative_error is None:
            return ""
        subject = "the error of the finite results" if is_partial else "the error"
        return f"; {subject} is {words.error(self.relative_error)}"

    def figures(self) -> dict[str, object]:
        """The row that stands for this tensor in a table of several."""
        is_cast, harm = isinstance(self.target, Format), self.damage
        counts = {
            "Overflow" if is_cast else "Turn to NaN": harm.overflowed,
            "Vanish": harm.vanished,
        }
        if is_cast:
            counts["Subnormal"] = harm.subnormal
        return {
            "Verdict": str(self.verdict),
            "Error (%)": None if self.relative_error is None else 100 * self.relative_error,
            "Largest": self.profile.largest,
            **counts,
            "NaN or inf": self.profile.not_finite,
            "Values": self.profile.size,
        }

    def _figure(self) -> Table:
        return table_of([self.figures()])


def table_of(rows: list[dict[str, object]], marked: Sequence[int] = ()) -> Table:
    def printed(cell: object) -> object:
        return about(cell, 4) if isinstance(cell, float) else cell

    return Table(list(rows[0]), [list(map(printed, row.values())) for row in rows], marked)


def audit_tensor(
    values: Floats, target: Format | Scheme, exponent: int = 0, held: Profile | None = None
) -> TensorAudit:
    """`held` is the profile of the values, for a caller who has it already."""
    held = held or profile(values)
    if isinstance(target, Format):
        harm = cast_damage(values, held, target, exponent)
        return TensorAudit(target, held, harm, target.width, exponent)
    quantized = encode(values, target)
    harm = damage(values, quantized.values, held.largest)
    return TensorAudit(target, held, harm, quantized.bits_per_value)
