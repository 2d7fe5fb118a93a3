"""Batch columns of a clinical table."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from forgecore.diagnostics import make_note
from forgecore.formatting import format_count
from forgecore.study.clinical.columns import get_clinical_column, normalise_column, parse_column
from forgecore.study.confounding.variables import CategoricalVariable, NumericVariable, Variable
from forgecore.study.dataset import Dataset

# A heading is a batch if one of its words is a `_BATCH_WORD`, or if it consists of a `_CONTEXT_WORD` and qualifiers.
# The second kind also names biology, as in tumour_site and cell_line_source.
_BATCH_WORD = re.compile(
    r"\w*batch(es|id|no|num|number)?|\w*flowcell\w*|(micro)?plates?(id|no|num|number)?|lanes?|sentrix\w*|beadchip|"
    r"(tmt)?plex|sequencer|instrument|scanner|operator|technician|tss"
)
_CONTEXT_WORD = re.compile(
    r"(seq|ms)?run(id|no|order|date)?|(site|cent(er|re))(id|no)?|hospital|clinic|institut(e|ion)|lab(oratory)?|chip|slide|"
    r"array|platform|kit|lot|pool|machine|cohort|study|dataset|experiment|injection|flow|tmt|processing|sequencing|"
    r"extraction|hybridi[sz]ation|scan|acquisition|(library)?prep|protocol"
)
_QUALIFIER = re.compile(
    r"\d+|ids?|no|nr|num|number|name|code|label|barcode|date|day|order|set|version|type|of|ch|cell|seq|ms|lc|rna|dna|"
    r"library|reagent|assay|analysis|sample|tissue|source|clinical|trial|collection|recruit(ment|ing)|enroll?ment|medical"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_BIOLOGICAL_HEADING = re.compile(r"(tissue|sample|collection) site|end plate|growth plate")
_OVERRIDE = "remove 'batches' from `infer`"


def set_batches(data: Dataset, column: str) -> Dataset:
    """Take the batches from the clinical `column`, in place of inferring them."""
    values = get_clinical_column(data, column, "`batches`")
    if (values == "").all():
        raise ValueError(f"`batches`: {values.name} is empty.")
    count = values.nunique()
    message = f"The batch column {values.name} has {format_count(count, 'value')}."
    note = make_note("batches_assigned", message, column=values.name, count=count)
    return replace(data, samples=data.samples.assign(batch=values.to_numpy())).add_diagnostics(note)


def find_batch_variables(data: Dataset, *, infer: bool) -> Iterator[Variable]:
    """`data.batches` if it has them; otherwise, with `infer`, each clinical column that is named like a batch."""
    if data.batches is not None:
        names = [each.parameters["column"] for each in data.diagnostics if each.code == "batches_assigned"]
        yield from _make_variable(names[-1] if names else "batch", data.batches, "omit `batches` and " + _OVERRIDE)
    elif infer and data.clinical is not None:
        excluded = {*data.outcome_columns, *(name.partition("=")[0] for name in data.covariates)}
        for name, values in data.clinical.items():
            if name not in excluded and is_batch_heading(str(name)):
                yield from _make_variable(str(name), values, _OVERRIDE)


def is_batch_heading(heading: str) -> bool:
    words = [word.casefold() for word in _WORD.findall(heading)]
    if _BIOLOGICAL_HEADING.fullmatch(" ".join(words)):
        return False
    others = [word for word in words if not _QUALIFIER.fullmatch(word)]
    return any(map(_BATCH_WORD.fullmatch, words)) or (bool(others) and all(map(_CONTEXT_WORD.fullmatch, others)))


def _make_variable(name: str, column: pd.Series, override: str) -> Iterator[Variable]:
    """Nothing for a column that is constant, or that is text and identifies samples."""
    values = normalise_column(column.fillna(""))
    description, codes = f"the batch column {name}", pd.factorize(values)[0]
    is_single = np.bincount(codes)[codes] == 1
    if codes.max() >= len(codes) / 2:  # an injection order, for example
        if (numbers := parse_column(values)).notna().mean() > 0.9:
            yield NumericVariable(name, description, override, numbers.fillna(numbers.median()).to_numpy())
    elif codes.any():
        yield CategoricalVariable(name, description, override, pd.factorize(np.where(is_single, -1, codes))[0])
