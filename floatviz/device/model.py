"""The Model page's jobs."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from floatviz.device.diagnosis.compare import compare
from floatviz.device.diagnosis.comparisons import Comparison
from floatviz.device.diagnosis.copies import converted, device_of, output_axis
from floatviz.device.diagnosis.diagnose import diagnose
from floatviz.device.diagnosis.operands import operands_of
from floatviz.device.diagnosis.precisions import Precision
from floatviz.device.diagnosis.records import Fix
from floatviz.device.diagnosis.results import Diagnosis
from floatviz.device.diagnosis.runs import running
from floatviz.device.model_excerpts import excerpt_of
from floatviz.device.model_records import (
    MAX_PROMPT_TOKENS,
    WRITTEN_TOKENS,
    About,
    BuiltIn,
    Excerpt,
    Model,
    Passage,
)
from floatviz.device.text_models.hugging_face import HuggingFace
from floatviz.device.text_models.text_model import TextModel
from floatviz.device.text_models.tiny import Tiny
from floatviz.exact.errors import InputError

Progress = Callable[[float], None]


def _unheard(_: float) -> None:
    pass


@cache
def _loaded(model: Model) -> TextModel:
    return HuggingFace(model) if isinstance(model, Path) else Tiny(model.scale)


def load(model: Model) -> About:
    """Raises InputError if it cannot be run. It then stays loaded, for the jobs below."""
    loaded = _loaded(model)
    parameters = sum(weight.numel() for weight in loaded.module.parameters())
    return About(parameters, loaded.loader_name if isinstance(loaded, HuggingFace) else None)


def write_in_fp32(model: Model, prompt: str, progress: Progress = _unheard) -> Passage:
    loaded = _loaded(model)
    tokens, most = loaded.encode(prompt), MAX_PROMPT_TOKENS
    if loaded.most_tokens:
        most = min(most, loaded.most_tokens - WRITTEN_TOKENS)
    if len(tokens) > most:
        raise InputError(f"A prompt can have up to {most} tokens, and this has {len(tokens)}.")
    if not tokens:
        raise InputError("Type a few words for the model to continue.")
    with torch.no_grad():
        written = loaded.write(loaded.module, tokens, WRITTEN_TOKENS, progress)
    return Passage(
        prompt, loaded.text(prompt, written), tuple(tokens), loaded.inputs(tokens, written)
    )


def write(
    model: Model,
    passage: Passage,
    precision: Precision,
    fix: Fix | None,
    progress: Progress = _unheard,
) -> str:
    """What the model adds to the prompt in this precision, computing as its diagnosis did."""
    loaded = _loaded(model)
    copy = converted(loaded.module, precision, fix=fix)
    with running(copy, precision):
        written = loaded.write(copy, passage.prompt_tokens, WRITTEN_TOKENS, progress)
    return loaded.text(passage.prompt, written)


def diagnosis(
    model: Model, passage: Passage, precision: Precision, progress: Progress = _unheard
) -> Diagnosis:
    module = _loaded(model).module
    return diagnose(module, _inputs(module, passage), precision, progress=progress)


def comparison(
    model: Model, passage: Passage, precisions: Sequence[Precision], progress: Progress = _unheard
) -> Comparison:
    module = _loaded(model).module
    return compare(module, _inputs(module, passage), precisions, progress=progress)


def excerpt(
    model: Model,
    passage: Passage,
    precision: Precision,
    fix: Fix | None,
    number: int,
    progress: Progress = _unheard,
) -> Excerpt:
    module = _loaded(model).module
    inputs = _inputs(module, passage)
    operands = operands_of(module, inputs, precision, number, fix=fix, progress=progress)
    owner = module.get_submodule(operands.operation.module)
    weight = getattr(owner, "weight", None)
    if precision.scheme and isinstance(weight, Tensor) and weight.ndim == 2:
        return excerpt_of(operands, weight.transpose(0, output_axis(owner)).numpy(force=True))
    return excerpt_of(operands)


def warm_up(precisions: Sequence[Precision]) -> None:
    """Load all that the built-in model's first visitor would wait for."""
    passage = write_in_fp32(BuiltIn(), "")
    comparison(BuiltIn(), passage, precisions)
    diagnosis(BuiltIn(), passage, precisions[0])


def _inputs(module: torch.nn.Module, passage: Passage) -> dict[str, Tensor]:
    device = device_of(module)
    return {name: torch.tensor(tokens, device=device) for name, tokens in passage.inputs.items()}
