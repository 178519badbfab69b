"""A table's text, split into cells by pandas, and what each cell holds."""

import io
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import FP64
from floatviz.exact.parsing import list_reader
from floatviz.exact.rounding import round_number
from floatviz.inputs.patterns import PATTERN
from floatviz.inputs.reading import SEPARATORS, Mask, Question
from floatviz.simulate.arrays import Floats

MAX_TABLE_CELLS = 5_000_000
MAX_COLUMNS = 65_536  # pandas takes as long over a column as over a hundred cells
MAX_UNUSUAL_CELLS = 100_000  # such as 1/3 or 5%, which take a hundred times as long to read

Grid = NDArray[Any]


class Kind(IntEnum):
    EMPTY = auto()
    MISSING = auto()
    NUMBER = auto()
    HEX = auto()
    ALMOST_NUMBER = auto()  # such as $5, 12 ms, tensor(1.5), about 1.5 or #DIV/0!
    TOTAL = auto()
    WORD = auto()


# Narrower than what can be typed: in a table, “e” is a heading and 1.2.2024 is a date.
_NOT_A_DATE = r"(?!\d\d?\.\d\d?\.\d)"
_NUMERAL = re.compile(
    rf"""{_NOT_A_DATE} [-+−–－]?
         (?: [.,]?\d[\d.．,'’_\s]*+ (?:[ed^][-+−]?\d+ | /\d+ | %)? | 0x[\da-f.]+(?:p[-+]?\d+)?
           | inf(?:inity)? | ∞ | nan )""",
    re.VERBOSE | re.IGNORECASE,
)
_OTHER = re.compile(  # each group is named after a Kind
    rf"""(?P<EMPTY> [-–—]? )
       | (?P<MISSING> \#?n/?a | <na> | null | none | [.?] )
       | (?P<ALMOST_NUMBER>
             {_NOT_A_DATE} (?:[\w.]+\()? \W*+ \d[\d.,\s\ufffd]*+ (?:e[-+]?\d+)? \D{{0,8}}
           | [a-z.]+\ -?\d+[.,]\d+ | \#[a-z/0]+[!?] )
       | (?P<TOTAL> (?:grand\ |sub-?)? (?:totals?|sum|mean|average) :? )""",
    re.VERBOSE | re.IGNORECASE,
)
_ONE_NUMBER = re.compile(
    r"[-+−]?(?:\d+|[1-9]\d{0,2}(?:[., ]\d{3})+)(?:[.,]\d+)?(?:[eE][-+]?\d+)?%?"
)
_COULD_BE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:'\d{3})+(?:\.\d*)?")
_QUOTED = re.compile(r'"[^"]*"')


@dataclass(frozen=True)
class Cells:
    """Three grids of one shape. A value is NaN unless its cell is a NUMBER."""

    texts: Grid
    values: Floats
    kinds: Grid
    split: str
    decimal: str

    @classmethod
    def of(cls, texts: Grid, split: str, decimal: str) -> "Cells":
        decimal = decimal or _decimal_mark(texts.flat, split)
        return cls(texts, *_read(texts, decimal), split, decimal)

    @cached_property
    def filled(self) -> Mask:
        return self.kinds != Kind.EMPTY

    @cached_property
    def blank_rows(self) -> Mask:
        return np.logical_not(self.filled.any(axis=1))

    @cached_property
    def numbers(self) -> Mask:
        return (self.kinds == Kind.NUMBER) | (self.kinds == Kind.HEX)

    @cached_property
    def numeric(self) -> Mask:
        """The numbers, and what may have been meant as one."""
        return self.numbers | (self.kinds == Kind.ALMOST_NUMBER)

    @cached_property
    def words(self) -> Mask:
        return self.filled & ~self.numbers & (self.kinds != Kind.MISSING)


def lines_of(text: str) -> list[str]:
    if max(text.count("\n"), text.count("\r")) > MAX_TABLE_CELLS:
        raise _too_many_cells()
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n\x1a").split("\n")


def find_separator(lines: list[str]) -> str:
    """The first separator that half of the lines with digits have, unless it may be in a number."""
    head = [_QUOTED.sub('"0"', line[:2000]).strip() for line in lines[:200]]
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


def width_of(line: str, split: str) -> int:
    """How many cells a line has, or more if separators are quoted."""
    if split == "spaces":
        return len(line.split())
    return line.count(SEPARATORS[split]) + 1 if split in SEPARATORS else 1


