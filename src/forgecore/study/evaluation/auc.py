"""The AUC over folds, and its uncertainty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from forgecore.arrays import Doubles, Flags, Indices
from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design, Folds
from forgecore.sampling.balancing import balance_design
from forgecore.study.evaluation.metric import Metric

_QUANTILE = 0.975  # of a two-sided 95% interval
_Z = float(ndtri(_QUANTILE))
MIN_FITS_FOR_VARIANCE = 15  # fewer estimate their own variance too poorly
_VARIANCE_INFLATION = 2  # a cross-validated AUC's usual variance over that of one fixed model on the same patients


@dataclass(frozen=True, eq=False)
class AUC(Metric):
    """Each class against the rest, comparing only samples that one fit scored.

    Pooling the folds would compare the outputs of different fits. A fit is biased towards the classes that its test
    fold lacks, so on noise a pooled AUC falls below 0.5. Only test sets of a single class, as in leave-one-out, force
    the folds of each repeat to be pooled.
    """

    name = "auc"
    label = "AUC"
    chance_level = 0.5

    concordant: Doubles
    """fits × classes: the weight of the pairs in the right order, with a tie as half"""
    pairs: Doubles
    """fits × classes: the weight of the pairs of one sample in the class and one outside it"""
    class_sizes: Doubles
    """the effective number of tested groups in each class"""
    variance_factor: float
    """converts the variance between fits to that of their mean; 0 if the fits cannot estimate it"""

    @classmethod
    def compute(cls, design: Design[ClassOutcome], folds: Folds, predictions: Sequence[Doubles]) -> Self:
        design = balance_design(design)
        codes, class_count = design.outcome.codes, design.outcome.output_count
        weights = np.ones(len(design)) if design.weights is None else design.weights
        is_pooled = any(np.ptp(codes[split.test]) == 0 for split in folds)
        test_sets = (
            _pool_repeats(folds, predictions) if is_pooled else zip((s.test for s in folds), predictions, strict=True)
        )
        counts = np.array(
            [
                [count_pairs(scores[:, code], codes[rows] == code, weights[rows]) for code in range(class_count)]
                for rows, scores in test_sets
            ]
        )
        if not counts[..., 1].any() and np.ptp(codes):  # an external cohort may have one class
            raise ValueError("The AUC is undefined: no repeat of cv tests samples of two classes.")
        tested = design.take(folds.get_tested_rows())
        factor = 0 if is_pooled or len(folds) == 1 else _compute_variance_factor(folds, len(tested))
        return cls(counts[..., 0], counts[..., 1], _compute_class_sizes(tested), factor)

    @property
    def per_class(self) -> Doubles:
        """NaN for a class with no sample."""
        with np.errstate(invalid="ignore"):
            return self.concordant.sum(axis=0) / self.pairs.sum(axis=0)

    @property
    def value(self) -> float:
        """NaN if the samples have one class."""
        return float(np.nanmean(self.per_class)) if self.pairs.any() else np.nan

    def compute_interval(self) -> tuple[float, float]:
        """As wide as the variance between folds or the number of patients requires, whichever is more.

        A t interval on two or three fits is nearly always vast, so the variance that is usual for this many patients
        replaces the fits that are short of `MIN_FITS_FOR_VARIANCE`.
        """
        auc, fit_count = self.value, len(self.pairs)
        if np.isnan(auc):
            return np.nan, np.nan
        sampling_variance = self._compute_sampling_variance(auc)
        squared_margin = _Z**2 * sampling_variance
        if self.variance_factor:
            fold_variance = self._residuals.var(ddof=1) * self.variance_factor / (auc * (1 - auc) or 1)
            degrees = fit_count - 1, max(MIN_FITS_FOR_VARIANCE - fit_count, 0)
            variance = np.average([fold_variance, _VARIANCE_INFLATION * sampling_variance], weights=degrees)
            squared_margin = max(squared_margin, stdtrit(sum(degrees), _QUANTILE) ** 2 * variance)
        return _compute_wilson_interval(auc, squared_margin)

    def compute_difference_interval(self, other: Self) -> tuple[float, float]:
        """Nadeau and Bengio's corrected resampled t interval, but no narrower than a perfect score's."""
        if not self.variance_factor:
            raise ValueError("Models can be compared only on two or more folds that each test two classes.")
        residuals, difference = self._residuals - other._residuals, self.value - other.value
        margin = float(stdtrit(residuals.size - 1, _QUANTILE) * np.sqrt(residuals.var(ddof=1) * self.variance_factor))
        margin = max(margin, 1 - _compute_wilson_interval(1, _Z**2 * self._compute_sampling_variance(1))[0])
        return max(difference - margin, -1.0), min(difference + margin, 1.0)

    @property
    def _residuals(self) -> Doubles:
        """Each fit's AUC minus `value`, weighted by its pairs, so that a class absent from a fold adds nothing."""
        return np.nanmean((self.concordant - self.pairs * self.per_class) / self.pairs.mean(axis=0), axis=1)

    def _compute_sampling_variance(self, auc: float) -> float:
        """Hanley and McNeil's variance ÷ auc (1 − auc), with k classes as k − 1 independent AUCs."""
        sizes, auc = self.class_sizes[self.class_sizes > 0], max(auc, 1 - auc)
        minority, majority = np.sort([sizes, sizes.sum() - sizes], axis=0)
        variance = (1 + (minority - 1) * (1 - auc) / (2 - auc) + (majority - 1) * auc / (1 + auc)) / (
            minority * majority
        )
        return float(variance.mean() / (sizes.size - 1))


