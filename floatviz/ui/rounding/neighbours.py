"""The two neighbours, with the number where it really lies between them. It can be dragged."""

from fractions import Fraction

from markupsafe import Markup

from floatviz.exact.formats import Format
from floatviz.exact.printing import brief
from floatviz.exact.rounding import Rounded, round_number
from floatviz.studies.number_line.scales import Window, between_neighbours
from floatviz.ui import address, markup
from floatviz.ui.markup import tag
from floatviz.ui.number_line import track


def show(rounded: Rounded, seed: int, *, can_move: bool) -> None:
    format = rounded.format
    around = address.current().read("around", track.read_around, None) if can_move else None
    if window := between_neighbours(rounded.exact, format, around=around):
        drawn = track.ahead(window, (format,), rounded.mode, rounded.saturate, seed)
        low, high = window.ends
        middle = (low + high) / 2
        midpoint = [markup.mono(brief(middle, window.digits + 2)), tag("small", "midpoint")]
        labels = [
            _neighbour(window, low, format),
            track.label(window, middle, midpoint),
            _neighbour(window, high, format),
        ]
        track.show(window, rounded.exact, [rounded], drawn, labels, can_move=can_move)


def _neighbour(window: Window, value: Fraction, format: Format) -> Markup:
    digits = window.digits + 2
    stored = round_number(value, format)
    if abs(value) > format.largest:
        words = markup.mono(brief(value, digits)), tag("small", "out of range")
        return track.label(window, value, *words, chosen_by=None if stored.is_finite else stored)
    if value == 0 and window.cell < 0:
        stored = round_number(-0.0, format)
    parity = "odd" if value / window.cell_width % 2 else "even"
    words = markup.number(stored, digits), tag("small", parity)
    return track.label(window, value, *words, chosen_by=stored)
