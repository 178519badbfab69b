"""What a diagnosis is made of. A page unpickles these, so they must not need torch."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

from floatviz.device.diagnosis.precisions import Precision

Verdict = Literal["fine", "degraded", "broken"]
Kind = Literal["overflow", "underflow", "rounding"]

TOLERANCE = 0.01
BROKEN_ERROR = 0.1
# The KL divergence of a fine language model, in nats, as a share of the tolerance.
_KL_PER_TOLERANCE = 0.1
_BROKEN_KL = 1.0


class Source(NamedTuple):
    """The line of the model's own code that called an operation."""

    file: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{PurePath(self.file).name}:{self.line}"


class Element(NamedTuple):
    """The value of an operation's result that rounding moved furthest."""

    position: tuple[int, ...]
    operands: tuple[float, ...]  # in the order of the arguments; none unless it is elementwise
    true: float  # what fp32 makes of the same operands
    result: float


class Operation(NamedTuple):
    """One call of a kernel. Each error is a norm, as a share of the norm of fp32's result."""

    number: int  # its place in the run, from 0
    module: str  # "" is the model's own forward
    name: str
    source: Source | None
    format: str  # of its result
    shape: tuple[int, ...]
    own_error: float  # against the same operation in fp32, on the same operands
    inherited_error: float | None  # of that, against the fp32 model; None if that has no such step
    error: float | None  # both together
    largest: float  # of the finite magnitudes other than 0, before they were rounded
    smallest: float
    overflows: int
    underflows: int  # values that were rounded to 0
    non_finite: int
    worst: Element | None  # None if it rounded nothing


class Layer(NamedTuple):
    """Consecutive operations of one numbered block, or of a module that is in none."""

    name: str
    operations: tuple[Operation, ...]

    @property
    def largest(self) -> float:
        return max(operation.largest for operation in self.operations)

    @property
    def smallest(self) -> float:
        sizes = (operation.smallest for operation in self.operations)
        return min(filter(None, sizes), default=0.0)

    @property
    def error(self) -> float | None:
        """Against the fp32 model, at the layer's end."""
        errors = (operation.error for operation in reversed(self.operations))
        return next((error for error in errors if error is not None), None)

    @property
    def overflows(self) -> int:
        return sum(operation.overflows for operation in self.operations)


def layers_of(operations: Sequence[Operation]) -> tuple[Layer, ...]:
    def block(operation: Operation) -> str:
        numbered = re.match(r"(.*?\.)??\d+(?=\.|$)", operation.module)
        return numbered[0] if numbered else operation.module

    return tuple(Layer(name, tuple(members)) for name, members in groupby(operations, block))


def family_of(module: str) -> str:
    """`blocks.*.mlp` for `blocks.3.mlp`: one name for the same part of every block."""
    return re.sub(r"(?<![^.])\d+(?=\.)", "*", module)


class LayerError(NamedTuple):
    """How far storing a module's weights moves its output, given the same input."""

    module: str
    error: float


class Answers(NamedTuple):
    """A language model's predictions, against those that it makes in fp32."""

    positions: int
    changed: int  # positions whose likeliest token is another
    kl: float  # the mean KL divergence from fp32's probabilities, in nats
    perplexity: float | None  # None if the inputs do not say which tokens come next
    fp32_perplexity: float | None

    @property
    def agreement(self) -> float:
        return 1 - self.changed / self.positions


class Failure(NamedTuple):
    """An exception that the model raised."""

    message: str
    module: str = ""
    source: Source | None = None


class Score(NamedTuple):
    """How a run's output compares with fp32's."""

    error: float  # of the output that is furthest off; infinite if that cannot be compared
    output: str = ""  # its name, if the model has several
    non_finite: int = 0  # values that are infinite or NaN, and are not in fp32
    answers: Answers | None = None
    failure: Failure | None = None

    @property
    def kl(self) -> float:
        return self.answers.kl if self.answers else 0.0

    @property
    def harm(self) -> float:
        """The least tolerance within which this output is fine."""
        return max(self.error, self.kl / _KL_PER_TOLERANCE)

    def verdict(self, tolerance: float = TOLERANCE) -> Verdict:
        if self.harm <= tolerance:
            return "fine"
        return "degraded" if self.error < BROKEN_ERROR and self.kl < _BROKEN_KL else "broken"


NO_OUTPUT = Score(math.inf)


class Cause(NamedTuple):
    """The step that spoils the output."""

    module: str
    op: str  # an operation's name, or "cast of" a weight or an input
    kind: Kind
    source: Source | None
    numbers: str  # such as "94032 is past 65504"
    operation: Operation | None  # None for a cast, or for an operation that raised
    is_enough: bool  # whether this fault alone, planted in the fp32 model, spoils its output too


class Plan(NamedTuple):
    """Which modules stay in fp32, and how their results are handed on."""

    kept: tuple[str, ...] = ()
    strict: tuple[str, ...] = ()  # classes whose kernels refuse fp32 inputs beside 16-bit weights
    rounds_back: bool = False  # whether the kept modules' results go on in low precision


@dataclass(frozen=True, repr=False)
class Fix:
    """Modules to keep in fp32, and what a rerun with them gave."""

    precision: Precision
    plan: Plan
    score: Score
    size: int  # of the fixed model's weights, in bytes
    layers: tuple[Layer, ...]
    code: str  # plain torch that does to a variable `model` what `apply` does to its copy

    @property
    def modules(self) -> tuple[str, ...]:
        return self.plan.kept

    @property
    def error(self) -> float:
        return self.score.error

    def apply(self, model: Any) -> Any:
        """A low-precision copy of `model` with the fix in it, which shares nothing with it.

        The copy takes inputs as `model.half()` would. After a diagnosis with `autocast=True`,
        run it under `torch.autocast`. Raises InputError if `model` lacks one of the modules.
        """
        return resolve_name("floatviz.device.diagnosis.copies:fixed")(model, self)

    def __repr__(self) -> str:
        return f"Fix(modules={self.modules}, error={self.error:.3g})"


class Operands(NamedTuple):
    """All that went into one operation and came out of it. Floats are float32 arrays."""

    operation: Operation
    arguments: tuple[Any, ...]  # in the kernel's order: addmm takes the bias, x and w.T
    true: Any  # the result before it was rounded
    result: Any
