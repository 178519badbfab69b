"""One addition, chosen by its number, in bits."""

from floatviz.exact.by_hand import work_by_hand
from floatviz.exact.printing import brief
from floatviz.exact.values import difference
from floatviz.server.jobs import Job
from floatviz.studies.sums.asked import Asked
from floatviz.studies.sums.total import Total
from floatviz.studies.sums.wording import digits_to_tell
from floatviz.ui import address, by_hand, controls, layout, markup
from floatviz.ui.sum import work
from floatviz.ui.sum.running import LANDMARKS


def show(asked: Asked, total: Total) -> None:
    size, method = total.terms.size, total.method
    events = {kind: event.addition for kind, event in total.landmarks.items()}
    telling = events.get("cause", max(events.values(), default=1))
    with controls.row():
        number = controls.integer("at", "Addition", telling, 1, size)
        named = {LANDMARKS[kind][0]: addition for kind, addition in events.items()}
        stops = {"First": 1, **named, "Last": size}
        here = address.current()
        controls.presets(
            {name: here.changed(at=at) for name, at in stops.items()}, "Go to", examples=False
        )

    job = Job.of(Total.addition, total, number)
    _, left, right, rounded = work.run(job, asked, f"Finding addition {number:,}", number)
    exact = brief(rounded.exact, digits_to_tell(rounded.exact, rounded.value))
    layout.finding(
        f"Addition {number:,} is ",
        markup.number(left),
        " + ",
        markup.number(right),
        f", or {exact} before rounding. {rounded.reason}",
        source="calculated",
    )
    numbers = {"Left": left, "Right": right, "Result": rounded}
    facts: dict[str, object] = {name: markup.bits(stored) for name, stored in numbers.items()}
    moved = difference(rounded.value, left.value)
    if moved is not None and moved != right.value:
        facts["The sum moves by"] = f"{brief(moved, 6)}, not {brief(right.value, 6)}"
    markup.show(markup.facts(facts))
    by_hand.show(work_by_hand(left, right, method.accumulator, rounded.mode, draw=rounded.draw))
    if method.order == "kahan":
        layout.note("The second number is the term, less what the addition before added too much.")
