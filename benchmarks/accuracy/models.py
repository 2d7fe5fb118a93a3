"""The models that the benchmark knows: name -> function(seed) -> estimator.

Runs are cached by name, so pass `--fresh` after changing a model.
"""

import forgecore
from benchmarks.accuracy.ablations import ABLATIONS
from benchmarks.accuracy.validation import MakeModel
from benchmarks.baselines import classifiers, r_models

MODELS: dict[str, MakeModel] = {
    "random-forest": classifiers.make_random_forest,
    "ridge": classifiers.make_ridge,
    "elastic-net": classifiers.make_elastic_net,
    "linear-svm": classifiers.make_linear_svm,
    "xgboost": classifiers.make_xgboost,
    "glmnet": r_models.make_glmnet,
    "ranger": r_models.make_ranger,
    "native-ridge": lambda seed: forgecore.ElasticNetClassifier(0, random_state=seed),
    "native-elastic-net": lambda seed: forgecore.ElasticNetClassifier(random_state=seed),
    "native-lasso": lambda seed: forgecore.ElasticNetClassifier(1, random_state=seed),
    "forgenet": lambda seed: forgecore.ForgeNetClassifier(random_state=seed),
    "gedfn": lambda seed: forgecore.GEDFNClassifier(random_state=seed),
    "forgenet-published": lambda seed: forgecore.ForgeNetClassifier.as_published(random_state=seed),
    "cfnforest": lambda seed: forgecore.CFNForestClassifier(random_state=seed),
    "cfnforest-published": lambda seed: forgecore.CFNForestClassifier.as_published(random_state=seed),
    "neural-tree": lambda seed: forgecore.FlexibleNeuralTreeClassifier(random_state=seed),
    **ABLATIONS,
}
