"""The text of a clinical table's columns, as categories or numbers."""

import re

import numpy as np
import pandas as pd

from forgecore.diagnostics import Diagnostic
from forgecore.formatting import format_list
from forgecore.study.dataset import Dataset
from forgecore.study.reading.label_values import normalise_labels
from forgecore.study.reading.text.cells import parse_numbers


def normalise_text(text: str) -> str:
    """The comparison key of a value: without case, repeated whitespace or a trailing ".0"."""
    return re.sub(r"^(-?\d+)\.0*$", r"\1", " ".join(text.casefold().split()))


def normalise_column(column: pd.Series, diagnostics: list[Diagnostic] | None = None) -> pd.Series:
    """One spelling for each value, and "" for every missing-value marker."""
    values = normalise_labels(column.astype(str).tolist(), [] if diagnostics is None else diagnostics)
    return pd.Series(values, column.index, object, column.name)


def has_column(data: Dataset, name: str) -> bool:
    return data.clinical is not None and normalise_text(name) in map(normalise_text, data.clinical.columns)


def get_clinical_column(
    data: Dataset, name: str, parameter: str, diagnostics: list[Diagnostic] | None = None
) -> pd.Series:
    """The column with one spelling for each value. Notes on the spellings are appended to `diagnostics`."""
    headings = [] if data.clinical is None else list(data.clinical.columns)
    matches = (
        [name] if name in headings else [other for other in headings if normalise_text(other) == normalise_text(name)]
    )
    if data.clinical is None or len(matches) != 1:
        hint = f"The columns are {format_list(headings, 60)}." if headings else "Give a clinical table as `labels`."
        raise ValueError(f"{parameter}: there is no clinical column '{name}'. {hint}")
    return normalise_column(data.clinical[matches[0]], diagnostics)


def parse_column(text: pd.Series) -> pd.Series:
    """NaN for cells that are not finite numbers, and for 1,234 unless another cell has a decimal comma."""
    if text.str.fullmatch(r"-?([\d.]+,(\d\d?|\d{4,})|0,\d+)").any():
        text = text.str.replace(r"\.(?=\d{3}(?:[.,]|$))", "", regex=True).str.replace(",", ".")
    numbers = parse_numbers(text.mask(text.str.fullmatch(r"[^,.]+,[^,.]+"), "").str.strip().tolist(), ".")
    return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan), text.index, name=text.name)


def require_numbers(column: pd.Series, requirement: str) -> pd.Series:
    """NaN for unknown values. Other text raises a ValueError that starts with `requirement`."""
    numbers = parse_column(text := normalise_column(column))
    if (invalid := text[numbers.isna() & (text != "")]).size:
        raise ValueError(
            f"{requirement}, but it holds {format_list(map(repr, invalid.unique()))}. Use numbers or empty cells."
        )
    return numbers
