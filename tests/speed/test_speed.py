"""Planning and findings, on made-up devices whose true speeds are known."""

import csv
import io
from itertools import cycle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from floatviz.device.records import Device
from floatviz.device.speed_records import COPY, OPERATIONS, SAMPLES, Abilities, Batch, Setup
from floatviz.device.speed_series import SIZES, STAGE_SECONDS, Series
from floatviz.server.recent_speeds import recent
from floatviz.studies.speed import findings
from floatviz.studies.speed.comparison import comparisons, limit, shared_size
from floatviz.studies.speed.export import as_csv
from floatviz.studies.speed.race import Race

CPU = Setup("cpu", ("fp32", "fp16", "bf16"))
HAS_BF16 = Abilities({"fp16": [], "bf16": ["AVX512-BF16"]}, None, "torch 2")
DEVICE = Device("cpu", 'A "fast", new CPU', CPU.formats, "2")


class Pretend:
    """100 GFLOP/s and 20 GB/s, times `pace`; products take `slowdown` times as long by format."""

    def __init__(self, pace=1.0, busy=False, noise=(1.0,), **slowdown):
        self.pace, self.busy, self.noise, self.slowdown = pace, busy, cycle(noise), slowdown
        self.jobs = []

    def seconds(self, stage, name):
        work = OPERATIONS["square" if name == COPY else stage.operation]
        if work.order == 3:
            return 2 * stage.size**3 / 100e9 * self.slowdown.get(name, 1) / self.pace
        width = 2 if "16" in name else 4
        return work.matrices * stage.size**2 * width / 20e9 / self.pace or 1e-6

    def __call__(self, stage):
        times = {name: self.seconds(stage, name) for name in (*stage.formats, COPY)}
        setup, one_round = 5e-9 * stage.size**2, sum(times.values())
        rounds = min(max(int((stage.seconds - setup) / one_round) - 1, 1), SAMPLES)
        self.jobs.append(setup + (1 + rounds) * one_round)
        noise = [next(self.noise) for _ in range(rounds)]
        samples = {name: [seconds * each for each in noise] for name, seconds in times.items()}
        errors = dict.fromkeys(stage.formats, 1e-3) if stage.size <= 256 else {}
        return Batch(samples, errors, setup, self.jobs[-1], 1, self.busy)

    def run(self, *operations, setup=CPU):
        begun = [Series.begin(setup, name) for name in operations or OPERATIONS]
        return [list(series.slices(self))[-1].so_far for series in begun]


@settings(max_examples=40)
@given(st.floats(0.02, 500), st.floats(0.05, 1000), st.floats(0.05, 1000))
def test_a_run_keeps_to_its_time_on_any_device(pace, fp16, bf16):
    device = Pretend(pace, fp16=fp16, bf16=bf16)
    run = device.run()
    assert sum(device.jobs) < 9
    assert max(device.jobs) < 1.5 * STAGE_SECONDS
    for series in run:
        assert set(comparisons(series, shared_size(series))) == {"fp16", "bf16"}
    assert findings.headline(run) and len(findings.reasons(run, HAS_BF16)) == 4


def test_a_slow_format_drops_out_and_the_others_go_on():
    (series,) = Pretend(fp16=100, bf16=0.25).run("matmul")
    assert shared_size(series) == 256
    assert set(series.timings[1024]) == {"fp32", "bf16", COPY}
    (longer,) = Pretend(fp16=100, bf16=0.25).run("matmul", setup=CPU._replace(long=True))
    assert shared_size(longer) == 512
    assert shared_size(longer, at_most=64) == 64


def test_tf32_is_timed_only_in_products():
    gpu = Setup("cuda", ("fp32", "tf32", "fp16", "bf16"))
    product, total = Pretend(500, tf32=0.125).run("linear", "sum", setup=gpu)
    assert comparisons(product, SIZES[-1])["tf32"].brief == "8× faster"
    assert "tf32" not in total.timings[SIZES[-1]]


def test_rates_and_limits():
    product, square, view = Pretend().run("matmul", "square", "view")
    assert product.timings[512]["fp32"].gigaflops == pytest.approx(100)
    assert square.timings[1024]["bf16"].gigabytes_per_second == pytest.approx(20)
    limits = [limit(s.timings[512]["fp32"], s.timings[512][COPY]) for s in (product, square, view)]
    assert limits == ["arithmetic", "memory", "the call itself"]


