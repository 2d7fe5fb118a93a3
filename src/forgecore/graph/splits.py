"""The common tree representation from which feature graphs are built."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from forgecore.arrays import Indices, Ints

type Tree = tuple[ArrayLike, ArrayLike, ArrayLike]
"""Each node's left child, right child and split feature. Node 0 is the root; a leaf's left child is negative."""

_LEAF: Tree = [-1], [-1], [0]


class Splits(NamedTuple):
    """Concatenated trees; `tree_start` holds each one's first node, then the number of nodes."""

    tree_start: Indices
    left: Ints
    right: Ints
    feature: Ints

    @classmethod
    def from_trees(cls, trees: Iterable[Tree]) -> Self:
        # A booster of no rounds has no trees; a single leaf gives the same, empty graph.
        lefts, rights, features = zip(*(list(trees) or [_LEAF]), strict=True)
        start = np.cumsum([0, *map(len, lefts)], dtype=np.int64)
        return cls(start, *(np.concatenate(part, dtype=np.int32) for part in (lefts, rights, features)))

    def between(self, first: int, end: int) -> Self:
        """The trees from `first` up to `end`."""
        start = self.tree_start[first : end + 1]
        return type(self)(
            start - start[0], *(part[start[0] : start[-1]] for part in (self.left, self.right, self.feature))
        )
