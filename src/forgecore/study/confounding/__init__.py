"""Technical variables that are associated with the outcome: batches, sequencing depth and missing values."""

from forgecore.study.confounding.adjustment import adjust_design
from forgecore.study.confounding.batches import find_batch_variables, set_batches
from forgecore.study.confounding.depth import find_depth_variables

__all__ = ["adjust_design", "find_batch_variables", "find_depth_variables", "set_batches"]
