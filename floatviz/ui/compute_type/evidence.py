"""The probe's verdict, and the dot products that it rests on."""

import math
from fractions import Fraction

from markupsafe import Markup

from floatviz.exact.formats import Format
from floatviz.exact.printing import brief, power
from floatviz.exact.rounding import round_number
from floatviz.probe.bench import Product, Trial, product
from floatviz.probe.report import Report
from floatviz.ui import layout, markup, palette
from floatviz.ui.markup import tag


def verdict(report: Report, source: str) -> None:
    layout.finding(report.headline, source=source)
    bits, like = report.bits, report.like
    rows = [_ruler("In", report.input_bits, report.dtype)]
    if report.block_bits and report.block_bits != bits:
        rows.append(_ruler(f"Block of {report.block}", report.block_bits.value, None))
    rows.append(_ruler("Sum", bits.value, None if report.gpus else like, bits.is_reached))
    rows.append(_ruler("Out", report.output.precision, report.output))
    markup.show(
        tag("div.rulers", rows),
        tag(
            "p.note",
            "Significant bits, found with a batch of {:,} (M), {:,} inputs (K) and {:,} outputs "
            "(N).".format(*report.shape),
        ),
        [tag("p.note.doubt", doubt) for doubt in report.doubts],
    )


def _ruler(name: str, bits: int, format: object, is_reached: bool = True) -> Markup:
    """One square for each significant bit."""
    colour = palette.style(format).colour if format else palette.ACCENT
    squares = tag("span.squares", [tag("i")] * bits, style=f"--colour:{colour}", aria_hidden="true")
    count = tag("b", "" if is_reached else "at least ", f"{bits} bits")
    return tag("div", tag("span.muted", name), tag("span", squares, count))


def trials(report: Report, source: str) -> None:
    said = [_said(trial, report.output) for trial in report.bits.trials]
    if report.bits.is_reached:
        ending = f", so the sum keeps {report.bits.value} bits."
    else:
        ending = f", and {report.dtype} inputs reach no further."
    layout.finding(said[0], [[" but ", other] for other in said[1:]], ending, source=source)
    rows = [
        (topic, tag("b", finding.answer), [_line(trial, report.output) for trial in finding.trials])
        for topic, finding in report.findings.items()
    ]
    head = ("Question", "Answer", "Products fed in (all others are 0), and what came out")
    markup.show(tag("div.evidence", markup.table("The probe's evidence", head, rows)))


def _said(trial: Trial, output: Format) -> Markup:
    terms = [_product(term, len(trial.products) == 1) for term in trial.products]
    if trial.bias is not None:
        terms.append(f"{_number(trial.bias)} (the bias)")
    result = markup.link(
        _number(trial.result), "bits", bits=f"{output}:{round_number(trial.result, output).hex}"
    )
    return markup.join(" + ".join(terms).replace("+ −", "− "), " gives ", result)


def _line(trial: Trial, output: Format) -> Markup:
    exact = float(sum(Fraction(x) * Fraction(w) for _, x, w in trial.products)) + (trial.bias or 0)
    wrong = tag("span.warn", f", not {_number(exact)}") if trial.result != exact else None
    places = tag("small.muted", "at k = ", ", ".join(str(term.k) for term in trial.products))
    return tag("div", _said(trial, output), wrong, " ", places)


def _product(term: Product, is_alone: bool) -> str:
    """Its value alone, unless the trial is about its factors."""
    if not is_alone and term == product(term.k, term.x * term.w):
        return _number(term.x * term.w)
    return f"{_number(term.x)} × {_number(term.w)}"


def _number(number: float) -> str:
    """A short decimal, a power of two, or a sum of those."""
    if number < 0:
        return "−" + _number(-number)
    if not math.isfinite(number) or (number < 100 and number % 2**-3 == 0):
        return brief(number)
    rest = number - 2.0 ** (exponent := math.frexp(number)[1] - 1)
    if rest == 0:
        return power(exponent)
    return (
        f"({_number(number - rest)} + {_number(rest)})"
        if math.frexp(rest)[0] == 0.5
        else brief(number, 6)
    )
