"""Conditioning a design on the technical variables that are associated with its outcome."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from forgecore.diagnostics import Diagnostic, make_note
from forgecore.formatting import format_list
from forgecore.sampling import Design
from forgecore.sampling.balancing import estimate_propensities
from forgecore.study.confounding.variables import CategoricalVariable, Variable

_MIN_OVERLAP_GROUPS = 2.0
_MIN_OVERLAP_FRACTION = 0.25  # of the overlap without confounding, which spares a rare class
_SAMPLES_PER_BLOCK = 10
_MAX_BLOCKS = 20  # for each batch


def adjust_design(design: Design, variables: Iterable[Variable]) -> tuple[Design, list[Diagnostic]]:
    """The design with the associated `variables` as confounders. Raises ValueError if they determine the outcome."""
    associated, diagnostics = [], []
    for variable in variables:
        if variable.is_associated(design):
            _check_overlap(replace(design, confounders=variable.encode()), [variable])
            associated.append(variable)
            message = (
                f"The outcome is associated with {variable.description}, so the scores, tests and gene list are "
                f"conditional on it, and each training set is corrected for it. If it is biological, "
                f"{variable.override}."
            )
            diagnostics.append(
                make_note("confounder_adjusted", message, name=variable.name, description=variable.description)
            )
        elif isinstance(variable, CategoricalVariable):
            message = f"The outcome is not associated with {variable.description}, so nothing is adjusted for it."
            diagnostics.append(make_note("batches_balanced", message, name=variable.name))
    if not associated:
        return design, diagnostics
    design = replace(design, confounders=np.hstack([variable.encode() for variable in associated]))
    _check_overlap(design, associated)
    return _assign_blocks(design, associated), diagnostics


def _check_overlap(design: Design, variables: list[Variable]) -> None:
    """Each stratum needs groups whose confounders also occur in other strata."""
    first_rows, strata = np.unique(design.outcome.strata, return_index=True, return_inverse=True)[1:]
    weights = 1 / design.count_samples()[design.groups, design.outcome.strata]
    own_propensity = estimate_propensities(design)[np.arange(len(design)), strata]
    overlap = np.bincount(strata, weights * (1 - own_propensity))
    unconfounded = np.bincount(strata, weights) * (1 - np.bincount(strata) / len(strata))
    if (is_isolated := overlap < np.minimum(_MIN_OVERLAP_GROUPS, _MIN_OVERLAP_FRACTION * unconfounded)).any():
        raise ValueError(
            f"The outcome is fully confounded with {' and '.join(variable.description for variable in variables)}: "
            f"that alone identifies {format_list(design.outcome.y[first_rows[is_isolated]])}, so no model can tell it "
            "from biology. Add samples of each class that were measured alike, or keep only classes that were. If the "
            f"difference is biological, {variables[0].override}."
        )


def _assign_blocks(design: Design, variables: list[Variable]) -> Design:
    """A block is one combination of batches, and one quantile range of each numeric variable within it."""
    categories = [variable.values for variable in variables if isinstance(variable, CategoricalVariable)]
    numbers = [variable.values for variable in variables if not isinstance(variable, CategoricalVariable)]
    blocks = np.unique(np.column_stack([np.zeros(len(design), int), *categories]), axis=0, return_inverse=True)[1]
    for index, values in enumerate(numbers):
        sizes = np.bincount(blocks)[blocks]
        counts = np.clip((sizes / _SAMPLES_PER_BLOCK) ** (1 / (len(numbers) - index)), 1, _MAX_BLOCKS).astype(int)
        ranks = pd.Series(values).groupby(blocks).rank().to_numpy() - 1
        blocks = pd.factorize(blocks * _MAX_BLOCKS + (ranks * counts // sizes).astype(int))[0]
    return replace(design, blocks=blocks)
