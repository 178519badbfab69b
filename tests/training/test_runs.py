"""Whole runs: the effects across seeds, real torch beside them, and what a finding says."""

import math
import os
import pickle
import re
from functools import cache

import numpy as np
import pytest
import torch

import floatviz as fv
from floatviz.device import training as in_torch
from floatviz.simulate.training.history import frame_steps
from floatviz.simulate.training.idioms import idiom_of
from floatviz.simulate.training.recipes import RECIPES, get_recipe
from floatviz.simulate.training.tasks import MAX_DEPTH, MAX_STEPS
from floatviz.studies.training.experiments import Explanation, explain
from floatviz.studies.training.verdict import Verdict, share

# TRAINING_SEEDS=100 makes a longer check.
SEEDS = [*range(int(os.environ.get("TRAINING_SEEDS", "3"))), 2**62 - 1]

pytestmark = pytest.mark.usefixtures("one_torch_thread")

train = cache(fv.train)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_effects_hold_for_any_seed(seed):
    def loss(recipe, **options):
        return fv.train(recipe, seed=seed, **options).loss

    in_fp32 = loss("fp32")
    assert math.isnan(loss("fp16"))
    assert loss("bf16") > 2 * in_fp32
    assert loss("bf16-mixed") < 1.25 * in_fp32
    assert loss("bf16-stochastic") < 1.5 * in_fp32
    assert loss("bf16-kahan") < 1.5 * in_fp32
    assert loss("fp16-unscaled", task="deep") > 2 * loss("fp16-mixed", task="deep")


def losses_in_torch(run):
    *_, last = in_torch.run(run.setup, idiom_of(run.recipe), "cpu")
    return last.so_far


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *[(name, {}) for name, recipe in RECIPES.items() if idiom_of(recipe)],
        ("fp16", {"optimizer": "sgd"}),
        ("bf16", {"optimizer": "sgd"}),
        ("fp16-unscaled", {"task": "deep"}),
    ],
    ids=str,
)
def test_a_recipes_curve_is_that_of_real_torch(name, options):
    run = fv.train(name, steps=250, **options)
    ours = [frame.loss for frame in run.frames]
    np.testing.assert_allclose(ours, losses_in_torch(run), rtol=0.001 if name == "fp32" else 0.1)


def test_loss_scaling_frees_the_deep_network_in_real_torch_too():
    """This network's path turns on its last bits, so only the outcome can be compared."""
    run = fv.train("fp16-mixed", task="deep", steps=400)
    stuck = fv.train("fp16-unscaled", task="deep", steps=400).loss
    assert max(run.loss, losses_in_torch(run)[-1]) < 0.8 * stuck


def test_a_run_has_a_loss_for_each_step_and_survives_the_trip_from_a_worker():
    run = train("bf16")
    assert run.losses.shape == (2_000,)
    assert run.losses[-18:].mean() == pytest.approx(run.loss, rel=0.01)
    assert [frame.step for frame in run.frames] == frame_steps(2_000)
    assert pickle.loads(pickle.dumps(run.history)).recipe == RECIPES["bf16"]
    assert "<table>" in run._repr_html_()


@pytest.mark.parametrize("steps", [1, 2, 59, 61, 1_500, MAX_STEPS])
def test_frames_run_from_before_the_first_step_to_the_last(steps):
    frames = frame_steps(steps)
    assert (frames[0], frames[-1]) == (0, steps)
    assert len(frames) <= 61


SHORT = {"steps": 400}
FINDINGS = [
    ("bf16", {}, "because 96% of its updates were lost", {"weights": "fp32"}),
    ("fp16", SHORT, "Adam divided by 0 at step 1", {"state": "fp32"}),
    ("fp16-unscaled", {"task": "deep"}, "100% of its first layer's", {"scale": "dynamic"}),
    ("fp16-mixed/scale:2^30", SHORT, "400 steps were skipped", {"scale": "dynamic"}),
    ("fp8", {}, "rounding the forward pass to e4m3fn", {"forward": "bf16"}),
    ("fp32/update:e2m1fn", SHORT, "lost: they were too small for e2m1fn", {"update": "fp32"}),
    ("fp32/forward:e2m9b3", SHORT, "layer 1's forward pass did not fit", {"forward": "bf16"}),
]


@pytest.mark.parametrize(("recipe", "options", "words", "needed"), FINDINGS, ids=str)
def test_a_finding_names_what_was_counted_and_a_remedy_that_works(recipe, options, words, needed):
    run = train(recipe, **options)
    assert words in run.finding
    changes = {box: str(to) for box, to in run.remedy.recipe.changes_from(run.recipe).items()}
    assert changes.items() >= needed.items()
    mended, in_fp32 = fv.train(recipe, **options, **changes), train("fp32", **options)
    assert mended.loss == run.remedy.loss < 1.25 * in_fp32.loss
    assert run.finding.endswith(f"it ends at {mended.loss / in_fp32.loss:.2f} times fp32's loss.")


