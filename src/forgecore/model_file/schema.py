"""The only classes that a model file may name, and the types of their saved fields.

To save a new class, add it to `SAVED_CLASSES`. A dataclass saves its fields, and an estimator its parameters and fitted
attributes. Their types come from the class's annotations, or from `_FITTED_TYPES`. If a prediction would not detect a
wrong shape or index in a new array, check it in `validation.py`.

After any change to the saved state of a released format, add a migration to `migrations.py`. In either case, run
`python tests/fixtures/make_models.py`.
"""

from dataclasses import fields, is_dataclass
from functools import cache
from importlib import import_module
from typing import Any, get_type_hints

from numpy.typing import NDArray
from sklearn.base import TransformerMixin

from forgecore.arrays import Doubles, Flags, Floats
from forgecore.graph.feature_graph import FeatureGraph
from forgecore.graph.known import GraphMatch
from forgecore.models.calibration import Calibration
from forgecore.models.classifier import Classifier
from forgecore.models.fnt.cascade import Cascade
from forgecore.models.fnt.trees import NeuralTrees
from forgecore.models.forest import Trees
from forgecore.models.scaling import Scaler
from forgecore.models.stack import Stack

SAVED_CLASSES = {
    "Calibration": "models.calibration",
    "Cascade": "models.fnt.cascade",
    "CensoredImputer": "study.preparation.censoring",
    "CFNForestClassifier": "models.fnt.cfnforest",
    "ConfounderCorrection": "study.preparation.correction",
    "Diagnostic": "diagnostics",
    "ElasticNetClassifier": "models.linear.elastic_net",
    "FeatureGraph": "graph.feature_graph",
    "FlexibleNeuralTreeClassifier": "models.fnt.group",
    "ForestClassifier": "models.forest",
    "ForgeNetClassifier": "models.masked.forgenet",
    "GEDFNClassifier": "models.masked.gedfn",
    "GraphMatch": "graph.known",
    "Interactions": "models.members.sparse",
    "KnnImputer": "study.preparation.knn_imputation",
    "LibrarySizeScaler": "study.preparation.library_size",
    "LimitImputer": "study.preparation.censoring",
    "LowRankImputer": "study.preparation.imputation",
    "LinearMember": "models.members.linear",
    "LinearSupplement": "models.members.supplement",
    "Network": "models.masked.network",
    "NetworkEnsemble": "models.masked.ensemble",
    "NeuralTrees": "models.fnt.trees",
    "NormalScores": "models.scaling",
    "Preparation": "study.preparation.transformer",
    "PreparedModel": "study.preparation.prepared_model",
    "RatioReference": "study.preparation.library_size",
    "Search": "models.fnt.search",
    "Stack": "models.stack",
    "Trees": "models.forest",
    "ValueProfile": "study.preparation.value_profile",
    "ZScores": "models.scaling",
}
"""Each class's module. `study` imports this package, so the classes are imported on first use."""

# Subclasses inherit these entries.
_FITTED_TYPES: dict[str, dict[str, Any]] = {
    "Classifier": {"feature_names_in_": NDArray[Any], "feature_importances_": Doubles},
    "ForestClassifier": {"trees_": Trees, "oob_decision_function_": Doubles, "oob_score_": Any},
    "MaskedClassifier": {
        "scaler_": Scaler,
        "graph_": FeatureGraph,
        "graph_match_": GraphMatch,
        "stack_": Stack,
        "loss_curve_": Doubles,
        "weight_importances_": Doubles,
        "feature_directions_": Floats,
    },
    "ForgeNetClassifier": {"known_graph_": FeatureGraph},
    "CFNForestClassifier": {
        "scaler_": Scaler,
        "cascade_": Cascade,
        "calibration_": Calibration,
        "history_": list[dict[str, float]],
    },
    "FlexibleNeuralTreeClassifier": {"scaler_": Scaler, "trees_": NeuralTrees, "code_": Flags},
    "PreparedModel": {"preparation_": TransformerMixin, "model_": Classifier},
}

OPTIONAL_FIELDS = {"feature_names_in_", "graph_match_", "known_graph_", "oob_decision_function_", "oob_score_"}
"""The fitted attributes that some fits do not set."""

UNSAVED_FIELDS = {"oob_decision_function_"}
"""The fitted attributes that describe single training samples. `save` omits them."""


def import_saved_class(name: str) -> Any:
    return getattr(import_module(f"forgecore.{SAVED_CLASSES[name]}"), name)


def is_saved_class(cls: type) -> bool:
    return cls.__name__ in SAVED_CLASSES and cls is import_saved_class(cls.__name__)


@cache
def get_field_types(cls: type) -> dict[str, Any]:
    """The type of each field of a dataclass, or of each fitted attribute of an estimator."""
    types = get_type_hints(cls)
    if is_dataclass(cls):
        return {field.name: types[field.name] for field in fields(cls)}
    for base in reversed(cls.__mro__):
        types |= _FITTED_TYPES.get(base.__name__, {})
    return {name: annotation for name, annotation in types.items() if name.endswith("_")}
