"""Checks that a model's saved state has the declared types and consistent dimensions."""

from dataclasses import is_dataclass
from numbers import Integral, Real
from types import UnionType
from typing import Any, Literal, TypeAliasType, get_args, get_origin

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from forgecore import _core, limits
from forgecore.model_file.schema import OPTIONAL_FIELDS, get_field_types, is_saved_class
from forgecore.models.classifier import fitted_state
from forgecore.models.fnt.cascade import GRAMMARS

_MAX_CODE_POINT = 0x10FFFF
_MAX_IMPUTER_RANK = 32  # imputing allocates its square for each predictor


def check_state(part: Any, estimator: Any = None) -> None:
    """Raise `ValueError` if `part`, or a saved object in it, is invalid. `estimator` is the one that holds `part`."""
    cls: type = type(part)
    if isinstance(part, list):
        for item in part:
            check_state(item, estimator)
    elif is_saved_class(cls):
        state, types = vars(part) if is_dataclass(part) else fitted_state(part), get_field_types(cls)
        for name in state | types:
            is_valid = (
                name in types and _has_type(state[name], types[name]) if name in state else name in OPTIONAL_FIELDS
            )
            _require(part, name, is_valid)
        if isinstance(part, BaseEstimator):
            estimator = part
        if "n_features_in_" in state:
            _check_estimator_arrays(part)
        for value in state.values():
            check_state(value, estimator)
        _check_part_arrays(part, estimator)


def _has_type(value: Any, annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, TypeAliasType):
        return _has_type(value, annotation.__value__)
    if origin is UnionType:
        return any(_has_type(value, option) for option in arguments)
    if origin is Literal:
        return isinstance(value, str) and value in arguments
    if origin is list:
        return isinstance(value, list) and all(_has_type(item, arguments[0]) for item in value)
    if origin is NDArray:
        return isinstance(value, np.ndarray) and (arguments[0] in (Any, np.void) or value.dtype == arguments[0])
    if annotation in (int, float) and isinstance(value, Integral):
        return abs(int(value)) < 2**63  # JSON integers are unbounded
    return annotation is Any or isinstance(value, Real if annotation is float else origin or annotation)


def _check_estimator_arrays(estimator: Any) -> None:
    feature_count = estimator.n_features_in_
    _require(estimator, "n_features_in_", type(feature_count) is int and 0 < feature_count <= limits.FEATURES)
    _check_names(estimator, "feature_names_in_", feature_count)
    _check_shape(estimator, (feature_count,), "feature_importances_", "weight_importances_", "measured_")
    if hasattr(estimator, "classes_"):
        _require(estimator, "classes_", _are_class_labels(estimator.classes_))
        class_count = estimator.classes_.size
        _check_shape(estimator, (class_count, feature_count), "feature_directions_")
        _check_shape(estimator, (class_count, None), "code_")
        _check_shape(estimator, (None, class_count), "oob_decision_function_")
        _check_shape(estimator, (None,), "loss_curve_")


