"""What each cell of a table holds. Arrow does the work, on many cells at a time."""

import re
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import FP64
from floatviz.exact.parsing import list_reader
from floatviz.exact.results import worked_once
from floatviz.exact.rounding import round_number
from floatviz.inputs.patterns import PATTERN
from floatviz.inputs.reading import Mask, Question
from floatviz.inputs.splitting import Texts
from floatviz.simulate.arrays import Floats

MAX_UNUSUAL_CELLS = 100_000  # such as 1/3 or 5%, which take a hundred times as long to read


class Kind(IntEnum):
    EMPTY = auto()
    MISSING = auto()
    NUMBER = auto()
    HEX = auto()
    ALMOST_NUMBER = auto()  # such as $5, 12 ms, tensor(1.5), about 1.5 or #DIV/0!
    TOTAL = auto()
    WORD = auto()


# These patterns are in RE2's syntax, where \d and \w are ASCII only.
_PLAIN = r"[-+]?(([1-9]\d{0,2}('\d{3})+(\.\d*)?)|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?|nan)"
_COULD_BE_THOUSANDS = r"[-+−]?[1-9]\d{0,2}[.,]\d{3}"
_DATE = r"\d\d?\.\d\d?\.\d.*"
# Narrower than what can be typed: in a table, “e” is a heading.
_NUMERAL = (
    r"[-+−–－]?([.,]?\p{Nd}[\p{Nd}.．,'’_\s\pZ]*([ed^][-+−]?\d+|/\d+|%)?"
    r"|0x[\da-f.]+(p[-+]?\d+)?|inf(inity)?|∞|nan)"
)
_KINDS = (  # the first that matches, or else a WORD
    (Kind.WORD, _DATE),
    (Kind.NUMBER, _NUMERAL),
    (Kind.EMPTY, r"[-–—]?"),
    (Kind.MISSING, r"#?n/?a|<na>|null|none|[.?]"),
    (Kind.ALMOST_NUMBER, r"([\w.]+\()?[^\pL\d_]*\d[\d.,\s\pZ\x{fffd}]*(e[-+]?\d+)?\D{0,8}"),
    (Kind.ALMOST_NUMBER, r"[a-z.]+ -?\d+[.,]\d+|#[a-z/0]+[!?]"),
    (Kind.TOTAL, r"(grand |sub-?)?(totals?|sum|mean|average):?"),
)


@dataclass(frozen=True)
class Cells:
    """Three grids of one shape. A value is NaN unless its cell is a NUMBER."""

    texts: Texts
    values: Floats
    kinds: NDArray[np.uint8]
    split: str
    decimal: str

    @classmethod
    def of(cls, texts: Texts, split: str, decimal: str) -> "Cells":
        decimal = decimal or _decimal_mark(texts.column, split)
        values, kinds = _read(texts.column, decimal)
        return cls(texts, values[texts.places], kinds[texts.places], split, decimal)

    @worked_once
    def filled(self) -> Mask:
        return self.kinds != Kind.EMPTY

    @worked_once
    def blank_rows(self) -> Mask:
        return np.logical_not(self.filled.any(axis=1))

    @worked_once
    def numbers(self) -> Mask:
        return (self.kinds == Kind.NUMBER) | (self.kinds == Kind.HEX)

    @worked_once
    def numeric(self) -> Mask:
        """The numbers, and what may have been meant as one."""
        return self.numbers | (self.kinds == Kind.ALMOST_NUMBER)

    @worked_once
    def words(self) -> Mask:
        return self.filled & ~self.numbers & (self.kinds != Kind.MISSING)


def _match(cells: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(cells, f"(?is)^({pattern})$"))


def _decimal_mark(column: pa.ChunkedArray, split: str) -> str:
    """The mark of the first number that leaves no doubt: `0,5` does, and `1,234` does not."""
    doubtful = ""
    for cells in column.chunks:
        cells = pc.utf8_trim_whitespace(cells.filter(pc.match_substring_regex(cells, "[.,]")))
        cells = cells.filter(_match(cells, _NUMERAL) & ~_match(cells, _DATE))
        if telling := cells.filter(~_match(cells, _COULD_BE_THOUSANDS)):
            *others, last = re.findall(r"[.,]", telling[0].as_py())
            decimal_commas = last == "." if last in others else last == ","  # 1.234.567, or 0,5
            return "comma" if decimal_commas else "point"
        if split != "semicolons":
            cells = cells.filter(pc.match_substring(cells, ","))
        if cells and not doubtful:
            doubtful = cells[0].as_py()
    if doubtful:
        with_point = doubtful.replace(",", "")
        with_comma = doubtful.replace(".", "").replace(",", ".")
        raise Question(
            f"{quoted(doubtful)} is ambiguous. Does it mean {with_point} or {with_comma}?",
            {with_point: {"decimal": "point"}, with_comma: {"decimal": "comma"}},
        )
    return "point"


def _read(column: pa.ChunkedArray, decimal: str) -> tuple[Floats, NDArray[np.uint8]]:
    values = np.concatenate([_plain_values(cells, decimal) for cells in column.chunks])
    kinds, unusual = np.full(len(column), Kind.NUMBER, np.uint8), np.isnan(values)
    distinct = column.filter(unusual).combine_chunks().dictionary_encode()
    distinct_values, distinct_kinds = _read_unusual(distinct.dictionary, decimal)
    places = np.asarray(distinct.indices)
    values[unusual], kinds[unusual] = distinct_values[places], distinct_kinds[places]
    return values, kinds


def _plain_values(cells: pa.Array, decimal: str) -> Floats:
    """Each plain decimal, rounded once from its exact value, and NaN for every other cell."""
    cells = _respelled(cells, decimal)
    plain = pc.if_else(_match(cells, _PLAIN), cells, None)
    return np.asarray(_replaced(plain, "'", "").cast(pa.float64()))


def _respelled(cells: pa.Array, decimal: str) -> pa.Array:
    """With a decimal point, and with apostrophes between thousands, which cannot be mistaken."""
    cells = pc.utf8_trim_whitespace(cells)
    if decimal == "comma":
        return _replaced(_replaced(cells, ".", "'"), ",", ".")
    return _replaced(cells, ",", "'")


def _replaced(cells: pa.Array, old: str, new: str) -> pa.Array:
    *_, characters = cells.buffers()
    # Looking through all the bytes at once is many times as fast as replacing in each cell.
    return pc.replace_substring(cells, old, new) if old.encode() in bytes(characters) else cells


def _read_unusual(cells: pa.Array, decimal: str) -> tuple[Floats, NDArray[np.int_]]:
    cells = pc.utf8_trim_whitespace(cells)
    matches = [_match(cells, pattern) for _, pattern in _KINDS]
    kinds = np.select(matches, [kind for kind, _ in _KINDS], Kind.WORD)
    numerals = np.flatnonzero(kinds == Kind.NUMBER)
    if len(numerals) > MAX_UNUSUAL_CELLS:
        raise InputError(f"Over {MAX_UNUSUAL_CELLS:,} of these cells are not plain decimals.")
    values, read_exactly = np.full(len(cells), np.nan), list_reader()
    texts = _respelled(cells.take(numerals), decimal).to_pylist()
    for place, text in zip(numerals, texts, strict=True):
        if PATTERN.fullmatch(text):
            kinds[place] = Kind.HEX
            continue
        try:
            values[place] = float(round_number(read_exactly(text), FP64))
        except InputError:
            kinds[place] = Kind.ALMOST_NUMBER
    return values, kinds
