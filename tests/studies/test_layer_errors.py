"""The causes that Linear names. A simulated kernel stands in, so that every kind can be made."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import floatviz as fv
from floatviz.simulate.layer_causes import Cause, Reference
from floatviz.simulate.layer_report import report
from floatviz.simulate.layers import Recipe
from floatviz.simulate.quantization.schemes import get_scheme
from floatviz.studies.layer.errors import LayerErrors
from floatviz.studies.layer.rows import weight_rows, worst_rows


def study(x, w, formats=("fp32", "fp16", "bf16"), accumulator="fp32", scheme=None):
    x, w = np.array(x, float), np.array(w, float)
    recipe = Recipe(*x.shape, len(w), False, "normal", 1, 0, scheme and get_scheme(scheme), x, w)
    reference = Reference.of(*recipe.layers())
    runs = []
    for name in formats:
        live = fv.simulate_linear(x, reference.layer.w, storage=name, accumulator=accumulator)
        runs.append(report(reference, fv.get_format(name), live, 0, 0))
    return LayerErrors(recipe, tuple(runs))


def test_each_cause_gets_its_own_error():
    layer = Recipe(1, 2, 1, False, "normal", 1, 0, None, np.array([[257.0, 1]]), np.ones((1, 2)))
    live = np.array([[254.0]])  # after 258, 257 and 256
    split = report(Reference.of(*layer.layers()), fv.get_format("bf16"), live, 0, 0).split
    assert list(split.causes.values()) == [1 / 258, 1 / 258, 2 / 258]
    assert (split.total, split.changed_by_accumulating) == (4 / 258, 1)


def test_a_nan_that_was_given_is_no_formats_fault():
    assert study([[1, 1]], [[math.nan, 1], [257, 0]]).finding == (
        "Your weights already hold inf or NaN, which spoils 1 of 2 outputs in any format, fp64 "
        "included. bf16 is furthest from the fp64 result on the others, "
        "by 0.389% of a typical output. "
        "The causes are rounding the inputs and rounding the output together: without them, the "
        "error would be 0%."
    )
    assert study([[math.inf, 1]], [[1, 1]]).finding.endswith("in any format, fp64 included.")


def test_no_format_is_singled_out_for_what_quantizing_did_to_all():
    finding = study([[1, 1]], [[0.4, 0.4], [0.4, 7]], scheme="int4").finding
    assert finding.startswith("With the weights in int4 per tensor, each format is about as far")
    assert "quantizing the weights: without it, the error in bf16 would be" in finding


def test_quantizing_spreads_a_nan():
    finding = study([[1, 1]], [[math.nan, 1], [2, 0]], scheme="int8").finding
    assert finding.endswith("The shared scale of int8 per tensor spreads it to 1 more.")


@pytest.mark.parametrize(
    ("x", "w", "accumulator", "cause"),
    [
        ([300, 0], [300, 0], "fp32", "1 result"),
        ([7e4, 0], [0.5, 0], "fp32", "1 of the layer's own numbers"),
        ([7e4, 0], [2, 0], "fp32", "1 of the layer's own numbers and 1 result"),
        ([300, 300], [300, -300], "fp16", "a product or running sum in 1 output"),
    ],
)
def test_an_overflow_is_traced_to_each_step_that_would_cause_it(x, w, accumulator, cause):
    assert study([x], [w], ["fp16"], accumulator).finding == (
        f"fp16 turns 1 of 1 output into inf or NaN, because {cause} passed 65504, "
        "its largest value."
    )


@pytest.mark.parametrize(
    ("x", "w", "options", "words"),
    [
        (
            [2049, 2048],
            [1, -1],
            {},
            "cause is rounding the inputs: without it, the error would be 0%",
        ),
        ([2048, 1], [1, 1], {}, "cause is rounding the output: without it, the error would be 0%"),
        ([2048, 1, 1], [1, 1, 1], {"accumulator": "fp16"}, "cause is accumulating: without it"),
        ([1, 0], [0.25, 7], {"scheme": "int4"}, "cause is quantizing the weights: without it"),
        ([1e-9, 0], [1, 1], {}, "The cause is underflow"),
        ([2049, -2048, -1], [1, 1, 1], {}, "not 0, where fp64's all are"),
    ],
)
def test_the_cause_named_is_the_one_that_mends_it(x, w, options, words):
    assert words in study([x], [w], ["fp16"], **options).finding


def test_the_error_without_a_cause_is_that_of_a_run_without_it():
    x, w = np.random.default_rng(0).normal(size=(2, 20, 64))
    blame = study(x, w, ["bf16"], "fp64").runs[0].blame
    rerun = fv.simulate_linear(x, w, storage="fp64", accumulator="fp64", output="bf16")
    assert blame.steps == (Cause.INPUTS,)
    assert blame.remaining == pytest.approx(
        np.linalg.norm(rerun - x @ w.T) / np.linalg.norm(x @ w.T)
    )


EDGES = st.sampled_from([0, 1, -1, 0.1, 257, 1e-9, 7e4, -7e4, 3e38, 1e300, math.inf, math.nan])
ROWS = st.lists(st.lists(EDGES, min_size=2, max_size=2), min_size=1, max_size=2)


@given(ROWS, ROWS, st.sampled_from([None, "int4", "mxfp4"]))
def test_any_layer_gets_whole_sentences(x, w, scheme):
    errors = study(x, w, scheme=scheme)
    for sentence in (errors.finding, errors.cost_of_accumulating):
        assert sentence.endswith(".")
        assert "nan%" not in sentence
        assert "inf%" not in sentence
    assert ("already" in errors.finding) == (not np.isfinite([*x, *w]).all())


def test_the_worst_rows_are_the_largest_and_the_worst_quantized():
    rows = np.array([[1, 0], [-7, 0], [0.5, 0.5], [6, 0], [2, 2]])
    assert worst_rows(rows, weight_rows, 2, None).tolist() == [1, 3]
    assert worst_rows(rows, weight_rows, 2, get_scheme("int4")).tolist() == [1, 2]
    rows[0, 1] = math.nan
    assert worst_rows(rows, weight_rows, 1, None).tolist() == [0]


def one_output(x, live):
    layer = Recipe(1, 2, 1, False, "normal", 1, 0, None, np.array([x]), np.ones((1, 2)))
    run = report(Reference.of(*layer.layers()), fv.get_format("bf16"), np.array([[live]]), 0, 0)
    return LayerErrors(layer, (run,))


def test_shares_of_one_output_are_its_signed_steps():
    assert list(one_output([257.0, 1], 254.0).runs[0].split.shares.values()) == [0.25, 0.25, 0.5]
    cancelling = one_output([259.0, 0.5], 258.0)  # 259.5, then 260.5, 260 and 258
    assert list(cancelling.runs[0].split.shares.values()) == pytest.approx([-2 / 3, 1 / 3, 4 / 3])
    assert "undoes some" in cancelling.about_shares


@pytest.mark.parametrize("scale", [1, 1e-30, 1e4])
@pytest.mark.parametrize("scheme", [None, "int4"])
def test_shares_add_up_to_the_whole_error(scale, scheme):
    random = np.random.default_rng(0)
    x, w = random.normal(size=(6, 64)) * scale, random.normal(size=(5, 64))
    for run in study(x, w, scheme=scheme).runs:
        assert sum(run.split.shares.values()) == pytest.approx(1)
        assert set(run.split.shares) == set(run.split.causes)


def test_independent_errors_share_by_their_squares():
    random = np.random.default_rng(0)
    (run,) = study(random.normal(size=(80, 64)), random.normal(size=(80, 64)), ["bf16"]).runs
    squares = {cause: (size / run.split.total) ** 2 for cause, size in run.split.causes.items()}
    assert run.split.shares == pytest.approx(squares, abs=0.02)


@pytest.mark.parametrize("x", [1, 0, math.nan, 1e9])
def test_without_a_finite_error_there_are_no_shares(x):
    found = study([[x]], [[1]], ["fp16"])
    assert found.runs[0].split.shares == {}
    assert "no error to share out" in found.about_shares
