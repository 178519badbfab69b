"""Which of a model's files hold its weights, each weight once. Downloads follow the same rule."""

import json
import logging
import re
from collections.abc import Callable, Collection
from pathlib import Path, PurePath, PurePosixPath
from typing import TypeVar

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.words import listed
from floatviz.inputs import tensors

INDEX_SUFFIX = ".safetensors.index.json"
WEIGHT_SUFFIXES = (".safetensors", ".gguf")
_GGUF_PART = re.compile(r"(?P<model>.*)-\d{5}-of-(?P<count>00\d{3})\.gguf")

Fetch = Callable[[PurePosixPath], Path]
File = TypeVar("File", bound=PurePath)


def weight_files(files: Collection[PurePosixPath], fetch: Fetch, model: str) -> list[PurePosixPath]:
    """The .safetensors files to read, or else the .gguf. Those that are passed over are logged.

    An index at the top names the whole model. Without one, each folder is a part of it.
    """
    weights = {file for file in files if file.suffix == ".safetensors"}
    if not weights and (ggufs := {file for file in files if file.suffix == ".gguf"}):
        return _only_gguf(ggufs, model)
    if not weights and any(file.suffix in tensors.PICKLE_SUFFIXES for file in files):
        raise tensors.pickle_refused()
    # Of several indexes in a folder, transformers loads model's. It sorts last, and so is kept.
    indexes = sorted(
        (file for file in files if file.name.endswith(INDEX_SUFFIX)),
        key=lambda file: (file.name == "model" + INDEX_SUFFIX, file.name),
    )
    index_of = {index.parent: index for index in indexes}
    if top := index_of.get(PurePosixPath()):
        wanted = _shards(top, fetch, weights)
    else:
        wanted = {f for f in weights if f.parent not in index_of and not _is_variant(f, weights)}
        for index in index_of.values():
            wanted |= _shards(index, fetch, weights)
    if not wanted:
        raise InputError(f"There is no .safetensors file or .gguf file in {quoted(model, 200)}.")
    if others := sorted(weights - wanted):
        logging.getLogger(__name__).warning(
            "Passing over %s, which the index or a plainer name shows to be extra. "
            "To read such a file, name it.",
            listed(others),
        )
    return sorted(wanted)


def gguf_parts(file: File) -> list[File]:
    """All the files of a model that is split as model-00001-of-00003.gguf is, or else this one."""
    if not (part := _GGUF_PART.fullmatch(file.name)):
        return [file]
    model, count = part["model"], part["count"]
    names = [f"{model}-{number:05}-of-{count}.gguf" for number in range(1, int(count) + 1)]
    return [file.with_name(name) for name in names] or [file]


def _only_gguf(files: set[PurePosixPath], model: str) -> list[PurePosixPath]:
    """Several are as a rule one model in several schemes, and only the user can choose."""
    firsts = sorted({gguf_parts(file)[0] for file in files})
    if len(firsts) > 1:
        raise InputError(
            f"{quoted(model, 200)} has several .gguf files: {listed(firsts)}. "
            "Give the path or the address of one."
        )
    return gguf_parts(firsts[0])


def _is_variant(file: PurePosixPath, weights: set[PurePosixPath]) -> bool:
    """Whether it is like model.fp16.safetensors, beside model.safetensors."""
    plain = file.with_name(file.name.partition(".")[0] + file.suffix)
    return plain != file and plain in weights


def _shards(index: PurePosixPath, fetch: Fetch, weights: set[PurePosixPath]) -> set[PurePosixPath]:
    text = fetch(index).read_bytes()
    try:
        shards = {index.parent / name for name in json.loads(text)["weight_map"].values()}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise tensors.damaged(quoted(index, 200)) from error
    if missing := shards - weights:
        raise InputError(f"{index} lists {quoted(min(missing), 200)}, but that file is missing.")
    return shards
