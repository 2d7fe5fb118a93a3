"""A model's probabilities and reasons for a cohort that has been matched, prepared and checked."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from forgecore.arrays import Floats
from forgecore.diagnostics import Diagnostic, get_messages
from forgecore.formatting import format_list
from forgecore.study.cohort.feature_checks import (
    check_absent_features,
    check_absent_reads,
    check_constant_features,
    check_empty_libraries,
    check_missing_values,
    check_out_of_range_features,
)
from forgecore.study.cohort.matching import feature_names, find_empty_columns, match_names
from forgecore.study.cohort.reasons import format_top_reasons
from forgecore.study.cohort.scale_change import TrainingStatistics
from forgecore.study.cohort.scale_checks import (
    check_covariates,
    check_scale,
    check_units,
    find_constant_columns,
    find_out_of_range_columns,
)
from forgecore.study.preparation import PreparedModel
from forgecore.study.preparation.transformer import take_columns

_ASSUMED_RANGE_DEVIATIONS = 6  # on each side of the mean, for a model that stores no range


def predict_cohort(model: BaseEstimator, X: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Class probabilities (samples × classes), and notes on the matching.

    The order of `X`'s columns is free, and extra ones are ignored. Raises ValueError if important features are absent,
    or if the values are on another scale than in training.
    """
    probabilities, diagnostics = score_cohort(model, X)
    return probabilities, get_messages(diagnostics)


def score_cohort(model: BaseEstimator, X: pd.DataFrame) -> tuple[pd.DataFrame, list[Diagnostic]]:
    """`predict_cohort`, with its notes as diagnostics."""
    inputs, diagnostics = _prepare_inputs(model, X)
    return _predict_inputs(model, inputs)[0], diagnostics


def explain_cohort(model: BaseEstimator, X: pd.DataFrame, top: int = 5) -> pd.Series:
    """For each sample, the `top` features that contribute most to its predicted class, as "ESR1 low (+0.82); ...".

    The number is what the feature adds to the log-odds of that class. Features are matched as in `predict_cohort`.
    """
    inputs, _ = _prepare_inputs(model, X)
    if not (statistics := _get_training_statistics(model)):
        raise ValueError("This model keeps no training values to compare a sample with. Train it as a PreparedModel.")
    reference = pd.DataFrame([_get_reference_sample(statistics, inputs.shape[1])], columns=inputs.columns)
    return format_top_reasons(
        _get_classifier(model),
        _correct_inputs(model, inputs),
        _predict_inputs(model, inputs)[1],
        _correct_inputs(model, reference).to_numpy()[0],
        top,
    )


def _get_classifier(model: BaseEstimator) -> Any:
    return model.model_ if isinstance(model, PreparedModel) else model


def _predict_inputs(model: BaseEstimator, inputs: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """The probabilities and the calls for prepared `inputs`."""
    probabilities = _get_classifier(model).predict_proba(_correct_inputs(model, inputs))
    table = pd.DataFrame(probabilities, inputs.index, model.classes_)
    return table, model.decide(table) if isinstance(model, PreparedModel) else table.idxmax(axis=1)


def _correct_inputs(model: BaseEstimator, inputs: pd.DataFrame) -> pd.DataFrame:
    return model.correct(inputs) if isinstance(model, PreparedModel) else inputs


def _get_training_statistics(model: BaseEstimator) -> TrainingStatistics | None:
    """The stored statistics of the classifier's training input."""
    if isinstance(model, PreparedModel):
        preparation = model.preparation_
        columns = np.arange(preparation.kept_.size)
        return TrainingStatistics(
            columns, preparation.medians_, preparation.deviations_, preparation.lowest_, preparation.highest_
        )
    if scaler := getattr(model, "scaler_", None):
        mean, margin = scaler.mean, _ASSUMED_RANGE_DEVIATIONS * scaler.deviation
        return TrainingStatistics(
            scaler.columns, mean, scaler.deviation, mean - margin, mean + margin, is_centre_median=False
        )
    return None


def _get_reference_sample(statistics: TrainingStatistics | None, column_count: int) -> Floats:
    """Each column's training centre, or 0 where the model stores none."""
    reference = np.zeros(column_count, np.float32)
    if statistics:
        reference[statistics.columns] = statistics.centre
    return reference


def _prepare_inputs(model: BaseEstimator, X: pd.DataFrame) -> tuple[pd.DataFrame, list[Diagnostic]]:
    """`X` matched, prepared and checked, before the model's batch correction."""
    names, statistics = pd.Index(feature_names(model)), _get_training_statistics(model)
    source_columns, diagnostics = match_names(names, X.columns)
    if (source_columns < 0).all():
        raise ValueError(
            f"The matrix has none of the model's features. The model has {format_list(names, 3)}, and the matrix has "
            f"{format_list(X.columns, 3)}. Use one kind of identifier for both."
        )
    values = take_columns(X.to_numpy(np.float32, copy=True), source_columns)
    values[:, source_columns < 0] = np.nan
    is_absent = (source_columns < 0) | find_empty_columns(values)
    is_missing = np.isnan(values)
    is_missing[:, is_absent] = False
    importance = np.asarray(getattr(model, "feature_importances_", np.ones(names.size)), float)
    importance = importance / (importance.sum() or 1)
    errors = check_absent_features(names, is_absent, importance, diagnostics, can_impute=statistics is not None)

    if isinstance(model, PreparedModel):
        preparation, kept = model.preparation_, model.preparation_.kept_
        errors = errors or check_absent_reads(preparation, names, is_absent)
        if not errors and (errors := check_empty_libraries(preparation, X.index, values)):
            raise ValueError(errors[0])
        if is_missing.any():
            errors += check_missing_values(X.index, is_missing[:, kept], importance[kept], diagnostics)
        unit_errors = check_units(preparation, values)
        values = preparation._transform(pd.DataFrame(values, columns=names, copy=False), is_absent).to_numpy()
        names, is_absent, importance = names[kept], is_absent[kept], importance[kept]
        is_missing, is_measured = is_missing[:, kept], preparation.measured_[kept]
        if statistics and not unit_errors:
            constant_columns = find_constant_columns(statistics, values, is_measured & ~is_absent)
            errors += check_constant_features(names, constant_columns, importance)
    else:
        unit_errors, is_measured, is_used = [], np.ones(names.size, bool), importance > 0
        if statistics:
            is_used[statistics.columns] = True
        if (incomplete_names := names[is_used & (is_missing | np.isinf(values)).any(axis=0)]).size:
            raise ValueError(
                f"There are missing values, in {format_list(incomplete_names)}, and this model was saved without a "
                "preparation that could impute them. Impute them, or train it as a PreparedModel."
            )
        np.copyto(values, _get_reference_sample(statistics, names.size), where=~np.isfinite(values))

    inputs = pd.DataFrame(values, X.index, names, copy=False)
    if statistics:
        is_observed = ~is_missing & ~is_absent & is_measured
        errors += (
            unit_errors
            or check_scale(statistics, inputs, is_observed, importance, partial(_predict_inputs, model))
            + check_covariates(statistics, inputs, ~is_absent & ~is_measured)
            or check_out_of_range_features(names, find_out_of_range_columns(statistics, values), importance)
        )
    if errors:
        raise ValueError(" ".join(errors))
    return inputs, diagnostics
