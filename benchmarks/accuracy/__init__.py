"""Cross-validated accuracy of any classifier on the real sets in ../shared/data: `python -m benchmarks.accuracy -h`."""

from benchmarks.accuracy.sets import ALL, HELD_OUT, TUNING, load_dataset
from benchmarks.accuracy.validation import (
    Scores,
    cross_validate,
    get_folds,
    load_cached_scores,
    predict_out_of_fold,
    score_probabilities,
)

__all__ = [
    "ALL",
    "HELD_OUT",
    "TUNING",
    "Scores",
    "cross_validate",
    "get_folds",
    "load_cached_scores",
    "load_dataset",
    "predict_out_of_fold",
    "score_probabilities",
]
