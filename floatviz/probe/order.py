"""The order of addition, by the method of FPRev (Xie and others, arXiv:2411.00442).

Make every product small but two: a huge one and its negative. A small one that is added to
either before they meet is swallowed, and the rest survive. So the result counts the products
outside the subtree in which the two meet, and the sizes of those subtrees fix the tree.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floatviz.probe.bench import Bench, product

# A product's index along K, or one addition. A tensor core's has many children.
Tree = int | tuple["Tree", ...]

_FIRST_LEAVES = 32
_FURTHER_LEAVES = 8  # spread over the rest of K, where a split sum would show


def leaves(tree: Tree) -> list[int]:
    return [tree] if isinstance(tree, int) else [k for child in tree for k in leaves(child)]


def additions(tree: Tree) -> Iterator[tuple[Tree, ...]]:
    """Every addition, each after those that feed it."""
    if not isinstance(tree, int):
        for child in tree:
            yield from additions(child)
        yield tree


def reveal(bench: Bench, huge: float, small: float) -> Tree | None:
    """The tree, or None if no tree explains every answer."""
    k = bench.shape.k
    further = np.linspace(k - 1, min(_FIRST_LEAVES, k - 1), _FURTHER_LEAVES, dtype=int).tolist()
    places = sorted({*range(min(k, _FIRST_LEAVES)), *further})
    first, second = np.triu_indices(len(places), 1)
    smalls, dots = [product(place, small) for place in places], []
    for i, j in zip(first, second, strict=True):
        dot = smalls.copy()
        dot[i], dot[j] = product(places[i], huge), product(places[j], -huge)
        dots.append(tuple(dot))
    sizes = np.ones((len(places), len(places)))
    survivors = np.array([trial.result / small for trial in bench.run_all(dots)])
    sizes[first, second] = sizes[second, first] = len(places) - survivors
    return _tree(np.array(places), sizes)


def _tree(places: NDArray[Any], sizes: NDArray[Any]) -> Tree | None:
    """`sizes[i, j]` counts the leaves under the addition in which i and j meet."""
    if len(places) == 1:
        return int(places[0])
    together = sizes != len(places)  # they met before this addition, so share a child of it
    child_of = together.argmax(axis=1)
    if not child_of.any() or (together != (child_of[:, None] == child_of)).any():
        return None
    groups = [child_of == child for child in np.unique(child_of)]
    children = [_tree(places[group], sizes[np.ix_(group, group)]) for group in groups]
    found = tuple(child for child in children if child is not None)
    return found if len(found) == len(children) else None


def block_size(tree: Tree) -> int:
    """The most products that one addition takes at once, or 1 if all take two operands."""
    wide = [node for node in additions(tree) if len(node) > 2]
    return max((sum(1 for child in node if isinstance(child, int)) for node in wide), default=1)


def describe(tree: Tree | None) -> str:
    """The order in a sentence."""
    if tree is None:
        return "No one order of addition explains all the answers, so none is drawn."
    count, nodes = len(leaves(tree)), list(additions(tree))
    if len(nodes) == 1:
        return f"All {count} products are added at once, in one step."
    # A running sum begins at an addition of products alone.
    starts = [node for node in nodes if all(isinstance(child, int) for child in node)]
    if (block := block_size(tree)) > 1:
        joined = (
            "each block with the sum so far"
            if len(starts) == 1
            else f"in {len(starts)} separate sums"
        )
        return f"The products are added in blocks of up to {block} at once, {joined}."
    if len(starts) == 1:
        in_order = leaves(tree) == sorted(leaves(tree))
        how = "first to last" if in_order else "but not first to last"
        return f"The products are added one at a time to one running sum, {how}."
    if 2 * len(starts) == count:
        return f"The products are added in pairs, and then those {len(starts)} sums are added."
    return f"The products go into {len(starts)} separate sums, which are then added together."
