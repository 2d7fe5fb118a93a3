"""Writing tables of predictions and other results."""

import os
import re
from pathlib import Path

import pandas as pd

from forgecore.study.staging import open_staging_area

_FORMULA = re.compile(r"[=+\-@\t\r].")


def write_predictions(
    probabilities: pd.DataFrame,
    predicted: pd.Series,
    path: str | os.PathLike[str],
    *,
    reasons: pd.Series | None = None,
    overwrite: bool = False,
) -> None:
    """Write each sample's `predicted` class, its `probabilities` and any `reasons`."""
    path, table = Path(path), make_prediction_table(probabilities, predicted)
    if reasons is not None:
        table["reasons"] = reasons.to_numpy()
    with open_staging_area(path.parent, (path.name,), overwrite) as staging:
        write_table(table, staging.directory / path.name)
        staging.publish([path.name])


def make_prediction_table(probabilities: pd.DataFrame, predicted: pd.Series) -> pd.DataFrame:
    table = probabilities.add_prefix("probability_")
    table.insert(0, "predicted", predicted.to_numpy())
    return table.rename_axis("sample").reset_index()


def write_table(table: pd.DataFrame, path: Path) -> None:
    """A leading apostrophe keeps a spreadsheet from running a name such as =A1 as a formula."""
    text = {
        name: [f"'{cell}" if _FORMULA.match(cell) else cell for cell in column.astype(str).tolist()]
        for name, column in table.items()
        if not pd.api.types.is_numeric_dtype(column)
    }
    table.assign(**text).to_csv(path, sep="\t" if path.suffix == ".tsv" else ",", index=False)
