"""Train the Model page's built-in transformer, in about three minutes on one core.

Run it as `python scripts/train_tiny_model.py`. Another processor rounds differently and so ends
with other weights, and the gallery's and the lessons' numbers must then be brought up to date.
"""

import random
from pathlib import Path

import stories
import torch
from safetensors.torch import save_file

from floatviz.device.text_models import transformer
from floatviz.device.text_models.vocabulary import Vocabulary

WEIGHTS = Path(transformer.__file__).with_name("tiny.safetensors")
STEPS, BATCH, LENGTH = 5_000, 16, 72
UNSCORED = -100  # the target that cross_entropy passes over


def example(vocabulary: Vocabulary, draws: random.Random) -> tuple[list[int], list[int]]:
    """Tokens, and the word that follows each. Visitors type anything, so some of it is spoilt."""
    words = stories.tale(draws)
    jumble = []
    if draws.random() < 0.4:
        words = words[draws.randrange(10) :]
        jumble = [draws.choice(vocabulary.words) for _ in range(draws.randrange(10))]
    while len(words) < LENGTH:
        words += stories.tale(draws)
    text = [*jumble, *words][:LENGTH]
    tokens = [vocabulary.start]
    for place, word in enumerate(text[:-1]):
        is_unknown = draws.random() < (0.5 if place < len(jumble) else 0.15 if place < 12 else 0)
        tokens.append(vocabulary.stand_in(word) if is_unknown else vocabulary.token(word))
    targets = [vocabulary.token(word) for word in text]
    unscored = len(jumble) + 1 if jumble else 0
    return tokens, [UNSCORED] * unscored + targets[unscored:]


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    draws, vocabulary = random.Random(0), Vocabulary(stories.words())
    model = transformer.Transformer(vocabulary.token_count)
    torch.nn.init.normal_(model.embedding.weight, std=0.3)
    optimizer = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 6e-3, STEPS, pct_start=0.05, cycle_momentum=False
    )
    for step in range(STEPS):
        examples = torch.tensor([example(vocabulary, draws) for _ in range(BATCH)])
        tokens, targets = examples.unbind(1)
        loss = torch.nn.functional.cross_entropy(model(tokens).flatten(0, 1), targets.flatten())
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        if step % 250 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    save_file(model.state_dict(), WEIGHTS, metadata={"words": " ".join(vocabulary.words)})


if __name__ == "__main__":
    main()
