"""The built-in lessons and the gallery say what the core computes."""

import json
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from lesson_claims import (
    CLAIMS,
    LAYER_ERROR,
    MODEL_COSTS,
    NATIVE,
    THROUGH_FLOAT,
    TYPICAL_WEIGHT,
    error_in,
    half,
    layer_error,
    numbers,
    states,
    stored,
    total,
    trained,
)
from model_runs import model_outcome
from references import shared_data

import floatviz as fv
from floatviz import repeat
from floatviz.device import model
from floatviz.device.diagnosis.precisions import get_precision
from floatviz.device.model_records import BuiltIn
from floatviz.exact.printing import about
from floatviz.formula.wording import shown
from floatviz.inputs.examples import example
from floatviz.simulate.quantization.schemes import get_scheme
from floatviz.studies.formula.asked import read_variables
from floatviz.teaching.gallery import symptoms
from floatviz.teaching.lessons import built_in

STEPS = [(name, n) for name, lesson in built_in().items() for n in range(len(lesson.steps))]
FAILURES = {each.name: each for symptom in symptoms().values() for each in symptom.failures}


def given(experiment):
    if experiment is None:
        return {0, 1}
    return numbers(" ".join(experiment.parameters.values()).replace(",", ", ")) | {0, 1}


@pytest.mark.parametrize(("name", "place"), STEPS)
def test_every_number_in_a_step_is_in_its_link_or_computed(name, place):
    step, claims = built_in()[name].steps[place], CLAIMS[name][place]
    choices = [step.choices[step.answer]] if step.answer else step.choices.values()
    written = numbers(" ".join([step.intro, step.question, *choices, step.explanation]))
    computed = set(map(Fraction, claims.said))
    assert written - given(step.experiment) <= computed <= written


@pytest.mark.parametrize(("name", "place"), STEPS)
def test_a_step_has_a_right_answer_unless_a_device_decides(name, place):
    step = built_in()[name].steps[place]
    assert (step.answer is None) == (CLAIMS[name][place].shown is None)
    assert step.answer is None or step.answer != step.popular


def test_a_summary_has_only_numbers_from_its_steps():
    for lesson in built_in().values():
        inside = set().union(*(given(step.experiment) for step in lesson.steps))
        assert numbers(f"{lesson.title} {lesson.summary} {lesson.takeaway}") <= inside


def test_what_the_lesson_on_training_says_in_words():
    assert stored("-0.06787109375", "bf16").value == TYPICAL_WEIGHT.before == TYPICAL_WEIGHT.after
    assert trained("fp16").history.breakdown.step == 1
    assert trained("fp16-mixed", task="deep").loss < trained("fp16-unscaled", task="deep").loss / 2
    assert trained("bf16-kahan").loss == pytest.approx(trained("bf16-stochastic").loss, rel=0.05)
    in_all = {name: sum(trained(name).bytes_per_parameter.values()) for name in ("fp32", "bf16")}
    assert in_all == {"fp32": 16, "bf16": 8}


def test_each_race_in_the_lesson_on_training_shows_the_fp32_run_that_it_is_judged_by():
    races = [step.experiment for step in built_in()["training"].steps]
    for race in races:
        assert "lead" not in race.parts or "fp32" in race.parameters["recipes"].split(",")


def test_what_the_lessons_say_in_words():
    assert stored("0.1", "fp64").value != Fraction(1, 10)
    assert stored(257, "fp16").value == 257
    assert NATIVE == 2 * THROUGH_FLOAT != 0
    assert half("fma(x, s, b)") == THROUGH_FLOAT
    drifting = total(3, 1200)
    later = [drifting.addition(n) for n in range(684, 1201, 43)]
    assert {each.rounded.value - each.left.value for each in later} == {4}
    values = np.random.default_rng(0).normal(size=10**4).astype(np.float32)
    cut = (values.view(np.uint32) & 0xFFFF0000).view(np.float32)
    assert np.mean(cut != values.astype(ml_dtypes.bfloat16)) == pytest.approx(0.5, abs=0.02)


def test_what_the_quantization_lesson_says_in_words():
    weights = example("weights")
    quantized = fv.quantize(weights, "int4")
    assert abs(quantized.error).max() <= quantized.scales / 2
    assert float(error_in("int8")) < float(error_in("fp8"))
    assert round(float(error_in("q4_0"))) == round(100 * LAYER_ERROR)
    assert layer_error(64) == pytest.approx(LAYER_ERROR, rel=0.1)  # a longer sum is no better
    steps = np.array(get_scheme("fp8").elements) * fv.quantize(weights, "fp8").scales
    assert np.mean(abs(steps) < weights.std() / 2) > 0.5


