import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
import sample_jobs
from harness import ROOT

from floatviz import InputError, get_format
from floatviz.server import queue as module
from floatviz.server import worker
from floatviz.server.jobs import Job
from floatviz.server.queue import Queue
from floatviz.server.worker import DeviceError


@pytest.fixture
def queue():
    started = Queue()
    yield started
    started.stop()


def result(queue, job, visitor="a"):
    return queue.submit(job, visitor).result.result(120)


def call(queue, function, *arguments):
    return result(queue, Job.of(function, *arguments).under(()))


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def release(queue, tmp_path, monkeypatch):
    """The queue is occupied until this is called."""
    monkeypatch.setattr(module, "_SLOW_SECONDS", 1000)
    ticket = queue.submit(Job.of(sample_jobs.wait_for, tmp_path / "go"), "occupier")
    until(lambda: ticket.started_at)
    return (tmp_path / "go").touch


def test_a_worker_that_dies_or_hangs_is_replaced(queue, monkeypatch):
    first = call(queue, os.getpid)
    assert first != os.getpid()
    with pytest.raises(DeviceError, match="died"):
        call(queue, os._exit, 1)
    second = call(queue, os.getpid)
    with monkeypatch.context() as patch, pytest.raises(DeviceError, match=r"after 0\.2 seconds"):
        patch.setattr(worker, "MAX_SECONDS", 0.2)
        call(queue, time.sleep, 1000)
    third = call(queue, os.getpid)
    os.kill(third, signal.SIGKILL)  # while idle, so nobody need hear of it
    assert len({first, second, third, call(queue, os.getpid)}) == 4
    assert not psutil.pid_exists(second) and queue.torch_restarts == 3


def test_a_worker_that_grows_as_with_a_cuda_context_is_kept(queue):
    first = call(queue, os.getpid)
    time.sleep(1.1)  # a pool of loky's would look at its memory once a second
    assert call(queue, sample_jobs.grow, 400 * 2**20) == first == call(queue, os.getpid)


@pytest.mark.parametrize("for_good", [False, True])
def test_only_a_fatal_gpu_error_gets_a_new_process(queue, for_good):
    before = call(queue, os.getpid)
    with pytest.raises(
        DeviceError, match=r"could not run this: CUDA error: an illegal memory access$"
    ):
        call(queue, sample_jobs.fail_on_the_gpu, for_good)
    assert (call(queue, os.getpid) != before) == for_good == queue.torch_restarts


def test_a_device_out_of_memory_is_a_plain_message(queue):
    with pytest.raises(DeviceError, match="could not run this"):
        call(queue, bytearray, 2**60)
    assert call(queue, abs, -1) == 1


def test_a_bug_is_logged_with_its_traceback_and_bad_input_is_not(queue, caplog):
    with pytest.raises(InputError, match="not a format"):
        call(queue, get_format, "fp17")
    assert not caplog.text
    with pytest.raises(DeviceError, match="a bug in floatviz") as shown:
        call(queue, sample_jobs.misspell)
    assert "in misspell" in caplog.text and "KeyError: 'a private detail'" in caplog.text
    assert "private" not in str(shown.value)


def test_a_long_job_reports_each_slice_and_lets_others_in(queue, tmp_path):
    long = queue.submit(Job.in_slices(sample_jobs.count, tmp_path, 3), "a")
    (tmp_path / "1").touch()
    until(lambda: long.progress and long not in queue._waiting)
    assert long.progress == (1 / 3, 1)
    short = queue.submit(Job.of(abs, -7).under(()), "b")
    (tmp_path / "2").touch()
    assert short.result.result(120) == 7 and not long.result.done()
    (tmp_path / "3").touch()
    assert long.result.result(120) == "all counted"


