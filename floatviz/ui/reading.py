"""Help with typing a number, and how far it moved, for the pages that start from one."""

from markupsafe import Markup

from floatviz.exact import printing
from floatviz.exact.results import HasError
from floatviz.ui import markup

HELP = "Such as 0.1, 1e-8, 1/3, 2^-24, 1.5×10^3, 0x1.8p1, 1,5, pi, inf or nan."


def error(rounded: HasError) -> Markup | None:
    difference, relative = rounded.error, rounded.relative_error
    if difference is None:
        return None
    size = printing.about(difference)
    nearly = "" if size == printing.about(difference, 40) else "≈"
    plus = "+" if difference > 0 else ""
    return markup.figure(nearly, plus, size, f" ({printing.percent(relative)})" if relative else "")
