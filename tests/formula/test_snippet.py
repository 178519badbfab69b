"""The code under "Reproduce this" must print the result that the page shows."""

import contextlib
import io
import warnings

from hypothesis import given, settings
from hypothesis import strategies as st
from references import same_floats

import floatviz as fv
from floatviz import evaluate, repeat
from floatviz.studies.formula.asked import Asked
from floatviz.ui.formula import snippet

FORMULAS = [
    "x / sqrt(x*x + y)",
    "-abs(x) - y*0.1",
    "exp(x) * tanh(y) + log(x) - sin(y)",
    "fma(x, y, -x*y)",
    "x^y",
    "fp32(x)*y + bf16(0.1)",
    "min(x, y)",
    "x",
]
NUMBERS = st.sampled_from(["0", "-0", "inf", "nan", "1e-7", "1e99999", "1.00390625000000000000001"])
NUMBERS |= st.floats(-500, 500).map(repr)


def printed(code):
    with contextlib.redirect_stdout(io.StringIO()) as output, warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        exec(code, {})
    return float(output.getvalue())


@settings(max_examples=400)
@given(
    st.sampled_from(FORMULAS),
    st.sampled_from(["fp64", "fp32", "fp16", "bf16", "e4m3fn", "e5m2fnuz", "tf32"]),
    NUMBERS,
    NUMBERS,
)
def test_snippets_print_the_result(formula, format, x, y):
    asked = Asked(formula, fv.get_format(format), (("x", x), ("y", y)))
    assert same_floats(printed(snippet.for_steps(asked)), float(evaluate(**asked.arguments)))
    repeated = repeat(**asked.arguments, times=5)
    assert same_floats(printed(snippet.for_repeat(asked, repeated)), float(repeated))


def test_numpy_is_used_where_it_can_be():
    asked = Asked("x*x + 1", fv.get_format("fp16"), (("x", "300"),))
    assert "s1 = np.float16(300.0)\ns2 = s1 * s1" in snippet.for_steps(asked)
    assert "fv.evaluate" in snippet.for_steps(asked._replace(mode="up"))
