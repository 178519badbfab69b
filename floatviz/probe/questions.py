"""The questions put to an accumulator.

The output may be too narrow to show what the accumulator holds. So each trial cancels its
large terms, and what is left is small enough to come out exactly.
"""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

from floatviz.exact.modes import Mode
from floatviz.probe.bench import Bench, Product, Trial, product
from floatviz.probe.order import Tree, additions, leaves

_MOST_BITS = 64
_LOWEST_EXPONENT = -40  # low enough to be swallowed by any accumulator, and far from subnormal

# A large number plus these fractions of its gap, and the whole gaps that each mode makes of them.
_GAPS = (0.25, 0.5, 0.75, -0.75)
_MODES: dict[tuple[float, ...], Mode] = {
    (0, 0, 1, -1): Mode.NEAREST_EVEN,
    (0, 1, 1, -1): Mode.NEAREST_AWAY,
    (0, 0, 0, 0): Mode.TOWARD_ZERO,
    (1, 1, 1, 0): Mode.UP,
    (0, 0, 0, -1): Mode.DOWN,
}


class Limit(NamedTuple):
    """The last number for which a trial held, with the trials on either side of it."""

    value: int
    is_reached: bool  # if not, the inputs gave out first and the value is a lower bound
    trials: tuple[Trial, ...]


class Site(NamedTuple):
    """Places along K such that the first two are added no later than the third."""

    large: int
    small: int
    cancel: int


class Reach(NamedTuple):
    """The exponents of the products that trials can use."""

    low: int
    top: int


def _limit(first: int, last: int, attempt: Callable[[int], tuple[Trial, bool]]) -> Limit:
    trials = {}

    def fails(number: int) -> bool:
        trials[number], holds = attempt(number)
        return not holds

    value = first + bisect_left(range(first, last + 1), True, key=fails) - 1
    return Limit(value, value < last, tuple(trials[n] for n in (value, value + 1) if n in trials))


def top_exponent(bench: Bench) -> Limit:
    """The largest power of two that the sum holds on its way to zero."""

    def attempt(exponent: int) -> tuple[Trial, bool]:
        # Halves, so that an overflow which stops at the largest value does not cancel too.
        # From both ends, since a sum that is never stored between the terms cannot overflow.
        whole, last = 2.0**exponent, bench.shape.k - 1
        for a, b, c in ((last, 1, 0), (0, last - 1, last)):
            trial = bench.run(product(a, whole), product(b, -whole / 2), product(c, -whole / 2))
            if trial.result != 0:
                break
        return trial, trial.result == 0

    return _limit(1, 2 * bench.dtype.max_exponent, attempt)


def low_exponent(bench: Bench) -> int:
    """Of the smallest lone product that comes out whole."""

    def attempt(depth: int) -> tuple[Trial, bool]:
        trial = bench.run(product(0, 2.0**-depth))
        return trial, trial.result == 2.0**-depth

    return -_limit(0, -max(_LOWEST_EXPONENT, 2 * bench.dtype.min_exponent), attempt).value


def sites_between_additions(tree: Tree) -> list[Site]:
    """Where the first and the last sums that are carried to another addition can be seen."""
    carried = [
        (len(leaves(child)), Site(leaves(child[0])[0], leaves(child[1])[0], leaves(other)[0]))
        for node in additions(tree)
        for child, other in zip(node, (*node[1:], node[0]), strict=True)
        if not isinstance(child, int)
    ]
    return list(dict.fromkeys(pick(carried)[1] for pick in (min, max) if carried))


def site_within_a_block(tree: Tree) -> Site | None:
    widest = max(additions(tree), key=len)
    return Site(*(leaves(child)[0] for child in widest[:3])) if len(widest) > 2 else None


def _cancelling(bench: Bench, site: Site, large: float, small: float) -> Trial:
    return bench.run(*map(product, site, (large, small, -large)))


def precision(bench: Bench, site: Site, reach: Reach) -> Limit:
    """A sum of p bits holds 2^(p-1) + 1, and gives the 1 back."""

    def attempt(bits: int) -> tuple[Trial, bool]:
        large = 2.0 ** min(bits - 1, reach.top)
        trial = _cancelling(bench, site, large, small := large / 2 ** (bits - 1))
        return trial, trial.result == small

    return _limit(2, min(reach.top - reach.low + 1, _MOST_BITS), attempt)


def rounding(bench: Bench, site: Site, reach: Reach, bits: int) -> tuple[Mode | None, list[Trial]]:
    """The mode, if one explains the trials. There are none if the inputs cannot reach."""
    if bits + 1 > min(reach.top - reach.low, _MOST_BITS):
        return None, []
    large = 2.0 ** min(bits - 1, reach.top)
    gap = large / 2 ** (bits - 1)
    trials = [_cancelling(bench, site, large if part > 0 else -large, part * gap) for part in _GAPS]
    return _MODES.get(tuple(trial.result / gap for trial in trials)), trials


def lone_bits(bench: Bench) -> Limit:
    """The bits of one input that come out when it is multiplied by 1."""

    def attempt(bits: int) -> tuple[Trial, bool]:
        trial = bench.run(Product(0, value := 1 + 2.0 ** (1 - bits), 1))
        return trial, trial.result == value

    return _limit(2, min(bench.dtype.precision, bench.output.precision), attempt)


def exact_products(bench: Bench, tree: Tree | None, bits: int) -> dict[bool, Trial]:
    """A trial for each answer met: whether an addition takes its product unrounded.

    (1 + e)² is 1 + 2e + e², and rounding it loses the e². It is scaled so that e² is normal.
    A fused multiply-add still rounds the product that it meets first, so both orders are tried.
    """
    e = 2.0 ** (1 - bits)
    pairs = [
        (leaves(node[0])[0], leaves(node[1])[0])
        for node in additions(tree or (0, 1))
        if any(isinstance(child, int) for child in node[:2])
    ]
    trials = bench.run_all(
        [
            (Product(a, 8 + 8 * e, 8 + 8 * e), Product(b, -8 - 16 * e, 8))
            for pair in pairs
            for a, b in (pair, pair[::-1])
        ]
    )
    answers: dict[bool, Trial] = {}
    for one, other in zip(trials[::2], trials[1::2], strict=True):
        trial = one if one.result == 64 * e * e else other
        answers.setdefault(trial.result == 64 * e * e, trial)
    return answers


def bias_comes_first(bench: Bench, site: Site) -> tuple[bool, Trial]:
    """The output cannot hold 1 + small, which survives only if the bias cancels the 1 first."""
    small = 2.0**-bench.output.precision
    trial = bench.run(product(site.large, 1), product(site.small, small), bias=-1)
    return trial.result == small, trial


def keeps_subnormal_input(bench: Bench) -> tuple[bool, Trial]:
    subnormal = 2.0 ** (bench.dtype.min_exponent - 1)
    trial = bench.run(Product(0, subnormal, 1 / subnormal))
    return trial.result == 1, trial


def keeps_subnormal_result(bench: Bench) -> tuple[bool, Trial]:
    subnormal = 2.0 ** (bench.dtype.min_exponent - 1)
    trial = bench.run(product(0, subnormal))
    return trial.result == subnormal, trial
