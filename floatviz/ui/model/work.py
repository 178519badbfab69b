"""The page's jobs. All who open one link share them, and the owner's model can be stopped."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from floatviz.device import remote
from floatviz.device.diagnosis.comparisons import Row
from floatviz.device.diagnosis.precisions import Precision
from floatviz.device.diagnosis.records import Operation
from floatviz.device.model_records import About, BuiltIn, Excerpt, Passage
from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP32
from floatviz.server import cache
from floatviz.server.jobs import Job
from floatviz.studies.model.outcome import Outcome
from floatviz.ui import address, live
from floatviz.ui.model.choices import Setting

T = TypeVar("T")

_STOPPED = "model-stopped"  # the address at which Stop was last pressed


class Stopped(InputError):
    def __init__(self) -> None:
        super().__init__("Stopped. Once loaded, the model stays loaded.")


class Work:
    """What one part of the page waits for. Use it inside `waiting`."""

    def __init__(self, setting: Setting, status: Any) -> None:
        self._model, self._prompt, self._precision = setting
        self._status = status

    def about(self) -> About:
        job = Job.of(remote.model.load, self._model)
        return self._run(job, "Loading the model", ())

    def passage(self) -> Passage:
        job = Job.reporting(remote.model.write_in_fp32, self._model, self._prompt)
        return self._run(job, "Writing in fp32", (self._prompt,))

    def outcome(self, passage: Passage, wants_fix: bool) -> Outcome:
        model, precision = self._model, self._precision
        asked = self._prompt, str(precision)
        job = Job.reporting(remote.model.diagnosis, model, passage, precision)
        diagnosis = self._run(job, f"Checking each operation in {precision}", asked)
        fix = diagnosis.fix if wants_fix else None
        text = ""
        if fix or not diagnosis.score.failure:
            writing = Job.reporting(remote.model.write, model, passage, precision, fix)
            text = self._run(writing, f"Writing in {precision}", (*asked, bool(fix)))
        return Outcome(diagnosis, fix, passage.text, text)

    def excerpt(self, passage: Passage, outcome: Outcome, operation: Operation) -> Excerpt:
        precision, fix, number = self._precision, outcome.fix, operation.number
        job = Job.reporting(remote.model.excerpt, self._model, passage, precision, fix, number)
        asked = self._prompt, str(precision), bool(fix), number
        return self._run(job, "Fetching this operation's numbers", asked)

    def rows(self, passage: Passage, precisions: tuple[Precision, ...], doing: str) -> list[Row]:
        model = self._model
        if isinstance(model, BuiltIn) and all(each.format == FP32 for each in precisions):
            model = BuiltIn()  # the scale changes no bit in fp32, so one run serves every scale
        job = Job.reporting(remote.model.comparison, model, passage, precisions)
        return list(self._run(job, doing, (self._prompt, *map(str, precisions))))

    def _run(self, job: Job[T], doing: str, asked: tuple[object, ...]) -> T:
        """Each job takes its model first. `asked` stands for the rest, which may be large."""
        model = job.call.args[0]
        job = job.resident() if isinstance(model, Path) else job
        job = job.shared(repr((model, asked)))
        with cache.lock:
            is_done = job.key in cache.results
        if not is_done and st.session_state.get(_STOPPED) == address.current().changed():
            raise Stopped
        with self._status:
            return live.run(job, doing)


@contextmanager
def waiting(setting: Setting, part: str) -> Iterator[Work]:
    """Progress is shown here, and beside it a button that stops the owner's model."""
    state, place = address.current(), st.empty()
    if not isinstance(setting.model, Path):
        yield Work(setting, place)
        return
    if st.session_state.get(_STOPPED) != state.changed():
        st.session_state.pop(_STOPPED, None)
    with place.container(horizontal=True, vertical_alignment="center", wrap=False):
        stop = {_STOPPED: state.changed()}
        st.button(
            "Stop",
            key=f"model-stop-{part}",
            icon=":material/stop:",
            on_click=st.session_state.update,
            args=(stop,),
        )
        status = st.empty()
    try:
        yield Work(setting, status)
    except Stopped:
        place.button(
            "Carry on",
            key=f"model-carry-on-{part}",
            icon=":material/play_arrow:",
            on_click=st.session_state.update,
            args=({_STOPPED: None},),
        )
        raise
    except InputError:
        place.empty()
        raise
    place.empty()
