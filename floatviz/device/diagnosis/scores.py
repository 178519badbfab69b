"""A run's output, judged against the output in fp32."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from floatviz.device.diagnosis.arithmetic import Arithmetic
from floatviz.device.diagnosis.measures import FP32_MASK, measure
from floatviz.device.diagnosis.precisions import Precision
from floatviz.device.diagnosis.records import NO_OUTPUT, Answers, Score
from floatviz.device.diagnosis.runs import ModelRaised, Subject, leaves_of
from floatviz.exact.errors import InputError

_LOGITS_AT_ONCE = 1 << 18
_NO_LABEL = -100  # as in torch's cross_entropy


def outputs_in(output: Any) -> dict[str, Tensor]:
    """The numbers that a model is judged by: its logits and loss if it names them, or else all."""
    found = {}
    for name, leaf in leaves_of(output):
        if isinstance(leaf, int | float | np.ndarray | np.number):
            leaf = torch.as_tensor(leaf)
        if isinstance(leaf, Tensor) and not name.startswith("past_key_values"):
            dense = torch.nested.to_padded_tensor(leaf, 0.0) if leaf.is_nested else leaf.to_dense()
            found[name] = torch.view_as_real(dense) if dense.is_complex() else dense.detach()
    if "logits" in found:
        return {name: found[name] for name in ("logits", "loss") if name in found}
    return found


class Judge:
    """Holds the output of the fp32 run, and scores other runs by it."""

    def __init__(self, subject: Subject, output: Any) -> None:
        self.subject = subject
        self.expected = outputs_in(output)
        if not any(tensor.numel() for tensor in self.expected.values()):
            raise InputError("The model's output holds no numbers to compare.")
        name, first = next(iter(self.expected.items()))
        self.text = _Text(subject, name, first) if _predicts_tokens(subject, first) else None
        if self.text:
            self.expected[name] = self.text.rows_of(first)

    @property
    def nans(self) -> int:
        return sum(int(tensor.isnan().sum()) for tensor in self.expected.values())

    @property
    def has_numbers(self) -> bool:
        return any(bool(tensor.isfinite().any()) for tensor in self.expected.values())

    @property
    def is_zero(self) -> bool:
        return not any(tensor.any() for tensor in self.expected.values())

    def run(
        self, model: nn.Module, precision: Precision, arithmetic: Arithmetic, **options: Any
    ) -> Score:
        try:
            return self.score(self.subject.run(model, precision, arithmetic, **options))
        except ModelRaised as raised:
            return NO_OUTPUT._replace(failure=raised.failure)

    def score(self, output: Any) -> Score:
        found = outputs_in(output)
        answers = None
        if self.text and (logits := found.get(self.text.name)) is not None:
            if logits.shape != self.text.shape:
                return NO_OUTPUT
            found[self.text.name] = logits = self.text.rows_of(logits)
            answers = self.text.answers(self.expected[self.text.name], logits)
        errors = {name: error_of(true, found.get(name)) for name, true in self.expected.items()}
        worst = max(errors, key=lambda name: errors[name][0])
        non_finite = sum(count for _, count in errors.values())
        return Score(errors[worst][0], worst if len(errors) > 1 else "", non_finite, answers)


def error_of(true: Tensor, result: Tensor | None) -> tuple[float, int]:
    """The relative error, or of integers the share that differ; and the new infinities and NaNs."""
    if result is None or result.shape != true.shape:
        return math.inf, 0
    if not true.is_floating_point():
        return int((true != result).sum()) / max(true.numel(), 1), 0
    figures = measure(true, result, FP32_MASK)
    return figures.error, figures.overflows


def _predicts_tokens(subject: Subject, output: Tensor) -> bool:
    """Whether it takes tokens, and at each position scores every token of a vocabulary."""
    whole = (tensor for tensor in subject.inputs.values() if not tensor.is_floating_point())
    tokens = next(whole, None)
    if tokens is None or output.ndim != 3 or not (output.is_floating_point() and output.numel()):
        return False
    width = output.shape[-1]
    tables = (module for module in subject.model.modules() if isinstance(module, nn.Embedding))
    # A hidden state may happen to be as wide as a table of positions is long.
    has_table = any(table.num_embeddings == width != table.embedding_dim for table in tables)
    return has_table and bool((tokens < width).all())


class _Text:
    """The positions of a language model's output that count, and the token due at each."""

    def __init__(self, subject: Subject, name: str, logits: Tensor) -> None:
        self.name, self.shape = name, logits.shape
        given = {
            key: tensor.to(logits.device)
            for key, tensor in subject.inputs.items()
            if tensor.shape == logits.shape[:2]
        }
        config = getattr(subject.model, "config", None)
        has_decoder = getattr(config, "is_encoder_decoder", False)
        mask = given.get("decoder_attention_mask" if has_decoder else "attention_mask")
        everywhere = torch.ones(logits.shape[:2], dtype=torch.bool, device=logits.device)
        self.counts = mask.bool() if mask is not None and mask.any() else everywhere
        targets = None
        if getattr(subject.model, "can_generate", lambda: True)():  # BERT predicts no next token
            targets = self._targets(given, has_decoder)
        self.targets = None if targets is None else targets[self.counts]
        self.fp32_perplexity = self._perplexity(self.rows_of(logits))

    def _targets(self, given: Mapping[str, Tensor], has_decoder: bool) -> Tensor | None:
        if has_decoder and "labels" in given:
            return given["labels"].long()
        names = ["decoder_input_ids"] if has_decoder else ["labels", "input_ids", *given]
        tokens = next((given[name] for name in names if name in given), None)
        if tokens is None or tokens.is_floating_point():
            return None
        following = torch.full_like(tokens, _NO_LABEL, dtype=torch.long)
        following[:, :-1] = tokens[:, 1:].long().where(self.counts[:, 1:], _NO_LABEL)
        return following

    def rows_of(self, logits: Tensor) -> Tensor:
        return logits.flatten(0, 1) if self.counts.all() else logits[self.counts]

    def answers(self, expected: Tensor, logits: Tensor) -> Answers:
        changed, divergence = 0, 0.0
        for true, found in zip(self._slabs(expected), self._slabs(logits), strict=True):
            log_p, log_q = true.float().log_softmax(1), found.float().log_softmax(1)
            p = log_p.exp()
            terms = (log_p - log_q).mul_(p).masked_fill_(~(p > 0), 0)
            divergences = terms.sum(1).nan_to_num(math.inf, math.inf)
            divergence += float(divergences.sum())
            is_same = _top(true) == _top(found.float())
            changed += int((~is_same | divergences.isinf().numpy(force=True)).sum())
        kl = max(divergence / len(logits), 0.0)
        return Answers(len(logits), changed, kl, self._perplexity(logits), self.fp32_perplexity)

    def _perplexity(self, logits: Tensor) -> float | None:
        if self.targets is None:
            return None
        is_known = (self.targets >= 0) & (self.targets < logits.shape[1])
        if not is_known.any():
            return None
        totals = torch.cat([slab.float().logsumexp(1) for slab in self._slabs(logits)])
        losses = totals[is_known] - logits[is_known.nonzero()[:, 0], self.targets[is_known]]
        return float(losses.mean().nan_to_num(math.inf).cpu().double().exp())

    def _slabs(self, logits: Tensor) -> tuple[Tensor, ...]:
        return logits.split(max(1, _LOGITS_AT_ONCE // logits.shape[1]))


def _top(logits: Tensor) -> Any:
    return logits.numpy(force=True).argmax(1)  # ten times as fast as torch's on a CPU
