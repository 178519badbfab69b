"""CSV and TSV: the numbers in the chosen cells, and an account of what was left out."""

from collections.abc import Callable
from itertools import islice

import numpy as np
import pyarrow as pa

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import FP64, get_format
from floatviz.exact.rounding import round_number
from floatviz.exact.words import counted, listed
from floatviz.inputs import layout
from floatviz.inputs.cells import Cells, Kind
from floatviz.inputs.patterns import INTEGERS, likely_formats, read_pattern
from floatviz.inputs.reading import (
    Cell,
    Excerpt,
    Mask,
    Question,
    Reading,
    read_spans,
    without,
    write_spans,
)
from floatviz.inputs.splitting import Texts, find_separator, lines_of, split_cells
from floatviz.inputs.tensors import InMemory, Tensor
from floatviz.simulate.arrays import Floats

SHOWN_COLUMNS = 12

_HEAD_LINES = 200  # which decide the separator


def read_table(data: bytes, reading: Reading, progress: Callable[[float], object]) -> Tensor:
    """The table's numbers, with a note and an excerpt that show which cells they came from."""
    data = data.rstrip(b"\r\n\x1a")
    head = [line.rstrip("\n") for line in islice(lines_of(data), _HEAD_LINES)] or [""]
    texts = Texts.of([pa.array([[line[:2000]] for line in head])])  # shown until they are split
    try:
        split = reading.split or find_separator(head)
        texts = split_cells(data, split, progress)
        cells = Cells.of(texts, split, reading.decimal)
        rows, columns = _chosen(cells, reading)
        if not reading.words:
            _check_words(cells, rows, columns)
        if not reading.columns:
            _check_lengths(cells, rows, columns)
        return _taken(cells, rows, columns, reading)
    except Question as question:
        question.excerpt = _excerpt(texts, np.zeros(texts.places.shape, bool))
        raise


def _chosen(cells: Cells, reading: Reading) -> tuple[Mask, Mask]:
    height, width = cells.kinds.shape
    if reading.rows:
        rows = read_spans(reading.rows, height, "row") & ~cells.blank_rows
    else:
        rows = layout.data_rows(cells)
    if not cells.numeric[rows].any():
        raise Question("No numbers were found in these rows.")
    if reading.columns:
        return rows, read_spans(reading.columns, width, "column")
    return rows, layout.data_columns(cells, rows)


def _check_lengths(cells: Cells, rows: Mask, columns: Mask) -> None:
    usual = cells.texts.widths[: rows.argmax() + 1].max()
    if (too_long := rows & cells.numbers[:, usual:].any(axis=1)).any():
        raise Question(
            f"Row {too_long.argmax() + 1:,} has more than the first row's {counted(usual, 'cell')}."
            " Is there a separator inside a number?",
            {"Take all the cells": {"columns": without(columns)}},
        )


def _taken(cells: Cells, rows: Mask, columns: Mask, reading: Reading) -> Tensor:
    taken = np.outer(rows, columns)
    if not (taken & cells.numbers).any():
        raise Question("No numbers were found in these cells.")
    values, dtype, note = cells.values[taken], "float64", _account(cells, rows, columns)
    if (gaps := taken & ~cells.numbers).any():
        count = counted(gaps.sum(), "cell")
        note += f" Read {count} with no number as NaN, starting at {_first(gaps)}."
    if (patterns := taken & (cells.kinds == Kind.HEX)).any():
        values[patterns[taken]] = _patterns(cells.texts, patterns, reading.hex)
        meaning = "whole numbers"
        if reading.hex != INTEGERS:
            meaning = f"the bits of {get_format(reading.hex)}"
            if patterns.sum() == (taken & cells.numbers).sum():
                dtype = get_format(reading.hex).name
        note += f" Read hex as {meaning}."
    if rows.sum() > 1 and columns.sum() > 1:
        values = values.reshape(rows.sum(), -1)
    return Tensor(values.shape, dtype, InMemory(values), note, _excerpt(cells.texts, taken))


