"""One number's cast as programs do it: by way of other formats, and in torch."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from floatviz.exact.formats import FP32, FP64, Format
from floatviz.exact.modes import Mode
from floatviz.exact.printing import brief
from floatviz.exact.results import Result
from floatviz.exact.rounding import Rounded, round_number
from floatviz.exact.stored import Stored
from floatviz.exact.words import listed


class Detour(Result):
    direct: Rounded
    hops: Sequence[Rounded]

    @property
    def route(self) -> str:
        return listed(hop.format for hop in self.hops[:-1])

    @property
    def finding(self) -> str:
        direct, last = self.direct, self.hops[-1]
        if last.code == direct.code:
            return (
                f"Directly or by way of {self.route}, the result is the same: {brief(last.value)}."
            )
        is_on_a_tie = last.cut is not None and last.cut.dropped == Fraction(1, 2)
        if is_on_a_tie and direct.mode in (Mode.NEAREST_EVEN, Mode.NEAREST_AWAY):
            cause = "lands exactly on a tie that the number was not on"
        else:
            cause = "has already changed the number"
        return (
            f"Rounding twice gives {brief(last.value)} where rounding once gives "
            f"{brief(direct.value)}: the cast to {self.route} {cause}."
        )


def detour(direct: Rounded, via: Sequence[Format], seed: int = 0) -> Detour:
    """The casts on the way are nearest-even, as a program's are. The last is as `direct` was."""
    hops, value = [], direct.exact
    for format in via:
        hops.append(round_number(value, format))
        value = hops[-1].value
    last = round_number(value, direct.format, mode=direct.mode, saturate=direct.saturate, seed=seed)
    return Detour(direct, (*hops, last))


class TorchCasts(Result):
    nearest: Rounded  # one rounding, to nearest-even
    results: Mapping[str, Stored]  # torch's, by the dtype that it started from

    @property
    def finding(self) -> str:
        once = f"One rounding to nearest-even gives {brief(self.nearest.value)}."
        differing = {
            start: result
            for start, result in self.results.items()
            if result.decimal != self.nearest.decimal
        }
        if not differing:
            return f"{once} So does torch."
        result = next(iter(differing.values()))
        return (
            f"{once} From {listed(differing, 'or')}, torch gives {brief(result.value)}: "
            f"{self._reason_for(result)}."
        )

    def _reason_for(self, result: Stored) -> str:
        """The first way of rounding that gives torch's result too."""
        format, in_python = self.nearest.format, round_number(self.nearest.exact, FP64)
        in_float32 = round_number(in_python, FP32)
        ways = {
            "Python has already rounded the number to float64": round_number(in_python, format),
            "it passes through float32, and so rounds twice": round_number(in_float32, format),
            "it saturates": round_number(in_float32, format, saturate=True),
        }
        matching = (reason for reason, way in ways.items() if way.decimal == result.decimal)
        return next(matching, f"it has a rule of its own for {format}")
