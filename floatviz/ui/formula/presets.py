"""Famous failures, as links into the page."""

from floatviz.studies.formula import cuda

PRESETS = {
    "0.1 + 0.2": {"f": "0.1 + 0.2", "step": "3"},
    "RMSNorm": {
        "view": "sweep",
        "g": "fp16(x / sqrt(fp32(x)*x + 1e-6))",
        "from": "1e-4",
        "to": "1e4",
    },
    "Softmax": {
        "f": "exp(a) / (exp(a) + exp(b))",
        "g": "1 / (1 + exp(b - a))",
        "vars": "a = 378, b = -250",
        "format": "fp32",
        "view": "compare",
    },
    "Adam's epsilon": {"f": "m / (sqrt(v) + 1e-8)", "vars": "m = 0, v = 0"},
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
