"""Pasted numbers: typed lists, spreadsheet cells, and what Python, numpy and torch print."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import FP64, Format, get_format
from floatviz.exact.parsing import list_reader, plain_symbols
from floatviz.exact.values import Value, from_float
from floatviz.exact.words import listed
from floatviz.inputs.patterns import INTEGERS, PATTERN, likely_formats, read_pattern
from floatviz.inputs.tensors import InMemory, Tensor
from floatviz.simulate.rounding import round_array

MAX_PASTED_CHARACTERS = 2_000_000
MAX_PASTED_VALUES = 100_000
MAX_DIMENSIONS = 16

# What a printout or a line of code puts around its numbers.
_WRAPPING = re.compile(
    r"""^\s{0,80}(?:>>>|Out\[\d+\]:|Parameter\ containing:|[a-z_][\w.]{0,80}\s?=)
      | \bdtype\s?=\s?[\w.'"]+
      | ,\s{0,200}[a-z_]{1,20}\s?=\s?(?:\([\d,\ ]{0,200}\)|<[^>]{0,200}>|[\w.:'"]+)  # device=…
      | \b(?:[a-z]{1,9}\.){0,2}(?:tensor|(?:as|nd)?array|matrix|b?float\d*|u?int\d+|c)(?=\()""",
    re.VERBOSE | re.IGNORECASE,
)
_PRINTOUT = re.compile(
    r"""(?: \#.*\n | (?!\#)[^\d\n]*\n )*?  # comments, and lines with no digit
        [ \t]*+ (?:[\w.]++\ ?=\ ?)? (?: [\w.]{0,12}(?:tensor|array|matrix|float\d+)\( | [\[{] )
        [\s\[({]*+ [-+−]? (?:\.?\d|nan|inf)""",
    re.VERBOSE | re.IGNORECASE,
)
_TYPE = re.compile(r"""\bdtype ?= ?['"]?([\w.]+)|\.(b?float\d+|u?int\d+)\(""")
_SPACE_WITHIN_NUMBER = re.compile(
    r"""(?<=[*/^])\ (?=\S) | (?<=\S)\ (?=[*/^%]|[-+]\ |x\ ?(?:10|2)\^) | (?<=\ [-+x])\ (?=\S)
      | (?<=\d)[\u00a0\u2009\u202f](?=\d{3}(?!\d))  # the spaces that group thousands""",
    re.VERBOSE,
)
_BRACKETED_POWER = re.compile(r"\^[({]([-+]?\d+)[)}]")
_ONE_NUMBER = re.compile(
    r"[-+]?(?:\d+,\d+(?:e[-+]?\d+)?|\d{1,3}(?:\.\d{3})+,\d+|[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?)%?",
    re.IGNORECASE,
)
_CLOSERS = {"[": "]", "(": ")", "{": "}"}


def read_pasted(text: str, most: int = MAX_PASTED_VALUES) -> NDArray[Any]:
    """The exact value of each number, in an array that has the shape of the text.

    It has at least one dimension. If the text names a float type, the values are that type's.
    Raises InputError if the text is not numbers, is ambiguous, or has more than `most` of them.
    """
    values, format = _read(text, most)
    if format is None:
        return values
    return np.asarray(np.frompyfunc(from_float, 1, 1)(round_array(values, format)))


def pasted_tensor(text: str) -> Tensor:
    """The numbers in the float type that the text names, or else in fp64."""
    values, format = _read(text, MAX_PASTED_VALUES)
    stored = round_array(values, format or FP64)
    if not format:
        return Tensor.of(stored)
    note = f"That is the printout's own type, so each number was read as the nearest {format}."
    return Tensor(stored.shape, format.name, InMemory(stored), note)


def is_printout(text: str) -> bool:
    """Whether a file's first number is inside a bracket that opens its line, as in no table."""
    return bool(_PRINTOUT.match(text))


def _read(text: str, most: int) -> tuple[NDArray[Any], Format | None]:
    items, (type_name, format) = _items(text, most), _named_type(text)
    patterns = [item for item in items.flat if PATTERN.fullmatch(item)]
    if patterns and not type_name:
        likely = [f"“dtype={name}”" for name in likely_formats(patterns)] or ["a dtype"]
        raise InputError(
            f"Is {quoted(patterns[0])} the bits of a float, or a whole number? After the numbers, "
            f"add {listed(likely, 'or')} for bits, or “dtype=int” for whole numbers."
        )
    read_number = list_reader()

    def read(item: str) -> Value:
        if patterns and PATTERN.fullmatch(item):
            return read_pattern(item, format.name if format else INTEGERS)
        return read_number(item)

    return np.asarray(np.frompyfunc(read, 1, 1)(items)), format


def _named_type(text: str) -> tuple[str, Format | None]:
    """The one type that a printout gives its numbers, if any, and its format if it is a float."""
    names = {"".join(groups) for groups in _TYPE.findall(text)}
    if not names and "tensor(" in text and re.search(r"\d\.", text):
        names = {"float32"}  # torch names every type but this
    if len(names) != 1:
        return "", None
    (name,) = names
    if name == "float":  # Python's own, unlike torch.float
        return name, FP64
    if re.search(r"int|long|short|bool|object", name):
        return name, None
    return name, get_format(name)


def _items(text: str, most: int) -> NDArray[Any]:
    """The text of each number."""
    if len(text) > MAX_PASTED_CHARACTERS:
        raise InputError(
            f"A list or a printout can have up to {MAX_PASTED_CHARACTERS:,} characters; "
            f"this has {len(text):,}."
        )
    if "..." in text or "…" in text:
        raise InputError(
            "This was shortened with “...” when it was printed, so values are missing. "
            "Paste the output of print(x.tolist()), which is complete."
        )
    text = re.sub(r"(?m)^```\w*\r?$|(?<!\S)# .*", "", plain_symbols(text))  # fences and comments
    text = _SPACE_WITHIN_NUMBER.sub("", _WRAPPING.sub("", text))
    text = re.sub(r"""(?<!\d)'|'(?!\d)|["`]""", "", _BRACKETED_POWER.sub(r"^\1", text))
    if gap := re.search(r"(?:([,;]) *\1|\A,) *[^\s,;]", text):
        raise InputError(f"A number is missing at {quoted(text[gap.start() :], 20)}.")
    nested = _nested(text) if re.search(r"[][(){}]", text) else _lines(text)
    try:
        items = np.array(nested, object)
    except ValueError:
        raise _ragged() from None
    if not all(isinstance(item, str) for item in items.flat):
        raise _ragged()
    zeros = re.search(r"(?<!\d)\d++,(0\d++)", text)  # as in [1,000]
    if zeros and any(item.startswith(zeros[1]) for item in items.flat):
        raise _ambiguous(zeros[0])
    if not items.size:
        raise InputError("Paste some numbers, such as 0.1, 0.2, 0.3.")
    if items.size > most:
        raise InputError(f"Up to {most:,} numbers fit in a list here; this has {items.size:,}.")
    return items


def _commas_are_decimal(lines: list[str]) -> bool:
    """Whether lines such as `1,5` each hold one number rather than a row of them."""
    with_commas = [line for line in lines if "," in line]
    if not with_commas or not all(_ONE_NUMBER.fullmatch(line) for line in with_commas):
        return False
    uneven = len({line.count(",") for line in lines}) > 1
    if uneven or any(re.search(r",0\d", line) for line in with_commas):
        return True
    if with_commas[0].count(",") > 1 and len(lines) == 1:
        return False
    raise _ambiguous(with_commas[0])


def _lines(text: str) -> list[Any]:
    """Lines of equal length are the rows of a matrix; any others are one wrapped list."""
    lines = [line for line in (line.strip(" \t,") for line in text.splitlines()) if line]
    if re.search(r"[;\t]", text):
        lines = [re.sub(r"(?<=\d) (?=(?:\d{3} ){0,5}\d{3},\d)", "", line) for line in lines]
    rows = [row for line in lines if (row := re.findall(r"(?:[^\s,;]|,(?=[^\s,;]))+", line))]
    chunks = [chunk for row in rows for chunk in row]
    if len(chunks) == len(rows) and ";" not in text:
        keeps_commas = _commas_are_decimal(chunks)
    else:
        with_commas = [chunk for chunk in chunks if "," in chunk]
        keeps_commas = all(_ONE_NUMBER.fullmatch(chunk) for chunk in with_commas)
        if with_commas and keeps_commas and ", " in text:
            raise _ambiguous(with_commas[0])
    if not keeps_commas:
        rows = [[item for item in ",".join(row).split(",") if item] for row in rows]
    if len(rows) > 1 and len(rows[0]) > 1 and len({len(row) for row in rows}) == 1:
        return rows
    return [item for row in rows for item in row]


def _nested(text: str) -> list[Any]:
    """Lists within lists. Inside brackets a comma separates, and a semicolon ends a row."""
    _check_commas(text)
    open_lists: list[tuple[str, list[list[Any]]]] = [("", [[]])]
    for token in re.findall(r"[][(){};]|[^][(){};,\s]+", text):
        closer, rows = open_lists[-1]
        if token in _CLOSERS:
            open_lists.append((_CLOSERS[token], [[]]))
            if len(open_lists) > MAX_DIMENSIONS + 1:
                raise InputError(f"Brackets can nest up to {MAX_DIMENSIONS} deep.")
        elif token == closer:
            open_lists.pop()
            open_lists[-1][1][-1].append(_joined(rows, only_groups=token == ")"))
        elif token in _CLOSERS.values():
            raise InputError(f"A closing {token} has no opening bracket. Was the start cut off?")
        elif token == ";":
            rows.append([])
        else:
            rows[-1].append(token)
    closer, rows = open_lists[-1]
    if closer:
        raise InputError(f"A closing {closer} is missing. Was the end cut off?")
    whole = _joined(rows, only_groups=True)
    return whole if isinstance(whole, list) else [whole]


def _check_commas(text: str) -> None:
    """A comma may be part of a number if something else parts them too, as in `[1,5; 2,5]`."""
    for inside in re.findall(r"[^][(){}]+", text):
        chunks = [chunk.strip(",") for chunk in inside.replace(";", " ").split()]
        joined = [chunk for chunk in chunks if "," in chunk]
        if joined and len(chunks) > 1 and all(map(_ONE_NUMBER.fullmatch, joined)):
            raise _ambiguous(joined[0])


def _joined(rows: list[list[Any]], only_groups: bool) -> Any:
    """A bracket's content. Round brackets around one thing, as in `tensor(3.)`, add no axis."""
    rows = [row for row in rows if row]
    items = rows if any(len(row) > 1 for row in rows[1:]) else [x for row in rows for x in row]
    return items[0] if only_groups and len(items) == 1 else items


def _ragged() -> InputError:
    return InputError("The rows in brackets must all have the same length, and hold only numbers.")


def _ambiguous(chunk: str) -> InputError:
    return InputError(
        f"{quoted(chunk)} may be one number or two. If commas separate the numbers, put a space "
        "after each. If they group thousands, remove them. If they mark decimals, write points."
    )
