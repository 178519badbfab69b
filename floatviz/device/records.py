"""What the worker tells the server. The server unpickles these, so they must not need torch."""

from collections.abc import Generator
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Device(NamedTuple):
    kind: str  # "cuda", "mps" or "cpu", as torch names them
    name: str
    formats: tuple[str, ...]  # of fp32, tf32, fp16 and bf16, those it can multiply in
    torch_version: str
    capability: tuple[int, int] | None = None  # the compute capability of an NVIDIA GPU
    fp32_output_from: tuple[str, ...] = ()  # the formats whose products it can return in fp32
    stands_in_for: str | None = None  # on the CPU: which GPU cannot be used, and why

    def __str__(self) -> str:
        return f"{self.name} ({self.kind}, torch {self.torch_version})"


class Progress(NamedTuple, Generic[T]):
    """What a long job reports at the end of each slice."""

    done: float  # from 0 to 1
    so_far: T


# A long job is a generator. Other jobs run while it is paused, so it must not yield while it has
# one of torch's global flags set.
Slices = Generator[Progress[T], None, T]
