"""The CUDA example, and our bits against CUDA's own half operations, run on the host."""

import random
import shutil
import subprocess

import pytest
from references import same_floats

import floatviz as fv
from floatviz import evaluate
from floatviz.studies.formula import cuda
from floatviz.ui.formula.cuda import KERNEL

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on PATH")

# The same text is given to nvcc and to floatviz. __hfma exists only on the device.
EXPRESSIONS = [
    *(f"{name}(x, s)" for name in ("__hadd", "__hsub", "__hmul", "__hdiv")),
    "__hmul(x, 0.1f)",
    "__float2half(__half2float(x) / __half2float(s))",
    "__float2bfloat16(__half2float(x) * 0.3f)",
    "__hadd(__float2bfloat16(x), __float2bfloat16(s))",
    cuda.NATIVE_CHAIN,
    cuda.FLOAT_CHAIN,
]
ON_THE_HOST = """
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
int main() {
    unsigned short i, j, k;
    while (scanf("%hu %hu %hu", &i, &j, &k) == 3) {
        __half x = __ushort_as_half(i), s = __ushort_as_half(j), b = __ushort_as_half(k);
        PRINTS
    }
}
"""


def output(source, folder, given=""):
    subprocess.run(["nvcc", source, "-o", folder / "program"], check=True)
    done = subprocess.run(
        folder / "program", input=given, text=True, capture_output=True, check=True
    )
    return done.stdout


def test_the_example_compiles_and_prints_the_table_on_the_page(tmp_path):
    _, *lines = output(KERNEL, tmp_path).splitlines()
    ours = [[f"{float(evaluation):.12g}" for evaluation in row] for row in cuda.half_ways().rows]
    assert [line.split() for line in lines] == ours


def test_our_bits_are_cudas(tmp_path):
    prints = "".join(f'printf("%a\\n", float({expression}));' for expression in EXPRESSIONS)
    (tmp_path / "host.cu").write_text(ON_THE_HOST.replace("PRINTS", prints))
    chance = random.Random(0)
    edges = [0, 0x8000, 1, 0x3FF, 0x3C00, 0xBC00, 0x7BFF, 0x7C00, 0xFC00, 0x7E00]
    codes = [[chance.getrandbits(16) for _ in "xsb"] for _ in range(200)]
    codes += [[x, s, 0x3C00] for x in edges for s in edges]
    given = "\n".join(" ".join(map(str, row)) for row in codes)
    theirs = [float.fromhex(line) for line in output(tmp_path / "host.cu", tmp_path, given).split()]
    ours = [
        float(
            evaluate(
                expression,
                "fp16",
                {n: fv.decode(c, "fp16") for n, c in zip("xsb", row, strict=True)},
            )
        )
        for row in codes
        for expression in EXPRESSIONS
    ]
    assert same_floats(ours, theirs)