@pytest.mark.parametrize(
    ("device", "sentence"),
    [
        (
            Pretend(fp16=54, bf16=0.25),
            "At 256×256, bf16 matmul is 4× faster than fp32 and fp16 matmul is 54× slower than "
            "fp32; yet at 4096×4096, fp16 sum is 2× faster.",
        ),
        (
            Pretend(fp16=1.05, bf16=0.5),
            "At 1024×1024, bf16 matmul is 2× faster than fp32 and fp16 matmul is about as fast "
            "as fp32.",
        ),
    ],
)
def test_the_finding_follows_the_measurements(device, sentence):
    assert findings.headline(device.run("matmul", "sum")) == sentence


def test_overlapping_spreads_decide_nothing():
    (series,) = Pretend(noise=(1, 3, 0.5, 2, 1), bf16=0.7).run("matmul")
    assert comparisons(series, 64)["bf16"].verdict == "unclear"


def test_the_older_cpu_is_compared_at_one_size():
    (now,) = Pretend(fp16=2, bf16=0.25).run("matmul")
    (older,) = Pretend(fp16=2, bf16=50).run("matmul")
    assert findings.older_headline(now, older).startswith(
        "At 256×256, bf16 matmul is 4× faster than fp32 on this CPU, and 50× slower than fp32 when"
    )
    assert findings.older_headline(now, Series.begin(CPU, "matmul")) is None


def test_reasons_do_not_credit_instructions_that_did_not_help():
    fp16, bf16 = findings.reasons(Pretend(fp16=0.5, bf16=2).run("matmul"), HAS_BF16)
    assert "no fp16 arithmetic" in fp16 and "yet matmul reaches 200 GFLOP/s against 100" in fp16
    assert "(AVX512-BF16), yet matmul reaches 50 GFLOP/s" in bf16


def test_a_series_carries_on_from_any_pause_to_the_same_end():
    pauses = list(Series.begin(CPU, "sum").slices(Pretend()))
    assert [pause.done for pause in pauses] == sorted(pause.done for pause in pauses)
    assert list(pauses[-1].so_far.timings) == list(SIZES) and pauses[-1].done == 1
    for pause in pauses[:-1]:
        assert list(pause.so_far.slices(Pretend()))[-1] == pauses[-1]


@pytest.mark.parametrize(
    "noisy", [Pretend(noise=(1, 4, 2, 16, 8), fp16=1 / 18), Pretend(busy=True, fp16=1 / 18)]
)
def test_a_noisy_ratio_never_leads_however_large(noisy):
    (wild,), (steady,) = noisy.run("matmul"), Pretend().run("square")
    assert comparisons(wild, 64)["fp16"].brief == "too noisy to tell"
    assert Race(DEVICE, [wild, steady]).finding == Race(DEVICE, [steady]).finding
    assert "fp16 square is 2× faster" in Race(DEVICE, [steady]).finding
    assert "×" not in Race(DEVICE, [wild]).finding + Race(DEVICE, [wild], [wild]).finding
    assert ("too busy" in Race(DEVICE, [wild]).finding) == noisy.busy
    assert "GFLOP" not in "".join(findings.reasons([wild], HAS_BF16))
    curve = [comparisons(wild, 64)["fp16"]]
    assert findings.across_sizes({"fp16": curve}) == "fp16 is too noisy to tell from fp32."


def test_a_class_that_asks_again_starts_one_run():
    setup = CPU._replace(kind="pretend")
    first = recent(setup, "sum")
    assert recent(setup, "sum") is first
    assert recent(setup, "sum", first) is recent(setup, "sum", first) is not first


def test_csv_names_the_device_and_says_when_it_was_busy():
    text = as_csv(Pretend(busy=True).run("matmul"), DEVICE, HAS_BF16.versions)
    row = next(csv.DictReader(io.StringIO(text)))
    assert (row["device"], row["versions"], row["server_busy"]) == (DEVICE.name, "torch 2", "1")
    assert float(row["median_s"]) == pytest.approx(2 * 32**3 / 100e9, rel=1e-3)
