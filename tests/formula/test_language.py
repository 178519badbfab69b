"""Code as people paste it: whose rules it picks, and what it gives."""

import math

import numpy as np
import pytest

import floatviz as fv

LLAMA = '''
@torch.no_grad()
def forward(self, hidden_states: torch.Tensor, scale=1e-8, **kwargs) -> torch.Tensor:
    """Normalize.

    (A docstring.
    """
    input_dtype = hidden_states.dtype
    print(hidden_states)
    unused = self.proj(hidden_states).view(1, -1)
    hidden_states = hidden_states.to(torch.float32)
    variance = hidden_states.pow(2).mean(
        -1,  # the features
        keepdim=True,
    )
    hidden_states = hidden_states * torch.rsqrt(variance + self.eps + scale)
    return self.weight * hidden_states.to(input_dtype)
'''
KERNEL = """
#include <cuda_fp16.h>
__global__ void scale(const __half* __restrict__ x, half *out, float by, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;  // this thread
    /* widen
       first */
    const float wide = __half2float(x[i]), share = by / n;
    out[i] = __float2half(wide * share
                          + 1/2);
}
"""
SHADER = """
precision mediump float;
uniform float x;
float hash(vec2 uv) {
    float d = dot(uv, vec2(1.0, 2.0)) + uv.y;
    return mix(0.0, 8.0, fract(d + x));
}
"""


@pytest.mark.parametrize(
    ("code", "given", "rules", "values"),
    [
        (
            LLAMA,
            {"hidden_states": [300, -300], "self.eps": 1e-9, "self.weight": 2},
            "torch",
            [2, -2],
        ),
        (KERNEL, {"x": [1, 2], "by": 1e5, "n": 100_000}, "c", [1, 2]),
        (SHADER, {"uv": [1, 0.25], "x": 0.5}, "plain", [2]),
        ("import numpy as np\ny = x.astype(np.float32)\n-y**2", {"x": 300}, "numpy", [-90_000]),
        ("y = x\n  + 1", {"x": 1}, "plain", [2]),
        ("x.sum(axis=0)", {"x": [1, 2]}, "numpy", [3]),
        ("tf.reduce_sum(tf.nn.relu(x)) * 65536", {"x": [0.25, -1]}, "numpy", [math.inf]),
        ("jnp.sum(x.astype(jnp.bfloat16))", {"x": [1] * 300}, "numpy", [300]),
        ("np.sum(x.astype(ml_dtypes.bfloat16))", {"x": [1] * 300}, "numpy", [256]),
        ("const y = Math.round(x); y * Math.PI > 0", {"x": -0.5}, "plain", [0]),
        ("std::sqrt(x) + static_cast<float>(x)", {"x": 4}, "c", [6]),
        ("roundf(x) + 7 / 2 + -7 % 4", {"x": 2.5}, "c", [3]),
        ("round(x) + 7 / 2 + -7 % 4", {"x": 2.5}, "plain", [6.5]),
        ("x > 0 && !(x > 2) ? 1 : 2", {"x": [1, 3]}, "plain", [1, 2]),
        ("1 if x > 0 and x != 3 else 2", {"x": [1, 3]}, "plain", [1, 2]),
        (
            "x.masked_fill(~keep, float('-inf')).softmax(-1)",
            {"x": [1, 2], "keep": "[True, False]"},
            "torch",
            [1, 0],
        ),
        (
            "torch.matmul(q, q.transpose(-1, -2)) / math.sqrt(q.size(-1))",
            {"q": [1, 1, 1, 1]},
            "torch",
            [2],
        ),
        ("(T) - 1 + half * x", {"T": 2, "half": 3, "x": 1}, "plain", [4]),
        ("x * torch.finfo(x.dtype).eps", {"x": 1024}, "torch", [1]),
        ("__float2half_ru(0.1) > __float2half_rd(0.1)", {}, "c", [1]),
    ],
)
def test_code_picks_its_rules_and_gives_its_values(code, given, rules, values):
    evaluation = fv.evaluate(code, "fp16", given)
    assert (evaluation.rules, evaluation.values) == (rules, values)


