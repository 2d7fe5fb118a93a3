"""Overlap weights (Li, Morgan and Zaslavsky, 2018), under which confounders are independent of the outcome."""

from dataclasses import replace

import numpy as np

from forgecore.arrays import Doubles
from forgecore.sampling.design import Design

_PENALTY = 1e-3  # keeps the fit finite if a batch holds one stratum, and the balance almost exact


def estimate_propensities(design: Design) -> Doubles:
    """Samples × the strata present: the probability of each stratum, given the confounders."""
    from sklearn.linear_model import LogisticRegression  # slow to import, and most designs have no confounders

    model = LogisticRegression(alpha=_PENALTY, solver="newton-cg", max_iter=1000)
    model.fit(design.confounders, design.outcome.strata, design.weights)
    return np.asarray(model.predict_proba(design.confounders))


def balance_design(design: Design) -> Design:
    """The design with weights in place of its confounders. Each stratum keeps its total weight.

    A sample weighs more the rarer its stratum is among samples with its confounders, and nothing if they all share it.
    """
    if design.confounders is None:
        return design
    strata = np.unique(design.outcome.strata, return_inverse=True)[1]
    weights = np.ones(len(design)) if design.weights is None else design.weights
    propensities = estimate_propensities(design).clip(1e-9)
    overlap = (propensities * (1 - propensities)).sum(axis=1)
    balanced = weights * overlap / propensities[np.arange(len(design)), strata]
    balanced *= (np.bincount(strata, weights) / np.bincount(strata, balanced))[strata]
    return replace(design, weights=balanced, confounders=None)