def test_what_the_quantization_lesson_says_of_the_model():
    tiny = BuiltIn(0)
    passage, another = (
        model.write_in_fp32(tiny, each) for each in ("Once upon a time", "The kind frog")
    )
    for scheme, cost in MODEL_COSTS.items():
        found = model.diagnosis(tiny, passage, get_precision(scheme))
        assert (about(100 * found.error), about(100 * found.size / found.fp32_size)) == cost
        assert not found.cause and not found.harmless
    groups_alone = model.diagnosis(tiny, passage, get_precision("int4 in groups of 32"))
    assert 100 * groups_alone.error < float(MODEL_COSTS["int4"].error) / 2
    int4, q4_0 = get_precision("int4"), get_precision("q4_0")
    assert model.write(tiny, passage, int4, None).startswith(" a small bear lived behind the")
    assert model.write(tiny, passage, q4_0, None) == passage.text
    assert model.write(tiny, another, q4_0, None) != another.text


@pytest.mark.parametrize("operation", [np.add, np.multiply, np.divide])
def test_one_operation_through_float_is_rounded_correctly(operation):
    a, b = np.random.default_rng(0).integers(1, 0x7C00, (2, 10**5), np.uint16).view(np.float16)
    once, through_float = (
        fv.round_array(operation(a, b, dtype=wide), "fp16") for wide in (np.float64, np.float32)
    )
    assert np.array_equal(once, through_float)


def result_of(experiment):
    asked = dict(experiment.parameters)
    if experiment.page == "rounding":
        x = stored(asked["x"], asked.pop("via")).value if "via" in asked else asked["x"]
        mode = asked.get("mode", "nearest-even")
        return stored(x, asked["format"], mode=mode, saturate="saturate" in asked)
    if experiment.page == "formula":
        arguments = asked["f"], asked["format"], read_variables(asked.get("vars", ""))
        if "n" in asked:
            [variable] = arguments[2]
            return repeat(*arguments, times=int(asked["n"]), variable=variable).result
        return fv.evaluate(*arguments, mode=asked.get("mode", "nearest-even")).result
    values = (asked.pop("x", None) or asked.pop("values")).split(",")
    asked.setdefault("accumulator", asked["storage"])
    times = [asked.pop("times")] if "times" in asked else None
    return fv.accumulate(values, factors=times, repeat=int(asked.pop("n", 1)), **asked).result


def second_result(name):
    experiment = FAILURES[name].cause.experiment
    second = experiment.parameters | {"f": experiment.parameters["g"]}
    return result_of(experiment._replace(parameters=second)).value


IN_THE_GALLERY = {
    "batch-order": {second_result("batch-order")},
    "variance-cancel": {second_result("variance-cancel")},
    "sigmoid-ties": {9, 7},  # which its formulas negate
    "tf32-identity": {fv.get_format("tf32").precision},
    "rope-bf16": {stored(15962, "bf16").value},
    "timestep-bf16": {stored("988.4937", "bf16").value} & {stored("987.1741", "bf16").value},
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_and_its_remedy_give_what_they_promise(name):
    failure = FAILURES[name]
    assert failure.cause.gives != failure.remedy.gives
    for outcome in (failure.cause, failure.remedy):
        if outcome.experiment.page == "model":
            said = model_outcome(**outcome.experiment.parameters).finding
        elif outcome.experiment.page == "training":
            options = dict(outcome.experiment.parameters)
            said = trained(options.pop("recipes").split(",")[-1], **options).finding
        else:
            said = shown(result_of(outcome.experiment))
        assert states(said, outcome.gives)
        known = given(outcome.experiment) | IN_THE_GALLERY.get(name, set())
        assert numbers(outcome.text) <= known
    assert numbers(failure.title) <= given(failure.cause.experiment)


def test_every_failure_under_nan_reaches_it():
    assert {failure.cause.gives for failure in symptoms()["nan"].failures} == {"NaN"}


def test_the_failures_are_reported_ones():
    cases = {case["id"]: case for case in json.loads(shared_data("cases.json").read_text())}
    # These show a difference of two reported values, or what one of them leads to.
    derived = {"mask-1e9", "beta2-bf16", "timestep-bf16", "variance-cancel"}
    # Those of whole models and of training are staged on our own networks.
    planted = [*symptoms()["model"].failures, *symptoms()["training"].failures]
    restated = set(FAILURES) - {failure.name for failure in planted}
    assert restated <= set(cases)
    for name in restated - derived:
        reported = [check["value"] for check in cases[name]["checks"]]
        assert FAILURES[name].cause.gives.lower() in reported


@pytest.mark.parametrize(("name", "place"), STEPS)
def test_a_question_shows_something(name, place):
    step = built_in()[name].steps[place]
    assert step.exhibits or not step.question
