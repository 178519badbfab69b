"""The order of addition, drawn with the products on top and the result at the bottom."""

from markupsafe import Markup

from floatviz.probe.order import Tree, additions, describe, leaves
from floatviz.ui import layout, markup
from floatviz.ui.markup import tag


def order(tree: Tree | None, k: int, source: str) -> None:
    layout.finding(describe(tree), source=source)
    if tree is None:
        return
    markup.show(tag("div.fitted", _drawn(tree)))
    traced = len(leaves(tree))
    layout.note(
        "Each number is a product's place in the sum, and each dot is one addition. ",
        f"{traced} of the {k:,} products were traced, and the rest were 0. "
        if traced < k
        else None,
        "To find this, two of the products are made huge and opposite. Any small one that is "
        "added before they cancel is absorbed, so the result counts the others. Trying every "
        "pair of places gives the tree.",
    )


def _drawn(tree: Tree) -> Markup:
    places: dict[Tree, tuple[float, int]] = {
        k: (column, 0) for column, k in enumerate(leaves(tree))
    }
    marks = [tag("b", k, style=f"--x:{places[k][0]}") for k in leaves(tree)]
    for node in additions(tree):
        children = [places[child] for child in node]
        left, right = children[0][0], children[-1][0]
        middle = sum(x for x, _ in children) / len(children)
        level = max(above for _, above in children) + 1
        places[node] = middle, level
        marks += [
            tag("i.stem", style=f"--x:{x:.3f};--y:{y};--size:{level - y}") for x, y in children
        ]
        marks.append(tag("i.join", style=f"--x:{left:.3f};--y:{level};--size:{right - left:.3f}"))
        marks.append(tag("i.dot", style=f"--x:{middle:.3f};--y:{level}"))
    digits = len(str(max(leaves(tree))))
    size = f"--columns:{len(leaves(tree))};--levels:{places[tree][1]};--digits:{max(digits, 2)}"
    return tag("div.order-tree", marks, style=size, role="img", aria_label=_bracketed(tree))


def _bracketed(tree: Tree) -> str:
    return str(tree) if isinstance(tree, int) else f"({' + '.join(map(_bracketed, tree))})"
