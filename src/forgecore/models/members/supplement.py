"""The linear members beside a model that is no stack member itself, as CFNForest's cascade is not."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forgecore.arrays import Doubles, Floats
from forgecore.models.calibration import Calibration, fit_linear_combination
from forgecore.models.members import DEFAULT_SHARES
from forgecore.models.members.dense import fit_dense_member
from forgecore.models.members.screening import screen_features
from forgecore.models.members.sparse import fit_sparse_member
from forgecore.models.scaling import Scaler, fit_scaler
from forgecore.models.stack import Stack, TrainingSet
from forgecore.models.stack_attribution import draw_ranking_rows, summarise_attributions
from forgecore.sampling import Design, Splitter

_INNER_FOLD_COUNT = 5


@dataclass(frozen=True, eq=False)
class LinearSupplement:
    """Its scores are added to the other model's calibrated scores."""

    scaler: Scaler
    stack: Stack

    @classmethod
    def fit(
        cls,
        X: Floats,
        design: Design,
        left_out_scores: Doubles,
        importance: Doubles,
        scaling: str,
        rng: np.random.Generator,
        n_threads: int,
    ) -> tuple[Self, Calibration, Doubles]:
        """From the other model's `left_out_scores` and `importance`, also its calibration and the joint importance."""
        masks = Splitter(design).draw_training_masks(_INNER_FOLD_COUNT, rng)
        dense_columns, candidates = screen_features(X, design, masks, n_threads)
        columns = np.unique(np.concatenate([dense_columns, *(each.features for each in candidates)]))
        data = TrainingSet(X, fit_scaler(scaling, X, columns, n_threads), design, masks, n_threads)
        fits = fit_dense_member(data, dense_columns), fit_sparse_member(data, candidates)[0]
        scores = np.array([left_out_scores, *(fit.left_out_scores for fit in fits)])
        weights, intercept = fit_linear_combination(scores, design, data.is_left_out, np.array(DEFAULT_SHARES))
        stack = Stack([fit.member for fit in fits], weights[1:], np.zeros_like(intercept))

        # Each side's share of the importance is its share of the scores' variation.
        spreads = weights * (scores - scores.mean(axis=2, keepdims=True)).std(axis=1).mean(axis=1)
        own = summarise_attributions(stack, data.x[draw_ranking_rows(len(X), intercept.size, rng)], n_threads)[0]
        joint = importance * max(spreads[0], 1e-9)
        joint[columns] += own / (own.sum() or 1) * spreads[1:].sum()
        return cls(data.scaler, stack), Calibration(float(weights[0]), intercept), joint / joint.sum()

    def compute_scores(self, X: Floats, n_threads: int) -> Doubles:
        blocks = self.scaler.iter_blocks(X, n_threads)
        return np.concatenate([self.stack.compute_scores(x, n_threads) for _, x in blocks])