def test_rules_can_be_chosen_everywhere():
    assert float(fv.evaluate("np.abs(x) * 65536", "fp16", {"x": 0.5}, rules="torch")) == 32768
    swept = fv.sweep("x * 65536", "fp16", low=0.25, high=0.5, points=2, rules="torch")
    assert swept.results == (16384, 32768)
    assert float(fv.repeat("x *= 1e5 / 2**17", "fp16", {"x": 0}, times=2, rules="torch")) == 0
    with pytest.raises(fv.InputError, match="plain, torch, numpy or c"):
        fv.evaluate("1", "fp16", rules="fortran")


@pytest.mark.parametrize(
    ("code", "x", "words"),
    [
        ("x * 65536", 0.5, "65536 becomes inf. In torch, the same code gives 32768."),
        ("x * 65536", [2, 0.5], "the same code gives 32768 for element 1."),
        ("0.1 + 0.2 == 0.3", 1, "In fp16 the result is false, where it should be true: step 5"),
        ("x < 2", 1, "the result is true, as it should be"),
        ("fp32(x) * x", 300, "From fp16, the fp32 result is 90000"),
        ("x + 1", [1, 2], "has 2 elements. Element 0 is 2, which is the true value: nothing is"),
        ("x / 3", [3, 1], "The furthest off, element 1, is 0.333251953125"),
        ("x * x", [1, 300], "1 of the 2 elements of the result is wholly wrong. Element 1 is inf"),
        ("sqrt(x)", [1, -1], "Element 1 is NaN, and the formula has no finite true value: step 2"),
        ("sum(x.abs())", [2048] + [1] * 40, "rounds its total to fp16 after each element"),
        ("min(nan, pi)", 1, "the true value is ≈3.14159265359"),
    ],
)
def test_findings(code, x, words):
    assert words in fv.evaluate(code, "fp16", {"x": x}).finding


@pytest.mark.parametrize("code", ["x * 2", "np.abs(x) * 65536", "0.5 * 65536", "fp32(x) / 3"])
def test_torch_is_named_only_where_bare_arithmetic_differs_there(code):
    assert "torch" not in fv.evaluate(code, "fp16", {"x": 0.5}).finding


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("hrsqrt(x)", "A GPU approximates hrsqrt"),
        ("x.masked_fill(x > 0, -1e9)", "torch stops here with an error"),
        ("(float)x * (1/2)", "1/2 is 0"),
    ],
)
def test_notes_say_where_the_real_thing_does_otherwise(code, words):
    (note,) = fv.evaluate(code, "fp16", {"x": 1}).program.notes
    assert words in note


def test_the_first_releases_import_path_works():
    from floatviz.exact.formula import repeat, sweep

    assert (repeat, sweep) == (fv.repeat, fv.sweep)


@pytest.mark.parametrize(
    "body",
    [
        "if (i < n) out[i] = x[i] * 2.0f;",
        "if(i<n)\n{\n  out[i] = x[i] * 2.0f;\n}",
        "if (i >= n) return;\nout[i] = x[i] * 2.0f;",
    ],
)
def test_a_kernels_bounds_check_is_passed_over_and_no_other_if(body):
    index = "int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    assert list(fv.evaluate(index + body, "fp16", {"x": [1, 3]}).values) == [2, 6]
    for other in (
        "int i = 7;\n" + body,
        index + body.replace("n)", "1)"),
        index + body + "\nelse out[i] = 0;",
    ):
        with pytest.raises(fv.InputError, match="is not supported"):
            fv.evaluate(other, "fp16", {"x": [1, 3]})


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("FLT_MAX", np.finfo(np.float32).max),
        ("FLT_TRUE_MIN", np.finfo(np.float32).smallest_subnormal),
        ("DBL_MIN", np.finfo(np.float64).tiny),
        ("DBL_EPSILON", np.finfo(np.float64).eps),
    ],
)
def test_cs_limits_have_their_values(name, expected):
    assert float(fv.evaluate(name, "fp64")) == float(expected)


@pytest.mark.parametrize("name", ["FLT_DIG", "FLT_"])
def test_a_limit_that_is_not_known_is_named(name):
    with pytest.raises(fv.InputError, match=name):
        fv.evaluate(f"2 * {name}", "fp32")
