import math
import subprocess
import sys

import numpy as np
import pytest
from harness import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

import floatviz as fv
from floatviz import InputError
from floatviz.probe import order
from floatviz.probe.report import probe
from floatviz.probe.simulated import simulated

FP16, BF16, FP32 = map(fv.get_format, ("fp16", "bf16", "fp32"))
CLASSES = {
    "v100": "v100",
    "a100": "a100/ada",
    "ada": "a100/ada",
    "h100": "h100/b200",
    "b200": "h100/b200",
}


def answers(report):
    return {topic: finding.answer for topic, finding in report.findings.items()}


def along(tree, narrow=()):
    """An fp16 `linear` that adds in float32 in the order of `tree`, but `narrow` in float16."""

    def linear(x, w, bias):
        def total(node):
            if isinstance(node, int):
                return np.outer(x[:, node], w[:, node])
            both = total(node[0]) + total(node[1])
            return both.astype(np.float16).astype(np.float32) if node in narrow else both

        with np.errstate(all="ignore"):
            return (total(tree) + (0 if bias is None else bias)).astype(np.float16)

    return linear


@st.composite
def binary_trees(draw):
    nodes = list(range(draw(st.integers(4, 20))))
    while len(nodes) > 1:
        pair = [nodes.pop(draw(st.integers(0, len(nodes) - 1))) for _ in range(2)]
        nodes.append(tuple(sorted(pair, key=lambda node: min(order.leaves(node)))))
    return nodes[0]


@pytest.mark.parametrize("shape", [(32, 32, 32), (1, 17, 1), (5, 300, 3), (2, 4, 2)])
@pytest.mark.parametrize("dtype", [FP16, BF16, FP32], ids=str)
def test_names_every_simulated_class_without_being_told(dtype, shape):
    for accumulator in ("fp16", "bf16", "fp32"):
        report = probe(simulated(dtype, accumulator=accumulator), dtype, shape=shape)
        assert (report.like, report.doubts, report.output) == (accumulator, (), dtype)
    for gpu, name in CLASSES.items():
        if gpu != "v100" or dtype is FP16:
            report = probe(
                simulated(dtype, gpu=gpu, storage="tf32" if dtype is FP32 else dtype),
                dtype,
                shape=shape,
            )
            assert (report.like, report.doubts) == (name, ())
            assert answers(report)["Rounding"] == "Truncates toward zero"


@pytest.mark.parametrize(
    ("dtype", "choices", "headline"),
    [
        (FP16, {}, "fp16 in, fp16 out, summed with 24 bits, like fp32."),
        (BF16, {"accumulator": "e8m15"}, "bf16 in, bf16 out, summed with 16 bits."),
        (BF16, {"accumulator": "e6m10"}, "bf16 in, bf16 out, summed with 11 bits."),
        (BF16, {"accumulator": "fp64"}, "bf16 in, bf16 out, summed with 53 bits, like fp64."),
        (
            FP16,
            {"gpu": "h100", "accumulator": "fp16"},
            "fp16 in, fp16 out, summed with 11 bits in blocks of 16, like h100/b200 tensor cores.",
        ),
        (
            FP32,
            {"gpu": "a100", "storage": "tf32"},
            "fp32 in, fp32 out, inputs cut to 11 bits, summed with 24 bits in blocks of 4, "
            "like a100/ada tensor cores.",
        ),
    ],
)
def test_headlines(dtype, choices, headline):
    assert probe(simulated(dtype, **choices), dtype).headline == headline


@settings(max_examples=30)
@given(st.integers(5, 8), st.integers(7, 40), st.sampled_from(["nearest-even", "toward-zero"]))
def test_measures_any_accumulator(exponent_bits, fraction_bits, mode):
    linear = simulated(BF16, accumulator=f"e{exponent_bits}m{fraction_bits}", mode=mode)
    report = probe(linear, BF16, shape=(8, 8, 8))
    assert report.bits[:2] == (fraction_bits + 1, True)
    assert report.top_exponent[:2] == (2 ** (exponent_bits - 1) - 1, True)


@settings(max_examples=40)
@given(binary_trees())
def test_any_order_is_revealed_and_never_widens_the_accumulator(tree):
    report = probe(along(tree), FP16, shape=(16, len(order.leaves(tree)), 16))
    assert (report.tree, report.like, report.doubts) == (tree, "fp32", ())


def test_a_tensor_cores_additions_have_many_children():
    assert probe(simulated(FP16, gpu="v100"), FP16, shape=(4, 10, 4)).tree == (
        ((0, 1, 2, 3), 4, 5, 6, 7),
        8,
        9,
    )


@pytest.mark.parametrize(
    ("tree", "words"),
    [
        ((((0, 1), 2), 3), "one running sum, first to last"),
        ((((0, 1), 3), 2), "not first to last"),
        (((0, 1), (2, 3)), "in pairs"),
        ((((0, 2), 4), ((1, 3), 5)), "2 separate sums"),
        ((0, 1, 2, 3), "at once, in one step"),
        (((0, 1, 2, 3), 4, 5), "blocks of up to 4"),
        (None, "No one order"),
    ],
)
def test_orders_in_words(tree, words):
    assert words in order.describe(tree)


