"""A lesson's text: paragraphs, `code`, *emphasis*, **bold** and {fp16: a computed number}."""

import re
from typing import NamedTuple

from floatviz.exact.errors import InputError, quoted

# A star counts only at the edge of a word, so that x*x + y*y stays arithmetic.
_STYLED = re.compile(
    r"`(?P<code>[^`]+)`"
    r"|(?<![\w*)])\*\*(?P<strong>[^\s*](?:[^*]*[^\s*])?)\*\*(?![\w*(])"
    r"|(?<![\w*)])\*(?P<em>[^\s*](?:[^*]*[^\s*])?)\*(?![\w*(])"
)
_COMPUTED = re.compile(
    r"`[^`]+`|\{ ?(?P<format>[A-Za-z][\w.]*(?:b-\d+\w*)?) ?:(?P<formula>[^{}]*)\}"
)


class Span(NamedTuple):
    style: str | None  # code, strong or em
    text: str


def paragraphs(text: str) -> list[str]:
    """A blank line starts a paragraph; other white space is one space."""
    return [" ".join(part.split()) for part in re.split(r"\n\s*\n", text) if part.strip()]


def spans(paragraph: str) -> list[Span]:
    found, end = [], 0
    for match in _STYLED.finditer(paragraph):
        style = str(match.lastgroup)
        found += [Span(None, paragraph[end : match.start()]), Span(style, match[style])]
        end = match.end()
    return [span for span in [*found, Span(None, paragraph[end:])] if span.text]


def computed(text: str) -> str:
    """With each `{format: formula}` outside code replaced by its result."""
    return _COMPUTED.sub(_result, text)


def _result(match: re.Match[str]) -> str:
    if not match["format"]:
        return match[0]
    from floatviz.formula.cuda import respelt
    from floatviz.formula.evaluation import evaluate  # slow to load
    from floatviz.formula.wording import shown

    try:
        return shown(evaluate(respelt(match["formula"]), match["format"]).result)
    except InputError as error:
        raise InputError(f"{quoted(match[0])} cannot be computed. {error}") from None
