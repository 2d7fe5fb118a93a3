"""How well a model predicts held-out samples, and the uncertainty of that estimate."""

from forgecore.study.evaluation.baselines import baseline_models
from forgecore.study.evaluation.classes import ClassEvaluation, score_predictions
from forgecore.study.evaluation.comparison import Comparison, compare
from forgecore.study.evaluation.cross_validation import evaluate
from forgecore.study.evaluation.evaluation import Evaluation
from forgecore.study.evaluation.panel import panel_curve
from forgecore.study.evaluation.permutation import PermutationTest, permutation_test
from forgecore.study.evaluation.separators import perfect_separators

__all__ = [
    "ClassEvaluation",
    "Comparison",
    "Evaluation",
    "PermutationTest",
    "baseline_models",
    "compare",
    "evaluate",
    "panel_curve",
    "perfect_separators",
    "permutation_test",
    "score_predictions",
]
