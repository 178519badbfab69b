"""The values that variables are given: single numbers, and vectors."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.stored import exact_value
from floatviz.exact.values import Value

MAX_ELEMENTS = 4_096

_MARK_OF_A_LIST = re.compile(r"[\[\n;\t]|[, ]\s*[-−+.\d]|(tensor|array|float\d+)\(")
_TRUTH = re.compile(r"\b(?:(true)|false)\b", re.IGNORECASE)


def checked_variables(variables: object) -> Mapping[str, Any]:
    if not isinstance(variables, Mapping | None):
        raise InputError("Give the variables as a dict, such as {'x': '0.1'}.")
    return variables or {}


def usual_variable(names: Sequence[str]) -> str:
    """The one to sweep or to assign to, if none is named."""
    if not names:
        raise InputError("This formula has no variable. Put one in, such as x.")
    return "x" if "x" in names else names[0]


def value_of(name: str, number: Any) -> Value:
    try:
        return exact_value(number)
    except InputError as error:
        raise InputError(f"The value of {quoted(name)}: {error}") from None


def values_of(name: str, given: Any) -> tuple[Value, ...]:
    """The elements of a number, a list, an array, a tensor, or the text of any of them."""
    try:
        if isinstance(given, str):
            return read_values(given)
        if isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0:
            from floatviz.simulate.arrays import as_array

            return tuple(map(exact_value, _one_row(as_array(given))))
        return (exact_value(given),)
    except InputError as error:
        raise InputError(f"The value of {quoted(name)}: {error}") from None


@lru_cache(maxsize=16)
def read_values(text: str) -> tuple[Value, ...]:
    """What reads as one number is one, so `1,5` is one and a half, and `[1,5]` a vector."""
    text = _TRUTH.sub(lambda word: "1" if word[1] else "0", text)
    try:
        return (exact_value(text),)
    except InputError:
        if not _MARK_OF_A_LIST.search(text):
            raise
    from floatviz.inputs.pasted import read_pasted  # loads numba, which one number does not need

    return tuple(_one_row(read_pasted(text, MAX_ELEMENTS)))


def _one_row(array: Any) -> list[Any]:
    if not 1 <= array.size <= MAX_ELEMENTS:
        raise InputError(f"A vector can have 1 to {MAX_ELEMENTS:,} values, not {array.size:,}.")
    if array.size != max(array.shape):
        shape = " × ".join(map(str, array.shape))
        raise InputError(f"This is a {shape} matrix, and only vectors are supported. Give one row.")
    return array.ravel().tolist()
