"""The classifiers' base class: input validation, label encoding, seeding and the fitted state."""

from abc import ABCMeta, abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import (
    Tags,
    assert_all_finite,
    check_consistent_length,
    check_random_state,
    column_or_1d,
    gen_batches,
)
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from forgecore import limits
from forgecore.arrays import Doubles, Floats, Indices, Ints
from forgecore.models.inputs import check_matrix, to_dense
from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design

RandomState = int | np.random.RandomState | None
_DENSE_BLOCK_CELL_COUNT = 1 << 23  # of sparse input, at a time


class Classifier(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """The methods of every classifier. A subclass sees only finite float32 matrices and labels numbered from 0."""

    classes_: NDArray[Any]
    n_features_in_: int
    random_state: RandomState

    @abstractmethod
    def _fit(self, X: Floats, design: Design[ClassOutcome], rng: np.random.Generator) -> None:
        """Set the fitted attributes, named with a trailing underscore. `design.weights` are positive, with mean 1."""

    @abstractmethod
    def _predict_proba(self, X: Floats) -> Doubles: ...

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Self:
        """Fit on samples × features `X` and labels `y` of any type. A fit that fails leaves no model.

        Only the ratios of `sample_weight` matter, and a weight of 0 removes its sample. Samples with the same `groups`
        value, such as one patient's, stay together in every inner split.
        """
        self._reset_fitted_state()
        try:
            matrix = check_matrix(self, X, reset=True)
            labels = check_labels(y, matrix)
            design = Design.from_arrays(ClassOutcome.from_labels(labels), groups, sample_weight)
            if design.weights is not None and not design.weights.all():
                rows = np.flatnonzero(design.weights)
                matrix, design = (
                    matrix[rows],
                    replace(design.take(rows), outcome=ClassOutcome.from_labels(labels[rows])),
                )
            self.classes_ = design.outcome.classes
            limits.check_limit(self.classes_.size, limits.CLASSES, "classes")
            rng = np.random.default_rng(check_random_state(self.random_state).randint(2**32, dtype=np.uint32))
            self._fit(to_dense(matrix), _normalise_weights(design), rng)
        except BaseException:
            self._reset_fitted_state()
            raise
        return self

    def predict_proba(self, X: ArrayLike) -> Doubles:
        """Each sample's probability of each class, in the order of `classes_`."""
        check_is_fitted(self)
        matrix = check_matrix(self, X, reset=False)
        if not issparse(matrix):
            return self._predict_proba(to_dense(matrix))
        blocks = gen_batches(matrix.shape[0], max(_DENSE_BLOCK_CELL_COUNT // matrix.shape[1], 1))
        return np.concatenate([self._predict_proba(to_dense(matrix[rows])) for rows in blocks])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Each sample's most probable class."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    def _check_samples(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return to_dense(check_matrix(self, X, reset=False))

    def _compute_class_weights(
        self, rule: str | dict[Any, float] | None, y: Ints | Indices, weights: Doubles | None = None
    ) -> Doubles:
        if rule is None:  # scikit-learn would import dozens of modules, and Python can drop a Ctrl-C during an import
            return np.ones(self.classes_.size)
        return compute_class_weight(rule, classes=self.classes_, y=self.classes_[y], sample_weight=weights)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _saved_parameters(self) -> dict[str, Any]:
        """The parameters that a model file stores. Callables are omitted: they are code, and only affect fitting."""
        return {name: value for name, value in self.get_params(deep=False).items() if not callable(value)}

    def _reset_fitted_state(self) -> None:
        for name in fitted_state(self):
            delattr(self, name)


def fitted_state(estimator: BaseEstimator) -> dict[str, Any]:
    """The attributes that `fit` set."""
    return {name: value for name, value in vars(estimator).items() if name.endswith("_")}


def check_labels(y: ArrayLike | None, X: Any) -> NDArray[Any]:
    """`y` as an array of class labels, one for each row of `X`."""
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    labels: NDArray[Any] = column_or_1d(y, warn=True)
    check_consistent_length(X, labels)
    if missing_count := np.count_nonzero(pd.isna(labels)):
        raise ValueError(f"Input y contains NaN: {missing_count:,} of the labels are missing.")
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels


def _normalise_weights(design: Design) -> Design:
    """Equal weights become None, so that they give the same bits as no weights."""
    if design.weights is None or np.ptp(design.weights) == 0:
        return replace(design, weights=None)
    weights = design.weights / design.weights.max()  # their sum could overflow
    return replace(design, weights=weights / weights.mean())
