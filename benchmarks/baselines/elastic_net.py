"""Two-class elastic-net logistic regression, tuned on a path of penalties as in glmnet."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold


class PenalisedLogistic(ClassifierMixin, BaseEstimator):
    """The penalty is chosen by 5-fold log-loss on a path down to a hundredth of the smallest that keeps no feature."""

    def __init__(self, l1_ratio: float, seed: int) -> None:
        self.l1_ratio = l1_ratio
        self.seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, sign = np.unique(y), np.where(y == y.max(), 1.0, -1.0)
        alphas = np.abs(X.T @ (sign - sign.mean())).max() / (2 * len(y) * self.l1_ratio) * np.geomspace(0.95, 0.01, 12)
        loss = np.zeros(alphas.size)
        for train, test in StratifiedKFold(5, shuffle=True, random_state=self.seed).split(X, y):
            path = np.column_stack(list(self._fit_path(X[train], sign[train], alphas)))
            loss += np.logaddexp(0, -sign[test, None] * (X[test] @ path[:-1] + path[-1])).sum(axis=0)
        *_, best = self._fit_path(X, sign, alphas[: loss.argmin() + 1])
        self.coef_, self.intercept_ = best[:-1], best[-1]
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return expit(np.outer(X @ self.coef_ + self.intercept_, [-1, 1]))

    def _fit_path(self, X: np.ndarray, sign: np.ndarray, alphas: np.ndarray) -> Iterator[np.ndarray]:
        """The coefficients, then the intercept, for each penalty. `alphas` are relative to the mean loss."""
        X = np.asfortranarray(X)
        model = LogisticRegression(l1_ratio=self.l1_ratio, solver="newton-cd", tol=1e-3, warm_start=True)
        for alpha in alphas:
            model.set_params(alpha=alpha * len(X)).fit(X, sign)
            yield np.append(model.coef_, model.intercept_)
