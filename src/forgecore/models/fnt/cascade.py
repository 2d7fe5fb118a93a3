"""A fitted cascade, and the rule that blends its layers."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from forgecore import _core
from forgecore.arrays import Doubles, Flags, Floats, Indices
from forgecore.models.fnt.codes import decode_logits, to_logits
from forgecore.models.fnt.trees import NeuralTrees

GRAMMARS = ((2, 3, 4), (2, 3, 5), (2, 4, 5))
"""The arities that the neurons of a layer's three forests may have."""


def is_confident(outputs: Floats, threshold: float) -> Flags:
    """Of bits × samples, the samples whose every output lies within `threshold` of 0 or 1."""
    return (np.minimum(outputs, 1 - outputs).max(axis=0) <= threshold) & (threshold > 0)


@dataclass(frozen=True, eq=False)
class Cascade:
    """Layers of three forests. A layer's trees lie in the order forest, group, bit.

    The trees read the genes and then the enhanced features, which are the outputs of each earlier forest. With
    `in_logits`, outputs are averaged and passed on as logits.
    """

    layers: list[NeuralTrees]
    code: Flags
    screening: float
    in_logits: bool

    @property
    def layer_width(self) -> int:
        """The enhanced features that a layer adds."""
        return len(GRAMMARS) * self.code.shape[1]

    @property
    def n_enhanced(self) -> int:
        return len(self.layers) * self.layer_width

    def pool_outputs(self, layer: NeuralTrees, x: Floats, n_threads: int, vote_mask: Flags | None = None) -> Floats:
        """The forests' outputs, (forests × bits, samples). `vote_mask` (groups × samples) selects the votes."""
        if vote_mask is None:
            vote_mask = np.ones((layer.count_trees() // self.code.shape[1], x.shape[1]), bool)
        weights = vote_mask.astype(np.float32)
        return _core.average_votes(layer.nodes, layer.neuron, x, weights, self.layer_width, self.in_logits, n_threads)

    def blend_layers(self, enhanced: Floats) -> tuple[Doubles, Flags]:
        """Class scores from the layers' outputs so far, and which samples would continue to a further layer.

        Layer l has weight l, among the layers that a sample reaches before it is screened out.
        """
        n_samples = enhanced.shape[1]
        total, weight = np.zeros((self.code.shape[1], n_samples), np.float32), np.zeros(n_samples, np.float32)
        active = np.ones(n_samples, bool)
        for number, output in enumerate(enhanced.reshape(-1, len(GRAMMARS), *total.shape).mean(axis=1), 1):
            total += output * active * number
            weight += active * number
            active &= ~is_confident(expit(output) if self.in_logits else output, self.screening)
        total /= weight
        return decode_logits(total if self.in_logits else to_logits(total), self.code), active

    def compute_scores(self, x: Floats, n_threads: int) -> Doubles:
        """Padded samples × classes. The last `n_enhanced` rows of `x` are overwritten."""
        enhanced = x[len(x) - self.n_enhanced :]
        for layer, rows in zip(self.layers, np.split(enhanced, len(self.layers)), strict=True):
            rows[:] = self.pool_outputs(layer, x, n_threads)
        return self.blend_layers(enhanced)[0]

    def drop_unused_genes(self, n_genes: int) -> tuple[Self, Indices]:
        """The cascade on just the genes that it reads, and those genes."""
        leaves = np.concatenate([layer.get_leaf_columns() for layer in self.layers])
        genes = np.unique(leaves[leaves < n_genes])
        kept_columns = np.r_[genes, n_genes + np.arange(self.n_enhanced)]
        return replace(self, layers=[layer.reindex_columns(kept_columns) for layer in self.layers]), genes

    def compute_gene_importance(self, n_genes: int) -> Doubles:
        """Each gene's fraction of the output. An enhanced feature's importance propagates to its trees."""
        n_layers, n_bits = len(self.layers), self.code.shape[1]
        importance = np.zeros(n_genes + self.n_enhanced)
        importance[n_genes:] = np.repeat(np.arange(1, n_layers + 1), self.layer_width)
        for layer, layer_importance in zip(
            self.layers[::-1], np.split(importance[n_genes:], n_layers)[::-1], strict=True
        ):
            n_groups = layer.count_trees() // self.layer_width
            by_tree = np.repeat(layer_importance.reshape(-1, 1, n_bits) / n_groups, n_groups, axis=1)
            importance += layer.distribute_importance(by_tree.ravel(), importance.size)
        return importance[:n_genes] / importance[:n_genes].sum()
