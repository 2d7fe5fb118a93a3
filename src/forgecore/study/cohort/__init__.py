"""Applying a fitted model to new samples, whose features are matched by name."""

from forgecore.study.cohort.matching import feature_names, shared_features, with_covariates
from forgecore.study.cohort.prediction import explain_cohort, predict_cohort, score_cohort

__all__ = ["explain_cohort", "feature_names", "predict_cohort", "score_cohort", "shared_features", "with_covariates"]
