"""Seeded random programs, run by floatviz and by the real torch, numpy and nvcc."""

import json
import math
import random
import shutil
import subprocess

import ml_dtypes
import numpy as np
import pytest
import torch
from references import same_floats, shared_data

import floatviz as fv

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

LITERALS = "2 3 0.1 1.2084 1e-6 1e-8 65536 -1e9 0.999 (1-0.999) (1/3) math.sqrt(8) math.pi".split()
# Each library gives these their correctly rounded result, so every bit must agree.
SHARED = [
    *(f"({{t}} {sign} {{t}})" for sign in "+-*/"),
    *(f"({{t}} {sign} {{n}})" for sign in "+-*/"),
    *(f"({{n}} {sign} {{t}})" for sign in "+-*/"),
    "(-{t})",
    "abs({t})",
    "({t} ** 2)",
]
TORCH = [
    *SHARED,
    *(f"{{t}}.{method}()" for method in "float half bfloat16 floor ceil round reciprocal".split()),
    "{t}.to(x.dtype)",
    "{t}.type_as({t})",
    "{t}.pow(2)",
    "{t}.clamp(min=1e-8, max=100)",
    "torch.maximum({t}, {t}).abs()",
    "torch.mul({n}, {t})",
    "torch.where({t} > {n}, {t}, {n})",
    "{t}.masked_fill(x < 0, torch.finfo(torch.float16).min)",
    "({t} * ({t} >= {t}))",
    "({t} * {t}.float().abs().max())",
    "({t} - {t}.abs().max(-1, keepdim=True).values)",
    "({t} + torch.zeros_like({t}))",
    "F.relu({t})",
    "({t} % 0.3).abs()",
]
NUMPY = [
    *SHARED,
    "np.sqrt({t})",
    "np.floor({t})",
    "np.rint({t})",
    "{t}.astype(np.float32)",
    "{t}.astype(x.dtype)",
    "({t} * np.sqrt(2))",
    "({t} * np.float32(0.1))",
    "np.abs(np.maximum({t}, {n}))",
    "np.where({t} > {t}, {t}, {t})",
    "({t} / np.abs({t}).max())",
    "({t} % 0.3)",
]


def program(chance, forms):
    """A few statements, each of which may use those before it."""
    names = ["x", "y"]

    class Parts:
        depth = 0

        def __format__(self, _):
            if self.depth > 1 or chance.random() < 0.4:
                return chance.choice(names)
            self.depth += 1
            text = chance.choice(forms).format(t=self, n=Number())
            self.depth -= 1
            return text

    class Number:
        def __format__(self, _):
            return chance.choice(LITERALS)

    lines = []
    for name in "abc"[: chance.randint(1, 3)]:
        lines.append(f"{name} = {chance.choice(forms).format(t=Parts(), n=Number())}")
        names.append(name)
    return "\n".join(lines), names[-1]


def vectors(chance, count=6):
    return {
        name: [chance.gauss(0, 1) * 10 ** chance.uniform(-3, 2.5) for _ in range(count)]
        for name in "xy"
    }


def in_torch(code, name, format, given):
    dtype = getattr(torch, {"fp16": "float16", "bf16": "bfloat16", "fp32": "float32"}[format])
    space = {k: torch.tensor(fv.round_array(v, format)).to(dtype) for k, v in given.items()}
    exec(code, {"torch": torch, "F": torch.nn.functional, "math": math}, space)
    return space[name].double().reshape(-1).tolist(), fv.get_format(space[name].dtype)


def in_numpy(code, name, format, given):
    dtype = {"fp16": np.float16, "bf16": ml_dtypes.bfloat16, "fp32": np.float32}[format]
    space = {k: fv.round_array(v, format).astype(dtype) for k, v in given.items()}
    exec(code, {"np": np, "math": math, "ml_dtypes": ml_dtypes}, space)
    return np.ravel(space[name]).astype(float).tolist(), fv.get_format(space[name].dtype)


RUN = {"torch": in_torch, "numpy": in_numpy}


