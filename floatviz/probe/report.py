"""The whole probe: its questions in order, and their answers in words."""

from collections.abc import Iterator, Mapping
from dataclasses import field
from typing import NamedTuple

from floatviz.exact.errors import InputError
from floatviz.exact.formats import BF16, FP16, FP32, FP64, TF32, Format, get_format
from floatviz.exact.modes import Mode
from floatviz.exact.printing import percent, power
from floatviz.exact.results import Result, Table
from floatviz.probe import order, questions
from floatviz.probe.bench import NUMPY_DTYPES, Bench, Linear, Shape, Trial, checked_shape
from floatviz.probe.questions import Limit, Reach, Site
from floatviz.simulate.gpus import GPUS

_HUGE_EXPONENT = 60
_ROUNDINGS = {
    Mode.NEAREST_EVEN: "Rounds to nearest, ties to even",
    Mode.NEAREST_AWAY: "Rounds to nearest, ties away from zero",
    Mode.TOWARD_ZERO: "Truncates toward zero",
    Mode.UP: "Rounds up",
    Mode.DOWN: "Rounds down",
}


class Finding(NamedTuple):
    answer: str
    trials: tuple[Trial, ...]


class Report(Result):
    shape: Shape
    dtype: Format
    output: Format
    input_bits: int  # fewer than the dtype's if inputs are cut before they are multiplied
    bits: Limit  # of the running sum, where it is narrowest
    top_exponent: Limit
    block: int  # products added at once
    block_bits: Limit | None
    tree: order.Tree | None
    doubts: tuple[str, ...]  # the ways in which the evidence is mixed
    findings: Mapping[str, Finding] = field(hash=False)  # by topic

    @property
    def gpus(self) -> list[str]:
        """Those whose tensor cores have blocks of this size and width."""
        storage = "tf32" if self.dtype is FP32 else self.dtype.name
        if self.tree is None or self.block_bits is None:
            return []
        room = len(order.leaves(self.tree))
        return [
            gpu.name
            for gpu in GPUS.values()
            if (core := gpu.cores.get(storage))
            and (min(core.block, room), core.kept_bits + 1) == (self.block, self.block_bits.value)
        ]

    @property
    def like(self) -> str | None:
        """The accumulator's class: a format such as `fp32`, or GPUs such as `a100/ada`."""
        if self.gpus:
            return "/".join(self.gpus)
        top = self.top_exponent
        for format in (FP16, BF16, TF32, FP32, FP64):
            in_range = (
                top.value == format.max_exponent
                if top.is_reached
                else top.value <= format.max_exponent
            )
            if in_range and self.bits.is_reached and self.bits.value == format.precision:
                return format.name
        return None

    @property
    def headline(self) -> str:
        text = f"{self.dtype} in, {self.output} out, "
        if self.input_bits < self.dtype.precision:
            text += f"inputs cut to {self.input_bits} bits, "
        text += f"summed with {_bits(self.bits)}"
        if self.block > 1:
            text += f" in blocks of {self.block}"
        if self.like:
            text += f", like {self.like}{' tensor cores' if self.gpus else ''}"
        return f"{text}; but the evidence is mixed." if self.doubts else f"{text}."

    @property
    def finding(self) -> str:
        return " ".join([self.headline, *self.doubts])

    def _figure(self) -> Table:
        rows = [(topic, found.answer) for topic, found in self.findings.items()]
        return Table(("Question", "Answer"), [*rows, ("Order", order.describe(self.tree))])


