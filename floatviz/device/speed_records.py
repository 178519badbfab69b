"""The operations that are timed, and what passes between the server and the worker."""

from typing import NamedTuple

BASELINE = "fp32"
COPY = "copy"  # a plain fp32 copy, timed beside the formats: how fast memory can go at that size
SAMPLES = 5

# torch, oneDNN and MKL each choose their own instructions, once, when the process starts.
OLDER_CPU = (
    ("ATEN_CPU_CAPABILITY", "avx2"),
    ("ONEDNN_MAX_CPU_ISA", "AVX2"),
    ("MKL_ENABLE_INSTRUCTIONS", "AVX2"),
)


class Operation(NamedTuple):
    """Work on n×n matrices. `out` exists already, or the time would be the allocator's."""

    label: str
    code: str
    matrices: int  # read or written, at the least
    flops: int  # times n to the power `order`
    order: int  # its time grows as n to this power


OPERATIONS = {
    "matmul": Operation("matmul", "a @ b", 3, 2, 3),
    "linear": Operation("linear", "torch.nn.functional.linear(a, b, bias)", 3, 2, 3),
    "square": Operation("square", "torch.square(a, out=out)", 2, 1, 2),
    "sum": Operation("sum", "a.sum()", 1, 1, 2),
    "mean": Operation("mean", "a.mean()", 1, 1, 2),
    "transpose": Operation("transpose (copy)", "out.copy_(a.t())", 2, 0, 2),
    "view": Operation("transpose (view)", "a.t()", 0, 0, 0),
}


class Setup(NamedTuple):
    """Everything that a timing depends on, other than the work itself."""

    kind: str
    formats: tuple[str, ...]
    all_cores: bool = False
    long: bool = False
    older: bool = False

    @property
    def environment(self) -> tuple[tuple[str, str], ...]:
        return OLDER_CPU if self.older else ()


class Stage(NamedTuple):
    """One slice of a series: an operation at one size, in formats that take turns."""

    setup: Setup
    operation: str
    size: int
    formats: tuple[str, ...]
    seconds: float  # no new round starts that would end later than this


class Batch(NamedTuple):
    """What a stage found."""

    samples: dict[str, list[float]]  # seconds a call, for each format and for COPY
    errors: dict[str, float]
    setup_seconds: float
    seconds: float
    threads: int | None  # None on a GPU
    is_disturbed: bool  # timed by the wall clock, while other work wanted the same cores


class Abilities(NamedTuple):
    instructions: dict[str, list[str]] | None  # for each 16-bit format; None if it cannot be told
    why_not_older: str | None  # None if holding it to AVX2 would take something away
    versions: str
