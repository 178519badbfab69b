"""Small torch modules, each with one fault planted in it, and the plain way to measure an error."""

import torch
from torch import nn


def seeded(make, *args, **options):
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        return make(*args, **options)


def normal(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(1))


def tokens(*shape):
    return torch.randint(50, shape, generator=torch.Generator().manual_seed(1))


def distance(result, true):
    result, true = result.detach().double(), true.detach().double()
    return float((result - true).norm() / true.norm())


def scaled(linear, factor):
    with torch.no_grad():
        linear.weight *= factor
    return linear


class Does(nn.Module):
    """A module whose forward is a function of itself and its inputs."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *args, **kwargs):
        return self.function(self, *args, **kwargs)


def between_linears(middle, scale=1):
    first = scaled(nn.Linear(16, 16, bias=False), scale)
    return nn.Sequential(first, middle, nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 4))


class Norm(nn.Module):
    """An RMS norm that squares in its input's dtype, unless it `widens` as T5's does."""

    def __init__(self, epsilon=1e-6, widens=False):
        super().__init__()
        self.weight, self.epsilon, self.widens = nn.Parameter(torch.ones(16)), epsilon, widens

    def forward(self, x):
        wide = x.float() if self.widens else x
        mean_square = wide.pow(2).mean(-1, keepdim=True)
        return self.weight * (x * torch.rsqrt(mean_square + self.epsilon)).to(self.weight.dtype)


class Gelu(nn.Module):
    def forward(self, x):
        return 0.5 * x * (1 + torch.tanh(0.7978846 * (x + 0.044715 * x.pow(3))))


class Block(nn.Module):
    """Like T5's: a harmless cube, a projection that may overflow, and a clamp that hides it."""

    def __init__(self, scale):
        super().__init__()
        self.norm, self.act = Norm(widens=True), Gelu()
        self.wi = scaled(nn.Linear(16, 32, bias=False), 40)
        self.wo = scaled(nn.Linear(32, 16, bias=False), scale)

    def forward(self, x):
        x = x + self.wo(self.act(self.wi(self.norm(x))))
        return x.clamp(-64000, 64000) if x.dtype == torch.float16 else x


def encoder(*scales):
    blocks = nn.Sequential(*map(Block, scales))
    return Does(
        lambda self, x: self.head(self.norm(self.blocks(x))),
        blocks=blocks,
        norm=Norm(widens=True),
        head=nn.Linear(16, 4),
    )


def transformer():
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    return nn.TransformerEncoder(layer, 2).eval()


class Attention(nn.Module):
    def __init__(self, fill):
        super().__init__()
        self.qkv, self.fill = nn.Linear(16, 48), fill

    def forward(self, x):
        q, k, v = self.qkv(x).chunk(3, -1)
        future = torch.ones(x.shape[-2], x.shape[-2], dtype=torch.bool, device=x.device).triu(1)
        scores = (q @ k.mT).masked_fill(future, self.fill(x.dtype))
        return scores.softmax(-1) @ v


class LanguageModel(nn.Module):
    """Its head is tied to its embedding. Like GPT-2's, its logits may all lie near `offset`."""

    def __init__(self, offset=0.0):
        super().__init__()
        self.embed, self.mix = nn.Embedding(50, 16), nn.Linear(16, 16)
        self.norm, self.head = nn.LayerNorm(16), nn.Linear(16, 50, bias=False)
        self.head.weight = self.embed.weight
        with torch.no_grad():
            self.embed.weight.mul_(0.3)[:, 0] = 1
            self.norm.weight[0], self.norm.bias[0] = 0, offset

    def forward(self, input_ids, attention_mask=None):
        return self.head(self.norm(self.mix(self.embed(input_ids))))
