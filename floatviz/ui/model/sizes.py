"""Size against quality: a row for each format and scheme, which chooses it when clicked."""

from pathlib import Path

from markupsafe import Markup

from floatviz.device.diagnosis.results import Row
from floatviz.device.model_records import Passage
from floatviz.exact.printing import about
from floatviz.exact.words import size
from floatviz.studies.model.sizes import PRECISIONS, SizeAgainstQuality
from floatviz.ui import address, layout, markup
from floatviz.ui.markup import tag
from floatviz.ui.model import work
from floatviz.ui.model.choices import Setting
from floatviz.ui.model.picture import ERRORS, colour_of, error_text

_HEAD = ("Precision", "Size", "Error", "Verdict", "Same top token", "KL divergence", "Perplexity")


def show(setting: Setting, passage: Passage) -> None:
    # A row of the owner's model takes seconds, so each is a job, and a click loses only one.
    batches = [(each,) for each in PRECISIONS] if isinstance(setting.model, Path) else [PRECISIONS]
    if setting.precision not in PRECISIONS:
        batches.append((setting.precision,))
    rows: list[Row] = []
    with work.waiting(setting, "sizes") as waiter:
        for number, batch in enumerate(batches, 1):
            doing = f"Trying {batch[0]}, {number} of {len(batches)}"
            rows += waiter.rows(passage, batch, doing if len(batch) == 1 else "Trying each one")
    study = SizeAgainstQuality(tuple(rows))
    layout.finding(study.finding, source="simulated")
    ordered = study.by_size
    cells = [_cells(study, row) for row in ordered]
    marked = [place for place, row in enumerate(ordered) if row.precision == setting.precision]
    markup.show(tag("div.model-sizes", markup.table("Size against quality", _HEAD, cells, marked)))
    layout.note(
        "★ marks those that nothing of their size beats. Each step along an error's bar is ten "
        "times the last. No fix is applied. A scheme stores only the weights, and the arithmetic "
        "stays in fp32; a format of 8 bits or fewer is given one scale for each tensor."
    )


def _cells(study: SizeAgainstQuality, row: Row) -> list[object]:
    link = tag(
        "a", row.name, href=address.current().changed(format=row.name, op=None), data_link=""
    )
    colour, answers = colour_of(row.precision), row.score.answers
    has_answers = answers is not None and not row.score.non_finite
    return [
        [link, " ★" if study.is_unbeaten(row) else None],
        _bar(f"{row.size / study.by_size[0].size:.1%}", colour, size(row.size)),
        _bar(ERRORS.at(row.error), "var(--warn)", error_text(row.error)),
        tag("span.good" if row.verdict == "fine" else "span.warn", row.verdict),
        f"{answers.agreement:.0%}" if answers and has_answers else None,
        about(answers.kl, 2) if answers and has_answers else None,
        about(answers.perplexity) if answers and has_answers and answers.perplexity else None,
    ]


def _bar(share: str, colour: str, text: str) -> Markup:
    return markup.join(tag("span.meter", style=f"--share:{share};--colour:{colour}"), text)
