"""The worker's job, run for real."""

from types import SimpleNamespace

import pytest
import torch

from floatviz.device import clock, speed
from floatviz.device.speed_records import COPY, OPERATIONS, SAMPLES, Setup, Stage

FORMATS = ("fp32", "fp16", "bf16")


def stage(operation, size=64, seconds=60, **setup):
    return Stage(Setup("cpu", FORMATS, **setup), operation, size, FORMATS, seconds)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_each_operation_is_timed_and_is_as_accurate_as_its_format(operation):
    batch = speed.take(stage(operation))
    assert {name: len(times) for name, times in batch.samples.items()} == dict.fromkeys(
        (*FORMATS, COPY), SAMPLES
    )
    assert batch.errors["fp32"] < 1e-5 < batch.errors["bf16"] < 0.05
    if operation not in ("sum", "mean"):  # one number's error is a matter of luck
        assert batch.errors["bf16"] / batch.errors["fp16"] == pytest.approx(2**3, rel=0.2)


def test_the_work_is_what_its_name_says_at_full_size():
    results = {name: speed._prepared(stage(name, 512))[0]["bf16"]() for name in OPERATIONS}
    assert {result.dtype for result in results.values()} == {torch.bfloat16}
    assert results["transpose"].is_contiguous() and not results["view"].is_contiguous()
    assert torch.equal(results["transpose"], results["view"])
    assert torch.equal(results["square"], results["view"].t() ** 2)
    assert results["matmul"].shape == results["linear"].shape == (512, 512)


def test_formats_take_turns_and_a_job_ends_on_time(monkeypatch):
    order = []
    monkeypatch.setattr(speed, "seconds_for", lambda work, *_: order.append(work().dtype) or 1.0)
    batch = speed.take(stage("square", seconds=0))
    assert order == [torch.float32, torch.float16, torch.bfloat16, torch.float32] * 2
    assert batch.samples["bf16"] == [1.0]  # the warm-up is not a sample


@pytest.mark.parametrize("all_cores", [False, True])
def test_the_thread_count_is_put_back(all_cores):
    before = torch.get_num_threads()
    batch = speed.take(stage("view", all_cores=all_cores))
    assert torch.get_num_threads() == before
    assert all_cores or batch.threads == 1


@pytest.mark.parametrize(
    ("flags", "level", "bf16", "can_be_older"),
    [
        ({"avx2": True, "avx512_bf16": True}, "AVX512", ["AVX512-BF16"], True),
        ({"avx2": True, "avx512_bf16": True}, "AVX2", [], True),
        ({"avx2": True, "avx512_f": False, "avx_vnni": True}, "AVX2", [], False),
        ({"avx2": False}, "DEFAULT", [], False),
        ({"neon": True, "bf16": True}, "DEFAULT", ["Arm BF16"], False),
    ],
)
def test_only_instructions_that_torch_may_use_count(monkeypatch, flags, level, bf16, can_be_older):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: flags)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: level)
    found = speed.abilities("cpu")
    assert (found.instructions["bf16"], not found.why_not_older) == (bf16, can_be_older)


@pytest.fixture
def paused_work(monkeypatch):
    """Work that takes 1 s of a pretend processor, and that the system pauses for 9 s more."""
    clocks = {"thread_time": 0.0, "perf_counter": 0.0, "monotonic": 0.0, "others": 0.0}

    def work():
        for name in clocks:
            clocks[name] += {"thread_time": 1, "others": 9000}.get(name, 10)

    readers = {name: lambda name=name: clocks[name] for name in clocks}
    monkeypatch.setattr(clock, "time", SimpleNamespace(**readers))
    monkeypatch.setattr(clock, "_others_processor_time", readers["others"])
    return work


@pytest.mark.parametrize(("usable", "seconds"), [(True, 1), (False, None)])
def test_a_pause_is_never_counted_as_work(monkeypatch, paused_work, usable, seconds):
    monkeypatch.setattr(clock, "_processor_time_is_usable", lambda: usable)
    assert clock.quickest(paused_work, "cpu") == seconds


def test_every_core_means_those_of_the_containers_quota(monkeypatch):
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda _: 1)
    assert speed.take(stage("view", all_cores=True)).threads == 1
