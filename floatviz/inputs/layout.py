"""Which rows and columns of a table are its data: all that have a number in them.

The exceptions say what they are: comments, totals, an index, and years above the columns.
A row that only may be one of those is asked about.
"""

import re

import numpy as np
import pyarrow.compute as pc

from floatviz.exact.errors import quoted
from floatviz.inputs.cells import Cells, Kind
from floatviz.inputs.reading import Mask, Question, without

_COMMENT = r"^#([ #]|$)"  # but not #1, nor a spreadsheet's #DIV/0!
_INDEX_HEADING = re.compile(r"|#|unnamed: 0|index|idx|id|row|n[or]\.?|step|epoch", re.IGNORECASE)


def data_rows(cells: Cells) -> Mask:
    is_comment = np.asarray(pc.match_substring_regex(cells.texts.column, _COMMENT))
    usable = ~cells.blank_rows & ~is_comment[cells.texts.places[:, 0]]
    has_text = (cells.words & ~cells.numeric).any(axis=1)
    is_data = usable & (cells.numbers.any(axis=1) | ~has_text)
    # Text above the first such row is a heading, and text below the last is a footnote.
    rows = usable & np.maximum.accumulate(is_data) & np.maximum.accumulate(is_data[::-1])[::-1]
    totals = (cells.kinds == Kind.TOTAL).any(axis=1)
    if (is_data & ~totals).any():
        rows &= ~totals
    if rows.sum() > 1 and _starts_with_headings(cells, rows):
        rows[rows.argmax()] = False
    if rows.sum() > 3 and _ends_with_its_sum(cells, rows):
        last = np.flatnonzero(rows)[-1]
        raise _row_question(
            cells, rows, last, "is the sum of the rows above. Is it a total", "A total"
        )
    return rows


def _starts_with_headings(cells: Cells, rows: Mask) -> bool:
    """Whether the first row of numbers names the columns, as 2020, 2021 or 0, 1, 2 may."""
    first, *below = np.flatnonzero(rows)[:20]
    columns = cells.numbers[first]
    texts = [text.strip() for text in cells.texts[first, columns]]
    if not texts or not all(map(str.isdecimal, texts)):
        return False
    if len(texts) > 1 and cells.words[:first, columns].all(axis=1).any():
        return False  # they have names already
    values, rest = cells.values[first, columns], cells.values[np.ix_(below, columns)]
    are_years = np.isin(values, range(1900, 2101)).all() and not (abs(rest - 2000) <= 100).all()
    has_corner = not columns[0] and cells.filled[below, 0].all()
    has_blank_corner = has_corner and not cells.filled[first, 0]
    are_places = np.array_equal(values, range(len(values))) and (len(texts) > 1 or has_blank_corner)
    if has_corner and (are_years or are_places):
        return True
    above_fractions = len(set(values)) > 1 and (np.modf(rest)[0] > 0).any()
    if are_years or are_places or has_blank_corner or (has_corner and above_fractions):
        doubt = f"holds {quoted(', '.join(texts))}. Is it headings"
        raise _row_question(cells, rows, first, doubt, "Headings")
    return False


def _ends_with_its_sum(cells: Cells, rows: Mask) -> bool:
    columns = cells.numbers[np.flatnonzero(rows)[-1]]
    values = cells.values[np.ix_(rows, columns)]
    above, last = values[:-1], values[-1]
    with np.errstate(all="ignore"):
        misses = abs(np.nansum(above, axis=0) / last - 1)[last != 0]
    return bool(np.count_nonzero(above) > len(last) and len(misses) and (misses < 1e-4).all())


def _row_question(cells: Cells, rows: Mask, row: int, doubt: str, other_answer: str) -> Question:
    rows = rows | cells.blank_rows  # which are never taken, and would only lengthen the answers
    answers = {other_answer: {"rows": without(rows, row)}, "Data": {"rows": without(rows)}}
    return Question(f"Row {row + 1:,} {doubt}, or data?", answers)


def data_columns(cells: Cells, rows: Mask) -> Mask:
    columns = np.asarray(cells.numeric[rows].any(axis=0))
    heading = heading_row(cells, rows)
    if heading is not None and columns.sum() > 1:
        first, last = np.flatnonzero(columns)[[0, -1]]
        columns[first] = not _INDEX_HEADING.fullmatch(cells.texts[heading, first].strip())
        if columns.sum() > 2:
            columns[last] = cells.kinds[heading, last] != Kind.TOTAL
    return columns


def heading_row(cells: Cells, rows: Mask) -> int | None:
    """The nearest row above the data that reaches its last column, which a title does not."""
    last_column = np.flatnonzero(cells.filled[rows].any(axis=0))[-1]
    above = cells.filled[: rows.argmax()]
    reaches = above[:, last_column]
    if cells.split == "spaces":  # where the words of a comment or a long title are cells too
        is_comment = np.array(cells.texts[: len(above), 0], object) == "#"
        reaches = reaches & ~is_comment & ~above[:, last_column + 1 :].any(axis=1)
    return int(np.flatnonzero(reaches)[-1]) if reaches.any() else None
