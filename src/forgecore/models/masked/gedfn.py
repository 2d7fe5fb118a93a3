"""GEDFN (Kong and Yu, 2018): networks masked by a known graph."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from forgecore.arrays import Doubles, Flags, Floats
from forgecore.graph.known import match_graph
from forgecore.models.classifier import RandomState
from forgecore.models.masked.base import PUBLISHED, MaskedClassifier
from forgecore.models.masked.forests import Selection, grow_forests
from forgecore.models.masked.network import Network
from forgecore.models.masked.training import TrainingOptions
from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design
from forgecore.threads import resolve_n_jobs

_HUB_DEGREE = 50


class GEDFNClassifier(MaskedClassifier):
    """Trains networks masked by a known graph. A forest only selects and weights their inputs.

    `MaskedClassifier` describes the other parameters, and the attributes. With `max_vertices=None` and `weighting=0`
    there is no forest. `graph_match_` says how much of `graph` fits the data.

    Parameters
    ----------
    graph
        an adjacency matrix, a NetworkX graph, or pairs of feature names; None means self-loops only.
    target_loss
        training ends after an epoch whose mean loss is at most this.
    """

    def __init__(
        self,
        graph: Any = None,
        *,
        n_estimators: int = 100,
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
        target_loss: float = 0.0,
        class_weight: str | dict[Any, float] | None = None,
        importance: str = "attribution",
        engine: str = "native",
        device: str = "cpu",
        n_jobs: int | None = -1,
        random_state: RandomState = None,
    ) -> None:
        self.graph = graph
        self.n_estimators = n_estimators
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
        self.target_loss = target_loss
        self.class_weight = class_weight
        self.importance = importance
        self.engine = engine
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    @classmethod
    def as_published(cls, graph: Any = None, **overrides: Any) -> Self:
        """The settings of the paper and its authors' scripts."""
        return cls(
            graph, **{**PUBLISHED, "n_estimators": 250, "epochs": 100, "dropout": 0.1, "target_loss": 0.1, **overrides}
        )

    def _make_training_options(self) -> TrainingOptions:
        return replace(super()._make_training_options(), target_loss=self.target_loss)

    def _select_features(
        self, X: Floats, design: Design[ClassOutcome], training_masks: Flags, rng: np.random.Generator
    ) -> list[Selection]:
        known = csr_array((X.shape[1], X.shape[1])) if self.graph is None else self.graph
        self.graph_, self.graph_match_ = match_graph(known, X.shape[1], getattr(self, "feature_names_in_", None))
        if self.max_vertices is None and not self.weighting:
            return [Selection(self.graph_, np.ones(X.shape[1]))] * len(training_masks)
        forest_selections = grow_forests(
            "rf", self.n_estimators, self.max_samples, X, design, training_masks, rng, resolve_n_jobs(self.n_jobs)
        )
        top_selections = (selection.select_top(self.max_vertices) for selection in forest_selections)
        return [Selection(self.graph_.subgraph(graph.vertices), importance) for graph, importance in top_selections]

    def _get_product_edges(self) -> csr_array:
        return self.graph_.adjacency

    def _score_weights(self, network: Network) -> Doubles:
        _, incoming, dense = network.sum_absolute_weights()
        return np.minimum(_HUB_DEGREE / np.bincount(network.target), 1) * incoming + dense

    def _saved_parameters(self) -> dict[str, Any]:
        return super()._saved_parameters() | {"graph": None if self.graph is None else self.graph_}
