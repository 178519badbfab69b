"""`quantize`, and the result that it gives a notebook."""

from typing import Any

import numpy as np

from floatviz.exact.results import Result, Table, worked_once
from floatviz.simulate.arrays import Array, Floats, in_library_of
from floatviz.simulate.casts import damage, profile
from floatviz.simulate.quantization.encoding import Encoded, as_floats, encode
from floatviz.simulate.quantization.schemes import Scheme, get_scheme
from floatviz.studies.tensor.one_tensor import TensorAudit

_VALUES_IN_NOTEBOOK = 8


class Quantized(Result):
    """A quantized tensor. Two with the same scheme, codes and scales are equal."""

    scheme: Scheme
    values: Array  # what the codes stand for, in the shape of the input
    codes: Array  # integers, the bits of small floats, or nf4's level numbers; a byte each
    scales: Array  # one for the tensor, for each channel, or for each block
    zero_points: Array | None  # of integer schemes, shaped like `scales`
    tensor_scale: float | None  # nvfp4's second scale, which multiplies the others
    bits_per_value: float  # all that must be stored, scales and zero points included
    _original: Floats
    _encoded: Encoded

    @property
    def error(self) -> Array:
        """`values` minus the input, value by value."""
        with np.errstate(all="ignore"):
            return in_library_of(self.values, np.asarray(self._encoded.values - self._original))

    @property
    def relative_error(self) -> float | None:
        """‖error‖ / ‖input‖ over the finite results, or None if that leaves nothing but zeros."""
        return self._audit.relative_error

    @property
    def finding(self) -> str:
        return self._audit.finding

    @worked_once
    def _audit(self) -> TensorAudit:
        held = profile(self._original)
        harm = damage(self._original, self._encoded.values, held.largest)
        return TensorAudit(self.scheme, held, harm, self.bits_per_value)

    def _figure(self) -> Table:
        parts = (self._original, self._encoded.codes, self._encoded.values)
        first = zip(*(part.flat[:_VALUES_IN_NOTEBOOK].tolist() for part in parts), strict=True)
        rows = [(f"{x:.6g}", code, f"{y:.6g}", f"{y - x:.3g}") for x, code, y in first]
        return Table(("First values", "Code", "Comes back as", "Error"), rows)

    def _stored(self) -> tuple[object, ...]:
        parts = (self._encoded.codes, self._encoded.scales, self._encoded.zero_points)
        stored = [part.tobytes() for part in parts if part is not None]
        return self.scheme, self._original.shape, self.tensor_scale, *stored

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quantized) and self._stored() == other._stored()

    def __hash__(self) -> int:
        return hash(self._stored())


def quantize(
    x: Any, scheme: object, *, per: str | int | None = None, zero_point: bool | None = None
) -> Quantized:
    """Store the numbers `x` (an array, a torch tensor or a list) as short codes that share scales.

    `scheme` is a name such as "int8", "fp8", "mxfp4", "q4_0" or "nf4"; a scheme as it prints,
    such as "int8 per channel"; or a format of up to 8 bits, which is then given a scale.
    `per` says what shares a scale: the "tensor", each "channel" (the first axis), or each group
    of so many values along the last axis. Integers are symmetric unless `zero_point` is set, as
    it is for uint8. The arithmetic is float32, or float64 if `x` is. The schemes that a library
    defines (q4_0, q8_0, nf4 and fp8-block) have blocks of their own, and always work in float32.

    Returns a `Quantized`, whose arrays are torch tensors on the device of `x` if `x` is one.
    Raises InputError for an unknown scheme, an option that it lacks, or no numbers.
    """
    chosen = get_scheme(scheme, per=per, zero_point=zero_point)
    original = as_floats(x).copy()  # `x.copy_(result.values)` must not make the error 0
    encoded = encode(original, chosen)
    return Quantized(
        scheme=chosen,
        values=in_library_of(x, encoded.values),
        codes=in_library_of(x, encoded.codes),
        scales=in_library_of(x, encoded.scales),
        zero_points=None if encoded.zero_points is None else in_library_of(x, encoded.zero_points),
        tensor_scale=encoded.tensor_scale,
        bits_per_value=encoded.bits_per_value,
        _original=original,
        _encoded=encoded,
    )
