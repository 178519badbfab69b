"""Whether CUDA's half arithmetic gives the same bits natively as through float."""

from floatviz.exact.formats import FP16
from floatviz.exact.results import Result, Table
from floatviz.formula.evaluation import Evaluation, evaluate
from floatviz.formula.wording import shown
from floatviz.studies.formula.asked import Asked

NATIVE_CHAIN = "__hadd_rn(__hmul_rn(x, s), b)"
FLOAT_CHAIN = "__float2half(__half2float(x) * __half2float(s) + __half2float(b))"
COLUMNS = {
    "x × 0.5, native": "__hmul(x, 0.5)",
    "x × 0.5, through float": "__float2half(__half2float(x) * 0.5f)",
    "x × 0.1 − 0.3, native": NATIVE_CHAIN,
    "x × 0.1 − 0.3, through float": FLOAT_CHAIN,
}


class HalfWays(Result):
    rows: tuple[tuple[Evaluation, ...], ...]  # for x = 0, 1, 2 and 3, in the order of COLUMNS

    @property
    def differing(self) -> list[int]:
        """Each x at which the two ways disagree on the chain."""
        return [x for x, (*_, native, widened) in enumerate(self.rows) if native != widened]

    @property
    def finding(self) -> str:
        alike = sum(1 for native, widened, *_ in self.rows if native == widened)
        differences = [
            f"at x = {x} it gives {shown(native.result)} natively "
            f"and {shown(widened.result)} through float"
            for x, (*_, native, widened) in enumerate(self.rows)
            if native != widened
        ]
        return (
            f"One multiplication gives the same bits either way for {alike} of {len(self.rows)} "
            "inputs, but a chain depends on where it is rounded back to half: "
            f"{'; '.join(differences)}."
        )

    def _figure(self) -> Table:
        rows = [[x, *(shown(one.result) for one in row)] for x, row in enumerate(self.rows)]
        return Table(["x", *COLUMNS], rows, self.differing)


def asked_at(x: int) -> list[Asked]:
    variables = ("x", str(x)), ("s", "0.1"), ("b", "-0.3")
    return [Asked(formula, FP16, variables) for formula in COLUMNS.values()]


def half_ways() -> HalfWays:
    """The table that half.cu prints."""
    rows = (tuple(evaluate(**asked.arguments) for asked in asked_at(x)) for x in range(4))
    return HalfWays(tuple(rows))
