"""glmnet and ranger, run by the `Rscript` on PATH."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

_PRELUDE = """
read_array <- function(name, shape) {
  values <- readBin(name, "double", prod(shape))
  if (length(shape) == 2) matrix(values, shape[1], dimnames = list(NULL, paste0("V", seq_len(shape[2])))) else values
}
"""
_GLMNET = """
binary <- max(y) == 1
fit <- glmnet::cv.glmnet(X, factor(y), family = if (binary) "binomial" else "multinomial", alpha = 0.5, nfolds = 5)
result <- predict(fit, X_test, s = "lambda.min", type = "response")
if (binary) result <- cbind(1 - result, result)
"""
_GLMNET_PATH = """
suppressMessages(library(glmnet))
invisible(coef(glmnet(X[, 1:2], X[, 1])))  # loading Matrix's methods is not timed
fit_path <- function(...) if (any(folds > 0)) cv.glmnet(..., foldid = folds)$glmnet.fit else glmnet(...)
seconds <- system.time(fit <- fit_path(
  X, factor(y), family = if (max(y) == 1) "binomial" else "multinomial", weights = weights, alpha = l1_ratio,
  lambda = penalties, standardize = FALSE, control = list(thresh = tolerance, maxit = 1e7)
))
result <- c(sum(seconds[1:2]), sapply(c(coef(fit)), as.matrix))
"""
_RANGER = """
fit <- ranger::ranger(x = X, y = factor(y), num.trees = 500, probability = TRUE, num.threads = 1, verbose = FALSE)
result <- predict(fit, X_test, num.threads = 1)$predictions
"""


def has_r_package(name: str) -> bool:
    if shutil.which("Rscript") is None:
        return False
    return subprocess.run(["Rscript", "-e", f"library({name})"], capture_output=True, check=False).returncode == 0


def run_r(script: str, **arrays: np.ndarray | float) -> np.ndarray:
    """Run `script` with `arrays` as its variables, and return its variable `result`, flattened in column order."""
    with TemporaryDirectory() as name:
        directory, lines = Path(name), [_PRELUDE]
        for variable, array in arrays.items():
            values = np.atleast_1d(np.asarray(array, np.float64))
            values.T.tofile(directory / variable)
            lines.append(f'{variable} <- read_array("{variable}", c({", ".join(map(str, values.shape))}))')
        lines += [script, 'writeBin(as.double(result), "result")']
        (directory / "script.R").write_text("\n".join(lines), encoding="utf-8")
        subprocess.run(["Rscript", "script.R"], cwd=directory, check=True)
        return np.fromfile(directory / "result")


def fit_glmnet_path(
    X: np.ndarray,
    y: np.ndarray,
    penalties: np.ndarray,
    l1_ratio: float,
    tolerance: float,
    weights: np.ndarray | None = None,
    folds: np.ndarray | None = None,
) -> tuple[np.ndarray, float]:
    """Penalties × (1 + features) × outputs with the intercept first, and the CPU seconds. `folds` runs `cv.glmnet`."""
    result = run_r(
        _GLMNET_PATH,
        X=X,
        y=y,
        penalties=penalties,
        l1_ratio=l1_ratio,
        tolerance=tolerance,
        weights=np.ones(len(y)) if weights is None else weights,
        folds=0 if folds is None else folds + 1,
    )
    return result[1:].reshape(-1, len(penalties), 1 + X.shape[1]).transpose(1, 2, 0), float(result[0])


class RClassifier(ClassifierMixin, BaseEstimator):
    """`script` fits on `X` and `y` and predicts `X_test` in one process, so `fit` only stores the data."""

    def __init__(self, script: str, seed: int) -> None:
        self.script = script
        self.seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.X_ = X
        self.classes_, self.codes_ = np.unique(y, return_inverse=True)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        result = run_r(f"set.seed({self.seed})\n{self.script}", X=self.X_, y=self.codes_, X_test=X)
        return result.reshape(-1, len(X)).T


def make_glmnet(seed: int) -> RClassifier:
    """`cv.glmnet` with `alpha = 0.5`, at the penalty with the lowest 5-fold deviance."""
    return RClassifier(_GLMNET, seed)


def make_ranger(seed: int) -> RClassifier:
    """A probability forest of 500 trees."""
    return RClassifier(_RANGER, seed)
