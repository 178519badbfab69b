"""Models on Hugging Face: their addresses, and the download of their weights alone."""

import glob
import logging
import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from floatviz.exact.errors import InputError, quoted
from floatviz.inputs.shards import WEIGHT_SUFFIXES, gguf_parts, weight_files

_NAME = r"(?P<name>\w[\w.-]*(?:/\w[\w.-]*)??)"
_ADDRESS = re.compile(
    rf"""(?:hf://|(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/) {_NAME}
         (?:/(?:tree|blob|resolve)/(?P<revision>[^/?#]+)(?P<inside>/[^?#]*)?)? /? (?:[?#].*)?""",
    re.VERBOSE,
)


class HubModel(NamedTuple):
    name: str
    revision: str | None = None
    inside: str = ""  # one of its folders or files, or else all of it


def hub_model(text: str) -> HubModel | None:
    """The model that a name such as `org/model`, or an address copied from a browser, means."""
    if address := _ADDRESS.fullmatch(text):
        revision = address["revision"] and unquote(address["revision"])
        inside = PurePosixPath(unquote(address["inside"] or "").strip("/"))
        if inside.suffix == ".json":  # an index or a configuration stands for its folder
            inside = inside.parent
        return HubModel(address["name"], revision, "/".join(inside.parts))
    return HubModel(text) if re.fullmatch(_NAME, text) else None


def download(model: HubModel) -> Path:
    """Where its weights are on this computer. Raises InputError with the hub's own reason."""
    try:
        return _download(model)
    except InputError:
        raise
    except Exception as error:  # the hub's own errors, and those of its HTTP client
        # The client reports some refusals as a file that it could not find, with the cause behind.
        cause = error.__cause__ if isinstance(error, FileNotFoundError) else None
        reason = " ".join(str(cause or error).split())
        raise InputError(
            f"{quoted(model.name, 100)} is no local path, and Hugging Face did not supply it. "
            f"{reason}"
        ) from error


def _download(model: HubModel) -> Path:
    from huggingface_hub import HfApi

    hub, inside = HfApi(), PurePosixPath(model.inside)

    def fetch(file: PurePosixPath) -> Path:
        return Path(hub.hf_hub_download(model.name, str(inside / file), revision=model.revision))

    if inside.suffix in WEIGHT_SUFFIXES:
        parts = [
            hub.hf_hub_download(model.name, str(part), revision=model.revision)
            for part in gguf_parts(inside)
        ]
        return Path(parts[0])
    try:
        siblings = hub.model_info(model.name, revision=model.revision).siblings
    except Exception:
        if earlier := _downloaded_earlier(model):
            logging.getLogger(__name__).warning("Hugging Face is out of reach; using %s.", earlier)
            return earlier
        raise
    listing = [PurePosixPath(sibling.rfilename) for sibling in siblings or ()]
    files = [file.relative_to(inside) for file in listing if inside in file.parents]
    wanted = [glob.escape(str(inside / file)) for file in weight_files(files, fetch, model.name)]
    folder = hub.snapshot_download(model.name, revision=model.revision, allow_patterns=wanted)
    return Path(folder, inside)


def _downloaded_earlier(model: HubModel) -> Path | None:
    from huggingface_hub import snapshot_download

    try:
        folder = snapshot_download(
            model.name, revision=model.revision, allow_patterns=[], local_files_only=True
        )
    except (OSError, ValueError):
        return None
    path = Path(folder, model.inside)
    return path if any(file.suffix in WEIGHT_SUFFIXES for file in path.rglob("*")) else None
