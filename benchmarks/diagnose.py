"""Diagnosing real models, beside TorchLens.

Times are processor time on one thread. Each model has an interpreter of its own, since TorchLens
patches torch and memory is not given back. A trace is the run that measures every operation.
"""

import copy
import json
import statistics
import subprocess
import sys
import threading
import time
import warnings

import checkpoints
import psutil
import torch

import floatviz as fv
from benchmarks.measure import Row
from floatviz.device.diagnosis.precisions import get_precision
from floatviz.device.diagnosis.runs import Subject
from floatviz.device.diagnosis.trials import Trials
from floatviz.device.hardware import DTYPES
from floatviz.exact.printing import percent
from floatviz.exact.words import duration

# Each with the verdict that is right, and where the cause lies.
CASES = [
    (checkpoints.T5, "fp16", "fine", None),
    (checkpoints.DISTILGPT2, "fp16", "fine", None),
    (checkpoints.DISTILGPT2, "bf16", "degraded", "lm_head"),
    (checkpoints.FLAN_SMALL, "fp16", "broken", "encoder"),
    (checkpoints.FLAN_BASE, "fp16", "broken", "encoder"),
    (checkpoints.RESNET, "fp16", "fine", None),
]


def median_times(contenders, rounds):
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            started = time.process_time()
            work()
            times[name].append(time.process_time() - started)
    return [statistics.median(samples) for samples in times.values()]


def with_extra_memory(work):
    """What `work` returns, and how far it raises the resident bytes."""
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch():
        while not done.wait(0.001):
            samples.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return work(), max(samples) - samples[0]
    finally:
        done.set()
        watcher.join()


@torch.no_grad()
def rows_for(name, format, verdict, part):
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    model, inputs = checkpoints.load(name)
    case = f"{name.partition('/')[2]} in {format}"
    for weight in model.parameters():
        weight.sum()  # the file is mapped, so its pages count only once they are read
    fv.diagnose(torch.nn.Linear(2, 2), torch.ones(2), format)

    report, extra = with_extra_memory(lambda: fv.diagnose(model, inputs, format))
    answer = f"{report.verdict}, error {percent(report.error)}"
    if report.fix:
        answer += f", {percent(report.fix.error)} with the fix"
    is_right = report.verdict == verdict and part == (
        report.cause and report.cause.module.split(".")[0]
    )
    if verdict == "broken":
        is_right = is_right and report.fix is not None and report.fix.error < 0.002
    rows = [Row(f"{case}: the answer", answer, verdict, is_right)]
    peak = 1 + extra / report.fp32_size
    rows.append(Row(f"{case}: peak memory", f"{peak:.1f}× the model", "2.5×", peak <= 2.5))

    trials = Trials(Subject(model, inputs), get_precision(format), report.tolerance)
    one_pass, trace = median_times({"pass": lambda: model(**inputs), "trace": trials.trace}, 5)
    passes = trace / one_pass
    rows.append(Row(f"{case}: a trace", f"{passes:.1f} fp32 passes", "4", passes <= 4))

    from torchlens.debug import bisect_precision  # it patches torch, so it comes last

    low = copy.deepcopy(model).to(DTYPES[format])
    low_inputs = {key: x.to(low.dtype) if x.is_floating_point() else x for key, x in inputs.items()}
    contenders = {
        "floatviz": lambda: fv.diagnose(model, inputs, format),
        "TorchLens": lambda: bisect_precision(low, (), low_inputs),
    }
    ours, theirs = median_times(contenders, 1 if name == checkpoints.FLAN_BASE else 3)
    measured = f"{duration(ours)} ({ours / one_pass:.0f} passes), {theirs / ours:.1f}× TorchLens"
    return [*rows, Row(f"{case}: the whole diagnosis", measured, "2×", theirs / ours >= 2)]


def run():
    for index in range(len(CASES)):
        script = (
            "import json; from benchmarks.diagnose import CASES, rows_for; "
            f"print(json.dumps(rows_for(*CASES[{index}])))"
        )
        printed = subprocess.check_output([sys.executable, "-c", script])
        yield from (Row(*row) for row in json.loads(printed.splitlines()[-1]))
