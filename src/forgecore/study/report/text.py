"""The verdict, and the phrases that the page shares with it."""

from collections.abc import Sequence

from forgecore.study.analysis import Study
from forgecore.study.evaluation import ClassEvaluation, Comparison, compare

_MODEL_NAMES = {
    "ForgeNetClassifier": "forgeNet",
    "GEDFNClassifier": "GEDFN",
    "CFNForestClassifier": "CFNForest",
    "FlexibleNeuralTreeClassifier": "the neural tree",
    "ForestClassifier": "the chosen forest",
}
_RELATIONS = {
    "better": ("beats", "and"),
    "no clear difference": ("does not clearly beat", "or"),
    "worse": ("loses to", "and"),
}


def verdict(study: Study) -> str:
    """One sentence: the score, whether it is above chance, the p-value, and how the model did against each baseline."""
    chance = "above chance" if is_above_chance(study) else "not clearly above chance"
    p_values = [f"ridge permutation p = {study.p_value:.2g}"]
    if study.p_value > 0.05 and is_above_chance(study):
        p_values[0] += ", a test that can miss a signal in few features"
    if (test := study.permutation) is not None:
        disagrees = test.p_value <= 0.05 and not is_above_chance(study)
        p_values.insert(0, f"{'despite ' if disagrees else ''}permutation p = {test.p_value:.2g}")
    chance += f" ({'; '.join(p_values)})"
    sentence = f"Cross-validated AUC is {auc_with_interval(study.evaluation)}, which is {chance}"
    if confounders := list(study.describe_design()["conditional_on"].values()):
        sentence = f"Conditional on {joined(confounders)}, c{sentence[1:]}"
    outcomes = comparisons(study)
    clauses = [
        f"{relation} {joined(rivals, conjunction)}"
        for outcome, (relation, conjunction) in _RELATIONS.items()
        if (rivals := [f"the {name}" for name, found in outcomes.items() if found.verdict == outcome])
    ]
    if not clauses:
        return f"{sentence}; no baseline was run."
    link = ", but " if clauses[0].startswith("beats") else ", and "
    return f"{sentence}; {model_name(study)} {link.join(clauses)}."


def is_above_chance(study: Study) -> bool:
    """The interval lies above 0.5, and the model's own permutation test, if it has enough permutations, agrees.

    The ridge test has no vote: it can miss a sparse or non-linear signal that the chosen model finds.
    """
    test = study.permutation
    refuted = test is not None and test.p_value > max(0.05, 1 / (len(test.null) + 1) + 1e-9)
    return study.evaluation.auc_interval[0] > 0.5 and not refuted


def comparisons(study: Study) -> dict[str, Comparison]:
    return {name: compare(study.evaluation, other) for name, other in study.baselines.items()}


def auc_with_interval(evaluation: ClassEvaluation) -> str:
    low, high = evaluation.auc_interval
    return f"{evaluation.auc:.3f} (95% interval {low:.3f} to {high:.3f})"


def model_name(study: Study) -> str:
    name = type(study.model.model).__name__
    return _MODEL_NAMES.get(name, name)


def joined(items: Sequence[str], conjunction: str = "and") -> str:
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}" if len(items) > 1 else items[0]
