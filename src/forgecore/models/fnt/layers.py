"""Growing one layer of the cascade."""

from dataclasses import dataclass

import numpy as np

from forgecore import _core
from forgecore.arrays import Flags, Floats, Records
from forgecore.models.fnt.cascade import GRAMMARS
from forgecore.models.fnt.search import Search
from forgecore.models.fnt.trees import NeuralTrees, pad_samples
from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design, Splitter, draw_seed

# A tree whose bit is rarely set evolves on all samples of the rare value and on a subsample of the others.
_SUBSAMPLE_RATIO = 2
_MIN_SUBSAMPLE_SIZE = 64


@dataclass(frozen=True)
class LayerGrower:
    """What all layers share. `bits` is bits × padded samples; `balanced` gives a bit's two sides equal weight."""

    design: Design[ClassOutcome]
    bits: Floats
    n_genes: int
    n_groups: int
    balanced: bool
    neuron: str
    search: Search
    n_threads: int

    def draw_bags(self, rows: Flags, rng: np.random.Generator) -> Floats:
        """A bootstrap sample of `rows` for each group of trees, as multiplicities: bags × padded samples."""
        bags = np.zeros((len(GRAMMARS) * self.n_groups, self.bits.shape[1]), np.float32)
        splitter = Splitter(self.design.take(rows))
        bags[:, np.flatnonzero(rows)] = splitter.draw_bootstrap(len(bags), rng, stratify=self.balanced)
        return bags

    def grow_layer(self, x: Floats, bags: Floats, residual: Floats, rng: np.random.Generator) -> NeuralTrees:
        """Three forests on the columns `x`. Candidate leaves are the genes that explain `residual`, bits × samples."""
        weight = self._compute_tree_weights(bags)
        genes = self.search.find_candidates(x[: self.n_genes], weight, residual, self.n_threads)
        candidates = (
            np.hstack([self._make_enhanced_candidates(len(x)), genes])
            if genes.size and len(x) > self.n_genes
            else genes
        )
        forests = [(arities, draw_seed(rng)) for arities in GRAMMARS]
        min_weights = self._compute_min_weights(bags)
        nodes = _core.evolve_forests(
            x, self.bits, weight, candidates, min_weights, forests, self.neuron, self.search, self.n_threads
        )
        return NeuralTrees(nodes, self.neuron)

    def _compute_tree_weights(self, bags: Floats) -> Floats:
        """Trees × padded samples; each row adds up to 1, or to 0 if its bag has no weight."""
        if self.design.weights is not None:
            bags = bags * pad_samples(self.design.weights[None], bags)
        if self.balanced:
            return _core.compute_balanced_weights(bags, self.bits, self.n_threads)
        totals = bags.sum(axis=1, keepdims=True).clip(np.finfo(np.float32).tiny)
        return np.repeat(bags / totals, len(self.bits), axis=0)

    def _compute_min_weights(self, bags: Floats) -> list[float]:
        """For each bit, the weight below which samples are subsampled. The common value has half of the weight."""
        if not self.balanced:
            return []
        bits = self.bits[:, bags.any(axis=0)]
        rare_counts = np.minimum(bits.sum(axis=1), (1 - bits).sum(axis=1)).tolist()
        return [0.5 / max(_SUBSAMPLE_RATIO * count, _MIN_SUBSAMPLE_SIZE) for count in rare_counts]

    def _make_enhanced_candidates(self, n_columns: int) -> Records:
        """For each tree, the columns with the previous layer's outputs for its bit."""
        columns = np.arange(n_columns - len(GRAMMARS) * len(self.bits), n_columns).reshape(len(GRAMMARS), -1).T
        candidates = np.ones(columns.shape, _core.CANDIDATE)
        candidates["column"] = columns
        return np.tile(candidates, (len(GRAMMARS) * self.n_groups, 1))
