"""A checkpoint that `torch.save` wrote, named by whoever runs floatviz. Never an upload.

`weights_only` builds tensors and plain containers, and refuses whatever else a pickle asks for.
"""

import pickle
import zipfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray

from floatviz.exact.errors import InputError, quoted
from floatviz.inputs.checkpoint import checked_and_ordered
from floatviz.inputs.tensors import Tensor
from floatviz.simulate.arrays import as_array


def open_pickle(path: Path) -> dict[str, Tensor]:
    """Its tensors, named by their keys, as in `model.head.weight`. Other entries are passed over.

    Raises InputError if the file is damaged, or holds objects that only code could rebuild.
    """
    name = quoted(path.name, 80)
    try:
        # Mapped, a tensor takes memory only while it is read. Files from before 1.6 cannot be.
        saved = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
        named = _tensors_in(saved, "", set())
        found = {key or path.name: _described(tensor) for key, tensor in named}
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{name} holds more than tensors, or is no file of torch's. Loading it could run "
            "code, so floatviz does not. Save the weights alone, with "
            'torch.save(model.state_dict(), "model.pt").'
        ) from error
    except PermissionError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from error
    except Exception as error:  # torch's archive reader and unpickler raise a dozen kinds
        raise InputError(
            f"{name} is damaged, incomplete, or not what torch.save writes. Save it again, with "
            'torch.save(model.state_dict(), "model.pt").'
        ) from error
    return checked_and_ordered(found)


def _tensors_in(saved: object, name: str, seen: set[int]) -> Iterator[tuple[str, torch.Tensor]]:
    """A container may hold itself, or be held many times over, so each is entered once."""
    if isinstance(saved, torch.Tensor):
        yield name, saved
    elif isinstance(saved, Mapping | list | tuple) and id(saved) not in seen:
        seen.add(id(saved))
        for key, inner in saved.items() if isinstance(saved, Mapping) else enumerate(saved):
            yield from _tensors_in(inner, f"{name}.{key}" if name else str(key), seen)


def _described(tensor: torch.Tensor) -> Tensor:
    dtype = str(tensor.dtype).removeprefix("torch.")
    fetch = partial(_values, tensor)
    return Tensor(tuple(tensor.shape), dtype, fetch, is_quantized=tensor.is_quantized)


def _values(tensor: torch.Tensor) -> NDArray[Any]:
    return as_array(tensor.dequantize() if tensor.is_quantized else tensor)