def probe(linear: Linear, format: object, *, shape: tuple[int, int, int] = (32, 32, 32)) -> Report:
    """Find out what `linear` adds in, by giving it crafted dot products.

    `linear(x, w, bias)` gets float32 arrays whose values `format` holds (fp16, bf16 or fp32), and
    a bias that may be None. It returns `x @ w.T + bias` as an array of its own output's dtype.
    With `shape` = (M, K, N), x is M × K and w is N × K.

    Returns a Report of the sum's precision, range, rounding and order. Raises InputError for
    another format, a shape past the limits, or a `linear` that does not return such an array.
    """
    if (dtype := get_format(format)) not in NUMPY_DTYPES:
        raise InputError(f"The probe takes {', '.join(map(str, NUMPY_DTYPES))}, not {dtype}.")
    bench = Bench(linear, dtype, checked_shape(shape))
    top = questions.top_exponent(bench)
    reach = Reach(questions.low_exponent(bench), top.value)

    # The order comes first: in other lanes of the sum, large terms would cancel without ever
    # meeting the small one, and the accumulator would seem far wider than it is.
    tree = order.reveal(bench, 2.0 ** min(reach.top, _HUGE_EXPONENT), 2.0**reach.low)
    within = questions.site_within_a_block(tree) if tree else None
    between = questions.sites_between_additions(tree) if tree else []
    sites = between or [within or Site(0, 1, bench.shape.k - 1)]
    widths = {site: questions.precision(bench, site, reach) for site in sites}
    narrowest = min(sites, key=lambda site: widths[site].value)
    bits = widths[narrowest]
    block, block_bits = 1, None
    if tree and within:
        block, block_bits = order.block_size(tree), questions.precision(bench, within, reach)
    mode, mode_trials = questions.rounding(bench, narrowest, reach, bits.value)
    lone = questions.lone_bits(bench)
    cuts_inputs = lone.is_reached and lone.value < bits.value

    findings = {"Precision": Finding(_bits(bits).capitalize(), bits.trials)}
    if block_bits:
        answer = f"{block} products at once, aligned to {_bits(block_bits)}"
        findings["Blocks"] = Finding(answer, block_bits.trials)
    findings["Range"] = _range(top)
    unknown = "No one rule fits" if mode_trials else "Beyond the reach of these inputs"
    findings["Rounding"] = Finding(_ROUNDINGS[mode] if mode else unknown, tuple(mode_trials))
    if cuts_inputs:
        findings["Inputs"] = Finding(
            f"Cut to {lone.value} bits before they are multiplied", lone.trials
        )
    findings["Products"] = _products(questions.exact_products(bench, tree, lone.value))
    findings["Bias"] = _bias(bench, sites[0], bits.value)
    findings["Subnormals"] = _subnormals(bench)

    no_rule_fits = bits.value < 2 or (bool(mode_trials) and not mode)
    doubts = tuple(_doubts(bench, tree, [width.value for width in widths.values()], no_rule_fits))
    kept = lone.value if cuts_inputs else dtype.precision
    return Report(
        bench.shape, dtype, bench.output, kept, bits, top, block, block_bits, tree, doubts, findings
    )


def _doubts(
    bench: Bench, tree: order.Tree | None, widths: list[int], no_rule_fits: bool
) -> Iterator[str]:
    if tree is None:
        yield "The order of addition was not found, so the sum may be narrower than it seems."
    if max(widths) > min(widths):
        yield f"One addition keeps {max(widths)} bits and another only {min(widths)}."
    if no_rule_fits:
        yield "No one precision and rounding rule explain the trials."
    if bench.share_alike < 1:
        yield (
            f"Given the same products, only {percent(bench.share_alike)} of the outputs agree with "
            "the first, so the others are summed differently. The findings are about the first."
        )


def _bits(limit: Limit) -> str:
    return f"{'' if limit.is_reached else 'at least '}{limit.value} bits"


def _range(top: Limit) -> Finding:
    if top.is_reached:
        return Finding(
            f"Holds {power(top.value)}, and overflows by {power(top.value + 1)}", top.trials
        )
    return Finding(f"At least {power(top.value)}; these inputs reach no further", top.trials)


def _products(answers: dict[bool, Trial]) -> Finding:
    if len(answers) > 1:
        answer = "Exact in some additions, and rounded first in others"
    else:
        answer = (
            "Added without being rounded" if True in answers else "Rounded before they are added"
        )
    return Finding(answer, tuple(answers.values()))


def _bias(bench: Bench, site: Site, bits: int) -> Finding:
    comes_first, trial = questions.bias_comes_first(bench, site)
    if comes_first:
        answer = "Added before the last rounding"
    elif bits > bench.output.precision:
        answer = f"Added after the sum is rounded to {bench.output}"
    else:
        answer = "Cannot be told: the sum is no wider than the output"
    return Finding(answer, (trial,))


def _subnormals(bench: Bench) -> Finding:
    inputs, first = questions.keeps_subnormal_input(bench)
    results, second = questions.keeps_subnormal_result(bench)
    answer = {
        (True, True): "Kept, in inputs and in results",
        (True, False): "Kept in inputs, but lost in results",
        (False, True): "Flushed to zero in inputs, but kept in results",
        (False, False): "Flushed to zero, in inputs and in results",
    }[inputs, results]
    return Finding(answer, (first, second))
