"""What a clinical table adds to a `Dataset`: the classes to predict, the patients, and covariates."""

from forgecore.study.clinical.covariates import add_covariates
from forgecore.study.clinical.outcome import cut_label, select_classes, set_positive, survival_label
from forgecore.study.clinical.patients import group_by

__all__ = ["add_covariates", "cut_label", "group_by", "select_classes", "set_positive", "survival_label"]
