"""The classifiers that people use on omics data today, as function(seed) -> estimator, each on one thread."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, label_binarize
from sklearn.svm import SVC

from benchmarks.baselines.elastic_net import PenalisedLogistic


def make_random_forest(seed: int) -> Any:
    return RandomForestClassifier(500, random_state=seed)


def make_ridge(seed: int) -> Any:
    """The L2 penalty ignores rotations, so fitting on all principal components is exact and far faster."""
    logistic = LogisticRegressionCV(
        alphas=np.logspace(6, -4, 21),
        cv=_make_inner_cv(seed),
        scoring="neg_log_loss",
        max_iter=2000,
    )
    return _make_scaled_pipeline(PCA(svd_solver="full"), logistic)


def make_elastic_net(seed: int, l1_ratio: float = 0.5) -> Any:
    """As glmnet is usually run, with one model for each class. `l1_ratio=1` is the lasso."""
    return _make_scaled_pipeline(OneVsRestClassifier(PenalisedLogistic(l1_ratio, seed)))


def make_linear_svm(seed: int) -> Any:
    return _make_scaled_pipeline(_Gram(), _TunedSVM(seed))


def make_xgboost(seed: int) -> Any:
    from xgboost import XGBClassifier

    return XGBClassifier(
        n_estimators=200,
        learning_rate=0.1,
        max_depth=3,
        subsample=0.8,
        colsample_bytree=0.3,
        tree_method="hist",
        max_bin=64,
        n_jobs=1,
        random_state=seed,
    )


def _make_scaled_pipeline(*steps: Any) -> Any:
    return make_pipeline(FunctionTransformer(np.float64), StandardScaler(), *steps)


def _make_inner_cv(seed: int) -> StratifiedKFold:
    return StratifiedKFold(5, shuffle=True, random_state=seed)


class _Gram(TransformerMixin, BaseEstimator):
    """The linear kernel, divided by the number of features so that one grid of C suits every width."""

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        self.rows_ = X
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X @ self.rows_.T / X.shape[1]


class _TunedSVM(ClassifierMixin, BaseEstimator):
    """One SVM per class on a Gram matrix: C is chosen by AUC, then Platt's sigmoid is fitted to out-of-fold margins."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def fit(self, gram: np.ndarray, y: np.ndarray) -> Self:
        folds = _make_inner_cv(self.seed)
        svm = OneVsRestClassifier(SVC(kernel="precomputed"))
        # Descending, so that a tie goes to the hard margin, the usual choice for wide data.
        grid = {"estimator__C": np.logspace(2, -2, 9)}
        search = GridSearchCV(svm, grid, scoring=_score_margin_auc, cv=folds, refit=False, error_score="raise").fit(
            gram, y
        )
        svm.set_params(**search.best_params_)
        self.calibrated_ = CalibratedClassifierCV(svm, cv=folds, ensemble=False).fit(gram, y)
        return self

    def predict_proba(self, gram: np.ndarray) -> np.ndarray:
        return self.calibrated_.predict_proba(gram)


def _score_margin_auc(svm: Any, gram: np.ndarray, y: np.ndarray) -> float:
    return roc_auc_score(label_binarize(y, classes=svm.classes_), svm.decision_function(gram))
