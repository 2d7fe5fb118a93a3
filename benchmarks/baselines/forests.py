"""The peers' random forests, with the settings of forgeNet's authors."""

from typing import Any

from sklearn.ensemble import RandomForestClassifier


def sklearn_forest(n_trees: int, n_threads: int) -> Any:
    return RandomForestClassifier(n_trees, bootstrap=False, n_jobs=n_threads, random_state=0)


def intelex_forest(n_trees: int, n_threads: int) -> Any:
    """Intel's forest keeps its default of 256 bins a feature, so its splits are approximate."""
    from sklearnex.ensemble import RandomForestClassifier

    return RandomForestClassifier(n_trees, bootstrap=False, n_jobs=n_threads, random_state=0)
