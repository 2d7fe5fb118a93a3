"""How deeply each sample was measured: its total count, and its fraction of missing values."""

from collections.abc import Iterator

import numpy as np

from forgecore.arrays import Doubles, Flags, Floats, Indices
from forgecore.sampling import Design
from forgecore.study.confounding.variables import NumericVariable, Variable
from forgecore.study.preparation.imputation import mask_infinite
from forgecore.study.preparation.value_profile import ValueProfile, are_zeros_missing

_SAMPLED_COLUMNS = 4000
_MIN_DEPTH_RATIO = 1.1
_MIN_SLOPE = 0.5
_MIN_MISSING_DIFFERENCE = 0.02
_MARKER_MISSING_DIFFERENCE = 0.5  # a feature whose missing fraction differs more between strata is an on/off marker
_OVERRIDE = "remove 'depth' from `infer`"


def find_depth_variables(values: Floats, is_measured: Flags, design: Design, normalise: str) -> Iterator[Variable]:
    """Those whose means differ materially between the strata. `normalise` is as in `Preparation`."""
    columns = np.flatnonzero(is_measured)
    if not columns.size:
        return
    values = mask_infinite(values)  # a value beyond a limit is not measured
    sample, strata = values[:, columns[:: max(columns.size // _SAMPLED_COLUMNS, 1)]], design.outcome.strata
    profile = ValueProfile.from_values(sample)
    if normalise == "auto":
        normalise = profile.suggested_normalisation
    if normalise == "counts":
        depth = np.log(values.sum(axis=1, where=is_measured & (values > 0), dtype=np.float64) + 1)
        depth_means = _get_stratum_means(depth, strata)
        typical_means = _get_stratum_means(_compute_typical_level(sample), strata)
        # A few abundant markers also change the total, but only depth moves the typical feature with it.
        if np.ptp(depth_means) > np.log(_MIN_DEPTH_RATIO) and np.polyfit(depth_means, typical_means, 1)[0] > _MIN_SLOPE:
            yield NumericVariable("depth", "sequencing depth (the total count)", _OVERRIDE, depth)

    is_missing = np.isnan(sample)
    if normalise != "counts" and are_zeros_missing(sample, profile):
        is_missing |= sample == 0
    if is_missing.any():
        is_marker = np.ptp(_get_stratum_means(is_missing, strata), axis=0) > _MARKER_MISSING_DIFFERENCE
        # If most features look like markers, whole samples were measured differently.
        fraction = (is_missing if is_marker.mean() > 0.1 else is_missing[:, ~is_marker]).mean(axis=1)
        if np.ptp(_get_stratum_means(fraction, strata)) > _MIN_MISSING_DIFFERENCE:
            yield NumericVariable("missing_fraction", "each sample's fraction of missing values", _OVERRIDE, fraction)


def _compute_typical_level(counts: Floats) -> Doubles:
    """The log of each sample's mean ratio to the average sample, over the better expressed half of the features."""
    counts = np.fmax(counts, 0)
    means = counts.mean(axis=0)
    columns = np.flatnonzero((means > 0) & (means >= np.median(means)))
    return np.log((counts[:, columns] / means[columns]).mean(axis=1, dtype=np.float64) + 1e-3)


def _get_stratum_means(values: Doubles | Flags, strata: Indices) -> Doubles:
    return np.array([values[strata == stratum].mean(axis=0) for stratum in np.unique(strata)])
