"""A clinical table for samples that need no labels, such as a new cohort's covariates."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from forgecore.formatting import format_list
from forgecore.study.dataset import Dataset
from forgecore.study.reading.dataset import join_annotations
from forgecore.study.reading.formats.choice import read_table
from forgecore.study.reading.labels import ClinicalTable
from forgecore.study.reading.table import ReadOptions


def with_clinical(data: Dataset, path: str | PathLike[str]) -> Dataset:
    """`data` with the table at `path` as its `clinical`, in place of any that it had.

    Rows are matched to samples as `read_dataset` matches labels. No sample is excluded: one without a row gets empty
    cells. Raises ValueError if the table names none of them.
    """
    table, names = (
        ClinicalTable(read_table(Path(path), ReadOptions(True)).to_text_frame(), str(path), None),
        list(data.X.index),
    )
    if not (join := table.join(names)):
        raise ValueError(f"{path} names none of the samples, such as {format_list(names, 3)}.")
    return replace(data, clinical=join_annotations([table.get_sample_rows(names, join)], names))
