"""A small, quick instance of each estimator, for the tests that all of them must pass."""

import pytest

from forgecore import (
    CFNForestClassifier,
    ElasticNetClassifier,
    FlexibleNeuralTreeClassifier,
    ForestClassifier,
    ForgeNetClassifier,
    GEDFNClassifier,
)

QUICK = {
    "elastic-net": lambda: ElasticNetClassifier(random_state=0),
    "forest": lambda: ForestClassifier(30, random_state=0),
    "forgenet": lambda: ForgeNetClassifier(n_estimators=20, n_networks=3, random_state=0),
    "forgenet-published": lambda: ForgeNetClassifier.as_published(
        n_estimators=40, epochs=20, learning_rate=1e-2, random_state=0
    ),
    "gedfn": lambda: GEDFNClassifier(n_estimators=20, n_networks=2, random_state=0),
    "gedfn-published": lambda: GEDFNClassifier.as_published(epochs=20, learning_rate=1e-2, random_state=0),
    "cfnforest": lambda: CFNForestClassifier(n_groups=8, max_layers=2, random_state=0),
    "cfnforest-published": lambda: CFNForestClassifier.as_published(n_groups=2, random_state=0),
    "neural-tree": lambda: FlexibleNeuralTreeClassifier(random_state=0),
}

each_estimator = pytest.mark.parametrize("make", QUICK.values(), ids=QUICK.keys())
