"""The CFNForest estimator."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.utils import check_scalar, gen_batches

from forgecore.arrays import Doubles, Flags, Floats
from forgecore.models.calibration import Calibration
from forgecore.models.classifier import Classifier, RandomState
from forgecore.models.fnt.cascade import GRAMMARS, Cascade
from forgecore.models.fnt.codes import make_codewords
from forgecore.models.fnt.layers import LayerGrower
from forgecore.models.fnt.search import Search, resolve_search
from forgecore.models.fnt.trees import fit_varying_scaler, pad_samples, scale_by_column
from forgecore.models.members.supplement import LinearSupplement
from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design, Splitter
from forgecore.threads import resolve_n_jobs

_MIN_ACTIVE_SAMPLES = 10
_LOSS_TOLERANCE = 1.1  # out-of-bag loss is noisy, so only a 10% increase ends the cascade


class CFNForestClassifier(Classifier):
    """A cascade of layers, each three bagged forests of evolved neural trees that also read the earlier layers.

    Parameters
    ----------
    n_groups
        bagged groups in each forest. A group has a tree for each bit of the classes' code.
    max_layers
        the cascade ends sooner when a layer does not help.
    coding
        "one-vs-rest", or "binary", which has ⌈log₂ classes⌉ bits.
    validation
        "out-of-bag" balances the classes, passes on out-of-bag logits and calibrates on them. A fraction holds that
        part of the samples out to choose the depth, and passes on plain outputs.
    screening
        a sample leaves the cascade when all its outputs lie this near 0 or 1; 0 keeps every sample.
    scaling
        "normal" scores or "z" scores.
    neuron
        "tanh", "sigmoid" or "gaussian".
    search
        "quick", "thorough", "published" or a `Search`.
    linear_members
        with out-of-bag validation, stack the cascade with the dense and the sparse linear model that forgeNet has.

    Attributes
    ----------
    feature_importances_
        each feature's fraction of the output, also by way of enhanced features.
    history_
        for each layer tried, its `n_samples`, its validation `accuracy` and `log_loss`, and if it was `kept`.
    cascade_
        the trees; their first columns are `scaler_.columns`.
    supplement_
        the linear members, or None.
    """

    supplement_: LinearSupplement | None

    def __init__(
        self,
        *,
        n_groups: int = 40,
        max_layers: int = 5,
        coding: str = "one-vs-rest",
        validation: str | float = "out-of-bag",
        screening: float = 0.0,
        scaling: str = "normal",
        neuron: str = "tanh",
        search: Search | str = "quick",
        linear_members: bool = True,
        n_jobs: int | None = -1,
        random_state: RandomState = None,
    ) -> None:
        self.n_groups = n_groups
        self.max_layers = max_layers
        self.coding = coding
        self.validation = validation
        self.screening = screening
        self.scaling = scaling
        self.neuron = neuron
        self.search = search
        self.linear_members = linear_members
        self.n_jobs = n_jobs
        self.random_state = random_state

    @classmethod
    def as_published(cls, **overrides: Any) -> Self:
        """The paper's settings, with our reading where it is silent."""
        published: dict[str, Any] = {
            "n_groups": 5,
            "coding": "binary",
            "validation": 0.2,
            "screening": 0.15,
            "scaling": "z",
            "neuron": "sigmoid",
            "search": "published",
            "linear_members": False,
        }
        return cls(**published | overrides)

    def _fit(self, X: Floats, design: Design[ClassOutcome], rng: np.random.Generator) -> None:
        n_threads = resolve_n_jobs(self.n_jobs)
        check_scalar(self.n_groups, "n_groups", Integral, min_val=1)
        check_scalar(self.max_layers, "max_layers", Integral, min_val=1)
        check_scalar(self.screening, "screening", Real, min_val=0, max_val=0.5)
        code, search = make_codewords(self.coding, self.classes_.size), resolve_search(self.search)
        holdout_rng, layer_rng, supplement_rng = rng.spawn(3)
        out_of_bag, is_held_out = self.validation == "out-of-bag", self._draw_holdout(design, holdout_rng)

        scaler = fit_varying_scaler(self.scaling, X, n_threads)
        n_genes = scaler.columns.size
        x = scale_by_column(X, scaler, n_threads, extra_rows=self.max_layers * len(GRAMMARS) * code.shape[1])
        bits = pad_samples(code[design.outcome.codes].T, x)
        grower = LayerGrower(design, bits, n_genes, self.n_groups, out_of_bag, self.neuron, search, n_threads)
        self.cascade_ = Cascade([], code, self.screening, in_logits=out_of_bag)
        self._add_layers(x, grower, is_held_out, layer_rng)
        scores = self.cascade_.blend_layers(x[n_genes : n_genes + self.cascade_.n_enhanced, : len(X)])[0]
        del x

        self.cascade_, genes = self.cascade_.drop_unused_genes(n_genes)
        self.scaler_ = scaler.subset(genes)
        self.feature_importances_ = np.zeros(X.shape[1])
        self.feature_importances_[self.scaler_.columns] = self.cascade_.compute_gene_importance(genes.size)
        self.supplement_ = None
        if self.linear_members and out_of_bag:
            self.supplement_, self.calibration_, self.feature_importances_ = LinearSupplement.fit(
                X, design, scores, self.feature_importances_, self.scaling, supplement_rng, n_threads
            )

    def _add_layers(self, x: Floats, grower: LayerGrower, is_held_out: Flags, rng: np.random.Generator) -> None:
        design, out_of_bag = grower.design, self.cascade_.in_logits
        validation_rows = np.flatnonzero(is_held_out | out_of_bag)
        validation_design = design.take(validation_rows)
        active, residual = ~is_held_out, grower.bits
        self.history_: list[dict[str, float]] = []
        for _ in range(self.max_layers):
            start = grower.n_genes + self.cascade_.n_enhanced
            end = start + self.cascade_.layer_width
            bag_rng, search_rng = rng.spawn(2)
            bags = grower.draw_bags(active, bag_rng)
            layer = grower.grow_layer(x[:start], bags, residual, search_rng)
            x[start:end] = self.cascade_.pool_outputs(layer, x, grower.n_threads, bags == 0 if out_of_bag else None)
            scores, undecided = self.cascade_.blend_layers(x[grower.n_genes : end, : len(design)])
            calibration = Calibration.fit(scores, design) if out_of_bag else Calibration.identity(self.classes_.size)
            probabilities = calibration.probabilities(scores)[validation_rows]
            if not self._evaluate_layer(probabilities, validation_design, int(active.sum())):
                return
            self.cascade_ = replace(self.cascade_, layers=[*self.cascade_.layers, layer])
            self.calibration_ = calibration

            output = x[start:end].reshape(len(GRAMMARS), *grower.bits.shape).mean(axis=0)
            residual = grower.bits - (expit(output * max(calibration.slope, 1)) if out_of_bag else output)
            active &= undecided
            if (
                active.sum() < _MIN_ACTIVE_SAMPLES
                or np.ptp(design.outcome.codes[active]) == 0
                or not validation_rows.size
            ):
                return

    def _evaluate_layer(self, probabilities: Doubles, design: Design[ClassOutcome], n_samples: int) -> bool:
        """Record the cascade's scores on the validation samples `design`, and return whether to keep its new layer."""
        accuracy = loss = 0.0
        if len(design):
            weights = np.ones(len(design)) if design.weights is None else design.weights
            accuracy = float(np.average(probabilities.argmax(axis=1) == design.outcome.codes, weights=weights))
            loss, _ = design.outcome.loss.compute(np.log(probabilities.clip(1e-15)), weights / weights.sum())
        if self.validation == "out-of-bag":
            kept = all(loss < _LOSS_TOLERANCE * earlier["log_loss"] for earlier in self.history_)
        else:
            kept = all(accuracy > earlier["accuracy"] for earlier in self.history_)
        self.history_.append({"n_samples": n_samples, "accuracy": accuracy, "log_loss": loss, "kept": kept})
        return kept

    def _draw_holdout(self, design: Design[ClassOutcome], rng: np.random.Generator) -> Flags:
        if self.validation == "out-of-bag":
            return np.zeros(len(design), bool)
        if not isinstance(self.validation, float) or not 0 < self.validation < 1:
            raise ValueError(f"`validation` must be 'out-of-bag' or a fraction in (0, 1), got {self.validation!r}.")
        return Splitter(design).draw_holdout(self.validation, rng)

    def _predict_proba(self, X: Floats) -> Doubles:
        n_threads = resolve_n_jobs(self.n_jobs)
        blocks = (
            scale_by_column(X[rows], self.scaler_, n_threads, self.cascade_.n_enhanced)
            for rows in gen_batches(len(X), 512)
        )
        scores = np.concatenate([self.cascade_.compute_scores(x, n_threads) for x in blocks])
        offset = self.supplement_.compute_scores(X, n_threads) if self.supplement_ else 0.0
        return self.calibration_.probabilities(scores[: len(X)], offset)
