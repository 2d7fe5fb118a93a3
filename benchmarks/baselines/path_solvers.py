"""Elastic-net paths by Python peers: `python path_solvers.py PEER DIRECTORY`.

This file imports nothing from the project, so another interpreter can run it if a peer needs an older Python or NumPy.
Each solver returns penalties × (1 + features) × outputs, with the intercept first.
"""

import sys
import time
from pathlib import Path

import numpy as np


def solve_with_adelie(X, y, penalties, l1_ratio, tolerance):
    import adelie

    state = adelie.grpnet(
        X,
        adelie.glm.binomial(y.astype(float)),
        alpha=l1_ratio,
        lmda_path=penalties,
        tol=tolerance,
        irls_tol=tolerance,
        early_exit=False,
        progress_bar=False,
    )
    return np.c_[state.intercepts, state.betas.toarray()][..., None]


def solve_with_skglm(X, y, penalties, l1_ratio, tolerance):
    from skglm.datafits import Logistic
    from skglm.penalties import L1_plus_L2
    from skglm.solvers import ProxNewton

    solver, signs, weights, path = ProxNewton(tol=tolerance), 2.0 * y - 1, np.zeros(X.shape[1] + 1), []
    for penalty in penalties:
        scores = X @ weights[:-1] + weights[-1]
        weights = solver.solve(X, signs, Logistic(), L1_plus_L2(penalty, l1_ratio), weights, scores)[0]
        path.append(np.roll(weights, 1))
    return np.array(path)[..., None]


def solve_with_scikit_learn(X, y, penalties, l1_ratio, tolerance):
    from sklearn import config_context
    from sklearn.linear_model import LogisticRegression

    model, path = LogisticRegression(l1_ratio=l1_ratio, solver="newton-cd", tol=tolerance, warm_start=True), []
    for penalty in penalties:
        with config_context(assume_finite=True, skip_parameter_validation=True):
            model.set_params(alpha=penalty * len(X)).fit(X, y)
        path.append(np.c_[model.intercept_, model.coef_].T)
    return np.array(path)


SOLVERS = {"adelie": solve_with_adelie, "skglm": solve_with_skglm, "sklearn": solve_with_scikit_learn}


def main(peer, directory):
    """Answer each line `TOLERANCE MASK_COUNT` with the CPU seconds of that many paths, and save the first path."""
    with np.load(Path(directory) / "problem.npz") as problem:
        X, y, masks, penalties, l1_ratio = (problem[key] for key in ("X", "y", "masks", "penalties", "l1_ratio"))
    training_sets = [(np.asfortranarray(X[mask], float), y[mask]) for mask in masks]
    for tolerance, mask_count in map(str.split, sys.stdin):
        start = time.process_time()
        paths = [
            SOLVERS[peer](*training_set, penalties, float(l1_ratio), float(tolerance))
            for training_set in training_sets[: int(mask_count)]
        ]
        seconds = time.process_time() - start
        np.save(Path(directory) / "path.npy", paths[0])
        print(seconds, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
