"""All the figures of one result, in one pass over it.

No activation is kept, so two runs are compared through sketches. A sketch deals the values into
buckets, with a random sign for each round of the deal, and keeps the buckets' sums. It is linear,
so the distance between two sketches estimates that between the tensors, to about 3% (Charikar,
Chen and Farach-Colton's count sketch). A tensor that fits in the buckets is compared exactly.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from floatviz.simulate.jit import bits_of, float_of, kernel, like

_BUCKETS = 509  # a prime, so that no channel keeps landing in the same bucket
_MAGNITUDE, _INFINITY = 0x7FFFFFFF, 0x7F800000
FP32_MASK = -1e38  # attention masks hold -inf or the dtype's lowest value


class Figures(NamedTuple):
    """Of a result and its true value. Where that is not finite, or is a mask, it is left out."""

    norm: float
    error_norm: float
    largest: float
    smallest: float
    left_out: int
    non_finite: int  # in the result
    nans: int
    overflows: int  # the result is not finite, though the true value is
    underflows: int
    worst: int  # a flat index
    sketch: NDArray[np.float64]  # of the true value
    error_sketch: NDArray[np.float64]

    @property
    def error(self) -> float:
        return math.inf if self.overflows else share(self.error_norm, self.norm)


def share(error: float, norm: float) -> float:
    if not error:
        return 0.0
    return error / norm if norm else math.inf


def measure(true: Tensor, result: Tensor, mask_below: float = -math.inf) -> Figures:
    flat_true = flat_floats(true)
    flat_result = flat_true if result is true else flat_floats(result)
    sketches = np.zeros((2, _BUCKETS))
    figures = _measure(flat_true, flat_result, np.float32(mask_below), sketches[0], sketches[1])
    return Figures(*figures, sketches[0], sketches[1])  # type: ignore[call-arg]


def flat_floats(tensor: Tensor) -> NDArray[np.float32]:
    return tensor.float().numpy(force=True).ravel()


@kernel
def _measure(true: Any, result: Any, mask_below: Any, sketch: Any, error_sketch: Any) -> Any:
    squares, error_squares = np.zeros(_BUCKETS), np.zeros(_BUCKETS)
    zero = bits_of(np.float32(0))
    magnitude, infinity = like(zero, _MAGNITUDE), like(zero, _INFINITY)
    largest, smallest, worst_miss, worst_start = zero, infinity, zero, 0
    left_out = non_finite = nans = overflows = underflows = 0
    state = np.uint64(1)
    for start in range(0, true.size, _BUCKETS):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        sign = 1.0 if state >> np.uint64(63) else -1.0
        trues, results = true[start : start + _BUCKETS], result[start : start + _BUCKETS]
        miss_here = zero
        # Floats are compared as integers, and conditions are added up, so that this vectorises.
        for i in range(trues.size):
            size = like(zero, bits_of(trues[i]) & magnitude)
            result_size = like(zero, bits_of(results[i]) & magnitude)
            counts = (size < infinity) & (trues[i] > mask_below)
            is_finite = result_size < infinity
            left_out += not counts
            non_finite += not is_finite
            nans += result_size > infinity
            overflows += counts & (not is_finite)
            underflows += counts & (size > 0) & (result_size == 0)
            largest = max(largest, size if counts else zero)
            smallest = min(smallest, size if counts & (size > 0) else infinity)
            value = trues[i] if counts else np.float32(0)
            error = results[i] - value if counts & is_finite else np.float32(0)
            miss = like(zero, bits_of(error) & magnitude)
            miss_here = max(miss_here, miss)
            sketch[i] += sign * value
            error_sketch[i] += sign * error
            squares[i] += np.float64(value) * value
            error_squares[i] += np.float64(error) * error
        if miss_here > worst_miss:
            worst_miss, worst_start = miss_here, start

    worst = worst_start
    if overflows:
        highest = np.float32(-1)
        for i in range(true.size):
            overflowed = np.isfinite(true[i]) and not np.isfinite(result[i])
            if overflowed and true[i] > mask_below and abs(true[i]) > highest:
                highest, worst = abs(true[i]), i
    elif worst_miss:
        while abs(result[worst] - true[worst]) != float_of(worst_miss):
            worst += 1
    return (
        math.sqrt(squares.sum()),
        math.sqrt(error_squares.sum()),
        np.float64(float_of(largest)),
        np.float64(float_of(smallest)) if largest else 0.0,
        left_out,
        non_finite,
        nans,
        overflows,
        underflows,
        worst,
    )
