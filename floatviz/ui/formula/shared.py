"""What the Formula page's views share."""

from floatviz.exact.formats import FP16
from floatviz.formula import cuda
from floatviz.formula.evaluation import Evaluation
from floatviz.server.jobs import Job
from floatviz.server.queue import queue
from floatviz.studies.formula.asked import Asked, explained
from floatviz.ui import address, controls, live


def evaluated(asked: Asked) -> Evaluation:
    job = Job.of(explained, asked).shared()
    return live.run(job, "Working it out", in_page=asked.is_quick)


def warm_up() -> None:
    """Have a worker load what vectors need, while the visitor reads the first example."""
    queue.submit(Job.of(explained, Asked("exp([1, 2])", FP16)).shared(), "warm-up")


def second_formula() -> str:
    return in_cudas_names(controls.text("g", "Second formula", "", placeholder="a stable form"))


def in_cudas_names(formula: str) -> str:
    """A link or a lesson may hold an `_rn` name that CUDA does not have. It still opens."""
    if wrong := cuda.MISSPELT.search(formula):
        note = f"CUDA has no {wrong[0]}, so it is read as {wrong[1]}."
        address.current().notes["cuda"] = note
    return cuda.respelt(formula).rstrip()
