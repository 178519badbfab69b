"""The Speed page"""

import time

from benchmarks.measure import Row, answer_time, browsing, within
from floatviz.device import remote
from floatviz.device.speed_records import OPERATIONS, Setup
from floatviz.device.speed_series import Series
from floatviz.server.jobs import Job
from floatviz.server.queue import queue
from floatviz.studies.speed.comparison import comparisons, shared_size


def call(job):
    return queue.submit(job, "benchmark").result.result()


def default_run(name, setup):
    call(Job.of(remote.speed.abilities, setup.kind).under(setup.environment))
    started = time.perf_counter()
    everything = {
        operation: call(
            Job.in_slices(remote.speed.finish, Series.begin(setup, operation)).under(
                setup.environment
            )
        )
        for operation in OPERATIONS
    }
    yield within(f"A default run, {name}", time.perf_counter() - started, 10)
    size = shared_size(everything["matmul"])
    found = comparisons(everything["matmul"], size)
    ratios = ", ".join(f"{format} {comparison.brief}" for format, comparison in found.items())
    yield Row(f"Its {size}×{size} matmul against fp32", ratios)


def run():
    cpu = call(Job.of(remote.hardware.devices))[-1]
    setup = Setup(cpu.kind, cpu.formats)
    yield from default_run("on the CPU", setup)
    if not call(Job.of(remote.speed.abilities, "cpu")).why_not_older:
        yield from default_run("held to AVX2", setup._replace(older=True))
    queue.stop()
    with browsing() as open_link:
        links = [f"speed?size={size}" for size in (32, 64, 128) * 3]
        yield within("Showing the shared run", answer_time(open_link("speed"), links), 0.2)
