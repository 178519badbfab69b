"""Every kind of checkpoint that its owner may name, for a worker or a notebook."""

from pathlib import Path
from pkgutil import resolve_name

from floatviz.inputs.checkpoint import is_pickle, open_checkpoint
from floatviz.inputs.reading import AUTOMATIC, Reading
from floatviz.inputs.tensors import Tensor


def open_own_checkpoint(path: Path, *, reading: Reading = AUTOMATIC) -> dict[str, Tensor]:
    """As `open_checkpoint`, and a .pt file too. That loads torch, so the server never calls it."""
    if is_pickle(path):
        return resolve_name("floatviz.device.pickles:open_pickle")(path)
    return open_checkpoint(path, reading=reading)
