"""One record that says how every stage of a sum or a layer rounds.

values ──▶ storage ──▶ products and additions, in the accumulator ──▶ output
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from floatviz.exact.errors import checked_switch
from floatviz.exact.formats import Format, get_format
from floatviz.exact.modes import Mode, checked_seed, get_mode, random_draw
from floatviz.exact.rounding import Rounded, round_value
from floatviz.exact.values import Value
from floatviz.simulate import shortcuts
from floatviz.simulate.arrays import Floats
from floatviz.simulate.grid import PackedGrid, packed_grid
from floatviz.simulate.rounding import round_array


class Stage(IntEnum):
    """Each stage has its own stream of random draws, so none moves when another is added."""

    VALUES, FACTORS, PRODUCTS, START, ADDITIONS, OUTPUT = range(6)


class Rule(NamedTuple):
    """How the accumulator rounds at one stage, as kernels take it."""

    packed: PackedGrid
    mode: int
    seed: int
    adder_suits: bool


@dataclass(frozen=True, kw_only=True)
class Arithmetic:
    storage: Format
    accumulator: Format
    output: Format
    mode: Mode
    saturate: bool  # an overflow at any stage stops at the largest finite value
    seed: int
    fused: bool  # products go into the additions unrounded

    @property
    def products_fit_float64(self) -> bool:
        """Whether float64 holds any product of two stored values, so that `a * b` is exact."""
        storage = self.storage
        return storage.precision <= 26 and max(-storage.min_exponent, storage.max_exponent) <= 256

    def stream(self, stage: Stage) -> int:
        """The seed of one stage."""
        return random_draw(self.seed, stage)

    def rule(self, stage: Stage) -> Rule:
        grid = packed_grid(self.accumulator, self.saturate)
        suits = shortcuts.adder_suits(self.accumulator, self.mode)
        return Rule(grid, self.mode.code, self.stream(stage), suits)

    def round_array(self, values: Any, format: Format, seed: int) -> Floats:
        """Always as float64, which is what the kernels add in."""
        rounded = round_array(values, format, mode=self.mode, saturate=self.saturate, seed=seed)
        return rounded.astype(np.float64, copy=False)

    def round_value(self, value: Value | float, format: Format, draw: int) -> Rounded:
        return round_value(value, format, self.mode, self.saturate, draw)


def checked_arithmetic(
    storage: object,
    *,
    accumulator: object = "storage",
    output: object = "accumulator",
    mode: Mode | str = Mode.NEAREST_EVEN,
    saturate: bool = False,
    seed: int = 0,
    fused: bool = False,
) -> Arithmetic:
    """A stage may be given the name of an earlier stage, to have the same format as that one."""
    formats: dict[str, Format] = {}
    for stage, given in {"storage": storage, "accumulator": accumulator, "output": output}.items():
        names_a_stage = isinstance(given, str) and given in formats
        formats[stage] = formats[str(given)] if names_a_stage else get_format(given)
    return Arithmetic(
        **formats,
        mode=get_mode(mode),
        saturate=checked_switch(saturate, "saturate"),
        seed=checked_seed(seed),
        fused=checked_switch(fused, "fused"),
    )
