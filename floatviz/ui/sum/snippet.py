"""Code that prints the same sum: a plain numpy loop where that can, and else floatviz."""

from typing import Any

import numpy as np

from floatviz.exact.formats import FP64, Format
from floatviz.exact.modes import Mode
from floatviz.exact.printing import exact
from floatviz.simulate.rounding import round_array
from floatviz.simulate.sums.method import checked_method
from floatviz.simulate.sums.terms import Generated, Listed
from floatviz.studies.sums.asked import Asked
from floatviz.studies.sums.total import Total
from floatviz.ui.snippets import NUMPY_DTYPES, literal, with_imports

_SERIES = {
    "harmonic": "1 / k",
    "alternating": "(k % 2 * 2 - 1) / k",
    "squares": "1 / k**2",
    "counting": "k",
}
_ADDS_CORRECTLY = ("fp64", "fp32", "fp16", "bf16")


def snippet(asked: Asked, total: Total) -> str:
    lines = _in_numpy(total) if _suits_numpy(total) else _in_floatviz(total)
    return with_imports("\n".join([*lines, f"print(float(total))  # {float(total)!r}"]))


def _suits_numpy(total: Total) -> bool:
    method, terms = total.method, total.terms
    typed: list[tuple[Any, Format]] = [([total.start], method.accumulator)]
    if isinstance(terms, Listed):
        typed += [(x, method.storage) for x in (terms.values, terms.factors) if x is not None]
    return (
        (method.order, method.mode, method.fused) == ("sequential", Mode.NEAREST_EVEN, False)
        and all(
            f.name in _ADDS_CORRECTLY for f in (method.storage, method.accumulator, method.output)
        )
        and method.accumulator.holds(method.storage)
        # A Python literal has already been rounded once, which must make no difference.
        and all(
            np.array_equal(round_array(x, f), round_array(round_array(x, FP64), f))
            for x, f in typed
        )
    )


def _in_numpy(total: Total) -> list[str]:
    method, terms = total.method, total.terms
    storage, accumulator, output = (
        NUMPY_DTYPES[format.name] for format in (method.storage, method.accumulator, method.output)
    )
    casts = "".join(f".astype({dtype})" for dtype in dict.fromkeys([storage, accumulator]))

    def array(values: Any) -> str:
        return f"np.array([{', '.join(map(literal, round_array(values, FP64).tolist()))}]){casts}"

    if isinstance(terms, Generated):
        lines = [*_generated(terms), f"terms = terms{casts}"]
    else:
        product = " * ".join(array(x) for x in (terms.values, terms.factors) if x is not None)
        lines = [f"terms = np.tile({product}, {terms.repeat})"]
    start = literal(round_array([total.start], FP64).item())
    lines += [f"total = {accumulator}({start})", "for term in terms:", "    total += term"]
    if output != accumulator:
        lines.append(f"total = total.astype({output})")
    return lines


def _in_floatviz(total: Total) -> list[str]:
    method, terms = total.method, total.terms
    options: dict[str, object] = {"storage": method.storage.name}
    if isinstance(terms, Generated):
        lines = _generated(terms)
    else:
        lines = [f"terms = {[exact(value) for value in terms.values]}"]
        options["repeat"] = terms.repeat
        if terms.factors is not None:
            options["factors"] = [exact(factor) for factor in terms.factors]
    options |= {"accumulator": method.accumulator.name, "output": method.output.name}
    for name in ("order", "mode", "seed", "block", "fused"):
        if (value := getattr(method, name)) != getattr(checked_method(), name):
            options[name] = value
    if (start := exact(total.start)) != "0":
        options["start"] = start
    written = ", ".join(f"{name}={value!r}" for name, value in options.items())
    return [line.replace("'", '"') for line in (*lines, f"total = fv.accumulate(terms, {written})")]


def _generated(terms: Generated) -> list[str]:
    if terms.name in _SERIES:
        return [
            f"k = np.arange(1, {terms.size} + 1, dtype=float)",
            f"terms = {_SERIES[terms.name]}",
        ]
    if terms.name == "uniform":
        return [f"terms = (np.random.PCG64({terms.seed}).random_raw({terms.size}) >> 11) / 2**53"]
    return [f"terms = np.random.default_rng({terms.seed}).{terms.name}(size={terms.size})"]
