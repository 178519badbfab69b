"""Size against quality: a row for each format and scheme, which chooses it when clicked."""

import time
from pathlib import Path

import streamlit as st
from markupsafe import Markup

from floatviz.device.diagnosis.comparisons import Row
from floatviz.device.diagnosis.precisions import Precision
from floatviz.device.model_records import Passage
from floatviz.exact.formats import FP32
from floatviz.exact.printing import about
from floatviz.exact.words import size
from floatviz.studies.model.sizes import PRECISIONS, SizeAgainstQuality
from floatviz.ui import address, layout, markup
from floatviz.ui.markup import tag
from floatviz.ui.model import work
from floatviz.ui.model.choices import Setting
from floatviz.ui.model.picture import ERRORS, colour_of, error_text

_HEAD = ["Precision", "Size", "Error", "Verdict", "Same top token", "KL divergence", "Perplexity"]
_NOTE = (
    "★ marks those that nothing of their size beats. The error's bar grows by a fifth for each "
    "factor of ten. No fix is applied. A scheme stores only the weights, and the arithmetic stays "
    "in fp32. A format of 8 bits or fewer is given one scale for each tensor."
)
_REDRAW_SECONDS = 0.5


def show(setting: Setting, passage: Passage) -> None:
    batches = _batches(setting)
    rows: list[Row] = []
    status, table, drawn_at = st.container(), st.empty(), time.monotonic()
    try:
        with status, work.waiting(setting, "sizes") as waiter:
            for number, batch in enumerate(batches, 1):
                doing = f"Trying {batch[0]}, {number} of {len(batches)}"
                rows += waiter.rows(passage, batch, doing if len(batch) == 1 else "Trying each")
                if len(batch) == 1 and time.monotonic() - drawn_at > _REDRAW_SECONDS:
                    markup.show(_table(rows, setting.precision), into=table)
                    drawn_at = time.monotonic()
    except work.Stopped:
        markup.show(_table(rows, setting.precision) if rows else None, into=table)
        raise
    finding = layout.finding_html(SizeAgainstQuality(tuple(rows)).finding, source="simulated")
    markup.show(finding, _table(rows, setting.precision), into=table)


def _batches(setting: Setting) -> list[tuple[Precision, ...]]:
    """The rows of each job. One of the owner's model takes seconds, so a click loses only one."""
    typed = [] if setting.precision in PRECISIONS else [(setting.precision,)]
    if isinstance(setting.model, Path):
        return [*((each,) for each in PRECISIONS), *typed]
    in_fp32 = tuple(each for each in PRECISIONS if each.format == FP32)
    return [in_fp32, tuple(each for each in PRECISIONS if each not in in_fp32), *typed]


def _table(rows: list[Row], chosen: Precision) -> Markup:
    study = SizeAgainstQuality(tuple(rows))
    shown, head, note = study.by_size, _HEAD, _NOTE
    if address.current().embedded:  # a lesson has to fit a projector
        shown = [row for row in shown if study.is_unbeaten(row) or row.precision == chosen]
        head, note = _HEAD[:4], f"★ Nothing of this size is closer, of the {len(rows)} tried."
    marked = [place for place, row in enumerate(shown) if row.precision == chosen]
    cells = [_cells(study, row)[: len(head)] for row in shown]
    table = markup.table("Size against quality", head, cells, marked)
    return tag("div.model-sizes", table, tag("p.note", note))


def _cells(study: SizeAgainstQuality, row: Row) -> list[object]:
    link = tag(
        "a", row.name, href=address.current().changed(format=row.name, op=None), data_link=""
    )
    colour, answers = colour_of(row.precision), row.score.answers
    has_answers = answers is not None and not row.score.non_finite
    return [
        [link, "\N{NO-BREAK SPACE}★" if study.is_unbeaten(row) else None],
        _bar(f"{row.size / study.by_size[0].size:.1%}", colour, size(row.size)),
        _bar(ERRORS.at(row.error), "var(--warn)", error_text(row.error)),
        tag("span.good" if row.verdict == "fine" else "span.warn", row.verdict),
        f"{answers.agreement:.0%}" if answers and has_answers else None,
        about(answers.kl, 2) if answers and has_answers else None,
        about(answers.perplexity) if answers and has_answers and answers.perplexity else None,
    ]


def _bar(share: str, colour: str, text: str) -> Markup:
    return markup.join(tag("span.meter", style=f"--share:{share};--colour:{colour}"), text)
