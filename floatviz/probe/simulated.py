"""Simulated accumulators and GPUs, as a `linear` for the probe to face."""

from typing import Any

from numpy.typing import NDArray

from floatviz.exact.formats import Format
from floatviz.probe.bench import NUMPY_DTYPES, Linear, Shape
from floatviz.probe.report import Report, probe
from floatviz.simulate.linear import simulate_linear


def simulated(dtype: Format, **settings: Any) -> Linear:
    """`simulate_linear` with these settings."""
    settings = {"storage": dtype, "output": dtype} | settings

    def linear(x: NDArray[Any], w: NDArray[Any], bias: NDArray[Any] | None) -> NDArray[Any]:
        result = simulate_linear(x, w, bias, **settings)
        return result.astype(NUMPY_DTYPES[dtype])

    return linear


def probe_simulation(dtype: Format, shape: Shape, **settings: Any) -> Report:
    return probe(simulated(dtype, **settings), dtype, shape=shape)