@pytest.mark.parametrize("format", ["fp16", "bf16", "fp32"])
@pytest.mark.parametrize(("rules", "forms"), [("torch", TORCH), ("numpy", NUMPY)])
def test_random_programs_give_the_librarys_bits(rules, forms, format):
    chance = random.Random(rules + format)
    for _ in range(150):
        (code, name), given = program(chance, forms), vectors(chance)
        ours = fv.evaluate(code, format, given, rules=rules)
        values, their_format = RUN[rules](code, name, format, given)
        assert same_floats(ours.values, values), (code, given)
        assert ours.result.format == their_format, code


FUNCTIONS = {
    "torch": """
        torch.sigmoid(x); F.silu(x); F.gelu(x); F.gelu(x, approximate="tanh"); F.softplus(x)
        F.logsigmoid(x); x.erf(); x.exp(); x.exp2(); x.tanh(); x.tan(); x.atan(); x.sin(); x.cos()
        x.abs().log(); x.abs().log2(); x.abs().log10(); x.abs().rsqrt(); x.abs().sqrt(); x.frac()
        (x / 9).asin(); (x / 9).acos(); x.pow(3); x.pow(-2); x.abs().pow(1.3); 1.3 ** x; x.sign()
        torch.atan2(x, y); torch.hypot(x, y); torch.lerp(x, y, 0.1); x.addcmul(y, y, value=0.01)
        x.addcdiv(y, x, value=-0.1); x.add(y, alpha=0.1); x.sum(dim=(0,)); x.mean(-1); x.var()
        x.std(-1); x.var(-1, unbiased=False); x.norm(); x.norm(p=1); x.min(); x.max(-1)[0]; x @ y
        x.sum(dtype=torch.float32); F.softmax(x, dim=-1); x.log_softmax(-1); x.logsumexp(-1)
        F.softmax(x, -1, dtype=torch.float32); F.normalize(x, dim=-1); F.rms_norm(x, x.shape)
        F.rms_norm(x, x.shape, y, 1e-6); F.layer_norm(x, x.shape); F.layer_norm(x, (8,), y, x)
        F.cross_entropy(x, torch.tensor(2)); x / x.shape[-1]; x[3] * y; x * (x > 0).float(); sum(x)
    """,
    "numpy": """
        np.exp(x); np.tanh(x); np.arctan(x); np.log2(np.abs(x)); x.sum(); np.mean(x, axis=-1)
        np.var(x); x.std(ddof=1); np.linalg.norm(x); x @ y; np.dot(x, y); np.max(x, keepdims=True)
        x - x.mean(); np.square(x); x * np.finfo(np.float16).eps; np.array([0.1, 2]) * x[0]
    """,
}


@pytest.mark.parametrize("format", ["fp16", "bf16"])
@pytest.mark.parametrize(
    ("rules", "code"),
    [
        (rules, code.strip())
        for rules, text in FUNCTIONS.items()
        for code in text.strip().replace("\n", ";").split(";")
    ],
)
def test_a_function_gives_the_librarys_format_and_nearly_always_its_bits(rules, code, format):
    """The library's own may be a last bit off, and docs/formula.md lists those that often are."""
    chance, same, count = random.Random(code), 0, 0
    for _ in range(12):
        given = {name: [chance.gauss(0, 1.2) for _ in range(8)] for name in "xy"}
        try:
            values, their_format = RUN[rules](f"z = {code}", "z", format, given)
        except np.exceptions.DTypePromotionError:
            pytest.skip("numpy cannot mix these two formats")
        ours = fv.evaluate(code, format, given, rules=rules)
        assert ours.result.format == their_format
        gap = max(float(their_format.epsilon), 1e-6)
        assert ours.values == pytest.approx(values, rel=2 * gap, abs=gap / 2)
        same += sum(1 for a, b in zip(ours.values, values, strict=True) if a == b)
        count += len(values)
    often_off = ("rsqrt", "log_softmax", "cross_entropy", "alpha")
    if their_format.width == 16 and not any(name in code for name in often_off):
        assert same >= 0.95 * count


