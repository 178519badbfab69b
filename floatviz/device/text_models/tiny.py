"""The built-in model, which scripts/train_tiny_model.py makes."""

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import nn

from floatviz.device.text_models.text_model import Tokens
from floatviz.device.text_models.transformer import Transformer
from floatviz.device.text_models.vocabulary import Vocabulary

WEIGHTS = Path(__file__).with_name("tiny.safetensors")


class Tiny:
    """The model, with its activations multiplied by 2 to the power of `scale`."""

    most_tokens: int | None = None

    def __init__(self, scale: int = 0) -> None:
        with safe_open(WEIGHTS, "pt") as file:
            self.vocabulary = Vocabulary(file.metadata()["words"].split())
        with torch.random.fork_rng(devices=[]):  # its layers start from random weights
            module = Transformer(self.vocabulary.token_count, 2.0**scale)
        module.load_state_dict(load_file(WEIGHTS))
        self.module: nn.Module = module.eval().requires_grad_(False)

    def encode(self, prompt: str) -> list[int]:
        return self.vocabulary.encode(prompt)

    def write(
        self, module: nn.Module, prompt: Tokens, count: int, progress: Callable[[float], None]
    ) -> list[int]:
        written: list[int] = []
        for done in range(count):
            progress(done / count)
            scores = module(torch.tensor([[*prompt, *written]]))
            written.append(int(scores[0, -1, : len(self.vocabulary.words)].argmax()))
        return written

    def text(self, prompt: str, written: Tokens) -> str:
        return self.vocabulary.continued(prompt, written)

    def inputs(self, prompt: Tokens, written: Tokens) -> dict[str, list[list[int]]]:
        return {"input_ids": [[*prompt, *written[:-1]]]}
