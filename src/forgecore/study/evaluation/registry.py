"""The `Evaluation` subclass of each outcome type."""

from typing import Any

from forgecore.outcomes import ClassOutcome, Outcome
from forgecore.study.evaluation.classes import ClassEvaluation
from forgecore.study.evaluation.evaluation import Evaluation

_EVALUATION_TYPES: dict[str, type[Evaluation[Any]]] = {ClassOutcome.task: ClassEvaluation}


def get_evaluation_type(outcome: Outcome) -> type[Evaluation[Any]]:
    return _EVALUATION_TYPES[outcome.task]