def _check_words(cells: Cells, rows: Mask, columns: Mask) -> None:
    words = np.outer(rows, columns) & cells.words
    if not words.any():
        return
    row, column = divmod(int(words.argmax()), len(columns))
    answers = {}
    span = rows | cells.blank_rows
    if rows[row + 1 :].any() and not words[row + 1 :].any() and not cells.numbers[row].any():
        answers[f"Start below row {row + 1:,}"] = {"rows": without(span, slice(row + 1))}
    if rows.sum() > 1 and (row == rows.argmax() or words[:, column].sum() == 1):
        answers[f"Leave out row {row + 1:,}"] = {"rows": without(span, row)}
    if columns.sum() > 1:
        answers[f"Leave out column {column + 1:,}"] = {"columns": without(columns, column)}
    raise Question(
        f"At {_first(words)}, {quoted(cells.texts[row, column].strip())} is not a plain number "
        f"with a decimal {cells.decimal}. Mend the file, or say what to do with it.",
        answers | {"Read such cells as NaN": {"words": "nan"}},
    )


def _patterns(every_text: Texts, patterns: Mask, meaning: str) -> Floats:
    written = every_text.column.take(every_text.places[patterns])
    distinct = written.combine_chunks().dictionary_encode()
    texts = [cell.strip() for cell in distinct.dictionary.to_pylist()]
    answers = {f"Bits of {name}": {"hex": name} for name in likely_formats(texts)}
    answers["Whole numbers"] = {"hex": INTEGERS}
    if not meaning:
        raise Question(f"Is {quoted(texts[0])} the bits of a float, or a whole number?", answers)
    try:
        values = [float(round_number(read_pattern(text, meaning), FP64)) for text in texts]
    except InputError as error:
        raise Question(str(error), answers) from None
    return np.array(values)[distinct.indices]


def _account(cells: Cells, rows: Mask, columns: Mask) -> str:
    """What was taken, then each column that was not, and each row with a number that was not."""
    account = f"Took {_named('row', rows, most=6)} of {_named('column', columns, most=6)}"
    if cells.split != "nothing":
        account += f", split at {cells.split}"
    if cells.decimal == "comma":
        account += ", with decimal commas"
    if (other_columns := ~columns & cells.filled[rows].any(axis=0)).any():
        heading = layout.heading_row(cells, rows)
        names = [] if heading is None else cells.texts[heading, np.flatnonzero(other_columns)[:6]]
        account += f". Left out {_named('column', other_columns, len(columns))}{_such_as(names)}"
    if (other_rows := ~rows & cells.numeric.any(axis=1)).any():
        starts = [
            cells.texts[row, cells.filled[row].argmax()] for row in np.flatnonzero(other_rows)[:6]
        ]
        account += f". Left out {_named('row', other_rows, 6)}{_such_as(starts, 'starting ')}"
    return f"{account}."


def _named(noun: str, chosen: Mask, most: int) -> str:
    """`row 3` or `rows 2-9 and 12`. Past `most` spans, only their count and their ends."""
    spans = write_spans(chosen)
    if len(spans) > most:
        first, last = np.flatnonzero(chosen)[[0, -1]] + 1
        return f"{counted(chosen.sum(), noun)} between {first} and {last}"
    return f"{noun} {spans[0]}" if chosen.sum() == 1 else f"{noun}s {listed(spans)}"


def _such_as(names: list[str], lead: str = "") -> str:
    shown = [quoted(name.strip(), 20) for name in names[:5] if name.strip()]
    if shown and len(names) > 5:
        shown.append("…")
    return f" ({lead}{', '.join(shown)})" if shown else ""


def _first(marked: Mask) -> str:
    row, column = divmod(int(marked.argmax()), marked.shape[1])
    return f"row {row + 1:,}, column {column + 1:,}"


def _excerpt(texts: Texts, taken: Mask) -> Excerpt:
    """The rows around the start of the data, and the last row, where a total would be."""
    start, last = max(0, int(taken.any(axis=1).argmax()) - 2), len(taken) - 1
    near = [
        row
        for row in range(start, min(last, start + 20))
        if "".join(texts[row, :SHOWN_COLUMNS]).strip() or taken[row].any()
    ]
    rows = []
    for row in [*near[:4], last]:
        shown = zip(texts[row, :SHOWN_COLUMNS], taken[row], strict=False)
        rows.append((row + 1, tuple(Cell(text[:60], bool(is_taken)) for text, is_taken in shown)))
    return Excerpt(tuple(rows), taken.shape[1])
