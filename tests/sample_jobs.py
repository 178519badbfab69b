"""Jobs for the queue's tests. The worker imports them by name."""

import os
import sys
import time
from types import SimpleNamespace

from floatviz.device.records import Progress

_held = []


def wait_for(path):
    while not path.exists():
        time.sleep(0.005)


def count(folder, slices):
    """Slice `n` ends once there is a file of that name. `ended` is written however it ends."""
    try:
        for number in range(1, slices + 1):
            wait_for(folder / str(number))
            yield Progress(number / slices, number)
        return "all counted"
    finally:
        (folder / "ended").touch()


def grow(size):
    _held.append(b"x" * size)
    return os.getpid()


def fail_on_the_gpu(for_good):
    sys.modules["floatviz.device.hardware"] = SimpleNamespace(gpu_is_sound=lambda: not for_good)
    raise RuntimeError("CUDA error: an illegal memory access\nadvice for programmers")


def misspell():
    return {}["a private detail"]


def index_past_the_end():
    """torch checks this on the GPU, and the failed check ends CUDA for the process."""
    import torch

    torch.ones(2, device="cuda")[torch.tensor([5], device="cuda")].cpu()


def never_end(progress):
    while True:
        progress(0.5)
        time.sleep(0.005)
