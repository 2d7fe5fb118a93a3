"""Each job's input, its call in every implementation, and its result as an array that must be equal in all of them.

`prepare_reference` and `prepare_core` convert the input, and return the call to be timed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np

import forgecore
from benchmarks.ladder import loops, vectorised
from forgecore import _core
from forgecore.models.fnt.search import resolve_search

PUBLISHED = resolve_search("published")


@dataclass(frozen=True)
class Implementation:
    algorithms: ModuleType
    objects: ModuleType = loops  # where `Node` and `Random` come from
    convert: Callable = np.asarray


PYTHON, NUMPY = Implementation(loops, convert=np.ndarray.tolist), Implementation(vectorised)


class Merging:
    def __init__(self, n_samples, n_features, n_trees):
        data = forgecore.simulate(n_samples, n_features, edges_per_vertex=1, random_state=0)
        forest = forgecore.ForestClassifier(n_trees, bootstrap=False, random_state=0).fit(data.X, data.y)
        self.splits, self.n_features = forest.trees_.splits(), n_features

    def prepare_reference(self, implementation):
        arrays = [implementation.convert(part) for part in self.splits]
        return lambda: implementation.algorithms.merge(*arrays)

    def prepare_core(self, n_threads):
        return lambda: _core.merge_trees(*self.splits, self.n_features)

    @staticmethod
    def to_array(result):
        """The vertices, then the sorted edges' parents, children and counts."""
        match result:
            case vertices, dict(counted):
                vertices, (edges, counts) = sorted(vertices), np.transpose(sorted(counted.items()))
            case vertices, row_start, child, counts:
                edges = np.repeat(vertices, np.diff(row_start)) << 32 | vertices[child]
            case _:
                vertices, edges, counts = result
        return np.concatenate([vertices, edges >> 32, edges & 0xFFFFFFFF, counts])


class MaskedProduct:
    to_array = staticmethod(np.array)

    def __init__(self, n_samples, n_vertices, n_edges):
        rng = np.random.default_rng(0)
        x, weight, bias = (rng.standard_normal(n, np.float32) for n in [(n_samples, n_vertices), n_edges, n_vertices])
        source, target = rng.integers(n_vertices, size=(2, n_edges), dtype=np.int32)
        self.arrays = x, weight, bias, source, np.sort(target)

    def prepare_reference(self, implementation):
        arrays = [implementation.convert(part) for part in (*self.arrays, np.zeros_like(self.arrays[0]))]
        return lambda: implementation.algorithms.masked_product(*arrays)

    def prepare_core(self, n_threads):
        out = np.zeros_like(self.arrays[0])
        return lambda: _core.layer_forward(*self.arrays, out, n_threads) or out


class Evaluation:
    to_array = staticmethod(np.array)

    def __init__(self, n_samples, n_columns, n_trees):
        self.x = np.random.default_rng(0).standard_normal((n_columns, n_samples), np.float32)
        self.trees = [_core.vary_tree(n_columns, loops.ARITIES, PUBLISHED, 1, seed) for seed in range(n_trees)]

    def prepare_reference(self, implementation):
        x = implementation.convert(self.x)
        trees = [[implementation.objects.Node(*node[:4]) for node in tree.tolist()] for tree in self.trees]
        return lambda: [implementation.algorithms.outputs(tree, x) for tree in trees]

    def prepare_core(self, n_threads):
        nodes = np.concatenate(self.trees)
        return lambda: _core.evaluate_trees(nodes, "sigmoid", self.x, n_threads)


class Evolution:
    """One round of the published search for each of `n_trees`, with `overrides` of its settings."""

    def __init__(self, n_samples, n_columns, n_trees, seed=0, **overrides):
        self.x = np.random.default_rng(seed).standard_normal((n_columns, n_samples), np.float32)
        self.targets = (self.x[:n_trees] + self.x[-n_trees:] > 0).astype(np.float32)
        self.search, self.seed = replace(PUBLISHED, rounds=1, **overrides), seed

    def prepare_reference(self, implementation):
        x, targets = implementation.convert(self.x), implementation.convert(self.targets)

        def evolve(target, random):
            tree = implementation.algorithms.gggp(x, target, self.search, random)
            return implementation.algorithms.pso(tree, x, target, self.search, random.next())

        return lambda: [evolve(target, implementation.objects.Random(self.seed, t)) for t, target in enumerate(targets)]

    def prepare_core(self, n_threads):
        weight = np.full_like(self.targets, 1 / self.x.shape[1])
        tasks = self.targets, weight, np.empty((len(weight), 0), _core.CANDIDATE)
        return lambda: _core.evolve_trees(self.x, *tasks, loops.ARITIES, "sigmoid", self.search, self.seed, n_threads)

    @staticmethod
    def to_array(result):
        """Every node's column, depth, weight and bias."""
        if isinstance(result, np.ndarray):
            return np.array(result.tolist())[:, :4]
        return np.array([(node.column, node.depth, node.weight, node.bias) for tree in result for node in tree])


def make_pso_job(*sizes, steps=1, **overrides):
    """PSO alone, on random trees."""
    return Evolution(*sizes, population=1, generations=0, iterations=steps, **overrides)


def make_gggp_job(*sizes, steps=1, **overrides):
    """GGGP alone. Implementations diverge after many steps, when rounding changes the order of equally fit trees."""
    return Evolution(*sizes, generations=steps, particles=1, iterations=0, **overrides)
