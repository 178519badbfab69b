"""Loading and compiling ahead of a class, so that its first visitors wait for neither."""

import gc

import numpy as np

import floatviz as fv
from floatviz.device import remote
from floatviz.server import training_jobs
from floatviz.server.jobs import Job
from floatviz.server.queue import queue
from floatviz.simulate.layers import Recipe
from floatviz.simulate.training.recipes import RECIPES
from floatviz.simulate.training.tasks import TASKS, checked_setup
from floatviz.studies.model.sizes import PRECISIONS


def run() -> None:
    layer = Recipe(2, 2, 2, True, "normal", 1, 0)
    queue.submit(Job.of(remote.linear.run, layer, ("fp32", "fp16", "bf16"), "cpu"), "warm-up")
    queue.submit(Job.of(remote.model.warm_up, PRECISIONS), "warm-up")
    values = np.ones((2, 32), np.float32)
    for order in ("sequential", "pairwise", "blocked", "kahan", "sorted"):
        _ = fv.accumulate([3] * 100, "fp16", order=order).trace
    for scheme in ("int4", "mxfp4"):
        fv.quantize(values, scheme)
    fv.simulate_linear(values, values, gpu="h100")
    fv.evaluate("exp([1, 2])", "fp16")
    for task in TASKS:  # between them, these recipes use every kernel
        for name in ("fp16-mixed", "bf16-stochastic"):
            job = training_jobs.run(checked_setup(task=task, steps=1), RECIPES[name])
            queue.submit(job, f"warm-up of {task}")
    gc.freeze()  # libraries are never garbage, and looking through them pauses every visitor
