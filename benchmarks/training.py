"""Training, beside the same loop in eager torch on one thread."""

import statistics

import torch
from harness import settle

import floatviz as fv
from benchmarks.measure import Row, answer_time, browsing, duration, race, within
from floatviz.device import training as in_torch
from floatviz.simulate.training.idioms import idiom_of
from floatviz.simulate.training.recipes import RECIPES

# From following a link until the new networks' first pictures are on the screen.
_FIRST_FRAME = """href => new Promise(done => {
    const picture = () => document.querySelector('button.tile img');
    const before = picture().src, link = Object.assign(document.createElement('a'), {href});
    link.dataset.link = 'stay';
    document.body.append(link);
    const started = performance.now();
    link.click();
    link.remove();
    const look = () => picture() && picture().src !== before && picture().complete
        ? done(performance.now() - started) : requestAnimationFrame(look);
    look();
})"""


def whole_run(name, task):
    """A recipe that torch cannot express is held against torch's fp32, which does less."""
    setup, idiom = fv.train(name, task=task).setup, idiom_of(RECIPES[name])
    peer = "torch" if idiom else "torch in fp32"
    idiom = idiom or idiom_of(RECIPES["fp32"])
    contenders = {
        "floatviz": lambda: fv.train(name, task=task),
        peer: lambda: list(in_torch.run(setup, idiom, "cpu")),
    }
    own, theirs = race(contenders, rounds=3).values()
    measured = f"{duration(own)}, {theirs / own:.1f}× {peer}"
    return Row(f"{name} on {task}", measured, "500 ms, 2×", own <= 0.5 and theirs >= 2 * own)


def run():
    torch.set_num_threads(1)  # which is torch's fastest, for layers this small
    for name in RECIPES:
        if name != "fp16":  # it is NaN after one step, where floatviz stops
            yield whole_run(name, "picture")
    for name in ("fp32", "fp16-unscaled", "fp16-mixed"):
        yield whole_run(name, "deep")

    with browsing() as open_link:
        page, waits = open_link("training"), []
        for seed in range(1, 8):
            waits.append(page.evaluate(_FIRST_FRAME, f"training?seed={seed}") / 1000)
            settle(page)
        yield within("Training page, the first frame of a new race", statistics.median(waits), 0.3)
        links = [f"training?seed={seed}" for seed in range(8, 14)]
        yield Row("The whole race and its finding", duration(answer_time(page, links)))
        yield Row("The same, once cached", duration(answer_time(page, links)))
