"""`audit`: the Tensor page's verdict, for whatever a notebook holds."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from floatviz.exact.errors import InputError, checked_switch, quoted
from floatviz.exact.formats import Format, get_format
from floatviz.inputs.checkpoint import locate
from floatviz.inputs.reading import AUTOMATIC, Reading
from floatviz.inputs.tensors import Tensor
from floatviz.simulate.arrays import Floats
from floatviz.simulate.quantization.encoding import as_floats
from floatviz.simulate.quantization.schemes import Scheme, get_scheme
from floatviz.studies.tensor.checkpoints import open_own_checkpoint
from floatviz.studies.tensor.one_tensor import TensorAudit, audit_tensor
from floatviz.studies.tensor.whole_file import FileAudit, float_tensors


def audit(
    source: Any,
    target: object,
    *,
    per: str | int | None = None,
    zero_point: bool | None = None,
    transpose: bool = False,
    reading: Reading = AUTOMATIC,
) -> TensorAudit | FileAudit:
    """Count what storing `source` in a format or a quantization scheme does to every value.

    `source` is an array, a torch tensor, a state dict, a torch module, or a file, folder or
    Hugging Face model as `floatviz --model` takes it. `target` is a format such as "fp16", for a
    plain cast, or a scheme as `quantize` takes it, with the same `per` and `zero_point`.
    `transpose` swaps each tensor's last two axes first, for weights stored as GPT-2's are.
    `reading` is an `fv.Reading`: it chooses the cells of a CSV, or answers a question about it.

    Returns a `TensorAudit` for an array or a file of one tensor, and otherwise a `FileAudit`,
    which leaves out the tensors that hold no floats. Both have `.finding`, `.fits` and
    `.relative_error`. Raises InputError if the source cannot be read or the target is unknown.
    """
    chosen = _format_or_scheme(target, per, zero_point)
    transpose = checked_switch(transpose, "transpose")
    if not isinstance(reading, Reading):
        raise InputError(f'Give reading as fv.Reading(rows="2-"), not as {quoted(reading)}.')
    if reading != AUTOMATIC and not isinstance(source, str | os.PathLike):
        raise InputError("reading chooses the cells of a file, and this source is not a file.")

    def judged(values: Floats) -> TensorAudit:
        return audit_tensor(values.mT.copy() if transpose and values.ndim > 1 else values, chosen)

    if hasattr(source, "state_dict") and not isinstance(source, type):
        source = source.state_dict()
    if isinstance(source, str | os.PathLike):
        tensors = open_own_checkpoint(locate(os.fspath(source)), reading=reading)
        if len(tensors) == 1:
            [tensor] = tensors.values()
            return judged(tensor.read()).read_from(tensor)
    elif isinstance(source, Mapping):
        tensors = {str(name): _as_tensor(name, values) for name, values in source.items()}
    else:
        return judged(as_floats(source))
    audits = {name: judged(tensor.read()) for name, tensor in float_tensors(tensors).items()}
    return FileAudit.of(chosen, audits, tensors)


def _format_or_scheme(
    target: object, per: str | int | None, zero_point: bool | None
) -> Format | Scheme:
    """A format's name means a plain cast, unless an option asks for a scale."""
    if per is None and zero_point is None and not isinstance(target, Scheme):
        with suppress(InputError):
            return get_format(target)
    return get_scheme(target, per=per, zero_point=zero_point)


def _as_tensor(name: object, values: Any) -> Tensor:
    """It is converted only when it is read, so that a model is never held twice."""
    if isinstance(values, Mapping):
        raise InputError(f"{quoted(name)} holds a mapping, not a tensor. Pass that mapping itself.")
    if isinstance(values, list | float):
        values = as_floats(values)
    dtype = str(getattr(values, "dtype", "no numbers"))
    return Tensor(tuple(getattr(values, "shape", ())), dtype, partial(as_floats, values))
