"""Fast classifiers for omics data: forgeNet and CFNForest on a C++ core."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from forgecore.graph.adapters import feature_graph as feature_graph
    from forgecore.graph.feature_graph import FeatureGraph as FeatureGraph
    from forgecore.model_file import load as load
    from forgecore.model_file import save as save
    from forgecore.models.fnt.cfnforest import CFNForestClassifier as CFNForestClassifier
    from forgecore.models.fnt.group import FlexibleNeuralTreeClassifier as FlexibleNeuralTreeClassifier
    from forgecore.models.fnt.search import Search as Search
    from forgecore.models.forest import ForestClassifier as ForestClassifier
    from forgecore.models.linear.elastic_net import ElasticNetClassifier as ElasticNetClassifier
    from forgecore.models.masked.forgenet import ForgeNetClassifier as ForgeNetClassifier
    from forgecore.models.masked.gedfn import GEDFNClassifier as GEDFNClassifier
    from forgecore.simulation import Simulation as Simulation
    from forgecore.simulation import simulate as simulate
    from forgecore.study.analysis import Study as Study
    from forgecore.study.analysis import run_study as run_study
    from forgecore.study.cohort import explain_cohort as explain_cohort
    from forgecore.study.cohort import predict_cohort as predict_cohort
    from forgecore.study.dataset import Dataset as Dataset
    from forgecore.study.evaluation import evaluate as evaluate
    from forgecore.study.preparation import Preparation as Preparation
    from forgecore.study.preparation import PreparedModel as PreparedModel
    from forgecore.study.reading import read_dataset as read_dataset
    from forgecore.study.reading.graphs import read_graph as read_graph
    from forgecore.study.results import write_results as write_results

__version__ = "0.2.0"

# Each name is imported on first use, so the command line starts at once and the estimators never load the workflow.
_MODULE_OF = {
    "CFNForestClassifier": "models.fnt.cfnforest",
    "Dataset": "study.dataset",
    "ElasticNetClassifier": "models.linear.elastic_net",
    "FeatureGraph": "graph.feature_graph",
    "FlexibleNeuralTreeClassifier": "models.fnt.group",
    "ForestClassifier": "models.forest",
    "ForgeNetClassifier": "models.masked.forgenet",
    "GEDFNClassifier": "models.masked.gedfn",
    "Preparation": "study.preparation",
    "PreparedModel": "study.preparation",
    "Search": "models.fnt.search",
    "Simulation": "simulation",
    "Study": "study.analysis",
    "evaluate": "study.evaluation",
    "explain_cohort": "study.cohort",
    "feature_graph": "graph.adapters",
    "load": "model_file",
    "predict_cohort": "study.cohort",
    "read_dataset": "study.reading",
    "read_graph": "study.reading.graphs",
    "run_study": "study.analysis",
    "save": "model_file",
    "simulate": "simulation",
    "write_results": "study.results",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "torch":
        return import_module("forgecore.torch")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'forgecore' has no attribute {name!r}")
    return getattr(import_module(f"forgecore.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
