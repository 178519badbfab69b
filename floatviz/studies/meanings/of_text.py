"""Every honest meaning of a typed text, the likeliest first.

`0x3C00` is 1 in fp16, 0.0078125 in bf16, or the whole number 15360.
"""

import re
from collections.abc import Sequence
from typing import Literal

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import Format
from floatviz.exact.parsing import MAX_CHARACTERS, plain_symbols
from floatviz.exact.patterns import Pattern, find_patterns
from floatviz.exact.results import Result, Table
from floatviz.studies.meanings import of_numbers, of_patterns
from floatviz.studies.meanings.meaning import Meaning


class Meanings(Result):
    text: str
    meanings: tuple[Meaning, ...]
    also: Literal["formula", "list"] | None  # what else it may be, which is no single number

    def named(self, key: str) -> Meaning | None:
        return next((meaning for meaning in self.meanings if meaning.key == key), None)

    @property
    def finding(self) -> str:
        if not self.meanings:
            return f"{quoted(self.text)} is a {self.also}, and not a single number."
        first = self.meanings[0]
        return f"{quoted(self.text)} is most likely {first.shown}, read as {first.label}."

    def _figure(self) -> Table:
        return Table(["Read as", "Value"], [(m.label, m.shown) for m in self.meanings], [0])


def meanings_of(text: str, formats: Sequence[Format] = ()) -> Meanings:
    """What `text` may mean. A pattern is tried in `formats` first, and then in the usual ones.

    Raises InputError if it has no meaning, and is neither a formula nor a list.
    """
    text = text.strip()
    try:
        numbers, refusal = [of_numbers.as_number(text)], None
    except InputError as error:
        numbers, refusal = [], error
        if len(text) > MAX_CHARACTERS:
            raise
    if stated := of_numbers.with_stated_format(text):
        return Meanings(text, tuple(stated), None)
    patterns = find_patterns(text)
    likely_binary, trailing = of_numbers.as_binary(text, patterns)
    if numbers:  # 1.0 × 2^3 is the same in either base
        likely_binary = [each for each in likely_binary if each.number != numbers[0].number]
    leading = []
    for pattern in patterns:
        decoded = of_patterns.in_formats(pattern, formats)
        if numbers and not of_patterns.outweighs_number(pattern, text, decoded, formats):
            trailing += [each for each in decoded if of_patterns.is_worth_offering(each, pattern)]
        else:
            leading += decoded
        if decoded and not pattern.is_decimal and pattern.written_as not in ("bits", "fields"):
            trailing += of_patterns.as_integers(pattern, text, numbers)
    meanings: dict[str, Meaning] = {}
    for meaning in [*leading, *likely_binary, *numbers, *trailing]:
        meanings.setdefault(meaning.key, meaning)
    also = _other_kind(text, patterns) if refusal and not likely_binary else None
    if refusal and not meanings and not also:
        raise of_patterns.wrong_length(patterns) or refusal
    return Meanings(text, tuple(meanings.values()), also)


def _other_kind(text: str, patterns: list[Pattern]) -> Literal["formula", "list"] | None:
    if any(pattern.written_as in ("bits", "fields") for pattern in patterns):
        return None
    if _is_plain_list(text) or re.match(r"(\w+\.)*(tensor|array)\(\[", text):
        return "list"
    if patterns:
        return None
    has_operation = re.search(r"[\w)] ?(?:[-+*/^]|[=<>]=?) ?[-\w(.]|\w\(.*\)", plain_symbols(text))
    is_number_at_fault = re.fullmatch(r"[-+]?[\d.,]+(/[\d.]+|(e[-+]?\d+)?\^[-+]?\d+)", text)
    return "formula" if has_operation and not is_number_at_fault else None


def _is_plain_list(text: str) -> bool:
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}(e\d+)?", text):  # ambiguous, as its message says
        return False
    items = re.findall(r"[^\s,;\[\](){}]+", plain_symbols(text))
    number = r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d+|/\d+)?f?|[-+]?inf|nan|0x[\da-f]{5,}"
    return len(items) > 1 and all(re.fullmatch(number, item.lower()) for item in items)
