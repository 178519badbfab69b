"""What the visitor asked for, and the one way in which the views get it worked out."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import streamlit as st

from floatviz.exact.errors import InputError
from floatviz.exact.parsing import read_number
from floatviz.inputs.pasted import read_pasted
from floatviz.server.cache import cached
from floatviz.simulate.sums.method import Method
from floatviz.simulate.sums.summation import Addition
from floatviz.simulate.sums.terms import Generated, Terms, list_of
from floatviz.studies.sums.total import Total
from floatviz.ui import markup

MAX_TERMS = 20_000_000
MAX_LISTED = 10_000
_LONG = 2_000_000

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

_long_sum = threading.Lock()


class Asked(NamedTuple):
    kind: str
    values: str  # as typed: the constant, or the list
    times: str
    repeat: int  # or, of a series or a distribution, the number of terms
    start: str
    method: Method


@contextmanager
def working(size: int, doing: str, done: float | None = None) -> Iterator[None]:
    """Goes inside a cached function: long sums show their progress, and take turns.

    Turns keep their memory from adding up, and leave a core for everyone else.
    """
    if size <= _LONG:
        yield
        return
    status = st.empty()

    def say(message: str) -> None:
        status.html(markup.progress(f"{message}…", done))

    while not _long_sum.acquire(timeout=0.25):
        say("Waiting for another long sum")
    try:
        say(doing)
        yield
    finally:
        _long_sum.release()
    status.empty()


@cached
def worked(asked: Asked) -> Total:
    terms = _terms(asked)
    with working(terms.size, f"Adding {terms.size:,} terms"):
        total = Total(terms, read_number(asked.start.strip() or "0"), asked.method)
        _ = total.true, total.trace, total.sentence
    return total


@cached
def addition(asked: Asked, number: int) -> Addition:
    total = worked(asked)
    with working(total.terms.size, f"Finding addition {number:,}"):
        return total.addition(number)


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
