"""The words of the Model page's findings, and the numbers that its links carry."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_runs import model_outcome

import floatviz as fv
from floatviz.device import model as jobs
from floatviz.device.diagnosis.precisions import get_precision
from floatviz.device.diagnosis.records import Failure, Operands, Score
from floatviz.device.model_excerpts import excerpt_of
from floatviz.device.model_records import BuiltIn
from floatviz.exact.formats import FORMATS
from floatviz.simulate.quantization.schemes import SCHEMES
from floatviz.studies.model.changes import changes
from floatviz.studies.model.sizes import PRECISIONS, SizeAgainstQuality

NO_CAUSE = "No single step was found to cause this."


def marked(words):
    return [word.text for word in words if word.is_changed]


def test_only_the_words_that_differ_are_marked():
    found = changes(" the owl had six shells, left", " the old owl had two shells.")
    assert marked(found.before) == ["six", ",", "left"]
    assert marked(found.after) == ["old", "two", "."]
    assert found.word_count == 3


@given(st.text("ab ,\n", max_size=20), st.text("ab ,\n", max_size=20))
def test_marking_keeps_both_texts_and_finds_any_difference(before, after):
    found = changes(before, after)
    for text, words in zip((before, after), found, strict=True):
        assert "".join(word.space + word.text for word in words) == text.rstrip()
    is_same = [word.text for word in found.before] == [word.text for word in found.after]
    assert (found.word_count == 0) == is_same


@pytest.mark.parametrize(
    ("asked", "pattern"),
    [
        ({"scale": 6}, "In fp16, this model is broken: its output is 80.9% off, and 19 words"),
        ({"scale": 6}, "The cause is an overflow in blocks.1.norm1: 2.2"),
        ({"scale": 6, "fix": 1}, "With the fix, this model is fine in fp16: its output is 0.0"),
        ({"scale": -11}, "its output has infinite or NaN values, and 19 words changed"),
        ({"format": "fp32"}, "fine: its output is the same as in fp32, and no word changed."),
        ({"format": "q4_0"}, "8.8% off, though no word changed. Its weights shrink to 14.5% of"),
    ],
)
def test_the_finding(asked, pattern):
    assert pattern in model_outcome(**asked).finding


def test_the_finding_of_a_close_call_and_of_a_model_that_raises():
    fine = model_outcome(scale=0)
    assert (
        "yet 1 word changed after a close call." in replace(fine, fp32_text="a", text="b").finding
    )
    raised = replace(fine.diagnosis, score=Score(math.inf, failure=Failure("RuntimeError")))
    finding = replace(fine, diagnosis=raised).finding
    assert finding == "In fp16, this model is broken: it stops with an error. " + NO_CAUSE


def test_the_cause_stays_chosen_once_it_is_mended():
    broken, mended = model_outcome(), model_outcome(fix=1)
    before, after = (each.most_telling(each.operations) for each in (broken, mended))
    assert (before.module, before.name) == (after.module, after.name) == ("blocks.1.norm1", "mul")
    assert (before.format, after.format) == ("fp16", "fp32")
    assert before.overflows and not after.overflows and after.largest > 65504


def test_size_against_quality_has_every_format_and_scheme():
    storages = [precision.storage for precision in PRECISIONS]
    elements = [getattr(storage, "element", storage) for storage in storages]
    assert {name for name in FORMATS if FORMATS[name] not in elements} == {"fp64", "e8m0"}
    assert all(scheme in storages for scheme in SCHEMES.values())


def test_the_finding_and_the_stars_of_size_against_quality():
    precisions = [get_precision(name) for name in ("fp32", "fp16", "bf16", "q8_0", "int4")]
    rows = jobs.comparison(
        BuiltIn(0), jobs.write_in_fp32(BuiltIn(0), "Once upon a time"), precisions
    )
    study = SizeAgainstQuality(tuple(rows))
    assert [row.name for row in rows if not study.is_unbeaten(row)] == ["bf16"]
    assert study.finding.replace("\N{NO-BREAK SPACE}", " ") == (
        "On this text, the smallest that is fine is q8_0 (191 kB, 0.569% off). "
        "The smallest of all is int4 per tensor (91.9 kB, 23.6% off)."
    )
    assert "of all" not in SizeAgainstQuality(study.rows[:4]).finding


def test_the_scale_changes_no_row_whose_arithmetic_is_fp32():
    passage = jobs.write_in_fp32(BuiltIn(), "Once upon a time")
    precisions = [get_precision(name) for name in ("int4", "nf4", "tf32")]
    rows = [jobs.comparison(BuiltIn(scale), passage, precisions).rows for scale in (0, -16, 16)]
    assert rows[0] == rows[1] == rows[2]


def excerpts(format, layer):
    outcome, model = model_outcome(format), BuiltIn(5)
    passage = jobs.write_in_fp32(model, "Once upon a time")
    (found,) = [each for each in outcome.layers if each.name == layer]
    for operation in found.operations:
        yield operation, jobs.excerpt(model, passage, get_precision(format), None, operation.number)


def test_each_excerpt_holds_the_very_numbers():
    with_formula = set()
    for operation, excerpt in excerpts("fp16", "blocks.1"):
        assert excerpt.row.is_whole == (operation.shape[-1] <= 128)
        assert excerpt.true in excerpt.row.values
        assert bool(excerpt.dot) == (operation.name in ("mm", "bmm"))
        if dot := excerpt.dot:
            products = np.multiply(dot.inputs.values, dot.weights.values)
            assert abs(products.sum() - excerpt.true) <= 1e-5 * abs(products).sum()
        if excerpt.calculation:
            with_formula.add(operation.name)
    assert with_formula >= {"mul", "mean", "add", "sqrt", "div", "relu"}


def test_with_a_scheme_the_weights_go_on_as_they_were_before_it():
    with_weights = [each for _, each in excerpts("q4_0", "head") if each.weights]
    for excerpt in with_weights:
        stored = fv.quantize(np.float32(excerpt.weights.values), "q4_0").values
        assert tuple(stored) == excerpt.dot.weights.values != excerpt.weights.values
    assert with_weights


def operands(name, *arguments, true):
    operation = model_outcome().operations[0]._replace(name=name, worst=None, format="fp32")
    return Operands(operation, arguments, np.float32(true), np.float32(true))


def test_a_long_row_keeps_its_largest_products():
    x, w = np.ones((1, 1000), np.float32), np.arange(1000, dtype=np.float32)[:, None]
    dot = excerpt_of(operands("mm", x, w, true=x @ w)).dot
    assert dot.weights.values == tuple(range(872, 1000)) and not dot.weights.is_whole


def test_no_formula_is_offered_that_would_give_another_result():
    x = np.array([1, 2], np.float32)
    assert excerpt_of(operands("add", x, x, true=x + x)).calculation.formula == "x + y"
    assert excerpt_of(operands("add", x, x, true=x + 3 * x)).calculation is None  # alpha=3
    assert excerpt_of(operands("mul", np.array(2, np.float32), 3, true=6)).calculation
