"""The estimator that forgeNet and GEDFN share: a stack of masked networks and linear models."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from forgecore.arrays import Doubles, Flags, Floats
from forgecore.models.calibration import Calibration, compute_effective_weights
from forgecore.models.classifier import Classifier
from forgecore.models.explanation import Explanation
from forgecore.models.masked.edges import compute_edge_importances
from forgecore.models.masked.ensemble import EnsembleOptions, NetworkEnsemble, fit_ensemble
from forgecore.models.masked.forests import Selection
from forgecore.models.masked.network import Network
from forgecore.models.masked.training import TrainingOptions
from forgecore.models.members import DEFAULT_SHARES
from forgecore.models.members.dense import fit_dense_member
from forgecore.models.members.screening import Candidates, screen_features
from forgecore.models.members.sparse import Interactions, fit_sparse_member
from forgecore.models.scaling import fit_scaler
from forgecore.models.stack import MemberFit, Stack, TrainingSet
from forgecore.models.stack_attribution import (
    compute_attributions,
    draw_ranking_rows,
    propagate_importance,
    summarise_attributions,
)
from forgecore.outcomes import ClassOutcome, SoftmaxLoss
from forgecore.sampling import Design, Splitter
from forgecore.threads import resolve_n_jobs

PUBLISHED: dict[str, Any] = {
    "n_networks": 1,
    "max_samples": None,
    "max_vertices": None,
    "weighting": 0,
    "scaling": "z",
    "initial": "published",
    "hidden_layer_sizes": (64, 16),
    "batch_size": 8,
    "learning_rate": 1e-4,
    "importance": "weights",
}
"""The settings that both papers share."""


class MaskedClassifier(Classifier):
    """The parameters and attributes that `ForgeNetClassifier` and `GEDFNClassifier` share.

    Parameters
    ----------
    n_estimators
        trees in each network's forest.
    n_networks
        the number of inner folds. Each has a forest, a network, a dense linear model, and a sparse one with product
        terms. The three members are weighted and calibrated on the left-out samples. With 1, a single network trains
        on all samples, alone and uncalibrated.
    max_samples
        each tree of our own forest draws at most this many samples, evenly from the classes; None is all.
    max_vertices
        each network reads this many of its forest's most important features; None keeps all.
    weighting
        inputs are multiplied by this power of the forest's importance; 0 leaves them alike.
    scaling
        "normal" scores or "z" scores.
    initial
        "identity" starts the masked layer by passing each feature on; "published" starts all weights at random.
    hidden_layer_sizes
        the units of each dense layer.
    batch_size
        the samples of one Adam step.
    learning_rate
        Adam's step size.
    dropout
        the fraction of each dense layer's units that a step leaves out.
    epochs
        None makes about 200 steps, and at least 5 epochs.
    class_weight
        "balanced" or a dict; multiplies each class's odds.
    importance
        which score `feature_importances_` holds, "attribution" or the paper's "weights".
    engine
        "native" or "torch".
    device
        where the torch engine trains, such as "cuda".

    Attributes
    ----------
    feature_importances_
        from each feature's attributions, and those of the features that it correlates with.
    feature_directions_
        classes × features; the mean change in a class's log-odds as the scaled feature rises by 1.
    weight_importances_
        the paper's score, from the sizes of the weights.
    graph_
        the `FeatureGraph`.
    stack_
        the members, with their weights and the class intercepts.
    committee_
        the networks as one ensemble; their inputs are `scaler_.columns`.
    loss_curve_
        each epoch's mean loss in the last network.
    """

    n_estimators: int
    n_networks: int
    max_samples: int | None
    max_vertices: int | None
    weighting: float
    scaling: str
    initial: str
    hidden_layer_sizes: Sequence[int]
    epochs: int | None
    batch_size: int
    learning_rate: float
    dropout: float
    class_weight: str | dict[Any, float] | None
    importance: str
    engine: str
    device: str
    n_jobs: int | None
    interactions_: Interactions | None
    network_calibration_: Calibration | None

    @abstractmethod
    def _select_features(
        self, X: Floats, design: Design[ClassOutcome], training_masks: Flags, rng: np.random.Generator
    ) -> list[Selection]:
        """Set `graph_`, and return each inner fold's graph, selected on its training rows."""

    @abstractmethod
    def _score_weights(self, network: Network) -> Doubles:
        """The paper's importance of each vertex."""

    @abstractmethod
    def _get_product_edges(self) -> csr_array | None:
        """The only pairs of features that the sparse member may multiply, or None to search among all."""

    @property
    def committee_(self) -> NetworkEnsemble:
        return NetworkEnsemble.from_stack(self.stack_)

    def _make_training_options(self) -> TrainingOptions:
        settings = self.epochs, self.batch_size, self.learning_rate, self.dropout
        return TrainingOptions(*settings, engine=self.engine, device=self.device, balanced=self.n_networks > 1)

    def _fit(self, X: Floats, design: Design[ClassOutcome], rng: np.random.Generator) -> None:
        self._check_parameters()
        options = EnsembleOptions(self.hidden_layer_sizes, self.initial, self.weighting, self._make_training_options())
        # "balanced" must cancel the class frequencies that the model learns, and only calibration counts groups.
        weights = compute_effective_weights(design) if self.n_networks > 1 else design.weights
        class_weights = self._compute_class_weights(self.class_weight, design.outcome.codes, weights)
        if not (np.isfinite(class_weights) & (class_weights > 0)).all():
            raise ValueError(f"Every `class_weight` must be finite and above 0, got {class_weights.tolist()}.")

        fold_rng, selection_rng, stack_rng, ranking_rng = rng.spawn(4)
        training_masks = Splitter(design).draw_training_masks(self.n_networks, fold_rng)
        selections = self._select_features(X, design, training_masks, selection_rng)
        n_threads = resolve_n_jobs(self.n_jobs)
        dense_columns, candidates = np.arange(0), [Candidates(selections[0].graph.vertices, selections[0].importance)]
        if self.n_networks > 1:
            dense_columns, screened = screen_features(X, design, training_masks, n_threads)
            candidates = [
                each.extend(graph.vertices, importance, self._get_product_edges())
                for each, (graph, importance) in zip(screened, selections, strict=True)
            ]
        columns = np.unique(np.concatenate([dense_columns, *(each.features for each in candidates)]))
        self.scaler_ = fit_scaler(self.scaling, X, columns, n_threads)
        data = TrainingSet(X, self.scaler_, design, training_masks, n_threads)

        networks = self._fit_networks(data, selections, options, stack_rng)
        stack = Stack([networks.member], np.ones(1), np.zeros(design.outcome.output_count))
        self.interactions_ = self.network_calibration_ = None
        if self.n_networks > 1:
            sparse, self.interactions_ = fit_sparse_member(data, candidates)
            stack = self._combine_members([networks, fit_dense_member(data, dense_columns), sparse], data)
            alone = Stack.fit([networks], [1], data)
            self.network_calibration_ = Calibration(float(alone.weights[0]), alone.intercept + np.log(class_weights))
        self.stack_: Stack = replace(stack, intercept=stack.intercept + np.log(class_weights))
        self._rank_features(data, ranking_rng)

    def _fit_networks(
        self, data: TrainingSet, selections: list[Selection], options: EnsembleOptions, rng: np.random.Generator
    ) -> MemberFit:
        """Also sets `loss_curve_` and `weight_importances_`."""
        fit = fit_ensemble(data, selections, options, rng)
        self.loss_curve_, self.weight_importances_ = fit.loss_curve, np.zeros(data.X.shape[1])
        for (graph, _), network in zip(selections, fit.trained_networks, strict=True):
            self.weight_importances_[graph.vertices] += self._score_weights(network) / len(selections)
        return fit

    def _combine_members(self, fits: list[MemberFit], data: TrainingSet) -> Stack:
        return Stack.fit(fits, DEFAULT_SHARES, data)

    def _check_parameters(self) -> None:
        check_scalar(self.n_estimators, "n_estimators", Integral, min_val=1)
        check_scalar(self.n_networks, "n_networks", Integral, min_val=1)
        check_scalar(self.weighting, "weighting", Real, min_val=0)
        for name in "max_samples", "max_vertices":
            if getattr(self, name) is not None:
                check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name, choices in ("initial", ("identity", "published")), ("importance", ("attribution", "weights")):
            if getattr(self, name) not in choices:
                raise ValueError(f"`{name}` must be {choices[0]!r} or {choices[1]!r}, not {getattr(self, name)!r}.")

    def _rank_features(self, data: TrainingSet, rng: np.random.Generator) -> None:
        (sample_count, feature_count), class_count = data.X.shape, self.classes_.size
        n_threads, columns, uses_attribution = data.n_threads, self.scaler_.columns, self.importance == "attribution"
        rows = draw_ranking_rows(sample_count, class_count, rng, is_sign_only=not uses_attribution)
        x = data.x if rows.size == sample_count else data.x.T.take(rows, axis=1).T
        importance, slopes = summarise_attributions(self.stack_, x, n_threads)
        self.feature_directions_ = np.zeros((class_count, feature_count), np.float32)
        self.feature_directions_[:, columns] = slopes
        self.feature_importances_ = self.weight_importances_
        if uses_attribution:
            importance = propagate_importance(importance, x, n_threads)
            self.feature_importances_ = np.zeros(feature_count)
            self.feature_importances_[columns] = importance / (importance.sum() or 1)

    def _predict_proba(self, X: Floats) -> Doubles:
        n_threads = resolve_n_jobs(self.n_jobs)
        scores = [self.stack_.compute_scores(x, n_threads) for _, x in self.scaler_.iter_blocks(X, n_threads)]
        return SoftmaxLoss.apply_inverse_link(np.concatenate(scores))

    def explain(self, X: ArrayLike, label: Any = None) -> Explanation:
        """What each feature adds to each sample's log-odds of the class `label`; by default, of its predicted class."""
        matrix, n_threads = self._check_samples(X), resolve_n_jobs(self.n_jobs)
        code = None if label is None else self._encode_label(label)
        codes, baseline, attributions = compute_attributions(self.stack_, self.scaler_, matrix, code, n_threads)
        index = X.index if isinstance(X, pd.DataFrame) else None
        table = pd.DataFrame(attributions, index, self._get_input_names(), copy=False)
        return Explanation(self.classes_[codes], baseline, table)

    def edge_importances(self, X: ArrayLike) -> pd.DataFrame:
        """Candidate gene pairs, strongest first: `source`, `target`, and `importance`.

        That is the mean magnitude, over `X`, of the part of the source's attribution that passes through the target.
        """
        matrix, names = self._check_samples(X), self._get_input_names()
        edges = compute_edge_importances(self.stack_, self.scaler_, matrix, resolve_n_jobs(self.n_jobs))
        table = pd.DataFrame({"source": names[edges.row], "target": names[edges.col], "importance": edges.data})
        return table[edges.row != edges.col].sort_values(
            "importance", ascending=False, kind="stable", ignore_index=True
        )

    def interactions(self) -> pd.DataFrame:
        """The pairs whose product improves predictions for left-out samples: `source`, `target`, `gain`, `p_value`.

        `gain` is the rise in the sparse member's left-out log-loss, per sample, without that product. `p_value` is
        corrected for the number of products tried, and is below 0.01.
        """
        check_is_fitted(self)
        found = self.interactions_ or Interactions.empty()
        names = getattr(self, "feature_names_in_", np.arange(self.n_features_in_))
        source, target = names[found.pairs.T]
        return pd.DataFrame({"source": source, "target": target, "gain": found.gains, "p_value": found.p_values})

    def select_networks(self) -> Self:
        """A copy that predicts with the networks alone, calibrated by themselves. Importances are unchanged."""
        check_is_fitted(self)
        model = copy(self)
        if calibration := self.network_calibration_:
            model.stack_ = Stack([self.committee_], np.array([calibration.slope]), calibration.intercept)
        return model

    def _get_input_names(self) -> NDArray[Any]:
        return getattr(self, "feature_names_in_", np.arange(self.n_features_in_))[self.scaler_.columns]

    def _encode_label(self, label: Any) -> int:
        if label not in self.classes_.tolist():
            raise ValueError(f"`label` must be one of the model's classes, {self.classes_.tolist()}, got {label!r}.")
        return int(self.classes_.tolist().index(label))
