"""A text model in a folder, run through transformers. No code in that folder is ever run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import psutil
import torch
from torch import Tensor, nn

from floatviz.device.hardware import devices
from floatviz.device.text_models.text_model import Tokens
from floatviz.exact.errors import InputError, quoted
from floatviz.exact.words import size

COPIES_IN_MEMORY = 3  # the model in fp32, a low-precision copy, and room to work
_FROM_DISK_ALONE: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


class HuggingFace:
    """Raises InputError, before it reads a weight, if the model is too large or writes no text."""

    _tokenizer: Any

    def __init__(self, folder: Path) -> None:
        if not (folder / "config.json").is_file():
            raise InputError("It has weights, but no config.json that says how to run them.")
        if not find_spec("transformers"):
            raise InputError("Running it takes transformers: pip install 'floatviz[models]'.")
        import transformers

        transformers.logging.disable_progress_bar()
        with _refusing("transformers cannot read its config.json"):
            config = transformers.AutoConfig.from_pretrained(folder, **_FROM_DISK_ALONE)
        loader = _loader(config)
        with _refusing("transformers cannot build it"), torch.device("meta"):
            outline = loader.from_config(config, trust_remote_code=False)
        kind = _device_with_room_for(outline.num_parameters())
        with _refusing("transformers cannot read its tokenizer"):
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_FROM_DISK_ALONE)
        # Given no files, transformers makes a tokenizer that knows only its special tokens.
        if not self._decoded(self.encode("a")).strip():
            raise InputError("Its tokenizer's files are missing.")
        with _refusing("transformers cannot load it"):
            module, loading = loader.from_pretrained(
                folder,
                dtype=torch.float32,
                use_safetensors=True,
                output_loading_info=True,
                **_FROM_DISK_ALONE,
            )
        if missing := loading["missing_keys"]:
            raise InputError(f"It lacks {quoted(min(missing))}, which it needs to write text.")
        self.module: nn.Module = module.to(kind).eval().requires_grad_(False)
        self.loader_name: str = loader.__name__
        self.most_tokens: int | None = getattr(config, "max_position_embeddings", None)
        self._kind, self._has_encoder = kind, config.is_encoder_decoder
        own = module.generation_config
        self._start = own.bos_token_id
        if own.decoder_start_token_id is not None:
            self._start = own.decoder_start_token_id
        # A model's own penalties and sampling would come between its scores and its words.
        module.generation_config = transformers.GenerationConfig(
            decoder_start_token_id=self._start, eos_token_id=own.eos_token_id, pad_token_id=0
        )

    def encode(self, prompt: str) -> list[int]:
        return self._tokenizer(prompt)["input_ids"]

    def write(
        self, module: Any, prompt: Tokens, count: int, progress: Callable[[float], None]
    ) -> list[int]:
        given = torch.tensor([prompt], device=self._kind)
        before = 1 if self._has_encoder else len(prompt)

        def report(so_far: Tensor, scores: Tensor) -> Tensor:
            progress((so_far.shape[1] - before) / count)
            return scores

        tokens = module.generate(
            given,
            attention_mask=torch.ones_like(given),
            max_new_tokens=count,
            logits_processor=[report],
        )
        return tokens[0, before:].tolist()

    def text(self, prompt: str, written: Tokens) -> str:
        """Decoded with the prompt, since a tokenizer may drop the space that begins a text."""
        before = [] if self._has_encoder else self.encode(prompt)
        return self._decoded([*before, *written])[len(self._decoded(before)) :]

    def _decoded(self, tokens: Tokens) -> str:
        return self._tokenizer.decode(tokens, skip_special_tokens=True)

    def inputs(self, prompt: Tokens, written: Tokens) -> dict[str, list[list[int]]]:
        if self._has_encoder:
            return {"input_ids": [[*prompt]], "decoder_input_ids": [[self._start, *written[:-1]]]}
        return {"input_ids": [[*prompt, *written[:-1]]]}


@contextmanager
def _refusing(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a model's files can be wrong in any way
        if "trust_remote_code" in str(error):
            raise InputError("It needs code of its own, which floatviz never runs.") from error
        reason = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"{what}: {reason}") from error


def _loader(config: Any) -> Any:
    import transformers

    if getattr(config, "quantization_config", None):
        raise InputError("It is already quantized, so there is no fp32 model to compare with.")
    kind = type(config)
    if kind in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING and config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    # transformers would put an untrained head on BERT and its kin, and call that causal.
    is_encoder = kind in transformers.MODEL_FOR_MASKED_LM_MAPPING and not getattr(
        config, "is_decoder", False
    )
    is_causal = kind in transformers.MODEL_FOR_CAUSAL_LM_MAPPING and not config.is_encoder_decoder
    if is_causal and not is_encoder:
        return transformers.AutoModelForCausalLM
    raise InputError(
        f"It is a {quoted(config.model_type)} model, which does not continue text. "
        "In Python, fv.diagnose takes a model of any kind."
    )


def _device_with_room_for(parameters: int) -> str:
    needed = COPIES_IN_MEMORY * parameters * torch.float32.itemsize
    if needed > (free := _free_memory()):
        raise InputError(
            f"Running its {parameters:,} parameters takes about {size(needed)} of memory, "
            f"and {size(free)} is free."
        )
    best = devices()[0].kind
    return "cpu" if best == "cuda" and needed > torch.cuda.mem_get_info()[0] else best


def _free_memory() -> int:
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # there is no container, or it has no limit
        left = int(_CONTAINER_MEMORY.read_text()) - psutil.Process().memory_info().rss
        return min(free, max(left, 0))
    return free
