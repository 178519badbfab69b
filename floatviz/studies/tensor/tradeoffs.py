"""Schemes against each other: the integer grid and the float grid, and error for bits spent."""

import numpy as np

from floatviz.exact.results import Result, Table
from floatviz.simulate.arrays import Floats
from floatviz.simulate.quantization.schemes import Scheme, get_scheme
from floatviz.studies.tensor import words
from floatviz.studies.tensor.one_tensor import TensorAudit

SIMILAR_BITS = 0.75
# By width: an integer and a float, each with one scale for the tensor.
RIVALS = {width: (get_scheme(f"int{width}"), get_scheme(f"fp{width}")) for width in (4, 6, 8)}
COMPARED = (
    *(get_scheme("int4", per=per) for per in ("tensor", "channel", 32)),
    get_scheme("int4", per=32, zero_point=True),
    *(get_scheme("int8", per=per) for per in ("tensor", "channel")),
    *map(get_scheme, ("fp8", "mxfp8", "mxfp6", "mxfp4", "nvfp4")),
    *map(get_scheme, ("q8_0", "q4_0", "nf4", "fp8-block")),
)


class Grids(Result):
    """A tensor under the two RIVALS of one width."""

    integer: TensorAudit
    floating: TensorAudit

    @property
    def finding(self) -> str:
        if self.integer.relative_error is None:
            has_nan = self.integer.profile.not_finite
            cause = "a NaN or an infinity" if has_nan else "nothing but zeros"
            return f"With {cause} in it, this tensor has no range to fit."
        even, crowded = (
            words.error(audit.relative_error) for audit in (self.integer, self.floating)
        )
        return (
            f"With {self.integer.target}, whose steps are even, the error is {even}. "
            f"With {self.floating.target}, whose steps crowd toward 0, it is {crowded}."
        )


class ErrorForBits(Result, eq=False):
    """Whether another scheme of about the same size does better than the chosen one."""

    chosen: Scheme
    audits: dict[Scheme, TensorAudit]

    @property
    def errors(self) -> dict[Scheme, float]:
        """A scheme that turns more values to NaN has its error taken over fewer, so is left out."""
        lost = self.audits[self.chosen].damage.overflowed
        return {
            scheme: audit.relative_error
            for scheme, audit in self.audits.items()
            if audit.relative_error is not None and audit.damage.overflowed <= lost
        }

    @property
    def finding(self) -> str:
        chosen, errors = self.chosen, self.errors
        if chosen not in errors:
            return f"{chosen} leaves no finite value other than 0, so it has no error to compare."
        bits = {scheme: self.audits[scheme].bits_per_value for scheme in errors}
        affordable = [scheme for scheme in errors if bits[scheme] <= bits[chosen] + SIMILAR_BITS]
        best = min(affordable, key=lambda scheme: (errors[scheme], bits[scheme]))
        own = f"{chosen} gives an error of {words.error(errors[chosen])} "
        own += f"for {words.bits(bits[chosen])} bits a value"
        if errors[best] >= errors[chosen]:
            return f"{own}, and nothing here of about that size does better."
        return f"{own}; {best} gives {words.error(errors[best])} for {words.bits(bits[best])}."

    @property
    def table(self) -> Table:
        by_size = sorted(self.audits.values(), key=lambda audit: audit.bits_per_value)
        rows = [
            (
                audit.target,
                words.bits(audit.bits_per_value),
                words.error(audit.relative_error),
                words.share(audit.damage.vanished, audit.profile.size),
            )
            for audit in by_size
        ]
        marked = [by_size.index(self.audits[self.chosen])]
        return Table(("Scheme", "Bits a value", "Error", "Vanish"), rows, marked)

    def _figure(self) -> Table:
        return self.table


def histogram(x: Floats, largest: float, bins: int) -> list[int]:
    """Of the finite values, from −largest to largest."""
    parts = np.array_split(x.ravel(), 1 + x.size // 2**16)  # so that no copy is large
    with np.errstate(invalid="ignore"):
        counts = [np.histogram(part / (largest or 1), bins, (-1, 1))[0] for part in parts]
    return np.sum(counts, axis=0).tolist()
