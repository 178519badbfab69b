"""A table's bytes, split into cells."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from floatviz.exact.errors import InputError, quoted
from floatviz.inputs.reading import SEPARATORS, Question

MAX_TABLE_CELLS = 5_000_000
MAX_COLUMNS = 65_536

_BATCH_CELLS = 50_000
_ONE_NUMBER = re.compile(
    r"[-+−]?(?:\d+|[1-9]\d{0,2}(?:[., ]\d{3})+)(?:[.,]\d+)?(?:[eE][-+]?\d+)?%?"
)
_QUOTED = re.compile(r'"[^"]*"')


@dataclass(frozen=True)
class Texts:
    """The text of every cell, indexed like a matrix. Short rows end in empty cells.

    They lie in one Arrow column, so that a wide table costs no more than a tall one.
    """

    column: pa.ChunkedArray
    places: NDArray[np.int32]  # of each cell in that column
    widths: NDArray[np.int32]  # of each row, as it was written

    def __getitem__(self, index: Any) -> Any:
        places = self.places[index]
        if places.ndim == 0:
            return self.column[places].as_py()
        return [self.column[place].as_py() for place in places]

    @classmethod
    def of(cls, batches: list[pa.ListArray]) -> "Texts":
        widths = np.concatenate([batch.value_lengths() for batch in batches])
        column = pa.chunked_array([*(batch.flatten() for batch in batches), [""]], pa.string())
        is_written = np.arange(max(widths.max(), 1)) < widths[:, None]
        places = np.full(is_written.shape, len(column) - 1, np.int32)
        places[is_written] = np.arange(len(column) - 1)
        return cls(column, places, widths)


def lines_of(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace")


def find_separator(lines: list[str]) -> str:
    """The first separator that half of the lines with digits have, unless it may be in a number."""
    head = [_QUOTED.sub('"0"', line[:2000]).strip() for line in lines]
    head = [line for line in head if line and not line.startswith("# ")]
    data = [line for line in head if re.search(r"(?<![\w.])\.?\d", line)] or head
    for name, separator in SEPARATORS.items():
        split = [line for line in data if separator in line]
        if not split or 2 * len(split) < len(data):
            continue
        numbers = [line for line in split if _ONE_NUMBER.fullmatch(line)]
        if len(numbers) == len(split) and separator not in "".join(head[: head.index(split[0])]):
            raise Question(
                f"Is {quoted(split[0])} one number, or do {name} separate the columns?",
                {"One number": {"split": "nothing"}, "Columns": {"split": name}},
            )
        return name
    return "nothing"


def split_cells(data: bytes, split: str, progress: Callable[[float], object]) -> Texts:
    height, lines = 1 + max(data.count(b"\n"), data.count(b"\r")), lines_of(data)
    _check_size(height, 1)
    separator, width = SEPARATORS.get(split, "\0"), 1  # no text file holds a NUL
    if split == "spaces":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        width = max((len(line.split(None, MAX_TABLE_CELLS)) for line in lines_of(data)), default=1)
    elif split != "nothing":
        width += max((line.count(separator) for line in lines_of(data)), default=0)
    _check_size(height, width)
    # The blank line at the end becomes a row of its own, unless an open quote swallows it.
    rows = csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    batches: list[pa.ListArray] = []
    try:
        while batch := list(islice(rows, 1 + _BATCH_CELLS // max(width, 1))):
            batches.append(pa.array(batch, pa.list_(pa.string())))
            progress(rows.line_num / (height + 1))
    except csv.Error as error:
        raise Question(f"This cannot be read as a table. Is a quote left open? {error}.") from None
    if len(batches[-1][-1]):
        raise Question("This cannot be read as a table. Is a quote left open?")
    if data:
        batches[-1] = batches[-1][:-1]
    return Texts.of(batches)


def _check_size(height: int, width: int) -> None:
    if height * width > MAX_TABLE_CELLS:
        raise InputError(f"A table can have up to {MAX_TABLE_CELLS:,} cells. Save more as .npy.")
    if height > 1 and width > MAX_COLUMNS:
        raise InputError(f"A table can have up to {MAX_COLUMNS:,} columns. Save more as .npy.")
