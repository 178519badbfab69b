"""Cutting an operation's numbers down to what a link to another page can carry."""

import math

import numpy as np
from numpy.typing import NDArray

from floatviz.device.diagnosis.records import Operands
from floatviz.device.model_records import MAX_CARRIED_VALUES, Calculation, Dot, Excerpt, Stretch
from floatviz.exact.errors import InputError
from floatviz.formula.evaluation import evaluate

Array = NDArray[np.float32]
Position = tuple[int, ...]

_PRODUCTS = ("mm", "addmm", "bmm", "baddbmm")
_OF_ONE_VALUE = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "div": "{} / {}",
    "pow": "{} ** {}",
    "neg": "-{}",
    **{
        name: name + "({})"
        for name in "sqrt rsqrt exp log tanh sin cos sigmoid silu gelu relu abs".split()
    },
}
_OF_A_ROW = {"mean": "mean(x)", "sum": "sum(x)", "_softmax": "softmax(x)", "softmax": "softmax(x)"}


def excerpt_of(operands: Operands, original_weights: Array | None = None) -> Excerpt:
    """Around the value that was rounded furthest, or else the largest.

    `original_weights` are the module's, with a row for each output, before a scheme stored them.
    """
    true, result = np.atleast_1d(operands.true), np.atleast_1d(operands.result)
    worst = operands.operation.worst
    position = worst.position if worst and worst.position else _largest(true)
    row, name = true[position[:-1]], operands.operation.name
    near = _stretch(row, _neighbours(position[-1]))
    dot = weights = None
    if name in _PRODUCTS:
        dot, weights = _dot(operands, position, original_weights)
    elif name == "embedding" and original_weights is not None:
        weights = near._replace(place=position[-1] % MAX_CARRIED_VALUES)
    return Excerpt(
        position=position,
        true=float(true[position]),
        result=float(result[position]),
        row=near,
        dot=dot,
        weights=weights,
        calculation=_calculation(operands, position, float(result[position])),
    )


def _largest(values: Array) -> Position:
    sizes = np.where(np.isfinite(values), np.abs(values), -1)
    return tuple(map(int, np.unravel_index(sizes.argmax(), values.shape)))


def _neighbours(place: int) -> slice:
    start = place - place % MAX_CARRIED_VALUES
    return slice(start, start + MAX_CARRIED_VALUES)


def _stretch(row: Array, places: slice | NDArray[np.intp]) -> Stretch:
    return Stretch(tuple(row[places].tolist()), len(row))


def _dot(
    operands: Operands, position: Position, original_weights: Array | None
) -> tuple[Dot | None, Stretch | None]:
    """The rows that make the value at `position`, and the same weights before any scheme."""
    *bias, rows, columns = operands.arguments
    *batch, row, column = position
    inputs, weights = rows[*batch, row], columns[*batch, :, column]
    if not (np.isfinite(inputs).all() and np.isfinite(weights).all()):
        return None, None
    sizes = np.abs(inputs.astype(float) * weights)
    places: slice | NDArray[np.intp] = np.sort(np.argsort(-sizes)[:MAX_CARRIED_VALUES])
    originals = None
    if original_weights is not None and original_weights.shape == columns.T.shape:
        places = _neighbours(int(sizes.argmax()))  # so that a scheme's blocks stay whole
        originals = _stretch(original_weights[column], places)
    dot = Dot(_stretch(inputs, places), _stretch(weights, places), bool(bias), originals is None)
    return dot, originals


def _calculation(operands: Operands, position: Position, result: float) -> Calculation | None:
    """None unless Formula gives the very same result, as it would not for an unusual option."""
    written = _written(operands, position)
    if written is None:
        return None
    formula, variables = written
    try:
        values = evaluate(formula, operands.operation.format, variables, rules="torch").values
    except InputError:
        return None
    value = values[position[-1] if len(values) > 1 else 0]
    if value != result and not (math.isnan(value) and math.isnan(result)):
        return None
    return Calculation(formula, ", ".join(f"{name} = {each}" for name, each in variables.items()))


def _written(operands: Operands, position: Position) -> tuple[str, dict[str, str]] | None:
    name, shape = operands.operation.name, np.atleast_1d(operands.result).shape
    if name in _OF_A_ROW:
        rows = np.atleast_1d(operands.arguments[0])
        place = position[: rows.ndim - 1]
        is_along_rows = shape in (rows.shape, rows.shape[:-1], (*rows.shape[:-1], 1))
        if not is_along_rows or rows.shape[-1] > MAX_CARRIED_VALUES:
            return None
        return _OF_A_ROW[name], {"x": f"[{', '.join(map(str, rows[place]))}]"}
    if name not in _OF_ONE_VALUE:
        return None
    terms, variables = [], {}
    for letter, argument in zip("xy", operands.arguments, strict=False):
        if isinstance(argument, np.ndarray):
            terms.append(letter)
            variables[letter] = repr(float(np.broadcast_to(argument, shape)[position]))
        else:  # a Python number, which torch treats otherwise than a tensor
            terms.append(repr(argument))
    return _OF_ONE_VALUE[name].format(*terms), variables
