"""A stable sort by size that needs no second array, which at 20 million terms matters."""

from collections.abc import Callable, Iterable

import numpy as np

from floatviz.exact.errors import InputError
from floatviz.simulate.arrays import Floats, Integers
from floatviz.simulate.jit import bits_of, kernel
from floatviz.simulate.sums.terms import gathered

MAX_SORTED_TERMS = 100_000_000  # all are in memory at once, at 8 bytes each
_SIGN = -(1 << 63)


def by_rising_size(read: Callable[[], Iterable[Floats]], size: int) -> Floats:
    """The terms that `read` gives, smallest first. Those of equal size keep their order.

    With the sign moved to the lowest bit, floats sort by size as plain integers. That puts
    every +x before every -x, so a second reading deals out those signs as they first came.
    """
    if size > MAX_SORTED_TERMS:
        raise InputError(
            f"A sorted sum can have up to {MAX_SORTED_TERMS:,} terms; this has {size:,}. "
            "The other orders take more."
        )
    terms = gathered(read(), size)
    bits = terms.view(np.int64)
    _rotate(bits.view(np.uint64), 1)
    bits.view(np.uint64).sort()
    _rotate(bits.view(np.uint64), 63)
    places = _runs_with_both_signs(bits)
    if places.size:
        sizes = bits[places]
        for piece in read():
            _deal_signs(piece, sizes, places, bits)
    return terms


@kernel
def _rotate(bits: Integers, left: int) -> None:
    for i in range(bits.size):
        bits[i] = bits[i] << np.uint64(left) | bits[i] >> np.uint64(64 - left)


@kernel
def _runs_with_both_signs(bits: Integers) -> Integers:
    """Where each run of +x starts that -x follows."""
    starts, start = [], 0
    for i in range(1, bits.size):
        if bits[i] != bits[i - 1]:
            if bits[i] ^ bits[i - 1] == _SIGN:
                starts.append(start)
            start = i
    return np.array(starts, np.int64)


@kernel
def _deal_signs(terms: Floats, sizes: Integers, places: Integers, bits: Integers) -> None:
    # One binary search for each term, all in step, so that none waits for memory alone.
    runs, left = np.zeros(terms.size, np.int64), sizes.size
    while left > 1:
        half = left // 2
        for i in range(terms.size):
            # A product, since a branch here would be mispredicted half of the time.
            runs[i] += half * (sizes[runs[i] + half] <= bits_of(abs(terms[i])))
        left -= half
    for i, run in enumerate(runs):
        if sizes[run] == bits_of(abs(terms[i])):
            bits[places[run]] = bits_of(terms[i])
            places[run] += 1