def test_a_long_job_is_cancelled_when_its_last_visitor_leaves(queue, tmp_path):
    job = Job.in_slices(sample_jobs.count, tmp_path, 1000).shared()
    ticket, _ = queue.submit(job, "a"), queue.submit(job, "b")
    queue.leave(ticket, "a")
    (tmp_path / "1").touch()
    until(lambda: ticket.progress)
    queue.leave(ticket, "b")
    (tmp_path / "2").touch()
    assert isinstance(ticket.result.exception(120), DeviceError)
    assert (tmp_path / "ended").exists() and ticket.progress.so_far <= 2


def test_short_jobs_go_first_and_know_their_place(queue, release, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_PATIENCE_SECONDS", 1000)
    long = queue.submit(Job.in_slices(sample_jobs.count, tmp_path, 0), "a")
    click = queue.submit(Job.of((tmp_path / "ended").exists), "b")
    assert (queue.place(click), queue.place(long)) == (1, 2)
    release()
    assert click.result.result(120) is False and long.result.result(120)


def test_a_long_job_rests_while_others_keep_asking(queue, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_PATIENCE_SECONDS", 1000)
    monkeypatch.setattr(module, "_LULL_SECONDS", 1000)
    assert call(queue, abs, -1) == 1
    long = queue.submit(Job.in_slices(sample_jobs.count, tmp_path, 0), "b")
    assert [call(queue, abs, -number) for number in range(20)] == list(range(20))
    assert long.started_at is None
    monkeypatch.setattr(module, "_LULL_SECONDS", 0)
    assert long.result.result(120) == "all counted"


def test_a_long_job_rests_neither_for_its_own_visitor_nor_for_ever(queue, tmp_path, monkeypatch):
    job = Job.in_slices(sample_jobs.count, tmp_path, 0)
    monkeypatch.setattr(module, "_LULL_SECONDS", 1000)
    assert call(queue, abs, -1) == 1
    monkeypatch.setattr(module, "_PATIENCE_SECONDS", 1000)
    assert result(queue, job, "a") == "all counted"
    monkeypatch.setattr(module, "_PATIENCE_SECONDS", 0.01)
    assert result(queue, job, "b") == "all counted"


def test_a_job_is_private_unless_declared_shared(queue, release):
    job = Job.of(os.urandom, 17)
    private = [queue.submit(job, visitor) for visitor in "ab"]
    first, second = (queue.submit(job.shared(), visitor) for visitor in "cd")
    queue.leave(first, "c")
    release()
    assert first is second
    shared = first.result.result(120)
    assert result(queue, job.shared()) == shared
    assert len({shared, result(queue, job), *(each.result.result(120) for each in private)}) == 4


def test_the_queue_is_bounded_and_leaving_frees_a_place(queue, release, monkeypatch):
    monkeypatch.setattr(module, "MAX_WAITING", 50)
    oldest, *mine = (queue.submit(Job.of(abs, n), "a") for n in range(module.MAX_PER_VISITOR + 1))
    with pytest.raises(DeviceError, match="newer run"):
        oldest.result.result(0)
    for visitor in range(module.MAX_WAITING - len(mine)):
        last = queue.submit(Job.of(abs, 1), str(visitor))
    with pytest.raises(DeviceError, match="Too many people"):
        queue.submit(Job.of(os.getpid), "late")
    queue.leave(mine[0], "a")
    assert queue.place(last) == module.MAX_WAITING - 1
    release()
    assert last.result.result(120) == 1
    assert mine[0].result.exception() and not mine[1].result.exception()


def test_a_thousand_wait_their_turn_and_are_answered_in_order(queue, release):
    tickets = [queue.submit(Job.of(time.time_ns), str(visitor)) for visitor in range(1000)]
    assert [queue.place(ticket) for ticket in tickets] == list(range(1, 1001))
    release()
    times = [ticket.result.result(120) for ticket in tickets]
    assert times == sorted(times)


def test_others_pass_a_slow_job_but_no_two_large_ones_run_at_once(queue, tmp_path):
    slow = queue.submit(Job.of(sample_jobs.wait_for, tmp_path / "go").large(), "a")
    large = queue.submit(Job.of((tmp_path / "go").exists).large(), "b")
    assert result(queue, Job.of(abs, -1), "c") == 1
    assert not slow.result.done() and queue.place(large) == 1
    (tmp_path / "go").touch()
    assert large.result.result(120) is True


def test_the_device_runs_one_job_at_a_time(queue, tmp_path):
    queue.submit(Job.of(sample_jobs.wait_for, tmp_path / "go").under(()), "a")
    other = queue.submit(Job.of((tmp_path / "go").exists).under((("OLDER", "1"),)), "b")
    assert result(queue, Job.of(abs, -1), "c") == 1
    (tmp_path / "go").touch()
    assert other.result.result(120) is True


def test_a_job_that_reports_ends_when_it_is_left_and_its_worker_lives_on(queue, monkeypatch):
    monkeypatch.setattr(worker, "_KILL_AFTER_SECONDS", 1000)
    before = result(queue, Job.of(os.getpid))
    ticket = queue.submit(Job.reporting(sample_jobs.never_end), "a")
    until(lambda: ticket.progress)
    assert ticket.progress.done == 0.5
    queue.leave(ticket, "a")
    assert isinstance(ticket.result.exception(120), worker.Cancelled)
    assert result(queue, Job.of(os.getpid)) == before


def test_any_other_job_is_killed_when_it_is_left(queue):
    before = result(queue, Job.of(os.getpid))
    ticket = queue.submit(Job.of(time.sleep, 1000), "a")
    until(lambda: ticket.started_at)
    queue.leave(ticket, "a")
    assert isinstance(ticket.result.exception(120), worker.Cancelled)
    assert not psutil.pid_exists(before) and result(queue, Job.of(abs, -1)) == 1


def test_a_resident_job_is_neither_killed_when_left_nor_held_to_the_usual_time(
    queue, tmp_path, monkeypatch
):
    before = result(queue, Job.of(os.getpid).resident())
    monkeypatch.setattr(worker, "MAX_SECONDS", 0)
    monkeypatch.setattr(worker, "_KILL_AFTER_SECONDS", 0)
    ticket = queue.submit(Job.of(sample_jobs.wait_for, tmp_path / "go").resident(), "a")
    until(lambda: ticket.started_at)
    queue.leave(ticket, "a")
    until(lambda: ticket.seconds_unwanted > 0.3)
    (tmp_path / "go").touch()
    assert ticket.result.exception(120) is None
    assert result(queue, Job.of(os.getpid).resident()) == before


def test_a_resident_job_holds_up_no_other_on_the_device(tmp_path):
    slow, click = (
        Job.of(sample_jobs.wait_for, tmp_path / "go").resident(),
        Job.of(abs, -1).under(()),
    )
    try:
        ticket = module.queue_for(slow).submit(slow, "a")
        until(lambda: ticket.started_at)
        assert result(module.queue_for(click), click, "b") == 1 and not ticket.result.done()
    finally:
        module.resident_queue.stop()


def test_an_environment_reaches_only_its_own_worker(queue):
    job = Job.of(os.getenv, "FLAVOUR")
    assert result(queue, job.under((("FLAVOUR", "old"),))) == "old"
    assert result(queue, job) is None


def test_no_worker_outlives_a_killed_server():
    program = (
        "import os, time; from floatviz.server.queue import Job, queue\n"
        "print(queue.submit(Job.of(os.getpid), '').result.result(), flush=True)\n"
        "queue.submit(Job.of(time.sleep, 1000), ''); time.sleep(1000)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program], cwd=ROOT, stdout=subprocess.PIPE
    ) as server:
        orphan = psutil.Process(int(server.stdout.readline()))
        server.kill()

    def has_ended():
        try:
            return orphan.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(has_ended)
