"""Inferring which samples come from one patient, within a cohort and between two."""

from forgecore.study.grouping.copies import group_copies
from forgecore.study.grouping.independence import check_independent
from forgecore.study.grouping.inference import infer_groups

__all__ = ["check_independent", "group_copies", "infer_groups"]
