"""A checkpoint on this computer, named by whoever runs floatviz. Visitors cannot name one."""

import os
from dataclasses import replace
from pathlib import Path, PurePosixPath

from floatviz.exact.errors import InputError, quoted
from floatviz.inputs import hub, tensors
from floatviz.inputs.files import in_reading_order, read_file
from floatviz.inputs.reading import AUTOMATIC, Reading
from floatviz.inputs.safetensors_files import open_safetensors
from floatviz.inputs.shards import INDEX_SUFFIX, WEIGHT_SUFFIXES, gguf_parts, weight_files
from floatviz.inputs.tensors import PICKLE_SUFFIXES, Tensor

MAX_CHECKPOINT_TENSORS = 200_000
MAX_WHOLE_FILE_BYTES = 2**29  # formats other than safetensors and gguf are read whole

_FILE_SUFFIXES = (
    *WEIGHT_SUFFIXES,
    ".npy",
    ".npz",
    ".csv",
    ".tsv",
    ".txt",
    ".json",
    *PICKLE_SUFFIXES,
)


def locate(path_or_hub_name: str) -> Path:
    """A local file or folder, or a Hugging Face model, which is downloaded if need be.

    Raises InputError if there is no such thing, or if the hub refuses.
    """
    text = path_or_hub_name.strip()
    path = Path(os.path.expanduser(text))
    if not (text and os.path.exists(path)):
        model = hub.hub_model(text.rstrip("/"))
        if model is None or model.name.endswith(_FILE_SUFFIXES):
            raise InputError(
                f"There is no file or folder {quoted(text, 200)}, "
                "and it is not the name or address of a model on Hugging Face."
            )
        path = hub.download(model)
    return path.absolute()  # not resolved: the hub's cache links names to nameless blobs


def open_checkpoint(path: Path, *, reading: Reading = AUTOMATIC) -> dict[str, Tensor]:
    """The tensors of a file, or of a model's folder, by name. `reading` is as for `read_file`.

    Raises InputError if the path is missing, or holds nothing that can be read without torch.
    """
    if is_pickle(path):
        raise tensors.pickle_refused()
    try:
        if path.is_dir():
            found = _open_folder(path)
        elif path.name.endswith(INDEX_SUFFIX):
            found = _open_folder(path.parent)
        elif path.suffix.lower() in WEIGHT_SUFFIXES:
            parts = [_open_weights(part) for part in gguf_parts(path)]
            found = {name: tensor for part in parts for name, tensor in part.items()}
        elif path.stat().st_size <= MAX_WHOLE_FILE_BYTES:
            found = read_file(path.name, path.read_bytes(), reading=reading)
        else:
            raise InputError(
                f"Past {MAX_WHOLE_FILE_BYTES >> 20} MB, a file must be .safetensors, .gguf or .pt."
            )
    except OSError as error:
        unread = quoted(error.filename or path, 200)
        raise InputError(f"{unread} cannot be read: {error.strerror}.") from error
    return checked_and_ordered(found)


def is_pickle(path: Path) -> bool:
    return path.suffix.lower() in PICKLE_SUFFIXES and path.is_file()


def checked_and_ordered(found: dict[str, Tensor]) -> dict[str, Tensor]:
    tensors.check_count(len(found), MAX_CHECKPOINT_TENSORS)
    return in_reading_order(found)


def _open_weights(path: Path) -> dict[str, Tensor]:
    if path.suffix.lower() != ".gguf":
        return open_safetensors(path)
    from floatviz.inputs.gguf_files import open_gguf  # only such a file waits for gguf to load

    return open_gguf(path)


def _open_folder(folder: Path) -> dict[str, Tensor]:
    """A tensor's name starts with its sub-folder's, or with its file's if two would clash."""
    files = [PurePosixPath(file.relative_to(folder).as_posix()) for file in folder.rglob("*")]
    visible = [file for file in files if not any(part.startswith(".") for part in file.parts)]
    found = [
        (file, name, replace(tensor, note=f"From {file}."))
        for file in weight_files(visible, folder.joinpath, str(folder))
        for name, tensor in _open_weights(folder / file).items()
    ]
    clash = len({(file.parent, name) for file, name, _ in found}) < len(found)
    return {
        "/".join([*(file.with_suffix("") if clash else file.parent).parts, name]): tensor
        for file, name, tensor in found
    }
