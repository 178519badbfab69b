"""The small files, besides its weights, that it takes to run a Hugging Face model."""

import glob
import logging
import os
from pathlib import Path, PurePosixPath

from floatviz.inputs.hub import HubModel, hub_model

# Its configuration and its tokenizer. Its Python files are never fetched.
_NAMES = (
    "config.json",
    "generation_config.json",
    "tokenizer*.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "*.model",
)


def prepare_to_run(path_or_hub_name: str, located: Path) -> str:
    """Fetch those files, if the weights came from the hub. Returns a name for `from_pretrained`."""
    typed = path_or_hub_name.strip()
    model = hub_model(typed.rstrip("/"))
    if model is None or os.path.exists(os.path.expanduser(typed)) or not located.is_dir():
        return os.path.expanduser(typed)
    _download(model, located)
    is_plain = model.revision in (None, "main") and not model.inside
    return model.name if is_plain else str(located)


def _download(model: HubModel, folder: Path) -> None:
    """Put them beside the weights in `folder`. Without them, the weights still open in Tensor."""
    from huggingface_hub import snapshot_download

    inside = PurePosixPath(glob.escape(model.inside))
    commit = folder.parts[-1 - len(inside.parts)]  # a snapshot's folder is named for its commit
    try:
        snapshot_download(
            model.name, revision=commit, allow_patterns=[str(inside / name) for name in _NAMES]
        )
    except Exception as error:  # the hub's own errors, and those of its HTTP client
        logging.getLogger(__name__).warning("The model's tokenizer was not fetched: %s", error)
