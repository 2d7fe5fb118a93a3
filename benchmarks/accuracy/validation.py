"""Stratified 5-fold validation. The repeat's number seeds both the folds and the model."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold

from benchmarks.accuracy.sets import load_dataset
from benchmarks.splitting import make_splitter

CACHE = Path(__file__).resolve().parents[2] / ".benchmarks" / "accuracy"

type MakeModel = Callable[[int], Any]


class Scores(NamedTuple):
    """Macro one-against-rest AUC is the mean over the folds; the other two are means over the samples."""

    auc: float
    log_loss: float
    accuracy: float


def cross_validate(make_model: MakeModel, set_name: str, repeat: int = 0) -> Scores:
    """Score `make_model(seed)`, an estimator with `fit` and `predict_proba`."""
    return score_probabilities(predict_out_of_fold(make_model, set_name, repeat), set_name, repeat)


@cache
def get_folds(set_name: str, repeat: int = 0) -> tuple[tuple[np.ndarray, np.ndarray], ...]:
    """The training and test rows of each fold. `cv` is fixed, so that scores are comparable between versions."""
    X, y = load_dataset(set_name)
    cv = StratifiedKFold(5, shuffle=True, random_state=repeat)
    return tuple((split.train, split.test) for split in make_splitter(y).apply_cv(cv, X))


def predict_out_of_fold(make_model: MakeModel, set_name: str, repeat: int = 0) -> np.ndarray:
    """Each sample's class probabilities, from the model that did not train on it."""
    X, y = load_dataset(set_name)
    has_missing = np.isnan(X).any()
    probabilities = np.empty((len(y), y.max() + 1))
    for train, test in get_folds(set_name, repeat):
        X_train, X_test = X[train], X[test]
        if has_missing:
            imputer = SimpleImputer(strategy="median").fit(X_train)
            X_train, X_test = imputer.transform(X_train), imputer.transform(X_test)
        probabilities[test] = make_model(repeat).fit(X_train, y[train]).predict_proba(X_test)
    return probabilities


def score_probabilities(probabilities: np.ndarray, set_name: str, repeat: int = 0) -> Scores:
    """Score out-of-fold probabilities."""
    _, y = load_dataset(set_name)
    # Row sums computed in float32 exceed the tolerance that `log_loss` applies to float64.
    probabilities = probabilities / probabilities.sum(axis=1, keepdims=True, dtype=np.float64)
    return Scores(
        auc=float(
            np.mean([_compute_macro_auc(y[test], probabilities[test]) for _, test in get_folds(set_name, repeat)])
        ),
        log_loss=float(log_loss(y, probabilities)),
        accuracy=float(np.mean(probabilities.argmax(axis=1) == y)),
    )


def load_cached_scores(model_name: str, set_name: str, repeat: int = 0) -> Scores | None:
    """The scores of a stored run, if there is one."""
    path = _get_cache_path(model_name, set_name, repeat)
    return score_probabilities(np.load(path), set_name, repeat) if path.exists() else None


def store_probabilities(probabilities: np.ndarray, model_name: str, set_name: str, repeat: int) -> None:
    """Cache a run. The rename is atomic, so other processes can read the cache concurrently."""
    path = _get_cache_path(model_name, set_name, repeat)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_suffix(f".{os.getpid()}.npy")
    np.save(temporary_path, probabilities)
    temporary_path.replace(path)


def _get_cache_path(model_name: str, set_name: str, repeat: int) -> Path:
    return CACHE / model_name / f"{set_name}-{repeat}.npy"


def _compute_macro_auc(y: np.ndarray, probabilities: np.ndarray) -> float:
    """From rank sums, because `roc_auc_score` spends as long on its checks as a small fit takes."""
    is_member = y[:, None] == np.arange(probabilities.shape[1])
    size = is_member.sum(axis=0)
    u_statistic = (rankdata(probabilities, axis=0) * is_member).sum(axis=0) - size * (size + 1) / 2
    return float(np.mean(u_statistic / (size * (len(y) - size))))
