"""One study: a cross-validated score beside two baselines, a model fitted on every sample, and its genes."""

from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from forgecore.diagnostics import Diagnostic, get_messages, make_note
from forgecore.model_file import can_save
from forgecore.models.masked.base import MaskedClassifier
from forgecore.sampling import Design, Folds, Splitter
from forgecore.sampling.balancing import balance_design
from forgecore.study.alignment import make_design
from forgecore.study.association import RidgeTest, run_ridge_test
from forgecore.study.cohort import score_cohort, with_covariates
from forgecore.study.cohort.classes import match_classes
from forgecore.study.confounding import adjust_design, find_batch_variables, find_depth_variables
from forgecore.study.dataset import Dataset
from forgecore.study.edges import make_edge_table
from forgecore.study.enrichment import check_gene_sets, enrich_study
from forgecore.study.evaluation import ClassEvaluation, PermutationTest, baseline_models, score_predictions
from forgecore.study.evaluation.cross_validation import summarise_folds
from forgecore.study.evaluation.execution import Jobs, limit_blas_threads, run_tasks
from forgecore.study.evaluation.panel import resolve_panel_sizes, summarise_panels
from forgecore.study.evaluation.permutation import draw_permuted_rounds, summarise_permutations
from forgecore.study.evaluation.separators import find_separators
from forgecore.study.evaluation.tasks import FitTask, make_fold_tasks
from forgecore.study.feature_names import match_altered_names
from forgecore.study.genes import rank_features
from forgecore.study.grouping import check_independent, group_copies, infer_groups
from forgecore.study.preparation import Preparation, PreparedModel

INFERENCES = ("groups", "batches", "depth")


@dataclass(frozen=True)
class Study:
    """Everything that a run found. What was not requested is None or empty."""

    data: Dataset
    model: PreparedModel
    """fitted on every sample"""
    evaluation: ClassEvaluation
    genes: pd.DataFrame
    seed: int
    diagnostics: list[Diagnostic]
    baselines: dict[str, ClassEvaluation] = field(default_factory=dict)
    enrichment: pd.DataFrame | None = None
    permutation: PermutationTest | None = None
    panel: pd.DataFrame | None = None
    external: ClassEvaluation | None = None
    checksums: dict[str, str] = field(default_factory=dict)
    """input file's name -> SHA-256"""
    ridge_test: RidgeTest = field(kw_only=True)
    """the permutation test of a ridge model, which every study has; `permutation` tests the chosen model"""
    networks_alone: ClassEvaluation | None = None
    """of a stack: its networks without the other members, from the same fits"""

    @property
    def p_value(self) -> float:
        """The p-value of `ridge_test`."""
        return self.ridge_test.p_value

    @cached_property
    def edges(self) -> pd.DataFrame | None:
        """The table of `graph.tsv`, or None for a model without a graph."""
        return make_edge_table(self.model, self.data.X, self.evaluation.y)

    @property
    def notes(self) -> list[str]:
        """The messages on the input and its preparation."""
        return get_messages(self.diagnostics)

    @property
    def warnings(self) -> list[str]:
        """The reasons to doubt the score."""
        return get_messages(self.diagnostics, "warning")

    def describe_design(self) -> dict[str, Any]:
        """The number of patients, and the technical variables that the results are conditional on."""
        adjusted = [each.parameters for each in self.diagnostics if each.code == "confounder_adjusted"]
        return {
            "group_count": self.evaluation.design.group_count,
            "conditional_on": {each["name"]: each["description"] for each in adjusted if "cohort" not in each},
        }


