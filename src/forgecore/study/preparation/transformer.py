"""`Preparation`: normalise, drop and impute, in that order."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from forgecore import _core
from forgecore.arrays import Doubles, Flags, Floats, Indices
from forgecore.diagnostics import Diagnostic, get_messages, make_note
from forgecore.formatting import format_count, format_list
from forgecore.models.scaling import compute_range_and_median
from forgecore.study.frames import with_pandas_names
from forgecore.study.preparation.censoring import CensoredImputer, LimitImputer
from forgecore.study.preparation.filters import FilterMasks, compute_filter_masks
from forgecore.study.preparation.imputation import LowRankImputer, mask_infinite
from forgecore.study.preparation.knn_imputation import KnnImputer
from forgecore.study.preparation.library_size import LibrarySizeScaler
from forgecore.study.preparation.value_profile import ValueProfile, are_zeros_missing


class Preparation(TransformerMixin, BaseEstimator):
    """Normalise the values, drop uninformative features, and impute missing values. No sample is dropped.

    NaN is a missing value, -inf a value below a detection limit, and +inf one above a quantification limit.
    The output is float32. A DataFrame gives a DataFrame, and an array an array, unless `set_output` or scikit-learn's
    `transform_output` setting selects a container.

    Parameters
    ----------
    normalise
        "counts" scales by library size (the median of ratios) and takes log2(1 + x); "log" takes only the log; "none"
        does neither; "auto" chooses from the training rows.
    max_zeros
        drop features that are zero in a larger fraction of the samples. None keeps on/off markers.
    max_missing
        drop features that are missing in a larger fraction of the samples. None is 0.5, but keeps the features whose
        missing values are below a detection limit, such as a protein that only one class has.
    covariates
        names of the columns that are not measurements. They are never normalised.

    Attributes
    ----------
    normalise_
        "counts", "log" or "none".
    zeros_are_missing_
        whether the measurements are intensities in which 0 means "not quantified".
    kept_
        the indices of the input columns in the output.
    lowest_, medians_, highest_, deviations_
        of the prepared training values. The first three are means of the 3 lowest, central and highest values.
    neighbours_
        the imputer of a model from a format-1 file, which holds training values. None for any other model.
    diagnostics_
        what was chosen and dropped.
    notes_
        the messages of `diagnostics_`.
    """

    n_features_in_: int
    feature_names_in_: NDArray[Any]
    measured_: Flags
    profile_: ValueProfile
    normalise_: str
    library_: LibrarySizeScaler | None
    zeros_are_missing_: bool
    kept_: Indices
    limit_imputer_: LimitImputer | None
    censored_imputer_: CensoredImputer | None
    low_rank_imputer_: LowRankImputer | None
    neighbours_: KnnImputer | None
    lowest_: Floats
    medians_: Floats
    highest_: Floats
    deviations_: Doubles
    diagnostics_: list[Diagnostic]

    def __init__(
        self,
        normalise: str = "auto",
        max_zeros: float | None = None,
        max_missing: float | None = None,
        covariates: Sequence[str] = (),
    ) -> None:
        self.normalise = normalise
        self.max_zeros = max_zeros
        self.max_missing = max_missing
        self.covariates = covariates

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self._fit_transform(X)
        return self

    def fit_transform(self, X: ArrayLike, y: object = None) -> Any:
        return self._fit_transform(X)

    def transform(self, X: ArrayLike) -> Any:
        """Prepare new samples, each independently of the others. They must have the training columns, in order."""
        return self._transform(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        check_is_fitted(self, "medians_")
        names = self._get_input_names() if input_features is None else np.asarray(input_features, object)
        if len(names) != self.n_features_in_:
            raise ValueError(
                f"input_features should have length equal to the number of features ({self.n_features_in_}), "
                f"got {len(names)}."
            )
        if input_features is not None and not np.array_equal(names, getattr(self, "feature_names_in_", names)):
            raise ValueError("input_features is not equal to feature_names_in_.")
        return names[self.kept_]

    @property
    def notes_(self) -> list[str]:
        return get_messages(self.diagnostics_)

    # scikit-learn converts the results of `fit_transform` and `transform` to the configured container. Code in this
    # package calls the next two methods instead, which always return pandas for a DataFrame and NumPy for an array.

    def _fit_transform(self, X: ArrayLike) -> Any:
        self._check_parameters()
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.pop("medians_", None)
        values = _convert_to_floats(X := with_pandas_names(X))
        if len(values) == 1:
            raise ValueError("There is only one sample, so no feature varies.")
        self.n_features_in_ = values.shape[1]
        if (names := _get_column_names(X)) is not None:
            self.feature_names_in_ = names
        self.diagnostics_ = []
        self._fit_normalisation(values)
        raw_values, values = values, self._mask_missing_zeros(values)
        masks = self._fit_filters(values, raw_values)
        prepared = self._normalise_kept_columns(values)
        self.limit_imputer_ = self.censored_imputer_ = self.low_rank_imputer_ = self.neighbours_ = None
        if not np.isfinite(prepared).all():
            prepared = values.copy() if prepared is values else prepared
            self._fit_imputation(prepared, masks)
        columns = np.arange(self.kept_.size)
        self.deviations_ = _core.column_moments(prepared, columns, 1)[1]
        self.lowest_, self.medians_, self.highest_ = compute_range_and_median(prepared)
        return self._wrap_output(X, prepared)

    def _transform(self, X: ArrayLike, is_absent: Flags | None = None) -> Any:
        """`is_absent` marks the input columns that the cohort did not measure. They are imputed as typical values."""
        check_is_fitted(self, "medians_")
        values = _convert_to_floats(X := with_pandas_names(X))
        if values.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {values.shape[1]} features, but Preparation is expecting {self.n_features_in_} features as "
                "input. forgecore.predict_cohort matches features by name."
            )
        names, expected_names = _get_column_names(X), getattr(self, "feature_names_in_", None)
        if names is not None and expected_names is not None and np.any(names != expected_names):
            raise ValueError(
                f"X must have the {format_count(self.n_features_in_, 'feature')} of training, in their order. "
                "forgecore.predict_cohort matches features by name."
            )
        prepared = self._normalise_kept_columns(self._mask_missing_zeros(values))
        if not np.isfinite(prepared).all():
            prepared = prepared.copy()
            self._impute_limits(prepared)
            if self.censored_imputer_:
                self.censored_imputer_.impute_in_place(prepared, None if is_absent is None else is_absent[self.kept_])
            if imputer := self.low_rank_imputer_ or self.neighbours_:
                imputer.impute_in_place(prepared)
            np.copyto(prepared, self.medians_, where=np.isnan(prepared))
        return self._wrap_output(X, prepared)

    def _check_parameters(self) -> None:
        if self.normalise not in ("auto", "counts", "log", "none"):
            raise ValueError(f"`normalise` must be auto, counts, log or none, not {self.normalise!r}.")
        for name, fraction in ("max_zeros", self.max_zeros or 0), ("max_missing", self.max_missing or 0):
            if not 0 <= fraction <= 1:
                raise ValueError(f"`{name}` must be a fraction from 0 to 1, such as 0.1 for 10%, not {fraction:g}.")

    def _fit_normalisation(self, values: Floats) -> None:
        self.measured_ = np.ones(values.shape[1], bool)
        if len(self.covariates):
            self.measured_ = ~pd.Index(self._get_input_names()).isin(self.covariates)
            if absent := sorted(set(self.covariates) - set(self._get_input_names()[~self.measured_])):
                raise ValueError(f"`covariates` names {format_list(absent)}, but X has no such column.")
        measurements = self._select_measurements(values)
        self.profile_ = ValueProfile.from_values(measurements)
        self.normalise_ = self.profile_.suggested_normalisation if self.normalise == "auto" else self.normalise
        if self.normalise_ != "none" and self.profile_.minimum < 0:
            raise ValueError(
                f"`normalise={self.normalise!r}` needs values of 0 or more, but the minimum is "
                f"{self.profile_.minimum:.3g}. If they are already on a log scale, use `normalise='none'`."
            )
        self.library_ = LibrarySizeScaler.fit(mask_infinite(measurements)) if self.normalise_ == "counts" else None
        self.diagnostics_.append(self._describe_normalisation())
        self.zeros_are_missing_ = self.library_ is None and are_zeros_missing(measurements, self.profile_)
        if self.zeros_are_missing_ and (zero_count := int(np.count_nonzero(measurements == 0))):
            message = f"The values look like intensities, so 0 counts as missing ({format_count(zero_count, 'value')})."
            self.diagnostics_.append(make_note("zeros_read_as_missing", message, count=zero_count))

    def _mask_missing_zeros(self, values: Floats) -> Floats:
        """Returns `values` itself if none of its zeros is a missing value."""
        if self.zeros_are_missing_ and (is_missing := (values == 0) & self.measured_).any():
            return np.where(is_missing, np.nan, values)
        return values

    def _describe_normalisation(self) -> Diagnostic:
        if self.library_:
            finding = "look like raw counts"
            action = (
                f"scaled each sample to a library size of {self.library_.target_size:,.0f} by the median of ratios "
                "and took log2(1 + x)"
            )
        elif self.normalise_ == "log":
            finding, action = "are skewed and not on a log scale", "took log2(1 + x) of every value"
        else:
            finding, action = "look normalised already", "kept their scale"
        is_automatic = self.normalise == "auto"
        message = (
            f"The values {finding}, so the preparation {action} (`normalise={self.normalise_!r}`)."
            if is_automatic
            else f"As asked, the preparation {action}."
        )
        return make_note("normalisation_chosen", message, normalise=self.normalise_, is_automatic=is_automatic)

    def _fit_filters(self, values: Floats, raw_values: Floats) -> FilterMasks:
        """Set `kept_`. The returned masks are over the input columns."""
        masks = compute_filter_masks(
            values,
            self.measured_,
            raw_values,
            are_counts=self.library_ is not None,
            max_zeros=self.max_zeros,
            max_missing=self.max_missing,
        )
        self.kept_ = np.flatnonzero(masks.kept)
        notes = []
        for reason, mask in masks.dropped.items():
            count = int(mask.sum())
            message = (
                f"Dropped {format_count(count, 'feature')} as {reason}: {format_list(self._get_input_names()[mask])}."
            )
            notes.append(make_note("features_dropped", message, feature_count=count, reason=reason))
        if not self.kept_.size:
            raise ValueError("No feature is left to learn from. " + " ".join(get_messages(notes)))
        self.diagnostics_ += notes
        return masks

    def _fit_imputation(self, prepared: Floats, masks: FilterMasks) -> None:
        """Set the imputers, and impute `prepared` in place."""
        missing_count = _count_missing_values(prepared)
        limit_counts = np.isinf(prepared).sum(axis=0)
        if limit_counts.any():
            self.limit_imputer_ = LimitImputer.fit(prepared, np.flatnonzero(limit_counts))
        if missing_count and (censored_columns := np.flatnonzero(masks.is_censored[self.kept_])).size:
            self.censored_imputer_ = CensoredImputer.fit(prepared, censored_columns)
            self.censored_imputer_.impute_in_place(prepared)
        if self.limit_imputer_:  # last, so that both imputers are fitted to the measured values only
            self.limit_imputer_.impute_in_place(prepared)
        random_count = _count_missing_values(prepared)
        if missing_count:
            self.low_rank_imputer_ = LowRankImputer.fit(prepared, np.flatnonzero(masks.has_missing[self.kept_]))
            if random_count:
                self.low_rank_imputer_.impute_in_place(prepared)
        undetected_count, limit_count = missing_count - random_count, int(limit_counts.sum())
        missing_count, censored_count = missing_count + limit_count, undetected_count + limit_count
        methods = {
            "outside the feature's observed range, as beyond a limit": limit_count,
            "below the feature's observed range, as undetected": undetected_count,
            "from the sample's other features, as missing at random": random_count,
        }
        details = "; ".join(f"{count:,} {method}" for method, count in methods.items() if count)
        message = f"Imputed {format_count(missing_count, 'missing value')}, separately in each fold: {details}."
        self.diagnostics_.append(
            make_note("training_values_imputed", message, missing_count=missing_count, censored_count=censored_count)
        )

    def _impute_limits(self, prepared: Floats) -> None:
        """Replace ±inf in place. In a column that had none in training, it goes one deviation past the range."""
        if self.limit_imputer_:
            self.limit_imputer_.impute_in_place(prepared)
        columns = np.flatnonzero(np.isinf(prepared).any(axis=0))
        margins = self.deviations_[columns]
        LimitImputer(columns, self.lowest_[columns] - margins, self.highest_[columns] + margins).impute_in_place(
            prepared
        )

    def _select_measurements(self, values: Floats) -> Floats:
        """A view without a copy if the covariates are the last columns, as they usually are."""
        measured_count = np.count_nonzero(self.measured_)
        return values[:, :measured_count] if self.measured_[:measured_count].all() else values[:, self.measured_]

    def _normalise_kept_columns(self, values: Floats) -> Floats:
        """Returns `values` itself if no column is dropped or changed."""
        kept = take_columns(values, self.kept_)
        if self.normalise_ == "none":
            return kept
        covariates = np.flatnonzero(~self.measured_[self.kept_])
        is_below_limit = kept == -np.inf
        result: Floats = np.maximum(kept, 0, out=None if kept is values else kept)
        if self.library_:
            result *= self.library_.compute_factors(mask_infinite(self._select_measurements(values)))[:, None]
        result += 1
        np.log2(result, out=result)
        result[is_below_limit] = -np.inf
        result[:, covariates] = values[:, self.kept_[covariates]]
        return result

    def _get_input_names(self) -> NDArray[Any]:
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_
        return np.arange(self.n_features_in_).astype(str).astype(object)

    def _wrap_output(self, X: ArrayLike, prepared: Floats) -> Any:
        if not isinstance(X, pd.DataFrame):
            return prepared
        return pd.DataFrame(prepared, X.index, pd.Index(self._get_input_names()[self.kept_], object), copy=False)

    def _saved_parameters(self) -> dict[str, Any]:
        return {**self.get_params(), "covariates": tuple(self.covariates)}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def take_columns(values: Floats, columns: Indices) -> Floats:
    """`values[:, columns]` in the memory order of `values`, which is faster; for all columns, `values` itself."""
    if np.array_equal(columns, np.arange(values.shape[1])):
        return values
    return values.take(columns, axis=1) if values.flags.c_contiguous else values[:, columns]


def _count_missing_values(values: Floats) -> int:
    return int(np.count_nonzero(np.isnan(values)))


def _get_column_names(X: ArrayLike) -> NDArray[Any] | None:
    return X.columns.to_numpy(object) if isinstance(X, pd.DataFrame) and X.columns.inferred_type == "string" else None


def _convert_to_floats(X: ArrayLike) -> Floats:
    with np.errstate(over="ignore"):
        # scikit-learn would validate a DataFrame column by column.
        array = X.to_numpy(np.float32) if isinstance(X, pd.DataFrame) else X
        values: Floats = np.require(check_array(array, dtype=np.float32, ensure_all_finite=False), requirements="A")
    return values