@pytest.mark.parametrize(
    ("recipe", "options", "words"),
    [
        ("fp32", SHORT, "In 400 steps, fp32 brings the loss from 1.45 to"),
        ("fp16-unscaled", SHORT, "makes no difference here"),
        ("bf16-kahan", {}, "makes little difference here"),
        ("bf16", {"steps": 1}, "even fp32 does little or no better than one flat colour"),
        ("bf16", {"rate": 0, "steps": 5}, "even fp32 does little or no better"),
        ("bf16", {"optimizer": "sgd", "rate": 100, "steps": 99}, "even fp32 breaks down"),
        ("fp32", {"optimizer": "sgd", "rate": 100, "steps": 99}, "With these settings it breaks"),
    ],
    ids=str,
)
def test_no_cause_is_named_where_precision_does_no_harm(recipe, options, words):
    run = train(recipe, **options)
    assert words in run.finding
    assert run.remedy is None


def ending_at(loss, recipe):
    """A real run's record, with another ending."""
    history = train("fp32", steps=1).history
    last = history.frames[-1]._replace(loss=loss)
    return type(history)(**vars(history) | {"recipe": get_recipe(recipe), "frames": (last,)})


def test_a_gap_that_a_nudge_to_fp32_also_opens_is_put_down_to_luck():
    run, reference = ending_at(0.015, "bf16-mixed"), ending_at(0.01, "fp32")
    explanation = explain(run, reference, lambda recipe: ending_at(0.007, recipe))
    assert explanation.remedy is None
    assert "may be luck" in Verdict(run, reference, explanation).finding


def test_a_remedy_has_no_box_that_it_can_spare():
    def rerun(recipe):
        return ending_at(0.01 if str(recipe.state) == str(recipe.update) == "fp32" else 1, recipe)

    causes = explain(ending_at(1, "bf16"), ending_at(0.01, "fp32"), rerun).causes
    assert [cause.box for cause in causes] == ["state", "update"]


def test_no_remedy_is_offered_that_did_not_work():
    run, reference = ending_at(1, "bf16"), ending_at(0.01, "fp32")
    explanation = explain(run, reference, lambda recipe: ending_at(1, recipe))
    assert Verdict(run, reference, explanation).finding.endswith("did not find the cause.")


def test_a_race_is_summed_up_around_one_run():
    losses = {"fp32": 0.01, "bf16": 0.03, "fp16": math.nan, "fp8": 0.011, "bf16-mixed": 0.005}
    reference, behind, broken, level, ahead = [ending_at(losses[n], n) for n in losses]
    assert Verdict(ahead, reference, Explanation(), (reference, behind, broken, level)).finding == (
        "bf16-mixed ends at 0.50 times fp32's loss. One run cannot show that it is better, so try "
        "other seeds. fp8 keeps up with fp32; bf16 falls behind; fp16 breaks down."
    )


def test_a_share_is_never_rounded_to_none_or_all():
    assert [share(x) for x in (0, 0.004, 0.5, 0.996, 1)] == [
        *["0%", "under 1%", "50%", "over 99%", "100%"]
    ]


@pytest.mark.parametrize("seed", range(12))
def test_any_recipe_gives_a_run_a_finding_and_a_spelling_that_reads_back(seed):
    random = np.random.default_rng(seed)
    formats = ["fp32", "bf16", "fp16", "fp64", "e8m0", "e2m1fn", "e4m3fnuz", "e6m15", "e5m10b-3"]
    boxes = {box: random.choice(formats) for box in "weights forward backward state update".split()}
    run = fv.train(
        **boxes,
        scale=random.choice(["1", "1000", "dynamic"]),
        adding=random.choice(["nearest", "stochastic", "kahan"]),
        optimizer=random.choice(["adam", "sgd"]),
        steps=3,
        depth=1,
    )
    assert get_recipe(run.recipe.spelling) == run.recipe
    assert re.fullmatch(r"[^{}]+\.", run.finding) and "nan" not in run.finding


@pytest.mark.parametrize(
    ("given", "name"),
    [
        (" BF16_Mixed ", "bf16-mixed"),
        (torch.bfloat16, "bf16"),
        ("half", "fp16"),
        ("e5m2", "e5m2"),
        ("bf16/adding:kahan", "bf16-kahan"),
        ("fp16-mixed/scale:none", "fp16-unscaled"),
        ("fp16-unscaled/scale:2^10", "fp16-mixed (scale 1024)"),
        ("bf16/weights:float32", "bf16 (weights fp32)"),
    ],
)
def test_a_recipe_is_known_by_its_boxes(given, name):
    assert get_recipe(given).name == name


@pytest.mark.parametrize(
    "options",
    [
        *[{"recipe": bad} for bad in ("int4", None, 3, "", "bf16/speed:1", "bf16/weights")],
        *[{"steps": bad} for bad in (0, MAX_STEPS + 1, 1.5, "many")],
        *[{"depth": bad} for bad in (0, MAX_DEPTH + 1)],
        *[{"rate": bad} for bad in (-1, math.nan, math.inf, "fast", [1], 101)],
        *[{"scale": bad} for bad in (0, 0.5, 2**61, "nan", "1e999999", "auto")],
        {"epsilon": -1e-8},
        {"seed": -1},
        {"task": "mnist"},
        {"optimizer": torch.optim.Adam},
        {"adding": "up"},
        {"forward": "fp8"},
    ],
    ids=str,
)
def test_bad_input_is_refused(options):
    with pytest.raises(fv.InputError):
        fv.train(**options)
