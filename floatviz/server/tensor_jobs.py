"""What a worker does with tensors. It is told where they lie, and sends back only answers.

It keeps the file and the tensor that it last read, since the next question is often about them.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from floatviz.exact.errors import InputError
from floatviz.inputs.files import read_file
from floatviz.inputs.reading import Question, Reading
from floatviz.inputs.tensors import InMemory, Tensor
from floatviz.simulate.arrays import Floats
from floatviz.simulate.casts import profile
from floatviz.studies.tensor.checkpoints import open_own_checkpoint

KEPT_SECONDS = 60  # so that a deleted upload does not live on in an idle worker
GONE = "The file is no longer on the server. Choose it again."

Report = Callable[[float], object]


@dataclass(frozen=True)
class OnDisk:
    """A tensor's `fetch` that can be sent to a worker."""

    path: Path
    tensor: str
    file_name: str | None = None  # what an upload was called; None for the checkpoint

    def __call__(self) -> NDArray[Any]:
        if self.file_name is None:
            return _checkpoint(self.path)[self.tensor].read()
        return _upload(self.path, self.file_name)[self.tensor].read()


class Request(NamedTuple):
    """`question(values, *details)`, about one of a source's tensors."""

    name: str
    transposed: bool
    question: Callable[..., Any]
    details: tuple[Any, ...] = ()


_checkpoint = cache(open_own_checkpoint)


@lru_cache(maxsize=1)
def _upload(path: Path, name: str) -> dict[str, Tensor]:
    return read_file(name, _contents(path))


def _contents(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(GONE) from None


def _on_disk(found: Mapping[str, Tensor], path: Path, file_name: str | None) -> dict[str, Tensor]:
    return {
        name: replace(each, fetch=OnDisk(path, name, file_name)) for name, each in found.items()
    }


def describe_checkpoint(path: Path) -> dict[str, Tensor]:
    return _on_disk(_checkpoint(path), path, None)


def describe_upload(
    path: Path, name: str, reading: Reading, parsed: Path, progress: Report = lambda done: None
) -> dict[str, Tensor] | Question:
    """Text is slow to read, so its values are saved as `parsed`, for the questions to come."""
    _forget()
    if not (contents := _contents(path)):
        raise InputError("It is empty.")
    try:
        found = read_file(name, contents, reading=reading, progress=progress)
    except Question as question:
        return question
    finally:
        pa.default_memory_pool().release_unused()  # or it keeps a table's cells' worth of memory
    if name not in found or not isinstance(found[name].fetch, InMemory):
        return _on_disk(found, path, name)
    with _created(parsed) as file:
        np.save(file, found[name].read())
    return {name: replace(found[name], fetch=OnDisk(parsed, parsed.name, parsed.name))}


def warm_up() -> None:
    """Load the libraries and kernels that a first file needs."""
    profile(read_file("x.csv", b"0.5")["x.csv"].read())


@contextmanager
def _created(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("wb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(GONE) from None
    except OSError as error:
        raise InputError(f"The server could not write a file: {error.strerror}.") from None


_last: dict[tuple[object, bool], Floats] = {}
_forgetting = threading.Timer(0, _last.clear)


def values_of(tensor: Tensor, transposed: bool) -> Floats:
    """float32 or float64. They are shared, and must not be changed."""
    if not isinstance(tensor.fetch, OnDisk):
        return _oriented(tensor, transposed)
    _forget_later()
    if (values := _last.get((tensor.fetch, transposed))) is None:
        _last.clear()
        values = _last[tensor.fetch, transposed] = _oriented(tensor, transposed)
    return values


def _oriented(tensor: Tensor, transposed: bool) -> Floats:
    return tensor.read().mT.copy() if transposed else tensor.read()


def _forget_later() -> None:
    global _forgetting
    _forgetting.cancel()
    _forgetting = threading.Timer(KEPT_SECONDS, _forget)
    _forgetting.daemon = True
    _forgetting.start()


def _forget() -> None:
    _last.clear()
    _upload.cache_clear()


def answers(
    tensors: Mapping[str, Tensor],
    requests: Sequence[Request],
    shares: Sequence[float],
    progress: Report = lambda done: None,
) -> list[Any]:
    """`shares` has, for each request, the share of the visitor's wait that is over before it."""
    found, reported = [], -1.0
    for (name, transposed, question, details), share in zip(requests, shares, strict=True):
        if share - reported >= 0.01:
            progress(reported := share)
        found.append(question(values_of(tensors[name], transposed), *details))
    return found


def save_answer(tensor: Tensor, request: Request, path: Path) -> None:
    """For an answer that is large: a file's bytes, or else an array, which is saved as .npy."""
    answer = request.question(values_of(tensor, request.transposed), *request.details)
    with _created(path) as file:
        if isinstance(answer, bytes):
            file.write(answer)
        else:
            np.save(file, answer)
