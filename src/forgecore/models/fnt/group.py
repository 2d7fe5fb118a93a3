"""One group of flexible neural trees, small enough to read."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from forgecore.arrays import Doubles, Floats
from forgecore.models.classifier import Classifier, RandomState
from forgecore.models.fnt.codes import decode_logits, make_codewords, to_logits
from forgecore.models.fnt.display import draw_trees, format_formula
from forgecore.models.fnt.search import Search, resolve_search
from forgecore.models.fnt.trees import fit_varying_scaler, pad_samples, scale_by_column
from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design
from forgecore.threads import resolve_n_jobs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ARITIES = (2, 3, 4, 5)


class FlexibleNeuralTreeClassifier(Classifier):
    """An evolved tree for each bit of the classes' code, on z-scores. Parameters are as in `CFNForestClassifier`.

    Attributes
    ----------
    code_
        classes × trees; tree b outputs 1 for the classes whose bit b is set.
    trees_
        the trees; their columns are `scaler_.columns`.
    """

    def __init__(
        self,
        *,
        coding: str = "binary",
        neuron: str = "tanh",
        search: Search | str = "thorough",
        n_jobs: int | None = -1,
        random_state: RandomState = None,
    ) -> None:
        self.coding = coding
        self.neuron = neuron
        self.search = search
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, X: Floats, design: Design[ClassOutcome], rng: np.random.Generator) -> None:
        n_threads, search = resolve_n_jobs(self.n_jobs), resolve_search(self.search)
        self.code_ = make_codewords(self.coding, self.classes_.size)
        scaler = fit_varying_scaler("z", X, n_threads)
        x = scale_by_column(X, scaler, n_threads)
        bits = pad_samples(self.code_[design.outcome.codes].T, x)
        sample_weight = np.ones(len(X)) if design.weights is None else design.weights
        weight = pad_samples(np.tile(sample_weight / len(X), (len(bits), 1)), x)
        candidates = search.find_candidates(x, weight, bits, n_threads)
        trees = search.evolve(x, bits, weight, candidates, _ARITIES, self.neuron, rng, n_threads)

        genes = np.unique(trees.get_leaf_columns())
        self.trees_, self.scaler_ = trees.reindex_columns(genes), scaler.subset(genes)
        self.feature_importances_ = np.zeros(X.shape[1])
        self.feature_importances_[self.scaler_.columns] = self.trees_.distribute_importance(
            np.full(len(bits), 1 / len(bits)), genes.size
        )

    def _predict_proba(self, X: Floats) -> Doubles:
        n_threads = resolve_n_jobs(self.n_jobs)
        outputs = self.trees_.evaluate(scale_by_column(X, self.scaler_, n_threads), n_threads)
        return softmax(decode_logits(to_logits(outputs), self.code_)[: len(X)], axis=1)

    def formulas(self) -> list[str]:
        """Each tree as `P(classes) = formula`, where z(name) is a feature's z-score in the training samples."""
        titles, names = self._format_titles(), self._get_leaf_names()
        return [f"{title} = {format_formula(tree, names)}" for title, tree in zip(titles, self.trees_, strict=True)]

    def plot(self) -> Figure:
        """A Matplotlib figure of the trees."""
        titles = self._format_titles()
        return draw_trees(list(self.trees_), titles, self._get_leaf_names())

    def _format_titles(self) -> list[str]:
        check_is_fitted(self)
        return [f"P({' or '.join(map(str, self.classes_[bit]))})" for bit in self.code_.T]

    def _get_leaf_names(self) -> list[str]:
        names = getattr(self, "feature_names_in_", None)
        return [f"x{column}" if names is None else names[column] for column in self.scaler_.columns]
