"""A matrix with its labels and metadata."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd
from numpy.typing import ArrayLike

from forgecore.diagnostics import Diagnostic, get_messages, make_note
from forgecore.study.alignment import align_to_samples


@dataclass(init=False, eq=False)
class Dataset:
    """Samples × features `X`, and what is known about its rows and columns.

    A missing value is NaN, and a value below or above a limit of detection is −inf or inf.

    Every per-sample argument is aligned with `X`: by name if it is a pandas object that names the samples, and
    otherwise by position. `groups`, `batches`, `weights`, `covariates` and `notes` are views of the tables below.

    Attributes
    ----------
    y
        the labels, or None if none were read.
    positive
        the class of interest.
    samples
        one row a sample, with the columns `group` (the patient), `batch` and `weight` where they are known.
    features
        one row a feature; `is_covariate` marks the columns of `X` that came from `clinical`.
    clinical
        the other columns of the user's tables, as text, with "" for missing. They are kept apart from `samples`, since
        a user's column called `group` is usually the label.
    outcome_columns
        the columns of `clinical` that `y` was made from.
    diagnostics
        what was read, and what was excluded and why.
    """

    X: pd.DataFrame
    y: pd.Series | None
    clinical: pd.DataFrame | None
    positive: Any
    samples: pd.DataFrame
    features: pd.DataFrame
    outcome_columns: tuple[str, ...]
    diagnostics: list[Diagnostic]

    def __init__(
        self,
        X: pd.DataFrame,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        notes: Iterable[str] | None = None,
        clinical: pd.DataFrame | None = None,
        positive: Any = None,
        covariates: Sequence[str] | None = None,
        *,
        batches: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        samples: pd.DataFrame | None = None,
        features: pd.DataFrame | None = None,
        outcome_columns: tuple[str, ...] = (),
        diagnostics: Iterable[Diagnostic] = (),
    ) -> None:
        self.X, self.positive, self.diagnostics = X, positive, list(diagnostics)
        self.outcome_columns = outcome_columns
        self.y, self.clinical = self._align(y, "y"), self._align(clinical, "clinical")
        self.samples = pd.DataFrame(index=X.index) if samples is None else self._align(samples, "samples")
        self.features = pd.DataFrame({"is_covariate": False}, X.columns)
        if features is not None:
            self.features = (
                features if features.index.equals(X.columns) else features.reindex(X.columns, fill_value=False)
            )
        views = {"groups": groups, "batches": batches, "weights": weights, "covariates": covariates, "notes": notes}
        for name, value in views.items():
            if value is not None:
                setattr(self, name, value)

    @property
    def groups(self) -> pd.Series | None:
        """Each sample's patient."""
        return self.samples.get("group")

    @groups.setter
    def groups(self, values: ArrayLike | None) -> None:
        self._set_sample_column("group", self._align(values, "groups"))

    @property
    def batches(self) -> pd.Series | None:
        """Each sample's batch."""
        return self.samples.get("batch")

    @batches.setter
    def batches(self, values: ArrayLike | None) -> None:
        self._set_sample_column("batch", self._align(values, "batches"))

    @property
    def weights(self) -> pd.Series | None:
        """Each sample's weight in fits and scores."""
        return self.samples.get("weight")

    @weights.setter
    def weights(self, values: ArrayLike | None) -> None:
        self._set_sample_column("weight", self._align(values, "weights"))

    @property
    def covariates(self) -> tuple[str, ...]:
        """The columns of `X` that came from `clinical`."""
        return tuple(self.features.index[self.features["is_covariate"]])

    @covariates.setter
    def covariates(self, names: Sequence[str]) -> None:
        if absent := [name for name in names if name not in self.X.columns]:
            raise ValueError(f"covariates names {absent[0]!r}, which is not a column of X.")
        self.features = self.features.assign(is_covariate=self.X.columns.isin(names))

    @property
    def notes(self) -> list[str]:
        """The messages of `diagnostics`."""
        return get_messages(self.diagnostics)

    @notes.setter
    def notes(self, messages: Iterable[str]) -> None:
        known = {diagnostic.message: diagnostic for diagnostic in self.diagnostics}
        self.diagnostics = [known.get(message) or make_note("user_note", message) for message in messages]

    def select_samples(self, names: pd.Index) -> Self:
        """The named samples, with all their metadata."""
        if names.equals(self.X.index):
            return self
        tables = {name: getattr(self, name) for name in ("X", "y", "clinical", "samples")}
        return replace(self, **{name: table.loc[names] for name, table in tables.items() if table is not None})

    def add_diagnostics(self, *diagnostics: Diagnostic) -> Self:
        """A copy with `diagnostics` appended."""
        return replace(self, diagnostics=[*self.diagnostics, *diagnostics])

    def _align(self, values: Any, name: str) -> Any:
        return None if values is None else align_to_samples(values, self.X.index, name)

    def _set_sample_column(self, name: str, values: pd.Series | None) -> None:
        others = self.samples.drop(columns=name, errors="ignore")
        self.samples = others if values is None else others.assign(**{name: values.to_numpy()})
