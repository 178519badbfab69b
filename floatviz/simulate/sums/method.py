"""How a sum is to be worked: its formats, its order and its rounding."""

import operator
from typing import Any, NamedTuple

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import Format, get_format
from floatviz.exact.modes import Mode, checked_seed, get_mode, random_draw
from floatviz.simulate.arithmetic import products_fit_float64

MAX_TERMS = 1_000_000_000
ORDERS = ("sequential", "pairwise", "blocked", "kahan", "sorted")
DEFAULT_BLOCK = 32

# Each kind of rounding has its own stream of draws, so none moves when another is added.
VALUES, FACTORS, PRODUCTS, START, ADDITIONS, OUTPUT = range(6)


class Method(NamedTuple):
    storage: Format
    accumulator: Format
    output: Format
    order: str
    mode: Mode
    seed: int
    block: int
    fused: bool

    def stream(self, kind: int) -> int:
        return random_draw(self.seed, kind)


def checked_method(
    storage: object = "fp16",
    accumulator: object = None,
    output: object = None,
    order: str = "sequential",
    mode: Mode | str = Mode.NEAREST_EVEN,
    seed: int = 0,
    block: int = DEFAULT_BLOCK,
    fused: bool = False,
) -> Method:
    storage = get_format(storage)
    accumulator = storage if accumulator is None else get_format(accumulator)
    output = accumulator if output is None else get_format(output)
    if (name := str(order).strip().lower()) not in ORDERS:
        raise InputError(f"{quoted(order)} is not an order. Use one of {', '.join(ORDERS)}.")
    if fused and not products_fit_float64(storage):
        raise InputError(
            f"Fused products need a storage format of at most 9 exponent and 25 fraction bits, "
            f"such as fp32; {storage} is wider."
        )
    rule, seed, block = get_mode(mode), checked_seed(seed), checked_count(block, "block")
    return Method(storage, accumulator, output, name, rule, seed, block, bool(fused))


def checked_count(count: Any, name: str) -> int:
    if not hasattr(count, "__index__") or not 1 <= operator.index(count) <= MAX_TERMS:
        raise InputError(
            f"The {name} must be a whole number from 1 to {MAX_TERMS:,}, not {quoted(count)}."
        )
    return operator.index(count)
