"""A piece of working as plain text or as LaTeX, to paste into one's own notes."""

import re
from collections.abc import Sequence
from itertools import groupby

from floatviz.studies.working.lines import Line, Marked, Skipped, Stage

_RAISED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_IN_MATHS = {
    "×": r"\times",
    "÷": r"\div",
    "−": "-",
    "…": r"\ldots{}",
    "₂": "_2",
    "|": r"\mid",
}
_IN_WORDS = str.maketrans(
    {"…": r"\ldots{}", "±": r"$\pm$", "−": "$-$", "|": "$|$"}
    | {mark: "\\" + mark for mark in "%&#_{}$"}
)
_NUMBER_IN_WORDS = re.compile(r"((?<![\w.])(?:2[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+|-?\d[\d.]*…?e-?\d+|-\d+(?:\.\d+)?))")
_LONGEST_ROW = 72  # characters of mathematics that fit across a page


def plain(line: Line) -> str:
    """A repeating cycle stands in brackets, as in 0.0(0011)₂."""
    if isinstance(line, str):
        return line
    if isinstance(line, Skipped):
        return f"... {line.remark} ..."
    written = "".join(map(_plain_piece, line.pieces))
    return f"{written}    {line.remark}" if line.remark else written


def _plain_piece(piece: str | Marked) -> str:
    if isinstance(piece, str):
        return piece
    return f"({piece.text})" if piece.role == "cycle" else piece.text


def as_text(finding: str, stages: Sequence[Stage]) -> str:
    blocks = [
        "\n".join([f"{number}. {title}", *(f"   {plain(line)}" for line in lines)])
        for number, (title, lines) in enumerate(stages, 1)
    ]
    return "\n\n".join([*blocks, finding]) + "\n"


def as_latex(finding: str, stages: Sequence[Stage]) -> str:
    """It needs no package, and goes anywhere in a document's body."""
    written = [r"\begin{enumerate}"]
    for title, lines in stages:
        written.append(rf"\item \textbf{{{_words(title)}.}}")
        for are_sentences, group in groupby(lines, key=lambda line: isinstance(line, str)):
            rows = [_row(line) for line in group]
            if are_sentences:
                written += rows
            else:
                written += [r"\[\begin{array}{ll}", " \\\\\n".join(rows), r"\end{array}\]"]
    return "\n".join([*written, r"\end{enumerate}", _words(finding)]) + "\n"


def _row(line: Line) -> str:
    if isinstance(line, str):
        return _words(line)
    if isinstance(line, Skipped):
        return rf"\vdots & \mbox{{{line.remark}}}"
    maths = "".join(map(_maths_piece, line.pieces))
    is_long = len(plain(line)) > _LONGEST_ROW
    if is_long:
        maths = maths.replace(" = ", " \\\\\n= ")
    if not line.remark:
        return maths
    joint = " \\\\\n" if is_long else " & "
    return rf"{maths}{joint}\mbox{{{_words(line.remark)}}}"


def _maths_piece(piece: str | Marked) -> str:
    if isinstance(piece, str):
        return r"\;" if piece == " " else _maths(piece)
    return rf"\overline{{{piece.text}}}" if piece.role == "cycle" else _maths(piece.text)


def _maths(text: str) -> str:
    text = re.sub(r"0x[0-9A-F]+|[A-F]", r"\\mathrm{\g<0>}", text).replace(",  ", r",\quad ")
    text = re.sub(r"(?<=[\d…])e(-?\d+)", r" \\cdot 10^{\1}", text)
    text = re.sub("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda raised: f"^{{{raised[0].translate(_RAISED)}}}", text)
    return text.translate(str.maketrans(_IN_MATHS))


def _words(text: str) -> str:
    parts = _NUMBER_IN_WORDS.split(text)
    return "".join(
        f"${_maths(part)}$" if place % 2 else part.translate(_IN_WORDS)
        for place, part in enumerate(parts)
    )
