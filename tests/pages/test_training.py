"""The Training page, without a browser."""

import json

import pytest
from harness import Visit

import floatviz as fv
from floatviz.exact.printing import about
from floatviz.server import training_jobs
from floatviz.server.queue import Queue
from floatviz.simulate.training.recipes import RECIPES
from floatviz.simulate.training.tasks import checked_setup
from floatviz.studies.training.in_torch import BesideTorch

SHORT = "training?steps=200"


def sent(visit, key):
    components = visit.app.get("bidi_component")
    return next(json.loads(each.proto.json) for each in components if each.proto.id.endswith(key))


def racing(visit):
    return [racer["name"] for racer in sent(visit, "training-player")["racers"]]


def link_to(visit, start, having=""):
    return next(link for link in visit.links if link.startswith(start) and having in link)


def test_it_opens_on_three_recipes_and_offers_the_remedy_that_it_tried():
    visit = Visit("training")
    assert racing(visit) == ["fp32", "bf16", "bf16-mixed"]
    assert visit.findings[0].startswith(fv.train("bf16").finding)
    assert "bf16-mixed keeps up with fp32." in visit.findings[0]
    assert [box["title"] for box in sent(visit, "diagram")["boxes"] if box["isBlamed"]] == [
        "Weights"
    ]

    mended = Visit(link_to(visit, "training", "weights:fp32"))
    assert racing(mended) == ["fp32", "bf16", "bf16-mixed", "bf16 (weights fp32)"]
    assert mended.findings[0].startswith("bf16 (weights fp32) ends at 1.12 times fp32's loss")


def test_a_reel_has_the_runs_own_losses_and_is_small_enough_for_a_phone():
    reel = sent(Visit("training"), "reel-1")
    assert reel["losses"] == [about(frame.loss) for frame in fv.train("bf16").frames]
    assert reel["troubles"][-1].endswith("of updates lost")
    assert len(json.dumps(reel)) < 80_000


def test_later_visitors_on_a_link_cost_no_run(monkeypatch):
    link, started, run = f"{SHORT}&seed=77&open=gradients,update", [], Queue._run
    Visit(link)
    monkeypatch.setattr(Queue, "_run", lambda *job: started.append(job) or run(*job))
    assert Visit(link).findings
    assert started == []


def test_recipes_that_differ_in_any_box_do_not_share_a_run():
    changes = [{"scale": 8}, {"scale": 9}, {"state": "e8m7b120"}, {"adding": "kahan"}, {}]
    recipes = [RECIPES["bf16-mixed"].changed(change) for change in changes]
    assert len({training_jobs.run(checked_setup(), recipe).key for recipe in recipes}) == 5


def test_changing_a_box_adds_one_racer_and_a_bad_setting_is_refused():
    visit = Visit(SHORT).report({"box": "weights", "setting": "Float32"})
    visit.report({"box": "state", "setting": "e6m9"})
    assert racing(visit)[3:] == ["bf16 (weights fp32, state e6m9)"]
    visit.report({"box": "forward", "setting": "fp8"})
    assert "can mean e4m3fn or e5m2" in visit.problems[0]
    visit.report({"box": "state", "setting": "fp32"}, {"box": "update", "setting": "fp32"})
    assert racing(visit) == ["fp32", "bf16", "bf16-mixed"]
    assert visit.findings[0].startswith("bf16-mixed ends at")


def test_a_recipe_that_only_the_focus_names_stays_when_another_is_chosen():
    visit = Visit(f"{SHORT}&recipe=fp8").report({"focus": "bf16"})
    assert racing(visit) == ["fp32", "bf16", "bf16-mixed", "fp8"]
    assert visit.findings[0].startswith("bf16 ends at")


def test_pausing_moves_the_closer_look():
    visit = Visit(f"{SHORT}&open=gradients,update").report({"at": 37})
    assert [finding[:11] for finding in visit.findings[1:]] == ["At step 37,"] * 2
    assert "The pictures above are from step 36," in visit.text
    assert "at=37" in link_to(visit, "training", "weights:fp32")
    assert visit.report({"at": 0}).findings[1].startswith("At step 1,")


@pytest.mark.parametrize(
    "asked", ["recipe=bf16", "recipe=fp16", "recipe=bf16-kahan&weight=5", "recipe=bf16-stochastic"]
)
def test_an_update_opens_in_formula_with_the_same_result(asked):
    visit = Visit(f"{SHORT}&{asked}&open=update")
    new_weight = visit.text.partition("The new weight")[2].split()[1]
    finding = Visit(link_to(visit, "formula")).findings[0]
    assert f" is {new_weight.partition('…')[0]}" in finding


def test_memory_is_given_for_the_size_that_is_typed():
    visit = Visit(f"{SHORT}&open=memory&size=124 million")
    assert "8 bytes a parameter, where fp32 keeps 16. That is 992 MB" in visit.findings[1]
    assert "number of parameters" in Visit(f"{SHORT}&open=memory&size=big").problems[0]


@pytest.mark.parametrize(
    "asked",
    [
        "recipe=fp32&depth=1&seed=4",
        "recipe=bf16&optimizer=sgd&rate=0,02",
        "recipe=fp16-mixed&task=deep&depth=2&epsilon=1e-6",
        "recipe=bf16-mixed",
    ],
)
def test_the_code_prints_the_simulated_loss_and_that_of_the_live_run(asked, one_torch_thread):
    visit = Visit(f"training?steps=60&{asked}&open=code&live=1&device=cpu")
    simulated, in_torch = (float(line.split()[-1]) for line in visit.snippet_output().splitlines())
    assert f"in the simulation with {about(simulated)}." in visit.findings[-1]
    assert "measured on" in visit.findings[-1]
    ours, torchs = visit.charts[-1]["data"]
    assert ours["x"] == torchs["x"]
    assert torchs["y"][-1] == pytest.approx(in_torch, rel=0.02)


def test_a_recipe_that_torch_lacks_is_reproduced_by_floatviz_alone():
    visit = Visit(f"{SHORT}&recipe=fp8/scale:4096/adding:kahan&open=code")
    loss = fv.train("fp8", steps=200, scale=4096, adding="kahan").loss
    assert visit.snippet_output() == f"simulated: {loss:.3g}"
    assert "torch has no built-in way" in visit.text


def test_a_live_run_that_goes_another_way_is_said_to():
    history = fv.train("fp32", steps=3).history
    losses = [frame.loss for frame in history.frames]
    parted = BesideTorch(history, (*losses[:2], 2 * losses[2], 2 * losses[3]))
    assert parted.finding.endswith("first over 10% apart at step 2.")
    assert "a loss of NaN" in BesideTorch(history, (*losses[:3], float("nan"))).finding