def test_what_the_inputs_cannot_reach_is_a_lower_bound():
    assert answers(probe(simulated(FP16), FP16))["Range"].startswith("At least 2³⁰")
    assert answers(probe(simulated(BF16), BF16))["Range"] == "Holds 2¹²⁷, and overflows by 2¹²⁸"

    def exact(x, w, bias):
        terms = x.astype(float)[:, None] * w
        return np.vectorize(math.fsum, signature="(k)->()")(terms).astype(np.float32)

    report = probe(exact, FP16, shape=(2, 4, 2))
    assert "at least 59 bits" in report.headline and report.like is None


@pytest.mark.parametrize(
    ("mode", "words"),
    [
        ("nearest-even", "ties to even"),
        ("nearest-away", "ties away"),
        ("toward-zero", "Truncates"),
        ("up", "Rounds up"),
        ("down", "Rounds down"),
    ],
)
def test_rounding_is_named(mode, words):
    assert words in answers(probe(simulated(BF16, mode=mode), BF16))["Rounding"]


def test_fused_products_are_told_from_rounded_ones():
    for dtype in (FP16, BF16, FP32):
        for fused, words in [
            (True, "Added without being rounded"),
            (False, "Rounded before they are added"),
        ]:
            linear = simulated(dtype, accumulator=dtype, fused=fused)
            assert answers(probe(linear, dtype))["Products"] == words


def test_a_late_bias_flushed_subnormals_and_a_wide_output_are_seen():
    plain = simulated(FP16)

    def changed(x, w, bias):
        result = plain(np.where(abs(x) < 2**-14, 0, x), w, None)
        return result if bias is None else result + bias.astype(np.float16)

    assert answers(probe(plain, FP16))["Bias"] == "Added before the last rounding"
    found = answers(probe(changed, FP16))
    assert found["Bias"] == "Added after the sum is rounded to fp16"
    assert found["Subnormals"] == "Flushed to zero in inputs, but kept in results"
    assert probe(simulated(FP32), FP16).headline.startswith("fp16 in, fp32 out")


def test_mixed_evidence_is_said_to_be_mixed():
    halves = (((0, 1), 2), 3), (((4, 5), 6), 7)
    split = probe(along(halves, narrow=halves), FP16, shape=(8, 8, 8))
    assert split.doubts == ("One addition keeps 24 bits and another only 11.",)
    assert split.headline.endswith("but the evidence is mixed.")

    def other_at_the_edge(x, w, bias):
        result = along(halves)(x, w, bias)
        result[:, 6:] = simulated(FP16, accumulator="fp16")(x, w, bias)[:, 6:]
        return result

    edged = probe(other_at_the_edge, FP16, shape=(8, 8, 8))
    assert edged.tree == halves and "only 75% of the outputs" in edged.doubts[0]
    assert probe(simulated(BF16, mode="stochastic"), BF16).doubts


@pytest.mark.parametrize("answer", [0, np.nan, np.inf, 1])
def test_a_linear_that_talks_nonsense_is_given_no_class(answer):
    report = probe(lambda x, w, bias: np.full((len(x), len(w)), answer, np.float16), FP16)
    assert report.like is None and report.doubts


@pytest.mark.parametrize("dtype", [FP16, BF16, FP32], ids=str)
def test_every_call_has_one_shape_and_values_that_the_dtype_holds(dtype):
    def checking(x, w, bias):
        assert (x.shape, w.shape) == ((3, 50), (5, 50))
        assert all((fv.round_array(side, dtype) == side).all() for side in (x, w))
        return simulated(dtype)(x, w, bias)

    assert probe(checking, dtype, shape=(3, 50, 5)).like == "fp32"


@pytest.mark.parametrize(
    ("dtype", "shape", "message"),
    [
        ("e5m2", (8, 8, 8), "takes fp16, bf16, fp32"),
        ("fp16", (8, 3, 8), "K from 4"),
        ("fp16", (0, 8, 8), "at least 1"),
        ("fp16", (10**9, 8, 8), "too large"),
    ],
)
def test_refusals(dtype, shape, message):
    with pytest.raises(fv.InputError, match=message):
        probe(None, dtype, shape=shape)


def test_the_probe_loads_no_heavy_library():
    code = "import sys, floatviz.probe.report; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "streamlit", "numba"} & set(loaded)


@pytest.mark.parametrize("first", ["pass", "import floatviz.probe.report"])
def test_it_is_on_fv_whichever_is_imported_first(first):
    program = (
        f"import floatviz as fv; {first}\n"
        "print(fv.probe(lambda x, w, bias: x @ w.T, 'fp32', shape=(1, 4, 1)))\n"
        "assert fv.probe.report.probe"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
    assert printed.startswith("fp32 in, fp32 out, summed with")


def test_a_report_draws_its_answers_in_a_notebook():
    drawn = probe(simulated(FP16, gpu="v100"), "half")._repr_html_()
    assert "like v100 tensor cores" in drawn and "<td>Truncates toward zero</td>" in drawn


@pytest.mark.parametrize(
    ("linear", "shape", "cause"),
    [
        ("linear", (4, 4, 4), "needs a function"),
        (lambda x, w, bias: x @ w.T @ w, (4, 8, 4), r"of shape \(4, 4\)"),
        (lambda x, w, bias: (x @ w.T).astype(int), (4, 4, 4), "int64"),
        (None, 32, "three whole numbers"),
        (None, (4, 4.5, 4), "three whole numbers"),
    ],
)
def test_a_wrong_argument_is_named(linear, shape, cause):
    with pytest.raises(InputError, match=cause):
        probe(linear, FP16, shape=shape)
