"""Famous failures, as links into the page."""

from floatviz.studies.formula import cuda

_RMSNORM = """\
variance = x.pow(2).mean(-1, keepdim=True)
x = x * torch.rsqrt(variance + self.eps)
return self.weight * x"""
_MASK = """\
mask = (1.0 - keep) * torch.finfo(scores.dtype).min
scores = scores / math.sqrt(64) + mask
return F.softmax(scores, dim=-1)"""
_CROSS_ENTROPY = """\
probs = F.softmax(logits, dim=-1)
return -torch.log(probs[target])"""
_ADAM = """\
m = 0.9 * m + (1 - 0.9) * grad
v = 0.999 * v + (1 - 0.999) * grad.pow(2)
return w - 1e-3 * m / (v.sqrt() + 1e-8)"""

PRESETS = {
    "0.1 + 0.2": {"f": "0.1 + 0.2", "format": "fp64"},
    "RMSNorm": {
        "f": _RMSNORM,
        "vars": "x = [2, -0.5, 300, 7], self.eps = 1e-6, self.weight = [1, 0.9, 1.1, 1]",
    },
    "Attention's mask": {"f": _MASK, "vars": "scores = [-150, -160, -200], keep = [0, 0, 0]"},
    "Cross-entropy": {"f": _CROSS_ENTROPY, "vars": "logits = [12, -8, 3, 1], target = 1"},
    "Adam": {"f": _ADAM, "vars": "grad = [0.5, 0.001, -0.1], m = 0, v = 0, w = 1"},
    "Softmax": {
        "f": "exp(a) / (exp(a) + exp(b))",
        "g": "1 / (1 + exp(b - a))",
        "vars": "a = 378, b = -250",
        "format": "fp32",
        "view": "compare",
    },
    "Cancellation": {
        "f": "(1 - cos(x)) / x^2",
        "g": "2 * (sin(x/2) / x)^2",
        "vars": "x = 0.001",
        "format": "fp32",
        "view": "sweep",
        "from": "1e-5",
        "to": "1",
    },
    "Moving average": {
        "f": "x + 0.001*(2 - x)",
        "vars": "x = 1",
        "view": "repeat",
        "n": "2000",
        "also": "fp32,bf16",
    },
    "Lost update": {
        "f": "w = w - lr*g",
        "vars": "w = 1, lr = 1e-4, g = 1",
        "format": "bf16",
        "view": "repeat",
        "also": "fp32",
    },
    "CUDA half": {
        "f": cuda.NATIVE_CHAIN,
        "g": cuda.FLOAT_CHAIN,
        "vars": "x = 3, s = 0.1, b = -0.3",
        "view": "compare",
        "formats": "fp16",
        "open": "cuda",
    },
}

SECOND_FORMULAS = {preset["g"] for preset in PRESETS.values() if "g" in preset}
