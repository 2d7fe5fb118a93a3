"""The standard classifiers that a model has to beat."""

from typing import Any

from forgecore.models.forest import ForestClassifier
from forgecore.models.linear.elastic_net import ElasticNetClassifier


def baseline_models() -> dict[str, Any]:
    """Fresh, unseeded estimators by name."""
    return {"random forest": ForestClassifier(500), "logistic regression": ElasticNetClassifier(l1_ratio=0)}
