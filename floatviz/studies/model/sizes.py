"""Size against quality, for every format and scheme."""

from floatviz.device.diagnosis.comparisons import Row
from floatviz.device.diagnosis.precisions import Precision, get_precision
from floatviz.exact.formats import FORMATS, FP32
from floatviz.exact.printing import percent
from floatviz.exact.results import Result, worked_once
from floatviz.exact.words import size
from floatviz.simulate.quantization.schemes import SCHEMES

# fp64 is wider than the model that all are compared with, and e8m0 has no sign.
_FORMATS = [name for name, format in FORMATS.items() if FP32.holds(format) and format.signed]
_SHARED_SCALES = ("int8 per channel", "int4 per channel", "int4 in groups of 32")
_NAMES = ("fp32", "fp16", "bf16", "fp16 autocast", "bf16 autocast", *_SHARED_SCALES)
PRECISIONS: tuple[Precision, ...] = tuple(
    dict.fromkeys(map(get_precision, (*_NAMES, *SCHEMES, *_FORMATS)))
)


class SizeAgainstQuality(Result, eq=False):
    rows: tuple[Row, ...]  # among them, fp32's

    @worked_once
    def by_size(self) -> list[Row]:
        """The largest first, and of one size the closest to fp32 first."""
        return sorted(self.rows, key=lambda row: (-row.size, row.error))

    def is_unbeaten(self, row: Row) -> bool:
        """Whether nothing as small is closer to fp32, and nothing smaller is as close."""
        own = row.size, row.error
        return not any(
            other.size <= row.size and other.error <= row.error and (other.size, other.error) != own
            for other in self.rows
        )

    @property
    def finding(self) -> str:
        smallest = min(self.rows, key=lambda row: (row.size, row.error))
        fine = [row for row in self.rows if row.verdict == "fine"]
        best = min(fine, key=lambda row: (row.size, row.error))
        opening = f"On this text, the smallest that is fine is {self._described(best)}."
        if best is smallest:
            return opening
        return f"{opening} The smallest of all is {self._described(smallest)}."

    def _described(self, row: Row) -> str:
        off = "infinite or NaN values" if row.score.non_finite else f"{percent(row.error)} off"
        return f"{row.name} ({size(row.size)}, {off})"