def count_pairs(scores: Doubles, is_positive: Flags, weights: Doubles) -> tuple[float, float]:
    """The weight of the concordant pairs of a positive and a negative sample, and of all such pairs."""
    levels = np.unique(scores, return_inverse=True)[1]
    positives, negatives = np.bincount(levels, weights * is_positive), np.bincount(levels, weights * ~is_positive)
    return float((positives * (np.cumsum(negatives) - negatives / 2)).sum()), float(positives.sum() * negatives.sum())


def _compute_class_sizes(design: Design[ClassOutcome]) -> Doubles:
    """Kish's effective sizes. A group's weight in a class is the total of its samples there."""
    shape = design.group_count, design.outcome.output_count
    cells = design.groups * shape[1] + design.outcome.codes
    totals = np.bincount(cells, design.weights, shape[0] * shape[1]).reshape(shape)
    return np.asarray(totals.sum(axis=0) ** 2 / (totals**2).sum(axis=0).clip(1e-300))


def _pool_repeats(folds: Folds, predictions: Sequence[Doubles]) -> Iterator[tuple[Indices, Doubles]]:
    for _, fits in groupby(zip(folds, predictions, strict=True), lambda fit: fit[0].repeat):
        splits, scores = zip(*fits, strict=True)
        yield np.concatenate([split.test for split in splits]), np.concatenate(scores)


def _compute_variance_factor(folds: Folds, tested_count: int) -> float:
    """Nadeau and Bengio's 1/k + n_test/n_train. Repeats add no patients, so k counts one pass over the samples."""
    test_size, train_size = np.mean([(split.test.size, split.train.size) for split in folds], axis=0)
    return float(test_size / tested_count + test_size / train_size)


def _compute_wilson_interval(auc: float, squared_margin: float) -> tuple[float, float]:
    """Every a with (a − auc)² ≤ squared_margin × a (1 − a). It lies within 0 to 1, and keeps a width at either end."""
    centre = auc + squared_margin / 2
    half_width = (squared_margin * auc * (1 - auc) + squared_margin**2 / 4) ** 0.5
    low, high = (centre - half_width) / (1 + squared_margin), (centre + half_width) / (1 + squared_margin)
    return float(np.clip(low, 0, auc)), float(np.clip(high, auc, 1))
