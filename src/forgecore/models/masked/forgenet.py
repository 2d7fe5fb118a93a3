"""forgeNet (Kong and Yu, 2020): networks masked by the feature graphs of forests."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from forgecore.arrays import Doubles, Flags, Floats
from forgecore.graph.feature_graph import FeatureGraph
from forgecore.graph.known import match_graph
from forgecore.models.classifier import RandomState
from forgecore.models.masked.base import PUBLISHED, MaskedClassifier
from forgecore.models.masked.forests import Selection, grow_forests
from forgecore.models.masked.network import Network
from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design
from forgecore.threads import resolve_n_jobs


class ForgeNetClassifier(MaskedClassifier):
    """Grows forests, turns their splits into feature graphs and trains a network masked by each.

    `MaskedClassifier` describes the other parameters, and the attributes. `graph_` unites the networks' graphs.

    Parameters
    ----------
    forest
        "rf" (our forest), "xgboost", or an unfitted tree ensemble.
    graph
        a known graph, whose edges between a forest's features are added to that forest's.
    """

    def __init__(
        self,
        forest: Any = "rf",
        n_estimators: int = 100,
        *,
        graph: Any = None,
        n_networks: int = 5,
        max_samples: int | None = 2000,
        max_vertices: int | None = 1000,
        weighting: float = 0.65,
        scaling: str = "normal",
        initial: str = "identity",
        hidden_layer_sizes: Sequence[int] = (32,),
        epochs: int | None = None,
        batch_size: int = 16,
        learning_rate: float = 2.5e-3,
        dropout: float = 0.2,
        class_weight: str | dict[Any, float] | None = None,
        importance: str = "attribution",
        engine: str = "native",
        device: str = "cpu",
        n_jobs: int | None = -1,
        random_state: RandomState = None,
    ) -> None:
        self.forest = forest
        self.n_estimators = n_estimators
        self.graph = graph
        self.n_networks = n_networks
        self.max_samples = max_samples
        self.max_vertices = max_vertices
        self.weighting = weighting
        self.scaling = scaling
        self.initial = initial
        self.hidden_layer_sizes = hidden_layer_sizes
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.dropout = dropout
        self.class_weight = class_weight
        self.importance = importance
        self.engine = engine
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    @classmethod
    def as_published(cls, **overrides: Any) -> Self:
        """The settings of the paper and its authors' scripts."""
        return cls(**{**PUBLISHED, "n_estimators": 1000, "epochs": 50, "dropout": 0.2, **overrides})

    def _select_features(
        self, X: Floats, design: Design[ClassOutcome], training_masks: Flags, rng: np.random.Generator
    ) -> list[Selection]:
        names = getattr(self, "feature_names_in_", None)
        if self.graph is not None:
            self.known_graph_, self.graph_match_ = match_graph(self.graph, X.shape[1], names)
        forest_selections = grow_forests(
            self.forest,
            self.n_estimators,
            self.max_samples,
            X,
            design,
            training_masks,
            rng,
            resolve_n_jobs(self.n_jobs),
        )
        selections = [selection.select_top(self.max_vertices) for selection in forest_selections]
        self.graph_ = self._add_known_edges(FeatureGraph.union([graph for graph, _ in selections], names))
        return [Selection(self._add_known_edges(graph), importance) for graph, importance in selections]

    def _add_known_edges(self, graph: FeatureGraph) -> FeatureGraph:
        if self.graph is None:
            return graph
        return replace(graph, adjacency=graph.adjacency + self.known_graph_.subgraph(graph.vertices).adjacency)

    def _get_product_edges(self) -> None:
        return None

    def _score_weights(self, network: Network) -> Doubles:
        outgoing, incoming, dense = network.sum_absolute_weights()
        return outgoing + incoming + dense

    def _saved_parameters(self) -> dict[str, Any]:
        # Only the ensemble's name is stored, so refitting a loaded model raises an error that names it.
        forest = self.forest if isinstance(self.forest, str) else f"{type(self.forest).__name__} (not saved)"
        return super()._saved_parameters() | {"forest": forest, "graph": getattr(self, "known_graph_", None)}