def split_cells(lines: list[str], split: str) -> Grid:
    """The text of every cell. Short rows are filled up with empty cells."""
    width = max(1, *(width_of(line, split) for line in lines))
    if len(lines) * width > MAX_TABLE_CELLS:
        raise _too_many_cells()
    if len(lines) == 1 and width > 1 and '"' not in lines[0]:
        # pandas reads one long column far faster than one long row.
        cells = lines[0].split(None if split == "spaces" else SEPARATORS[split])
        return split_cells(cells, "nothing").T
    if width > MAX_COLUMNS:
        raise InputError(f"A table can have up to {MAX_COLUMNS:,} columns. Save more as .npy.")
    try:
        return pd.read_csv(
            io.BytesIO("\n".join([*lines, ""]).encode()),
            sep=r"\s+" if split == "spaces" else SEPARATORS.get(split, "\x1f"),
            names=range(width),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).to_numpy()
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise Question(f"This cannot be read as a table. Is a quote left open? {error}") from None


def _too_many_cells() -> InputError:
    return InputError(f"A table can have up to {MAX_TABLE_CELLS:,} cells. Save more as .npy.")


def _decimal_mark(cells: Iterable[str], split: str) -> str:
    """The mark of the first number that leaves no doubt: `0,5` does, and `1,234` does not."""
    doubtful = ""
    for cell in cells:
        if not ("." in cell or "," in cell) or not _NUMERAL.fullmatch(cell := cell.strip()):
            continue
        if not _COULD_BE_THOUSANDS.fullmatch(cell):
            *others, last = re.findall(r"[.,]", cell)
            decimal_commas = last == "." if last in others else last == ","  # 1.234.567, or 0,5
            return "comma" if decimal_commas else "point"
        if "," in cell or split == "semicolons":
            doubtful = doubtful or cell
    if doubtful:
        with_point = doubtful.replace(",", "")
        with_comma = doubtful.replace(".", "").replace(",", ".")
        raise Question(
            f"{quoted(doubtful)} is ambiguous. Does it mean {with_point} or {with_comma}?",
            {with_point: {"decimal": "point"}, with_comma: {"decimal": "comma"}},
        )
    return "point"


def _read(texts: Grid, decimal: str) -> tuple[Floats, Grid]:
    cells = texts.T.flat  # in the order in which pandas stores them
    plain = cells if decimal == "point" else (_respelled(cell, decimal) for cell in cells)
    values = np.fromiter(map(_plain_value, plain), float).reshape(texts.T.shape).T
    kinds = np.full(texts.shape, Kind.NUMBER, np.uint8)
    unusual = np.isnan(values)
    places, distinct = pd.factorize(texts[unusual])
    distinct_values, distinct_kinds = _read_unusual([cell.strip() for cell in distinct], decimal)
    values[unusual], kinds[unusual] = distinct_values[places], distinct_kinds[places]
    return values, kinds


def _plain_value(cell: str) -> float:
    try:
        return float(cell)  # which rounds once, from the exact decimal
    except ValueError:
        return math.nan


def _respelled(cell: str, decimal: str) -> str:
    """With a decimal point, and with apostrophes between thousands, which cannot be mistaken."""
    if decimal == "comma":
        return cell.replace(".", "'").replace(",", ".")
    return cell.replace(",", "'")


def _read_unusual(cells: list[str], decimal: str) -> tuple[Floats, Grid]:
    values, kinds = np.full(len(cells), np.nan), np.full(len(cells), Kind.NUMBER)
    read_exactly, numerals = list_reader(), 0
    for place, cell in enumerate(cells):
        if not _NUMERAL.fullmatch(cell):
            other = _OTHER.fullmatch(cell)
            kinds[place] = Kind[str(other.lastgroup)] if other else Kind.WORD
        elif _GROUPED.fullmatch(cell := _respelled(cell, decimal)):
            values[place] = float(cell.replace("'", ""))
        elif (numerals := numerals + 1) > MAX_UNUSUAL_CELLS:
            raise InputError(f"Over {MAX_UNUSUAL_CELLS:,} of these cells are not plain decimals.")
        elif PATTERN.fullmatch(cell):
            kinds[place] = Kind.HEX
        else:
            try:
                values[place] = float(round_number(read_exactly(cell), FP64))
            except InputError:
                kinds[place] = Kind.ALMOST_NUMBER
    return values, kinds