def run_study(
    model: BaseEstimator,
    data: Dataset,
    *,
    preparation: Preparation | None = None,
    n_folds: int = 5,
    n_repeats: int = 3,
    baselines: bool = True,
    gene_sets: Mapping[str, Collection[str]] | None = None,
    n_permutations: int = 0,
    panel: bool = False,
    test: Dataset | None = None,
    infer: Collection[str] = INFERENCES,
    seed: int = 0,
    n_jobs: Jobs = "auto",
    progress: bool = False,
) -> Study:
    """Cross-validate clones of `model` on `data`, with all preparation inside the folds, and fit one on all of it.

    `gene_sets` adds enrichment, `n_permutations` a permutation test of `model`, `panel` the AUC by number of features,
    and `test` the score on an external cohort. `seed` and `n_jobs` act as `random_state` and `n_jobs` do in `evaluate`.

    `infer` lists what is detected in the data: "groups" of dependent samples, "batches" among the clinical columns, and
    "depth", which is the total count and the fraction of missing values. Results are conditional on a batch or depth
    that is associated with the outcome, and ValueError is raised if it determines the outcome.
    """
    data = replace(data)  # aligns any attribute that was assigned after construction
    if data.y is None:
        raise ValueError("There are no labels. Give `labels`, or `label_column` if they are in the matrix.")
    if unknown := set(infer) - set(INFERENCES):
        raise ValueError(f"`infer` takes a list of {', '.join(INFERENCES)}, got {sorted(unknown)}.")
    if test is not None:
        test = match_classes(test, data.y)
        check_independent(data, _restore_feature_names(test, data))
    data, rng = _find_groups(data, infer), np.random.default_rng(seed)
    X, steps = _as_float32(data.X), _add_covariates(preparation or Preparation(), data.covariates)
    design, adjustments = _find_design(data, X, steps, infer)
    pipeline = PreparedModel(steps, model)
    baseline_estimators = baseline_models() if baselines else {}
    is_stack = isinstance(model, MaskedClassifier) and model.n_networks != 1
    fold_options = {"needs_importances": True, "baselines": baseline_estimators, "needs_networks_alone": is_stack}

    # Panels and the permutation test use one repeat, and share its fits with the cross-validation.
    folds = Splitter(design).draw_folds(n_folds, n_repeats, rng)
    first_repeat = folds.get_first_repeat()
    panel_sizes = resolve_panel_sizes(None, X.shape[1]) if panel else []
    permuted_rounds = list(draw_permuted_rounds(design, n_permutations, n_folds, 1, rng))
    tasks = [
        FitTask.for_final_model(pipeline, design, seed),
        *(
            replace(task, panel_sizes=() if task.split.repeat else panel_sizes)
            for task in make_fold_tasks(pipeline, design, folds, seed, **fold_options)
        ),
        *chain.from_iterable(make_fold_tasks(pipeline, *each, seed) for each in permuted_rounds),
    ]

    with closing(run_tasks(X, tasks, n_jobs, progress)) as results:
        # The final model comes first, so that a faulty test cohort or gene set stops the run before the folds.
        fitted = next(results).model
        diagnostics, external = [*data.diagnostics, *adjustments, *fitted.preparation_.diagnostics_], None
        if test is not None:
            external, test_diagnostics = _score_test_cohort(fitted, test, design.outcome.positive, infer)
            diagnostics += test_diagnostics
        if gene_sets is not None:
            check_gene_sets(fitted, gene_sets)
        ridge_test = _run_ridge_test(fitted.preparation_, X, design, seed)
        fold_results, permuted_results = list(islice(results, len(folds))), list(results)

    evaluation, first_results = summarise_folds(X, design, folds, fold_results), fold_results[: len(first_repeat)]
    network_results = [result.networks_alone for result in fold_results if result.networks_alone]
    genes, enrichment = rank_features(fitted, X, design, evaluation.importances), None
    if gene_sets is not None:
        enrichment, enrichment_diagnostics = enrich_study(
            fitted, X, design, genes, gene_sets, np.random.default_rng(seed)
        )
        diagnostics += enrichment_diagnostics
    diagnostics += [*_describe_limitations(fitted, first_repeat, n_folds), *find_separators(data.X, design.outcome)]
    return Study(
        data,
        fitted,
        evaluation,
        genes,
        seed,
        diagnostics,
        baselines={
            name: summarise_folds(X, design, folds, [result.baselines[name] for result in fold_results])
            for name in baseline_estimators
        },
        enrichment=enrichment,
        permutation=summarise_permutations([(design, first_repeat), *permuted_rounds], first_results + permuted_results)
        if permuted_rounds
        else None,
        panel=summarise_panels(design, first_repeat, panel_sizes, first_results) if panel else None,
        external=external,
        ridge_test=ridge_test,
        networks_alone=summarise_folds(X, design, folds, network_results) if is_stack else None,
    )


