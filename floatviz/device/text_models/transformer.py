"""A tiny transformer, written plainly. Its own lines are what a diagnosis of it quotes."""

import torch
from torch import Tensor, nn

WIDTH, HEADS, HIDDEN, BLOCKS = 64, 4, 128, 4
EPSILON = 1e-5


class Transformer(nn.Module):
    """Tokens in, and a score for each token that could come next.

    `scale` multiplies the running sum that each block adds to. That sum is only ever read through
    a norm, which divides the scale out again, so in exact arithmetic it changes nothing.
    """

    def __init__(self, tokens: int, scale: float = 1.0) -> None:
        super().__init__()
        self.scale = scale
        self.embedding = nn.Embedding(tokens, WIDTH)
        self.blocks = nn.ModuleList(Block(scale) for _ in range(BLOCKS))
        self.norm = Norm(scale)
        self.head = nn.Linear(WIDTH, tokens)

    def forward(self, input_ids: Tensor) -> Tensor:
        x = self.embedding(input_ids) * self.scale
        nearness = _nearness(x.shape[1], x.device).to(x.dtype)
        for block in self.blocks:
            x = block(x, nearness)
        return self.head(self.norm(x))


class Block(nn.Module):
    def __init__(self, scale: float) -> None:
        super().__init__()
        self.scale = scale
        self.norm1 = Norm(scale)
        self.attention = Attention()
        self.norm2 = Norm(scale)
        self.mlp = Mlp()

    def forward(self, x: Tensor, nearness: Tensor) -> Tensor:
        x = x + self.attention(self.norm1(x), nearness) * self.scale
        return x + self.mlp(self.norm2(x)) * self.scale


class Norm(nn.Module):
    """RMSNorm, all in the model's own format. Libraries now do this step in fp32."""

    def __init__(self, scale: float) -> None:
        super().__init__()
        self.epsilon = EPSILON * scale**2
        self.weight = nn.Parameter(torch.ones(WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        mean_square = (x * x).mean(-1, keepdim=True)
        return x / torch.sqrt(mean_square + self.epsilon) * self.weight


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.out = nn.Linear(WIDTH, WIDTH, bias=False)

    def forward(self, x: Tensor, nearness: Tensor) -> Tensor:
        query, key, value = self.qkv(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        scores = query @ key.mT / (WIDTH // HEADS) ** 0.5
        shares = torch.softmax(scores + nearness, -1)
        return self.out((shares @ value).transpose(1, 2).flatten(2))


def _nearness(length: int, device: torch.device) -> Tensor:
    """What each head adds to its scores, to favour near tokens (ALiBi) and hide those to come."""
    places = torch.arange(length, device=device)
    distances = places[:, None] - places
    slopes = 4.0 ** -torch.arange(HEADS, device=device)[:, None, None] / 2
    return (-distances * slopes).masked_fill(distances < 0, -torch.inf)


class Mlp(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.up = nn.Linear(WIDTH, HIDDEN, bias=False)
        self.down = nn.Linear(HIDDEN, WIDTH, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.down(torch.relu(self.up(x)))
