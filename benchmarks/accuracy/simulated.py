"""Test AUC on two simulated signals: the forgeNet paper's with one core, and planted pairs of features."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import forgecore

DATA_SET_COUNT, TRAINING_COUNT, TEST_COUNT = 20, 320, 1000
MODELS = {
    "forgeNet": forgecore.ForgeNetClassifier,
    "self-loops only": forgecore.GEDFNClassifier,
    "lasso": lambda random_state: forgecore.ElasticNetClassifier(l1_ratio=1, random_state=random_state),
}


def simulate_one_core(seed: int) -> tuple[np.ndarray, np.ndarray]:
    data = forgecore.simulate(TRAINING_COUNT + TEST_COUNT, 5000, edges_per_vertex=1, random_state=seed)
    return data.X, data.y


def simulate_pairs(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Three pairs (a, b) among 2,000 normal features each add 1.5 ab + 0.6 a + 0.6 b to the log-odds."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((TRAINING_COUNT + TEST_COUNT, 2000), np.float32)
    a, b = np.split(X[:, rng.choice(X.shape[1], 6, replace=False)], 2, axis=1)
    return X, (1.5 * a * b + 0.6 * (a + b)).sum(axis=1) + 0.5 * rng.logistic(size=len(X)) > 0


def score_models(X: np.ndarray, y: np.ndarray, seed: int) -> dict[str, float]:
    fitted = {
        name: make(random_state=seed).fit(X[:TRAINING_COUNT], y[:TRAINING_COUNT]) for name, make in MODELS.items()
    }
    fitted["networks alone"] = fitted["forgeNet"].select_networks()
    aucs = {
        name: roc_auc_score(y[TRAINING_COUNT:], model.predict_proba(X[TRAINING_COUNT:])[:, 1])
        for name, model in fitted.items()
    }
    return aucs | {"pairs listed": len(fitted["forgeNet"].interactions())}


def main() -> None:
    seeds = range(100, 100 + DATA_SET_COUNT)  # the defaults were chosen on lower seeds
    for name, simulate in ("one core", simulate_one_core), ("planted pairs", simulate_pairs):
        scores = pd.DataFrame([score_models(*simulate(seed), seed) for seed in seeds])
        print(name, scores.agg(["mean", "sem"]).round(3), sep="\n")


if __name__ == "__main__":
    main()
