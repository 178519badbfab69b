"""Typed code as a list of statements. Lark parses it by grammar.lark, and nothing is ever run."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.parsing import plain_symbols
from floatviz.formula.places import FormulaError, Place

MAX_LENGTH = 10_000
MAX_TOKENS = 2_000
MAX_DEPTH = 40  # of brackets
MAX_NESTING = 200  # operations that each take the result of the last, in one statement

LIBRARIES = frozenset("torch F nn np numpy scipy ml_dtypes jnp jax tf math Math".split())
ATTRIBUTES = ("dtype", "shape", "size", "T", "mT", "data", "values")

_NO_CODE = re.compile(
    r"""\#[^\n]* | /\*.*?\*/ | \"\"\".*?\"\"\" | '''.*?''' | \\\r?\n | ^>>>
      | (?:^|(?<=[;{},])) [ \t]*+ //[^\n]*  # anywhere else it may be Python's division
      | ^[ \t]*+ (?: (?:import|from|assert|using)[ \t]+\w | @\w | printf?\( ) [^;\n]*""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_THREAD_INDEX = re.compile(r"\b(\w++) *+=[^;\n=]*\bthreadIdx\b")
# `if (i < n) {` and `if (i >= n) return;`
_BOUNDS_CHECK = re.compile(
    r"\bif *\( *(\w+) *(?:< *[^\W\d]\w* *\)\s*\{?|>= *[^\W\d]\w* *\)\s*return *;)"
)
_BRACKET_OR_BREAK = re.compile(r"[][()]|\n")
_GOES_ON = re.compile(r"\s*+(?:[-+@]\s|[*/%^<>&|?:{]|\.[^\W\d])")
_SYMBOLS = {"**": "^", "&&": "&", "and": "&", "||": "|", "or": "|", "!": "~"}


@dataclass(frozen=True, eq=False)
class Node:
    kind: Literal[
        "number", "numbers", "string", "name", "operator", "call", "attribute", "index", "list",
        "tuple", "cast",
    ]  # fmt: skip
    word: str  # the digits, or the name of the variable, operator, function, attribute or type
    place: Place
    operands: tuple["Node", ...] = ()  # a method's first is the value that it is called on
    keywords: tuple[tuple[str, "Node"], ...] = ()
    library: str = ""  # `torch` in torch.nn.functional.silu(x)
    is_method: bool = False

    @property
    def children(self) -> list["Node"]:
        return [*self.operands, *(node for _, node in self.keywords)]

    def walk(self) -> list["Node"]:
        """This node and all below it."""
        nodes = [self]
        for node in nodes:
            nodes += node.children
        return nodes


class Statement(NamedTuple):
    """`type target = value`. Any of the three may be missing."""

    place: Place
    value: Node | None
    target: str | None = None
    type: Place | None = None
    is_default: bool = False  # of a parameter, which a given value overrides
    is_return: bool = False

    @property
    def is_in_place(self) -> bool:
        """Whether it is such as `x += 1` or `x.mul_(2)`, which make no new tensor."""
        return bool(self.target and self.value and self.value.place == self.place)

    @property
    def alias_of(self) -> str | None:
        """The x of `y = x`."""
        is_alias = self.target and self.value and self.value.kind == "name"
        return self.value.word if is_alias and self.value and not self.value.library else None

    @property
    def is_thread_index(self) -> bool:
        return self.value is not None and "threadIdx" in _names_read(self.value)


class Code(NamedTuple):
    text: str  # as typed, but in keyboard characters
    statements: tuple[Statement, ...]
    precision: str = ""  # a shader's `precision mediump float`

    def nodes(self) -> list[Node]:
        return [node for one in self.statements if one.value for node in one.value.walk()]

    def needed(self) -> list[Statement]:
        """The statements that the result depends on. The last of them gives it."""
        valued = [place for place, one in enumerate(self.statements) if one.value]
        returns = [place for place in valued if self.statements[place].is_return]
        last = returns[0] if returns else valued[-1]
        has_aliases = any(one.alias_of for one in self.statements)
        needed, wanted = list[Statement](), set[str]()
        for statement in self.statements[last::-1]:
            if statement.is_thread_index and needed:
                continue
            # Under another name, the result may read what is changed in place.
            is_read = statement.target in wanted or (statement.is_in_place and has_aliases)
            if is_read or statement.target is None or not needed:
                needed.append(statement)
                wanted.update(_names_read(statement.value) if statement.value else ())
        return needed[::-1]


def _names_read(value: Node) -> Iterator[str]:
    for node in value.walk():
        if node.kind == "name":
            yield from (node.word, node.word.partition(".")[0])  # uv.x reads uv


def parse(formula: str) -> Code:
    if not isinstance(formula, str):
        raise InputError(f"A formula is text, such as “x*x + 1”, not {quoted(formula)}.")
    if len(formula) > MAX_LENGTH:
        raise InputError(
            f"A formula can have up to {MAX_LENGTH:,} characters; this has {len(formula):,}."
        )
    return _parsed(formula)


def left_side(formula: str) -> str | None:
    """The name that the result is assigned to, as in `w = w - lr*g`, if it has one."""
    return parse(formula).needed()[-1].target


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", propagate_positions=True)


@lru_cache(maxsize=64)
def _parsed(typed: str) -> Code:
    text = "**".join(map(plain_symbols, typed.split("**"))).lstrip("\r\n").rstrip()
    text = text if "\n" in text else text.lstrip()
    statements, precision = list[Statement](), ""
    for part in _tree(text).children:
        if isinstance(part, Token):
            precision = str(part)
        else:
            statements += _Reader(text).statements(part)
    if not any(statement.value for statement in statements):
        raise InputError("Type a formula, such as 0.1 + 0.2 or x / sqrt(x*x + 1).")
    return Code(text, tuple(statements), precision)


def _tree(text: str) -> Tree[Token]:
    parser = _parser().parse_interactive(_blanked(text))
    token = None
    try:
        for count, token in enumerate(parser.iter_parse()):
            if count >= MAX_TOKENS:
                raise InputError(f"A formula can have up to {MAX_TOKENS:,} words and symbols.")
            if token.type == "KEYWORD":
                raise _place(text, token).error(
                    f"{quoted(token)} is not supported. Paste the lines that do the arithmetic, "
                    "and write a choice as where(condition, a, b)."
                )
        return parser.feed_eof(token)
    except UnexpectedCharacters as error:
        start = error.pos_in_stream or 0
        place = Place(text, start, start + 1)
        raise place.error(f"{quoted(place.text)} has no meaning here.") from None
    except UnexpectedToken as error:
        raise _slip(_place(text, error.token), error) from None


def _slip(place: Place, error: UnexpectedToken) -> FormulaError:
    if "NUMBER" in error.expected or error.token.type in ("$END", "_END"):
        return place.error(f"a number or a name is missing beside {quoted(place.text)}.")
    if error.token.type == "COMPARE":
        return place.error("comparisons cannot be chained. Write (a < b) & (b < c).")
    if place.text[0].isalnum():
        return place.error(f"an operator, such as *, is missing before {quoted(place.text)}.")
    return place.error(f"{quoted(place.text)} is not supported here.")


def _blanked(text: str) -> str:
    """With spaces for comments, and for each line break that ends no statement."""
    bare = _NO_CODE.sub(lambda found: " " * len(found[0]), text)
    # A kernel's check that its thread has an element holds for every element that we are given.
    indices = _THREAD_INDEX.findall(bare)
    bare = _BOUNDS_CHECK.sub(
        lambda found: " " * len(found[0]) if found[1] in indices else found[0], bare
    )
    characters, opened = list(bare), list[Place]()
    for found in _BRACKET_OR_BREAK.finditer(bare):
        place = Place(text, *found.span())
        if found[0] == "\n":
            if opened or _GOES_ON.match(bare, place.end, place.end + 200):
                characters[place.start] = " "
        elif found[0] in "([":
            opened.append(place)
            if len(opened) > MAX_DEPTH:
                raise place.error(f"brackets can be up to {MAX_DEPTH} deep.")
        elif opened:
            opened.pop()
        else:
            raise place.error("this bracket closes nothing.")
    if opened:
        raise opened[-1].error("this bracket is never closed.")
    return "".join(characters)


def _place(text: str, part: Tree[Token] | Token) -> Place:
    span: Any = part.meta if isinstance(part, Tree) else part
    return Place(text, span.start_pos, span.end_pos)


class _Reader:
    """Lark's tree as statements and nodes."""

    def __init__(self, text: str) -> None:
        self._text = text

    def statements(self, tree: Any) -> list[Statement]:
        place = _place(self._text, tree)
        match tree.data, tree.children:
            case "python_header" | "c_header", parts:
                trees = [part for part in parts if isinstance(part, Tree)]
                return [one for part in trees for one in self.statements(part)]
            case "python_parameter", [name, _, Tree() as default]:
                return [Statement(place, self.node(default), str(name), is_default=True)]
            case "c_parameter", [type, name]:
                return [Statement(place, None, str(name), _place(self._text, type))]
            case "declaration", [type, *declared]:
                return [self._declared(_place(self._text, type), one) for one in declared]
            case "assignment", [left, right]:
                target, value = _target(self.node(left)), self.node(right)
                _check_changes(value, target)
                return [Statement(place, value, target)]
            case "update", [left, sign, right]:
                operator, operands = sign.removesuffix("="), (self.node(left), self.node(right))
                value = Node("operator", _SYMBOLS.get(operator, operator), place, operands)
                _check_changes(value)
                return [Statement(place, value, _target(operands[0]))]
            case "result", [value]:
                node = self.node(value)
                reads = Counter(part.word for part in node.walk() if part.kind == "name")
                _check_changes(node, *(name for name in reads if reads[name] == 1))
                return [Statement(place, node, is_return=True)]
            case "bare", [value]:
                node = self.node(value)
                _check_changes(node, _changed_in_place(node))
                return [Statement(place, node, _changed_in_place(node))]
        return []  # a parameter with no default, or a function's annotation

    def _declared(self, type: Place, declared: Any) -> Statement:
        name, value = declared.children
        place = _place(self._text, declared)
        return Statement(place, self.node(value) if value else None, str(name), type)

    def node(self, tree: Any, depth: int = 1) -> Node:
        place = _place(self._text, tree)
        if depth > MAX_NESTING:
            raise place.error(f"a statement can be up to {MAX_NESTING} operations deep.")
        words = [str(part) for part in tree.children if isinstance(part, Token)]
        nodes, keywords = [], []
        for part in tree.children:
            if isinstance(part, Tree) and part.data == "keyword":
                keywords.append((str(part.children[0]), self.node(part.children[1], depth + 1)))
            elif isinstance(part, Tree):
                nodes.append(self.node(part, depth + 1))
        match tree.data:
            case "binary":
                return Node("operator", _SYMBOLS.get(words[0], words[0]), place, tuple(nodes))
            case "prefixed":
                return _prefixed(words[0], nodes[0], place)
            case "python_choice":
                return Node("operator", "where", place, (nodes[1], nodes[0], nodes[2]))
            case "c_choice":
                return Node("operator", "where", place, tuple(nodes))
            case "attribute":
                return _attribute(nodes[0], words[0], place)
            case "call":
                return replace(_call(nodes[0], nodes[1:], place), keywords=tuple(keywords))
            case "cast":
                return Node("cast", re.findall(r"\w+", words[0])[-1], place, tuple(nodes))
            case "index":
                return Node("index", "", place, tuple(nodes))  # less `...` and `:`
        return Node(str(tree.data), "".join(words), place, tuple(nodes))  # type: ignore[arg-type]


def _prefixed(sign: str, operand: Node, place: Place) -> Node:
    if sign == "+":
        return operand
    if sign != "-":
        return Node("operator", "~", place, (operand,))
    if operand.kind == "number" and not operand.word.startswith("-"):
        return Node("number", "-" + operand.word, place)  # -0.1 is rounded as one number
    return Node("operator", "neg", place, (operand,))


def _attribute(owner: Node, name: str, place: Place) -> Node:
    """`np.pi` is a library's name, `self.eps` a variable's, and `x.dtype` an attribute of x."""
    if owner.kind != "name":
        return Node("attribute", name, place, (owner,))
    if owner.library or owner.word in LIBRARIES or "::" in place.text:
        return Node("name", name, place, library=owner.library or owner.word)
    if name in ATTRIBUTES and owner.word != "self":
        return Node("attribute", name, place, (owner,))
    return Node("name", f"{owner.word}.{name}", place)


def _call(callee: Node, arguments: list[Node], place: Place) -> Node:
    if callee.kind == "attribute":
        return Node("call", callee.word, place, (*callee.operands, *arguments), is_method=True)
    if callee.kind != "name":
        bracket = place.formula.index("(", callee.place.end)
        missing = Place(place.formula, bracket, bracket + 1)
        raise missing.error("an operator, such as *, is missing before “(”.")
    owner, _, method = callee.word.rpartition(".")
    if not owner or owner == "self":
        return Node("call", callee.word, place, tuple(arguments), library=callee.library)
    dot = callee.place.formula.rindex(".", 0, callee.place.end)
    receiver = Node("name", owner, callee.place._replace(end=dot))
    return Node("call", method, place, (receiver, *arguments), is_method=True)


def _target(node: Node) -> str:
    """`out[i]` is one thread's element, which stands for them all; `p.data` is p."""
    is_every_element = node.kind == "index" and all(n.kind != "number" for n in node.operands)
    if is_every_element or (node.kind == "attribute" and node.word == "data"):
        return _target(node.operands[0])
    if node.kind != "name":
        raise node.place.error(f"only a name can be assigned to, not {quoted(node.place.text)}.")
    return node.word


def _check_changes(value: Node, *allowed: str | None) -> None:
    """Only a whole statement can change a variable, unless nothing reads it afterwards."""
    for node in value.walk():
        if (changed := _changed_in_place(node)) not in (None, *allowed):
            raise node.place.error(
                f"this changes {quoted(changed)} in place, which needs a line of its own."
            )


def _changed_in_place(node: Node) -> str | None:
    """The variable that `m.mul_(beta).add_(g)` changes."""
    changed = node
    while changed.is_method and changed.word.endswith("_"):
        changed = changed.operands[0]
    is_variable = changed.kind == "name" or changed.word == "data"
    return _target(changed) if changed is not node and is_variable else None
