"""What a model predicts, and the loss that it minimises."""

from forgecore.outcomes.classes import ClassOutcome
from forgecore.outcomes.loss import Loss, SoftmaxLoss
from forgecore.outcomes.outcome import Outcome

__all__ = ["ClassOutcome", "Loss", "Outcome", "SoftmaxLoss"]
