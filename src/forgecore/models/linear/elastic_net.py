"""Logistic regression with an elastic-net penalty."""

from numbers import Real

import numpy as np
from sklearn.utils import gen_batches

from forgecore.arrays import Doubles, Floats
from forgecore.models.classifier import Classifier, RandomState
from forgecore.models.linear.solver import ColumnMatrix
from forgecore.models.linear.tuning import fit_best_penalty
from forgecore.models.scaling import ZScores
from forgecore.outcomes import ClassOutcome, SoftmaxLoss
from forgecore.sampling import Design, Splitter
from forgecore.threads import resolve_n_jobs

_INNER_FOLD_COUNT = 5
_BLOCK_CELL_COUNT = 1 << 18


class ElasticNetClassifier(Classifier):
    """Logistic regression on z-scores, with the elastic-net penalty that has the best log-loss on five inner folds.

    Parameters
    ----------
    l1_ratio
        the L1 fraction of the penalty: 1 is the lasso, and 0 is ridge.
    n_jobs
        the number of threads; -1 is every CPU. The result does not depend on it.
    random_state
        seeds the inner folds.

    Attributes
    ----------
    coef_, intercept_
        classes × features, and one value for each class, on the scale of `X`. With two classes there is one row, and
        `X @ coef_.T + intercept_` is the log-odds of the second.
    penalty_
        the chosen penalty, which is glmnet's `lambda`.
    feature_importances_
        each feature's fraction of the absolute coefficients of the z-scores.
    """

    coef_: Doubles
    intercept_: Doubles
    penalty_: float
    feature_importances_: Doubles

    def __init__(self, l1_ratio: float = 0.5, *, n_jobs: int | None = -1, random_state: RandomState = None) -> None:
        self.l1_ratio = l1_ratio
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, X: Floats, design: Design[ClassOutcome], rng: np.random.Generator) -> None:
        if not (isinstance(self.l1_ratio, Real) and 0 <= self.l1_ratio <= 1):
            raise ValueError(f"`l1_ratio` must be a number from 0 to 1, got {self.l1_ratio!r}.")
        n_threads = resolve_n_jobs(self.n_jobs)
        scaler, matrix = ZScores.fit(X, np.arange(X.shape[1]), n_threads), ColumnMatrix.allocate(*X.shape)
        scaler.write(X, matrix.values, n_threads)
        masks = Splitter(design).draw_training_masks(_INNER_FOLD_COUNT, rng)
        coefficients, intercept, self.penalty_ = fit_best_penalty(matrix, design, masks, self.l1_ratio, n_threads)

        outputs = slice(int(self.classes_.size == 2), None)  # of two classes, the first has zeros
        self.coef_ = np.ascontiguousarray(coefficients.T[outputs] / scaler.deviation)
        self.intercept_ = intercept[outputs] - (self.coef_ * scaler.mean).sum(axis=1)
        magnitudes = np.abs(coefficients).sum(axis=1)
        self.feature_importances_ = magnitudes / (magnitudes.sum() or 1)

    def _predict_proba(self, X: Floats) -> Doubles:
        columns = np.flatnonzero(self.coef_.any(axis=0))
        coefficients = self.coef_.take(columns, axis=1)
        scores = np.zeros((len(X), self.classes_.size))
        for rows in gen_batches(len(X), max(_BLOCK_CELL_COUNT // max(columns.size, 1), 1)):
            # Unlike a BLAS product, einsum rounds a row's sum in the same way in any batch.
            block = X[rows][:, columns].astype(float, order="C")
            scores[rows, -len(coefficients) :] = np.einsum("ij,kj->ik", block, coefficients) + self.intercept_
        return SoftmaxLoss.apply_inverse_link(scores)
