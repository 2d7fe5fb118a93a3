"""A methods paragraph that says only what this run did."""

import platform
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from sklearn.base import BaseEstimator

from forgecore import __version__
from forgecore.formatting import format_count
from forgecore.models.fnt.cfnforest import CFNForestClassifier
from forgecore.models.masked.base import MaskedClassifier
from forgecore.models.masked.forgenet import ForgeNetClassifier
from forgecore.models.masked.gedfn import GEDFNClassifier
from forgecore.study.analysis import Study
from forgecore.study.enrichment import ENRICHMENT_METHOD
from forgecore.study.evaluation.auc import MIN_FITS_FOR_VARIANCE
from forgecore.study.genes import SHORTLIST_RULE
from forgecore.study.report.text import joined, model_name

_BASELINES = {
    "random forest": "a random forest",
    "logistic regression": "a ridge logistic regression whose penalty was tuned inside each training fold",
}
_LIBRARIES = ("NumPy", "SciPy", "pandas", "scikit-learn")


def methods(study: Study) -> str:
    parts = _data, _validation, _checks, _genes, _software
    return " ".join(sentence for part in parts for sentence in part(study))


def settings(study: Study) -> dict[str, str]:
    """Every parameter that can change the result."""
    return {"Preparation": _call(study.model.preparation_), "Model": _call(study.model.model)}


def _data(study: Study) -> Iterator[str]:
    (n_samples, n_features), evaluation = study.data.X.shape, study.evaluation
    sizes = "; ".join(f"{name}, n = {n:,}" for name, n in evaluation.per_class["n"].items())
    yield f"We classified {n_samples:,} samples ({sizes}) from {format_count(n_features, 'feature')}."
    if study.data.covariates:
        yield f"These included the clinical covariates {joined(study.data.covariates)}."
    if evaluation.positive is not None:
        yield f"The positive class was {evaluation.positive}."
    yield f"The classifier was {_describe(study)}."
    yield "All preparation was fitted on the training samples of each fold, and on every sample for the final model."
    yield from study.model.notes_


def _describe(study: Study) -> str:
    model = study.model.model_
    if isinstance(model, CFNForestClassifier):
        layers = format_count(len(model.cascade_.layers), "layer")
        return f"CFNForest (Zhong, Meng and Chen, 2021), a cascade of neural trees with {layers} in the final model"
    if isinstance(model, ForgeNetClassifier):
        known = "" if model.graph is None else " and by a known graph"
        return f"forgeNet (Kong and Yu, 2020), {_describe_stack(model, f'the feature graph of a forest{known}')}"
    if isinstance(model, GEDFNClassifier):
        graph = "self-loops only" if model.graph is None else "a known graph"
        return f"GEDFN (Kong and Yu, 2018), {_describe_stack(model, graph)}"
    return f"{model_name(study)} ({type(study.model.model).__name__})"


def _describe_stack(model: MaskedClassifier, graph: str) -> str:
    if model.n_networks == 1:
        return f"with 1 neural network masked by {graph}"
    return (
        f"as a stack of neural networks masked by {graph}, a sparse linear model with product terms for feature "
        f"pairs, and a dense linear model. Each was fitted on {model.n_networks} inner folds, and weighted by its "
        "predictions for the left-out samples"
    )


def _validation(study: Study) -> Iterator[str]:
    evaluation, data = study.evaluation, study.data
    repeats = f", repeated {evaluation.n_repeats} times" if evaluation.n_repeats > 1 else ""
    yield f"We scored it by stratified {evaluation.n_folds}-fold cross-validation{repeats}."
    n_patients = evaluation.design.group_count
    if n_patients < len(data.X):
        yield f"The samples of each of the {n_patients:,} patients stayed in one fold, also in inner splits."
    if confounders := list(study.describe_design()["conditional_on"].values()):
        yield (
            f"The outcome was associated with {joined(confounders)}. We removed those effects within each training "
            "set, used overlap weights in training and scoring, and made tests and permutations conditional on them."
        )
    if data.weights is not None:
        yield "Fits and scores used sample weights."
    if study.model.class_priors_ is not None:
        yield "Each sample was assigned the class with the highest ratio of probability to training frequency."
    classes = " and averaged over the classes, each against the rest" if evaluation.positive is None else ""
    yield (
        f"AUC was counted within folds{classes}. Its 95% interval is a Wilson-type interval on the larger of two "
        "errors: Nadeau and Bengio's corrected one, which allows for the overlap of folds, and Hanley and McNeil's."
    )
    if (n_fits := evaluation.n_folds * evaluation.n_repeats) < MIN_FITS_FOR_VARIANCE:
        yield f"With only {n_fits} fits, the corrected variance was shrunk towards twice Hanley and McNeil's."
    if study.baselines:
        rivals = joined([_BASELINES.get(name, name) for name in study.baselines])
        yield (
            f"On the same folds we ran {rivals}; one model counts as better than another only if the 95% interval of "
            "their paired difference in AUC excludes zero."
        )


def _checks(study: Study) -> Iterator[str]:
    ridge = study.ridge_test
    yield (
        f"We tested for any linear signal with {ridge.permutation_count} permutations of the labels by patient, "
        f"refitting for each (p = {ridge.p_value:.2g}). The statistic was {ridge.statistic}, with a fixed penalty, on "
        f"the normal scores of {format_count(ridge.feature_count, 'feature')} in {ridge.patient_count:,} patients."
    )
    if (test := study.permutation) is not None:
        times = format_count(len(test.null), "time")
        yield (
            f"We shuffled the labels {times} and cross-validated the classifier again, to compare with an "
            f"AUC of {test.observed:.3f} from the true labels in the same procedure (p = {test.p_value:.2g})."
        )
    if study.panel is not None:
        yield "Smaller panels were chosen, and the model refitted on them, inside each training fold."
    if study.external is not None:
        yield f"The final model was applied unchanged to an external cohort of {len(study.external.y):,} samples."


def _genes(study: Study) -> Iterator[str]:
    yield "Features were ranked by their importance in the final model."
    yield SHORTLIST_RULE
    if study.enrichment is not None:
        yield ENRICHMENT_METHOD


def _software(study: Study) -> Iterator[str]:
    libraries = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in _LIBRARIES)]
    yield f"The analysis used forgecore {__version__} with seed {study.seed}, on {joined(libraries)}."


def _call(estimator: BaseEstimator) -> str:
    parameters = estimator.get_params(deep=False).items()
    values = ", ".join(f"{name}={_value(value)}" for name, value in parameters if name != "n_jobs")
    return f"{type(estimator).__name__}({values})"


def _value(value: Any) -> str:
    if hasattr(value, "get_params"):
        return _call(value)
    # A graph's own text may be huge, or hold a memory address.
    text = repr(value)
    return text if len(text) <= 300 and " at 0x" not in text else f"<{type(value).__name__}>"
