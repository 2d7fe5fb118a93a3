"""The default forgeNet with one component removed. The model "gedfn" is the same with self-loops only."""

from dataclasses import replace
from functools import partial

import numpy as np

from forgecore import ForgeNetClassifier
from forgecore.models.members import DEFAULT_SHARES
from forgecore.models.stack import Stack


class RandomGraph(ForgeNetClassifier):
    """The vertices of each network's graph are permuted."""

    def _select_features(self, X, design, training_masks, rng):
        selections = super()._select_features(X, design, training_masks, rng)
        return [selection._replace(graph=_permute_vertices(selection.graph, rng)) for selection in selections]


class Uncalibrated(ForgeNetClassifier):
    """The stack's weights sum to 1, and its intercept is the log of the class frequencies."""

    def _combine_members(self, fits, data):
        stack = super()._combine_members(fits, data)
        intercept = np.log(np.bincount(data.design.outcome.codes))
        return replace(stack, weights=stack.weights / stack.weights.sum(), intercept=intercept)


def _make_partial_stack(*indices):
    """A forgeNet that keeps these of its members: 0 is the networks, 1 the dense member and 2 the sparse one."""

    class PartialStack(ForgeNetClassifier):
        def _combine_members(self, fits, data):
            return Stack.fit([fits[i] for i in indices], [DEFAULT_SHARES[i] for i in indices], data)

    return PartialStack


def _permute_vertices(graph, rng):
    order = rng.permutation(graph.vertices.size)
    return replace(graph, adjacency=graph.adjacency[order][:, order])


def _make_model(model_class, seed, **overrides):
    return model_class(random_state=seed, **overrides)


ABLATIONS = {
    "random-graph": partial(_make_model, RandomGraph),
    "uncalibrated": partial(_make_model, Uncalibrated),
    "networks-alone": partial(_make_model, _make_partial_stack(0)),
    "no-networks": partial(_make_model, _make_partial_stack(1, 2)),
    "no-dense-member": partial(_make_model, _make_partial_stack(0, 2)),
    "no-sparse-member": partial(_make_model, _make_partial_stack(0, 1)),
    "one-network": partial(_make_model, ForgeNetClassifier, n_networks=1),
    "z-scores": partial(_make_model, ForgeNetClassifier, scaling="z"),
    "equal-weights": partial(_make_model, ForgeNetClassifier, weighting=1e-9),  # keeps the inputs' total variance at 1
    "random-start": partial(_make_model, ForgeNetClassifier, initial="published"),
}
