"""A formula's text as a tree.

Python's `ast` finds the structure, but it never sees the text: only a skeleton, in which every
number and name is the letter n. So literals keep their digits, and nothing can be run.
"""

import ast
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.parsing import plain_symbols

MAX_LENGTH = 1_000
MAX_TERMS = 200  # numbers, names and operators
MAX_DEPTH = 40

_TOKEN = re.compile(
    r"""(?P<number>
          0x[0-9a-f_]*\.?[0-9a-f_]*(?:p[-+]?[0-9]+f?)? | 0b[01_]+\.?[01_]*(?:p[-+]?[0-9]+)?
        | (?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)(?:e[-+]?[0-9]+)?f?)
      | (?:(?:math|np|numpy|torch)\.)?(?P<name>[^\W\d]\w*)
      | (?P<symbol>[-+*/^(),])
      | \S""",
    re.VERBOSE | re.IGNORECASE,
)
_LEFT_SIDE = re.compile(r"(\w*)\s*=(?!=)")  # of a pasted `y = x * x;`
_CELL = 3  # each token's width in the skeleton, so that a column names its token
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}


class FormulaError(InputError):
    """Bad input that has a place in the formula."""

    place: "Place"


class Place(NamedTuple):
    """A stretch of a formula."""

    formula: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.formula[self.start : self.end]

    def error(self, problem: str, kind: type[FormulaError] = FormulaError) -> FormulaError:
        error = kind(f"At character {self.start + 1}: {problem}")
        error.place = self
        return error


@dataclass(frozen=True)
class Node:
    kind: Literal["number", "name", "call"]
    word: str  # the digits, the name, or the function or operator
    place: Place
    operands: tuple["Node", ...] = ()

    @property
    def names(self) -> list[str]:
        """The variables and constants, in order of first use."""
        below = [name for operand in self.operands for name in operand.names]
        return [self.word] if self.kind == "name" else list(dict.fromkeys(below))


def parse(formula: str) -> Node:
    if not isinstance(formula, str):
        raise InputError(f"A formula is text, such as “x*x + 1”, not {quoted(formula)}.")
    if len(formula) > MAX_LENGTH:
        raise InputError(
            f"A formula can have up to {MAX_LENGTH:,} characters; this has {len(formula):,}."
        )
    return _parsed(formula)


def left_side(formula: str) -> str | None:
    """The name that a formula such as `w = w - lr*g` assigns to, if it has one."""
    typed = _LEFT_SIDE.match(parse(formula).place.formula)
    return typed[1] if typed and typed[1] else None


@lru_cache(maxsize=256)
def _parsed(typed: str) -> Node:
    formula = plain_symbols(typed).strip().removesuffix(";")
    left = _LEFT_SIDE.match(formula)
    tokens = list(_TOKEN.finditer(formula, left.end() if left else 0))
    if not tokens:
        raise InputError("Type a formula, such as 0.1 + 0.2 or x / sqrt(x*x + 1).")
    _check_tokens(tokens)
    skeleton = "".join((token["symbol"] or "n").replace("^", "**").ljust(_CELL) for token in tokens)
    try:
        tree = ast.parse(skeleton, mode="eval").body
    except SyntaxError as error:
        column = (error.offset or len(skeleton)) - 1
        place = _place(tokens[min(column // _CELL, len(tokens) - 1)])
        raise place.error(f"a number or a name is missing beside {quoted(place.text)}.") from None
    return _node(tree, tokens)


def _place(first: re.Match[str], last: re.Match[str] | None = None) -> Place:
    return Place(first.string, first.start(), (last or first).end())


def _check_tokens(tokens: list[re.Match[str]]) -> None:
    """Refuse what passes a limit, and slips that deserve a better message than Python's."""
    if len([token for token in tokens if token[0] not in "(),"]) > MAX_TERMS:
        raise InputError(f"A formula can have up to {MAX_TERMS} numbers, names and operators.")
    opened: list[re.Match[str]] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        place = _place(token)
        if not token.lastgroup:
            raise place.error(f"{quoted(token[0])} has no meaning here. Use + - * / ^ and ( ).")
        follows_value = before is not None and before["symbol"] in (None, ")")
        is_call = before is not None and before["name"] and token[0] == "("
        if follows_value and token["symbol"] in (None, "(") and not is_call:
            raise place.error(f"an operator, such as *, is missing before {quoted(token[0])}.")
        if token[0] == "(":
            opened.append(token)
            if len(opened) > MAX_DEPTH:
                raise place.error(f"brackets can be up to {MAX_DEPTH} deep.")
        elif token[0] == ")":
            if not opened:
                raise place.error("this bracket closes nothing.")
            opened.pop()
    if opened:
        raise _place(opened[-1]).error("this bracket is never closed.")


def _node(tree: ast.expr, tokens: list[re.Match[str]]) -> Node:
    """Python's tree as ours. Any kind of node that is not listed here is refused."""
    first = tokens[tree.col_offset // _CELL]
    place = _place(first, tokens[((tree.end_col_offset or 0) - 1) // _CELL])
    match tree:
        case ast.Name() if first["name"]:
            return Node("name", first["name"], place)
        case ast.Name():
            return Node("number", first[0], place)
        case ast.UnaryOp(ast.UAdd(), operand):
            return _node(operand, tokens)
        case ast.UnaryOp(ast.USub(), operand):
            inner = _node(operand, tokens)
            if inner.kind == "number" and not inner.word.startswith("-"):
                return Node("number", "-" + inner.word, place)  # -0.1 is rounded as one number
            return Node("call", "neg", place, (inner,))
        case ast.BinOp(left, operator, right):
            operands = _node(left, tokens), _node(right, tokens)
            return Node("call", _OPERATORS[type(operator)], place, operands)
        case ast.Call(ast.Name(), arguments, []):
            return Node("call", first["name"], place, tuple(_node(a, tokens) for a in arguments))
        case ast.Tuple([_, *_]):
            raise place.error("commas only separate a function's arguments. Write 1.5 and 1000.")
    raise place.error(f"a number or a name is missing in {quoted(place.text)}.")
