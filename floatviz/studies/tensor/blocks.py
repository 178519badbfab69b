"""A close look at a quantization: one value among those that share its scale, and one outlier."""

import math

import numpy as np

from floatviz.exact.formats import Format
from floatviz.exact.printing import about, brief
from floatviz.exact.results import Result
from floatviz.exact.stored import Stored
from floatviz.simulate.arrays import Floats
from floatviz.simulate.casts import Damage, damage
from floatviz.simulate.quantization.encoding import encode
from floatviz.simulate.quantization.libraries import unrounded_gguf_scales
from floatviz.simulate.quantization.schemes import Library, Scheme
from floatviz.studies.tensor import words

WINDOW = 32  # values of a block that are looked at closely
NEIGHBOURHOOD = 128  # values among which an outlier is planted; a multiple of every block size


class FollowedValue(Result):
    """One value on its way through a scheme, and up to WINDOW of those that share its scale."""

    scheme: Scheme
    position: tuple[int, ...]
    value: float
    code: int
    result: float
    scale: float
    tensor_scale: float | None
    zero_point: int
    block_size: int
    window: range  # flat indices
    values: tuple[float, ...]  # in the window
    results: tuple[float, ...]

    @property
    def step(self) -> float:
        """What an element of 1 is worth."""
        return self.scale * (self.tensor_scale or 1)

    @property
    def divisor(self) -> float:
        """The step, except that gguf divides by its scale before it rounds that to fp16."""
        if self.scheme.library is not Library.GGUF:
            return self.step
        return unrounded_gguf_scales(np.array(self.values, np.float32), self.scheme).item()

    @property
    def scaled(self) -> float:
        return (self.value / self.divisor if self.divisor else 0) + self.zero_point

    @property
    def has_grid(self) -> bool:
        """Whether the scale spreads the elements over distinct, finite values."""
        return math.isfinite(self.step) and self.step != 0

    @property
    def is_clipped(self) -> bool:
        elements, slack = self.scheme.elements, 0.001  # the scale itself was rounded
        return not elements[0] - slack <= self.scaled <= elements[-1] + slack

    @property
    def finding(self) -> str:
        subject = f"x[{', '.join(map(str, self.position))}] = {brief(self.value, 6)}"
        if math.isnan(self.scale):
            bad = "a NaN or an infinity"
            if self.scheme.library:  # which first rounds every value to fp32
                bad = "a NaN, an infinity or a value too large for fp32"
            cause = f"{bad} in its block leaves no usable scale"
            return f"{subject} comes back as NaN: {cause}."
        largest = max(map(abs, self.values))
        if math.isinf(self.scale):
            cause = words.too_large(largest, self.scheme)
            return f"{subject} comes back as {brief(self.result)}: its block's {cause}."
        if self.scale == 0 and largest:
            cause = f"its block's scale is too small for {self.scheme.scale_format}, and becomes 0"
            return f"{subject} comes back as 0: {cause}."
        element, stored = self.scheme.element, f"integer {self.code}"
        if isinstance(element, tuple):
            stored = f"code {self.code}, which stands for {about(element[self.code], 4)},"
        if isinstance(element, Format):
            stored = f"{element} value {brief(Stored(element, self.code).value)}"
        return f"{subject} is stored as the {stored} and comes back as {brief(self.result, 6)}."


class Outlier(Result, eq=False):
    """The same values quantized without and with an outlier, whose own error is left out."""

    size: float
    window: range  # flat indices
    errors: tuple[Floats, Floats]
    neighbours: int  # how many share its scale
    before: Damage  # to those
    after: Damage

    @property
    def finding(self) -> str:
        before, after = self.before, self.after
        if before.overflowed:
            return "These values overflow their scale even without an outlier."
        if before.relative_error is None:
            return "Only zeros, if anything, share this value's scale, so an outlier harms nothing."
        if after.overflowed:
            return (
                f"One outlier of {about(self.size)} overflows the scale, so the "
                f"{self.neighbours} values that share it come back as infinity or NaN."
            )
        return (
            f"One outlier of {about(self.size)} takes the error of the values that share its scale "
            f"from {words.error(before.relative_error)} to {words.error(after.relative_error)}. "
            f"Of those {self.neighbours}, {before.vanished} became 0 without it, and "
            f"{after.vanished} with it."
        )


def telling_index(x: Floats) -> int:
    """An early value that is large enough not to vanish."""
    return int(np.argmax(np.nan_to_num(abs(x.flat[:8]), posinf=0)))


def follow_value(x: Floats, scheme: Scheme, index: int) -> FollowedValue:
    encoded = encode(x, scheme)
    row_length, length = scheme.layout(x.shape)
    number, block_size = scheme.block_at(x.shape, index)
    block = _piece_at(index, row_length, length)
    start = index - (index - block.start) % WINDOW
    window = range(start, min(start + WINDOW, block.stop))
    return FollowedValue(
        scheme=scheme,
        position=tuple(map(int, np.unravel_index(index, x.shape))),
        value=x.item(index),
        code=encoded.codes.item(index),
        result=encoded.values.item(index),
        scale=encoded.scales.item(number),
        tensor_scale=encoded.tensor_scale,
        zero_point=0 if encoded.zero_points is None else encoded.zero_points.item(number),
        block_size=block_size,
        window=window,
        values=tuple(map(x.item, window)),
        results=tuple(map(encoded.values.item, window)),
    )


def plant_outlier(x: Floats, scheme: Scheme, index: int, factor: int) -> Outlier:
    """Take the values around `index` alone, and make that one `factor` times their largest."""
    row_length, length = scheme.layout(x.shape)
    window = _piece_at(index, row_length, NEIGHBOURHOOD)
    calm = np.nan_to_num(x.flat[window.start : window.stop], nan=0, posinf=0, neginf=0)
    place, largest = index - window.start, float(abs(calm).max())
    wild = calm.copy()
    wild[place] = min(factor * largest, float(np.finfo(x.dtype).max))
    others = np.delete(np.arange(calm.size), place)
    sharing = others[others // length == place // length]
    before, after = (encode(values, scheme).values for values in (calm, wild))
    before[place] = after[place] = calm[place]
    return Outlier(
        size=float(wild[place]),
        window=window,
        errors=(abs(before - calm), abs(after - calm)),
        neighbours=sharing.size,
        before=damage(calm[sharing], before[sharing], largest),
        after=damage(calm[sharing], after[sharing], largest),
    )


def _piece_at(index: int, row_length: int, length: int) -> range:
    """The piece that holds a flat index, when each row is cut into pieces of `length`."""
    column = index % row_length
    start = index - column % length
    return range(start, min(start + length, index - column + row_length))
