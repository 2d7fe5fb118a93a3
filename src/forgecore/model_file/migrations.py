"""Upgrades of a model file's JSON header from each older format to the next. The arrays stay as they are.

A migration is a function of one saved object, `(class_name, content) -> (class_name, content)`, where `content` holds
the encoded `arguments` and, for an estimator, the `fitted` attributes. It uses no class of this package.
"""

from collections.abc import Callable
from typing import Any

type Json = Any
type Migration = Callable[[str, Json], tuple[str, Json]]

_FORMAT_1_CLASS_NAMES = {
    "Committee": "NetworkEnsemble",
    "Library": "LibrarySizeScaler",
    "Neighbours": "KnnImputer",
    "Profile": "ValueProfile",
}
_FORMAT_1_FIELD_NAMES = {
    "Library": {"size": "target_size", "shares": "read_fractions"},
    "Neighbours": {"guides": "distance_columns", "units": "distance_scales"},
    "Profile": {"lowest": "minimum", "highest": "maximum", "whole_share": "integer_fraction"},
}


def _migrate_format_1(class_name: str, content: Json) -> tuple[str, Json]:
    fitted = content.get("fitted")
    if class_name == "Preparation":
        fitted |= dict.fromkeys(["limit_imputer_", "censored_imputer_", "low_rank_imputer_"])
        fitted["zeros_are_missing_"] = False
        fitted["diagnostics_"] = [
            _make_object("Diagnostic", code="preparation_note", severity="note", message=message)
            for message in fitted.pop("notes_")
        ]
    elif class_name == "PreparedModel":
        fitted |= {"correction_": None, "class_priors_": None}
    elif class_name == "CFNForestClassifier":
        content["arguments"]["linear_members"], fitted["supplement_"] = False, None
    elif class_name in ("ForgeNetClassifier", "GEDFNClassifier"):
        calibration = fitted.pop("calibration_")["Calibration"]["arguments"]
        weights = {"doubles": [calibration["slope"]]}
        members = [fitted.pop("committee_")]
        fitted["stack_"] = _make_object("Stack", members=members, weights=weights, intercept=calibration["intercept"])
        fitted["interactions_"] = fitted["network_calibration_"] = None
    field_names = _FORMAT_1_FIELD_NAMES.get(class_name, {})
    arguments = {field_names.get(name, name): value for name, value in content["arguments"].items()}
    return _FORMAT_1_CLASS_NAMES.get(class_name, class_name), content | {"arguments": arguments}


_MIGRATIONS: dict[int, Migration] = {1: _migrate_format_1}
"""By the format that each one reads."""

FORMAT_VERSION = max(_MIGRATIONS) + 1


def migrate_header(header: Json) -> Json:
    """The equivalent of `header` in the current format."""
    model = header["model"]
    for version in range(header["format"], FORMAT_VERSION):
        model = _map_objects(model, _MIGRATIONS[version])
    return header | {"format": FORMAT_VERSION, "model": model}


def _map_objects(value: Json, migration: Migration) -> Json:
    """A copy of `value` with `migration` applied to each saved object, innermost first."""
    if isinstance(value, list):
        return [item if type(item) is str else _map_objects(item, migration) for item in value]
    if not isinstance(value, dict):
        return value
    children = ((key, _map_objects(child, migration)) for key, child in value.items())
    return dict(
        migration(key, child) if isinstance(child, dict) and "arguments" in child else (key, child)
        for key, child in children
    )


def _make_object(class_name: str, **arguments: Json) -> Json:
    return {class_name: {"arguments": arguments}}
