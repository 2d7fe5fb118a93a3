"""The features' association with the outcome, by patient and conditional on the confounders."""

from forgecore.study.association.class_tests import compute_effects, compute_p_values
from forgecore.study.association.ridge_test import RidgeTest, run_ridge_test
from forgecore.study.association.units import Units

__all__ = ["RidgeTest", "Units", "compute_effects", "compute_p_values", "run_ridge_test"]
