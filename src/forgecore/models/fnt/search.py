"""Evolving trees: the search's settings, and the tasks that the native core is given."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from sklearn.utils import check_scalar

from forgecore import _core
from forgecore.arrays import Floats, Records
from forgecore.models.fnt.trees import NeuralTrees
from forgecore.sampling import draw_seed


@dataclass(frozen=True)
class Search:
    """How a tree is evolved. Each round is genetic programming on its structure, then a swarm on its weights."""

    max_depth: int = 2
    """levels of neurons"""
    leaf_probability: float = 0.7
    shortlist: float = 4.0
    """leaves come from the shortlist × √p columns most related to the task; 0 draws from all"""
    penalty: float = 0.002
    """added to the mean squared error for each unit of squared weight"""
    rounds: int = 1

    population: int = 24
    generations: int = 12
    crossover: float = 0.6
    mutation: float = 0.4

    particles: int = 12
    iterations: int = 12
    first_inertia: float = 0.7
    last_inertia: float = 0.4
    pull: float = 1.5
    """c₁ and c₂"""
    max_speed: float = 1.0
    spread: float = 0.3
    """particles start this near the tree's weights; 0 starts them in [-1, 1]"""

    def __post_init__(self) -> None:
        check_scalar(self.max_depth, "max_depth", Integral, min_val=1, max_val=_core.depth_limit)
        for name in "rounds", "population", "particles":
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name in "generations", "iterations":
            check_scalar(getattr(self, name), name, Integral, min_val=0)
        for name in "leaf_probability", "crossover", "mutation":
            check_scalar(getattr(self, name), name, Real, min_val=0, max_val=1)
        for name in "shortlist", "penalty", "first_inertia", "last_inertia", "pull", "max_speed", "spread":
            check_scalar(getattr(self, name), name, Real, min_val=0)

    def find_candidates(self, genes: Floats, weight: Floats, residual: Floats, n_threads: int) -> Records:
        """For each tree, the genes with the largest weighted covariance with its bit's row of `residual`."""
        if not self.shortlist:
            return np.empty((len(weight), 0), _core.CANDIDATE)
        contrasts = _core.compute_contrasts(weight, residual, n_threads)
        count = min(len(genes), math.ceil(self.shortlist * math.sqrt(len(genes))))
        return _core.find_candidates(genes, contrasts, count, n_threads)

    def evolve(
        self,
        x: Floats,
        target: Floats,
        weight: Floats,
        candidates: Records,
        arities: Sequence[int],
        neuron: str,
        rng: np.random.Generator,
        n_threads: int,
    ) -> NeuralTrees:
        """A tree for each row of `target`, `weight` and `candidates`."""
        nodes = _core.evolve_trees(x, target, weight, candidates, arities, neuron, self, draw_seed(rng), n_threads)
        return NeuralTrees(nodes, neuron)


_PRESETS = {
    "quick": Search(),
    "thorough": Search(rounds=3, population=200, generations=20, particles=40, iterations=60),
    "published": Search(
        max_depth=4,
        leaf_probability=0.6,
        shortlist=0,
        penalty=0,
        rounds=3,
        population=50,
        generations=20,
        crossover=0.4,
        mutation=0.01,
        particles=30,
        iterations=50,
        first_inertia=0.9,
        last_inertia=0.4,
        pull=2,
        max_speed=2,
        spread=0,
    ),
}


def resolve_search(search: Search | str) -> Search:
    if isinstance(search, Search):
        return search
    if not isinstance(search, str) or search not in _PRESETS:
        raise ValueError(f"search must be 'quick', 'thorough', 'published' or a Search, not {search!r}.")
    return _PRESETS[search]
