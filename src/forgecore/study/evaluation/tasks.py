"""One training set of a study: a fold with its baselines, a permutation's fold or the final model."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone

from forgecore.arrays import Doubles, Floats
from forgecore.graph.known import match_graph
from forgecore.models.masked.base import MaskedClassifier
from forgecore.sampling import Design, Folds, Split, draw_seed, seed_estimator
from forgecore.sampling.balancing import balance_design
from forgecore.study.alignment import Matrix, take_rows
from forgecore.study.evaluation.registry import get_evaluation_type
from forgecore.study.fitting import fit_to_design, takes_sample_weight
from forgecore.study.preparation import PreparedModel


class FitResult(NamedTuple):
    """What a `FitTask` returns. What it did not ask for is None or empty."""

    predictions: Doubles
    thresholds: Doubles | None = None
    importances: Floats | None = None
    panel_predictions: Sequence[Doubles] = ()
    model: Any = None
    baselines: Mapping[str, FitResult] = {}
    networks_alone: FitResult | None = None


@dataclass(frozen=True, eq=False)
class FitTask:
    """Fit a clone of `model` on the training rows of `split`, and predict its test rows."""

    model: BaseEstimator
    design: Design
    split: Split
    seed: int | None
    """for the parts of `model` that have none"""
    needs_importances: bool = False
    panel_sizes: Sequence[int] = ()
    """also refit on this many of the most important features"""
    baselines: Mapping[str, BaseEstimator] = field(default_factory=dict)
    """also fit these on the output of the preparation of `model`, which must be a `PreparedModel`"""
    needs_networks_alone: bool = False
    """also predict with only the networks of the stack in `model`, which must be a `PreparedModel`"""

    @classmethod
    def for_final_model(cls, model: BaseEstimator, design: Design, seed: int | None) -> FitTask:
        return cls(model, design, Split(np.arange(len(design)), np.arange(0)), seed)

    @property
    def is_final(self) -> bool:
        """Whether the task has no test rows, and returns its model."""
        return not self.split.test.size

    @property
    def is_thread_safe(self) -> bool:
        """Whether only this package's code runs. Other libraries may hold the GIL, or use a global random state."""
        parameters = self.model.get_params()
        estimators = [self.model, *(value for value in parameters.values() if hasattr(value, "fit"))]
        uses_torch = any(getattr(each, "engine", None) == "torch" for each in estimators)
        return not uses_torch and all(type(each).__module__.startswith("forgecore.") for each in estimators)

    def run(self, X: Matrix, n_threads: int | None = None) -> FitResult:
        """`n_threads` replaces the model's own `n_jobs`."""
        model, design = self._configure_model(self.model, n_threads), self.design.take(self.split.train)
        X_train, X_test = take_rows(X, self.split.train), take_rows(X, self.split.test)
        if self.is_final:
            return FitResult(np.empty(0), model=fit_to_design(model, X_train, design))
        if self.baselines or self.needs_networks_alone:
            fitted, result = model, self._fit_with_shared_preparation(model, X_train, X_test, design, n_threads)
        else:
            fitted = fit_to_design(model, X_train, design)
            result = FitResult(self._predict(fitted, X_test), self._get_thresholds(fitted))
        importances = getattr(fitted, "feature_importances_", None) if self.needs_importances else None
        return result._replace(
            importances=None if importances is None else np.asarray(importances, np.float32),
            panel_predictions=self._predict_panels(model, fitted, X_train, X_test) if self.panel_sizes else (),
        )

    def _configure_model(self, template: BaseEstimator, n_threads: int | None) -> Any:
        model = seed_estimator(template, self.seed)
        if n_threads:
            names = [
                name for name, value in model.get_params().items() if name.endswith("n_jobs") and value is not None
            ]
            model.set_params(**dict.fromkeys(names, n_threads))
        classifier = model.model if isinstance(model, PreparedModel) else model
        uses_importances = self.is_final or self.needs_importances or self.panel_sizes
        if isinstance(classifier, MaskedClassifier) and not uses_importances:
            classifier.set_params(importance="weights")  # skips the attributions, and changes no prediction
        return model

    def _fit_with_shared_preparation(
        self, model: PreparedModel, X_train: Matrix, X_test: Matrix, design: Design, n_threads: int | None
    ) -> FitResult:
        """Fit `model` in place."""
        groups = design.groups if design.is_grouped else None
        training = model._fit_preparation(X_train, design.outcome.y, design.weights, groups, design.confounders)
        prepared_test = model.prepare(X_test)

        def fit_and_predict(pipeline: PreparedModel) -> FitResult:
            pipeline._fit_model(*training)
            return FitResult(self._predict(pipeline.model_, prepared_test), self._get_thresholds(pipeline))

        # The baselines come first, since another library's model may overwrite its input.
        baselines = {
            name: fit_and_predict(copy(model).set_params(model=self._configure_model(baseline, n_threads)))
            for name, baseline in self.baselines.items()
        }
        result = fit_and_predict(model)._replace(baselines=baselines)
        if not self.needs_networks_alone:
            return result
        predictions = self._predict(model.model_.select_networks(), prepared_test)
        return result._replace(networks_alone=FitResult(predictions, result.thresholds))

    def _get_thresholds(self, fitted: Any) -> Doubles | None:
        return get_evaluation_type(self.design.outcome).get_thresholds(fitted, self.design.outcome)

    def _predict(self, fitted: Any, X: Matrix) -> Doubles:
        return get_evaluation_type(self.design.outcome).compute_predictions(fitted, X, self.design.outcome)

    def _predict_panels(self, model: Any, fitted: Any, X_train: Matrix, X_test: Matrix) -> list[Doubles]:
        if not hasattr(fitted, "feature_importances_"):
            name = type(getattr(model, "model", model)).__name__
            raise ValueError(f"A panel is chosen by feature_importances_, which {name} does not have.")
        importances = fitted.feature_importances_
        if isinstance(fitted, PreparedModel):
            X_train, X_test = fitted.prepare(X_train), fitted.prepare(X_test)
            model, importances = model.model, importances[fitted.preparation_.kept_]
            fitted = fitted.model_
        graph = getattr(fitted, "graph", None)
        if graph is not None:
            graph, _ = match_graph(graph, X_train.shape[1], getattr(fitted, "feature_names_in_", None))
        design = self.design.take(self.split.train)
        design = balance_design(design) if takes_sample_weight(model) else design
        ranking, predictions = np.argsort(-importances, kind="stable"), []
        for size in self.panel_sizes:
            panel, panel_model = np.sort(ranking[:size]), clone(model)
            if graph is not None:  # the whole graph would be rejected, since so little of it matches a panel
                panel_model.set_params(graph=replace(graph.subgraph(panel), vertices=np.arange(panel.size)))
            refitted = fit_to_design(panel_model, X_train.take(panel, axis=1), design)
            predictions.append(self._predict(refitted, X_test.take(panel, axis=1)))
        return predictions


def make_fold_tasks(
    model: BaseEstimator, design: Design, folds: Folds, seed: int | None, **options: Any
) -> list[FitTask]:
    """A task for each split, each with a seed of its own. `options` are further fields of `FitTask`."""
    get_evaluation_type(design.outcome).check_estimator(model.model if isinstance(model, PreparedModel) else model)
    (rng,) = np.random.default_rng(seed).spawn(1)  # the parent stream draws the folds
    return [FitTask(model, design, split, draw_seed(rng), **options) for split in folds]