def _run_ridge_test(preparation: Preparation, X: pd.DataFrame, design: Design, seed: int) -> RidgeTest:
    """`preparation` never sees the outcome, so one fit on all samples serves every permutation."""
    with limit_blas_threads():
        values = preparation._transform(X).to_numpy()
        return run_ridge_test(values, preparation.deviations_, design, np.random.default_rng(seed))


def _restore_feature_names(test: Dataset, data: Dataset) -> Dataset:
    """`test` with the training spelling of each name that R or a spreadsheet altered."""
    matches = match_altered_names(map(str, test.X.columns), map(str, data.X.columns))
    return (
        replace(test, X=test.X.rename(columns=matches), features=test.features.rename(index=matches))
        if matches
        else test
    )


def _find_groups(data: Dataset, infer: Collection[str]) -> Dataset:
    return infer_groups(data) if "groups" in infer else group_copies(data)


def _as_float32(X: pd.DataFrame) -> pd.DataFrame:
    """Converted once, rather than in every fit."""
    with np.errstate(over="ignore"):  # the preparation reports a value past float32's range
        return pd.DataFrame(X.to_numpy(np.float32), X.index, X.columns, copy=False)


def _add_covariates(preparation: Preparation, names: tuple[str, ...]) -> Preparation:
    return clone(preparation).set_params(covariates=tuple(dict.fromkeys([*preparation.covariates, *names])))


def _describe_limitations(fitted: PreparedModel, first_repeat: Folds, n_folds: int) -> list[Diagnostic]:
    notes = []
    if (count := len(first_repeat)) < n_folds:
        message = f"Used {count} folds rather than {n_folds}, so that each holds two classes."
        notes.append(make_note("folds_reduced", message, count=count, requested=n_folds))
    name = type(fitted.model).__name__
    if not hasattr(fitted, "feature_importances_"):
        message = f"{name} has no feature importances, so features are ranked by their univariate effect sizes."
        notes.append(make_note("univariate_ranking", message))
    if not can_save(fitted):
        message = f"model.forge holds only forgecore's models, so it is not written for {name}. Use Study.model."
        notes.append(make_note("model_not_saved", message))
    return notes


def _find_design(
    data: Dataset, X: pd.DataFrame, preparation: Preparation, infer: Collection[str]
) -> tuple[Design, list[Diagnostic]]:
    """The design of `data`, whose values are `X`, conditional on its confounders."""
    assert data.y is not None
    design = make_design(X, data.y, data.groups, data.weights, data.positive)
    variables = list(find_batch_variables(data, infer="batches" in infer))
    if "depth" in infer:
        is_measured = ~X.columns.isin(preparation.covariates)
        variables += find_depth_variables(X.to_numpy(), is_measured, design, preparation.normalise)
    return adjust_design(design, variables)


def _score_test_cohort(
    model: PreparedModel, test: Dataset, positive: object, infer: Collection[str]
) -> tuple[ClassEvaluation, list[Diagnostic]]:
    if (y := test.y) is None:
        raise ValueError("The test cohort has no labels. Give them in `test.y`.")
    try:
        probabilities, matching = score_cohort(model, with_covariates(model, test))
        test = _find_groups(test, infer)
        groups: ArrayLike | None = test.groups
        weights: ArrayLike | None = test.weights
        if y.nunique() > 1:
            design, adjustments = _find_design(test, _as_float32(test.X), model.preparation_, infer)
            groups, weights = design.groups, balance_design(design).weights
        else:
            message = f"Every sample has the class {y.iloc[0]}, so the AUC is undefined."
            adjustments = [make_note("single_class", message, label=str(y.iloc[0]))]
        external = score_predictions(
            y, probabilities, positive, groups=groups, sample_weight=weights, class_priors=model.class_priors_
        )
    except ValueError as error:
        raise ValueError(f"Test cohort: {error}") from error
    return external, [
        replace(each, message=f"Test cohort: {each.message}", parameters=each.parameters | {"cohort": "test"})
        for each in [*test.diagnostics, *matching, *adjustments]
    ]
