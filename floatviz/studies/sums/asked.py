"""A sum as a visitor types it."""

from functools import partial
from typing import NamedTuple

from floatviz.exact.errors import InputError
from floatviz.exact.parsing import read_number
from floatviz.inputs.pasted import read_pasted
from floatviz.simulate.sums.method import Method
from floatviz.simulate.sums.terms import Generated, Terms, list_of
from floatviz.studies.sums.total import Total

MAX_TERMS = 20_000_000
MAX_LISTED = 10_000

KINDS = {
    "constant": "A constant",
    "list": "A list",
    "harmonic": "1 + 1/2 + 1/3 + …",
    "alternating": "1 − 1/2 + 1/3 − …",
    "squares": "1 + 1/4 + 1/9 + …",
    "counting": "1 + 2 + 3 + …",
    "uniform": "Random, 0 to 1",
    "normal": "Random, normal",
    "lognormal": "Random, log-normal",
}
TYPED = ("constant", "list")


class Asked(NamedTuple):
    kind: str
    values: str  # as typed: the constant, or the list
    times: str
    repeat: int  # or, of a series or a distribution, the number of terms
    start: str
    method: Method


def work_out(asked: Asked) -> Total:
    """The sum, with all that its page shows already computed."""
    total = Total(_terms(asked), read_number(asked.start.strip() or "0"), asked.method)
    _ = total.true, total.trace, total.sentence
    return total


def _terms(asked: Asked) -> Terms:
    if asked.kind not in TYPED:
        return Generated(asked.kind, asked.repeat, asked.method.seed)
    read = partial(read_pasted, most=MAX_LISTED) if asked.kind == "list" else read_number
    terms = list_of(read(asked.values), read(asked.times) if asked.times.strip() else None)
    length = terms.size
    if length * asked.repeat > MAX_TERMS:
        raise InputError(
            f"A sum here can have up to {MAX_TERMS:,} terms; this has {length * asked.repeat:,}."
        )
    return list_of(terms.values, terms.factors, asked.repeat)