def _check_part_arrays(part: Any, estimator: Any) -> None:
    """The native core checks the arrays that it receives, so `load`'s trial prediction covers trees and networks."""
    feature_count = getattr(estimator, "n_features_in_", limits.FEATURES)
    match type(part).__name__:
        case "ZScores" | "NormalScores":
            _check_indices(part, "columns", feature_count)
            _check_shape(part, part.columns.shape, "mean", "deviation")
        case "ElasticNetClassifier":
            output_count = 1 if part.classes_.size == 2 else part.classes_.size
            _check_shape(part, (output_count, feature_count), "coef_")
            _check_shape(part, (output_count,), "intercept_")
        case "FeatureGraph":
            _check_indices(part, "vertices", feature_count)
            _check_names(part, "names", part.vertices.size)
            _check_shape(part, part.vertices.shape * 2, "adjacency")
            _require(part, "adjacency", part.adjacency.dtype == np.int64)
        case "Calibration" | "Stack":
            _check_shape(part, estimator.classes_.shape, "intercept")
            _check_shape(part, (len(getattr(part, "members", ())),), "weights")
        case "NetworkEnsemble":
            _require(part, "inputs", all(_are_sorted_indices(inputs, feature_count) for inputs in part.inputs))
        case "LinearMember":
            _check_indices(part, "columns", feature_count)
            _check_pairs(part, feature_count)
            _check_shape(part, (part.columns.size + len(part.pairs), estimator.classes_.size), "coefficients")
            _check_shape(part, estimator.classes_.shape, "intercept")
        case "Interactions":
            _check_pairs(part, feature_count)
            _check_shape(part, part.pairs.shape[:1], "gains", "p_values")
        case "Network":
            for name, array in ("source", part.source), ("target", part.target), ("parameters", part.parameters[0]):
                _require(part, name, array.ndim == 1)
        case "NeuralTrees":
            _require(part, "nodes", part.nodes.dtype == _core.NODE and part.nodes.ndim == 1)
        case "Cascade":
            _check_shape(part, (estimator.classes_.size, None), "code")
            # A prediction allocates this many outputs a layer, so the file must hold a tree for each.
            output_count = len(GRAMMARS) * part.code.shape[1]
            _require(
                part, "layers", all(0 < output_count <= np.sum(layer.nodes["depth"] == 0) for layer in part.layers)
            )
        case "Preparation":
            _check_indices(part, "kept_", feature_count)
            _check_shape(part, part.kept_.shape, "lowest_", "medians_", "highest_", "deviations_")
            _require(part, "covariates", all(isinstance(name, str) for name in part.covariates))
        case "LibrarySizeScaler":
            _check_shape(part, (estimator.measured_.sum(),), "read_fractions")
        case "RatioReference":
            _require(part, "columns", _are_sorted_indices(np.sort(part.columns), estimator.measured_.sum()))
            _check_indices(part, "pool_starts", part.columns.size)
            _require(part, "pool_starts", part.pool_starts[:1].tolist() == [0])
            _check_shape(part, part.columns.shape, "fractions")
        case "CensoredImputer":
            _check_indices(part, "columns", estimator.kept_.size)
            _check_shape(part, part.columns.shape, "mean", "offset")
        case "LimitImputer":
            _check_indices(part, "columns", estimator.kept_.size)
            _check_shape(part, part.columns.shape, "lower", "upper")
        case "LowRankImputer":
            _check_indices(part, "columns", estimator.kept_.size)
            _check_indices(part, "predictors", part.columns.size)
            _check_shape(part, part.columns.shape, "mean", "deviation")
            _check_shape(part, (part.columns.size, None), "loadings")
            _require(part, "loadings", 0 < part.loadings.shape[1] <= _MAX_IMPUTER_RANK)
        case "ConfounderCorrection":
            _check_indices(part, "columns", estimator.preparation_.kept_.size)
            _check_shape(part, part.columns.shape, "mean")
            _check_shape(part, (len(part.effects), part.columns.size), "effects", "projection")
        case "KnnImputer":
            _check_indices(part, "columns", estimator.kept_.size)
            _check_indices(part, "distance_columns", part.columns.size)
            _check_shape(part, (None, part.columns.size), "donors")
            _check_shape(part, part.distance_columns.shape, "distance_scales")


def _require(part: Any, name: str, is_valid: bool) -> None:
    if not is_valid:
        raise ValueError(f"{type(part).__name__}.{name} is not valid")


def _check_shape(part: Any, expected: tuple[int | None, ...], *names: str) -> None:
    """Check those of `names` that `part` has. None in `expected` matches any size."""
    for name in filter(vars(part).__contains__, names):
        shape = getattr(part, name).shape
        is_valid = len(shape) == len(expected) and all(b in (None, a) for a, b in zip(shape, expected, strict=True))
        _require(part, name, is_valid)


def _check_indices(part: Any, name: str, size: int) -> None:
    _require(part, name, _are_sorted_indices(getattr(part, name), size))


def _check_pairs(part: Any, size: int) -> None:
    _check_shape(part, (None, 2), "pairs")
    _require(part, "pairs", bool(((part.pairs >= 0) & (part.pairs < size)).all()))


def _check_names(part: Any, name: str, count: int) -> None:
    if (names := getattr(part, name, None)) is not None:
        _require(part, name, names.shape == (count,) and _are_strings(names))


def _are_sorted_indices(values: NDArray[Any], size: int) -> bool:
    return values.ndim == 1 and bool((values[1:] > values[:-1]).all() and ((values >= 0) & (values < size)).all())


def _are_strings(values: NDArray[Any]) -> bool:
    return values.dtype == object and all(issubclass(cls, str) for cls in set(map(type, values)))


def _are_class_labels(values: NDArray[Any]) -> bool:
    if values.ndim != 1 or not 2 <= values.size <= limits.CLASSES:
        return False
    if values.dtype.kind == "U":
        code_points = np.frombuffer(values.astype(values.dtype.newbyteorder("=")), np.uint32)
        if (code_points > _MAX_CODE_POINT).any():
            return False
    return (values.dtype.kind in "biufUTmM" or _are_strings(values)) and np.unique(values).size == values.size
