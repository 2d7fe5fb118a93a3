"""The study design, and every random split of its samples."""

from forgecore.sampling.design import Design
from forgecore.sampling.folds import Folds, Split
from forgecore.sampling.seeds import draw_seed, seed_estimator
from forgecore.sampling.splitter import Splitter

__all__ = ["Design", "Folds", "Split", "Splitter", "draw_seed", "seed_estimator"]