@pytest.mark.parametrize(
    "code",
    [
        "z = x\nz += y.float() * 0.1",
        "a = x\na *= 3\nz = x - y",
        "a = x\nb = x.clone()\nx.mul_(0.9).add_(y)\nx = x * 2\nx += 1\nz = a + b",
        "std = x.abs()\neps = 1e-8\neps *= 2\nz = y / std.clamp(min=eps)",
        "dtype = x.dtype\nx = x.to(torch.float32)\nz = y * (x * x).to(dtype)",
    ],
)
def test_names_and_updates_behave_as_in_torch(code):
    given = vectors(random.Random(code))
    values, format = in_torch(code, "z", "fp16", given)
    ours = fv.evaluate(code, "fp16", given, rules="torch")
    assert same_floats(ours.values, values)
    assert ours.result.format == format


def test_every_reported_case_gives_its_value_and_its_blame():
    for case in json.loads(shared_data("as-written.json").read_text(encoding="utf-8")):
        ours = fv.evaluate(case["code"], case["format"], case["vars"], rules=case.get("rules"))
        assert list(map(repr, ours.values)) == case["values"], case["id"]
        assert "blame" not in case or ours.first_trouble.text == case["blame"], case["id"]


C_LITERALS = "2 3 0.1 0.1f 1e-8 1e-8f 65536 (1/3) (1.0/3) (1-0.999) 0.5f M_PI (7%4)".split()
C_HALVES = [
    *(f"{name}({{h}}, {{h}})" for name in "__hadd __hsub __hmul __hdiv __hadd_rn".split()),
    "__habs(__hmax({h}, {h}))",
    "__habs(__hmin_nan({h}, {h}))",
    "__hneg({h})",
    "__hmul({h}, {n})",
    "({h} * {h})",
    "__float2half({f})",
    "__float2half_rz({f})",
    "(half)({f})",
    "(__hgt({h}, {h}) ? {h} : {h})",
]
C_FLOATS = [
    *(f"({{f}} {sign} {{{other}}})" for sign in "+-*/" for other in "fn"),
    "__half2float({h})",
    "(float){h}",
    "static_cast<double>({f})",
    "sqrtf({f})",
    "sqrt({f})",
    "roundf({f})",
    "fabsf(fmaxf({f}, {n}))",
]


def c_expression(chance, kind, depth):
    if kind == "n":
        return chance.choice(C_LITERALS)
    if not depth:
        return chance.choice("xy") if kind == "h" else f"(float){chance.choice('xy')}"
    first, *rest = chance.choice(C_HALVES if kind == "h" else C_FLOATS).split("{")
    return first + "".join(c_expression(chance, part[0], depth - 1) + part[2:] for part in rest)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on PATH")
def test_random_programs_give_nvccs_bits(tmp_path):
    chance, functions, prints, ours = random.Random(0), [], [], []
    for number in range(200):
        parts = [c_expression(chance, kind, chance.randint(1, 3)) for kind in "fhf"]
        code = "float a = {}; x = {};\na += {};\nreturn a * 3;".format(*parts)
        functions.append(f"float f{number}(half x, half y) {{\n{code}\n}}")
        for _ in range(3):
            x, y = (float(fv.round_number(chance.gauss(0, 30), "fp16")) for _ in "xy")
            prints.append(f'printf("%a\\n", f{number}({x!r}f, {y!r}f));')
            ours.append(float(fv.evaluate(functions[-1], "fp16", {"x": x, "y": y})))
    source = [
        "#include <cstdio>",
        "#include <cuda_fp16.h>",
        *functions,
        "int main() {",
        *prints,
        "}",
    ]
    (tmp_path / "host.cu").write_text("\n".join(source))
    build = ["nvcc", "-w", "-Xcompiler=-ffp-contract=off", "host.cu", "-o", "host"]
    subprocess.run(build, cwd=tmp_path, check=True)
    printed = subprocess.run(tmp_path / "host", text=True, capture_output=True, check=True).stdout
    for number, (own, theirs) in enumerate(zip(ours, printed.split(), strict=True)):
        assert same_floats(own, float.fromhex(theirs)), functions[number // 3]
