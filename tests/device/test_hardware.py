"""Which devices are offered, with stand-ins for cards that this machine lacks."""

import pytest
import torch
from harness import Visit

from floatviz.device import hardware
from floatviz.simulate.gpus import nearest_model
from floatviz.ui import live

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nSee the docs."


@pytest.fixture
def with_card(monkeypatch):
    """The devices that are found beside a pretend card, whose tensors stay on the CPU."""
    ones = torch.ones

    def found(capability, hip=None, free_bytes=2**33, error=None):
        def pretend_ones(*shape, dtype, device):
            if error and device == "cuda":
                raise error
            return ones(*shape, dtype=dtype)

        def pretend_mm(a, b, out_dtype):
            if a.dtype is torch.bfloat16 and capability < (8, 0):
                raise RuntimeError("gemm of bf16 into float needs compute capability 8.0")
            return a.to(out_dtype) @ b.to(out_dtype)

        with monkeypatch.context() as patch:
            patch.setattr(torch.cuda, "is_available", lambda: True)
            patch.setattr(torch.cuda, "get_device_name", lambda: "A card")
            patch.setattr(torch.cuda, "get_device_capability", lambda: capability)
            patch.setattr(torch.cuda, "mem_get_info", lambda: (free_bytes, 2**34))
            patch.setattr(torch.backends.mps, "is_available", lambda: False)
            patch.setattr(torch.version, "hip", hip)
            patch.setattr(torch, "ones", pretend_ones)
            patch.setattr(torch, "mm", pretend_mm)
            return hardware.devices.__wrapped__()

    return found


def test_a_working_card_comes_first(with_card):
    gpu, cpu = with_card((8, 6))
    assert gpu.formats == gpu.fp32_output_from == ("fp32", "tf32", "fp16", "bf16")
    assert (cpu.kind, cpu.stands_in_for, cpu.fp32_output_from) == ("cpu", None, ())


def test_a_t4_multiplies_bf16_but_not_into_fp32(with_card):
    t4, _ = with_card((7, 5))
    assert (t4.formats, t4.fp32_output_from) == (("fp32", "fp16", "bf16"), ("fp32", "fp16"))


def test_an_amd_card_is_not_taken_for_an_h100(with_card):
    mi300, _ = with_card((9, 4), hip="7.0")
    assert nearest_model(mi300.capability) is None and "tf32" not in mi300.formats


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        ({"error": torch.AcceleratorError(NO_KERNEL)}, "for execution on the device."),
        ({"error": torch.OutOfMemoryError("CUDA out of memory.")}, "CUDA out of memory."),
        ({"free_bytes": 90 * 2**20}, "only 90 MB of its memory is free."),
    ],
)
def test_a_card_that_cannot_be_used_gives_way_to_the_cpu(with_card, trouble, reason):
    (cpu,) = with_card((6, 1), **trouble)
    assert cpu.kind == "cpu" and cpu.stands_in_for.endswith(reason)


@pytest.mark.parametrize("link", ["linear", "compute-type", "speed?ops=view"])
def test_each_page_says_why_it_runs_on_the_cpu(with_card, monkeypatch, link):
    found = with_card((6, 1), error=torch.AcceleratorError(NO_KERNEL))
    monkeypatch.setattr(live, "devices", lambda: found)
    visit = Visit(link)
    assert "This runs on the CPU. torch" in visit.text and "no kernel image" in visit.text
    assert visit.findings and not visit.problems


@pytest.mark.parametrize(("known_as", "name"), [("Apple M2", "Apple M2"), ("", "arm64 CPU")])
def test_a_processor_goes_by_its_own_name(monkeypatch, known_as, name):
    found = {"cpu_name": known_as, "architecture": "arm64"}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: found)
    assert hardware.devices.__wrapped__()[-1].name == name
