"""A simulator for each study design. Without an effect, labels are independent of the features, given the design."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator

from forgecore import Dataset
from forgecore.study.clinical import survival_label

SAMPLE_COUNT, FEATURE_COUNT, MARKER_COUNT = 96, 150, 10
FEATURES = pd.Index([f"GENE{index}" for index in range(FEATURE_COUNT)])
"""The markers come first."""


@dataclass(frozen=True)
class Simulation:
    data: Dataset
    informed_data: Dataset | None = None
    """the same study with its true design, where there is one to give"""
    gene_sets: dict[str, list[str]] | None = None
    is_counts: bool = False
    changed_features: list[str] = field(default_factory=lambda: list(FEATURES[:MARKER_COUNT]))
    """the features that differ between the classes if there is an effect"""


def simulate_independent(rng: Generator, has_effect: bool) -> Simulation:
    is_case = _draw_labels(rng)
    return Simulation(_make_dataset(_draw_log_values(rng, 0.8 * has_effect * is_case), is_case))


def simulate_replicates(rng: Generator, has_effect: bool, is_named: bool) -> Simulation:
    """Two technical replicates of each patient."""
    data, patients = _simulate_repeated_measures(rng, has_effect, repeat_count=2, noise_deviation=0.25)
    if is_named:
        replicates = pd.Series(patients).groupby(patients).cumcount() + 1
        names = [f"PT{patient:02}_rep{replicate}" for patient, replicate in zip(patients, replicates, strict=True)]
        data = Dataset(data.X.set_axis(names), data.y.set_axis(names), positive=data.positive)
    return Simulation(data, _set_groups(data, patients))


def simulate_visits(rng: Generator, has_effect: bool) -> Simulation:
    """Three visits of each donor, with a correlation of 0.5, which only a clinical column identifies."""
    data, patients = _simulate_repeated_measures(rng, has_effect, repeat_count=3, noise_deviation=1)
    data = replace(data, clinical=pd.DataFrame({"donor_id": [f"D{index}" for index in patients]}, data.X.index))
    return Simulation(data, _set_groups(data, patients))


def simulate_batches(rng: Generator, has_effect: bool) -> Simulation:
    """Two batches that shift every feature; a quarter of each class is in the other class's batch."""
    is_case = _draw_labels(rng)
    batches = (is_case ^ (rng.random(SAMPLE_COUNT) < 0.25)).astype(int)
    values = _draw_log_values(rng, 0.8 * has_effect * is_case) + rng.normal(0, 0.7, (2, FEATURE_COUNT))[batches]
    data = _make_dataset(values, is_case, batch=[f"B{index}" for index in batches])
    return Simulation(data, _set_batches(data, batches))


def simulate_depth(rng: Generator, has_effect: bool) -> Simulation:
    """Low counts; cases are sequenced twice as deeply, with overlap."""
    is_case = _draw_labels(rng)
    depths = rng.lognormal(np.log(2) * is_case, 0.6)
    abundances = rng.lognormal(0.5, 1.5, FEATURE_COUNT)
    abundances[:MARKER_COUNT] += 10
    means = depths[:, None] * abundances * np.exp(_shift_markers(0.5 * has_effect * is_case))
    data = _make_dataset(_draw_counts(rng, means), is_case)
    return Simulation(data, _set_batches(data, pd.qcut(depths, 5, labels=False)), is_counts=True)


def simulate_composition(rng: Generator, has_effect: bool) -> Simulation:
    """Three genes with a quarter of the reads rise fourfold: in cases or, without an effect, in random samples."""
    is_case = _draw_labels(rng)
    is_raised = is_case if has_effect else _draw_labels(rng)
    abundances = rng.lognormal(5, 1, FEATURE_COUNT)
    abundances[-3:] = abundances[:-3].sum() / 9
    means = abundances * np.exp(_shift_markers(0.5 * has_effect * is_case))
    means[is_raised, -3:] *= 4
    size_factors = rng.lognormal(0, 0.3, (SAMPLE_COUNT, 1)) * abundances.sum() / means.sum(axis=1, keepdims=True)
    counts = _draw_counts(rng, means * size_factors)
    return Simulation(
        _make_dataset(counts, is_case),
        _make_dataset(np.log2(counts / size_factors + 1), is_case),
        is_counts=True,
        changed_features=[*FEATURES[:MARKER_COUNT], *FEATURES[-3:]],
    )


def simulate_missing_share(rng: Generator, has_effect: bool) -> Simulation:
    """Each sample loses its lowest values: on average 27% in cases and 18% in controls."""
    is_case = _draw_labels(rng)
    values = _draw_log_values(rng, 0.9 * has_effect * is_case)
    shares = rng.normal(0.18 + 0.09 * is_case, 0.07).clip(0.01, 0.6)
    values[values.argsort(axis=1).argsort(axis=1) < shares[:, None] * FEATURE_COUNT] = np.nan
    data = _make_dataset(values, is_case)
    return Simulation(data, _set_batches(data, pd.qcut(shares, 5, labels=False, duplicates="drop")))


def simulate_detection(rng: Generator, has_effect: bool) -> Simulation:
    """One protein is detected in 37% of the samples: the cases or, without an effect, random ones."""
    is_case = _draw_labels(rng, case_count=36)
    values = _draw_log_values(rng, np.zeros(SAMPLE_COUNT))
    values[rng.random(values.shape) < 0.05] = np.nan
    is_detected = is_case if has_effect else _draw_labels(rng, case_count=36)
    values[:, 0] = np.where(is_detected, rng.normal(7, 1, SAMPLE_COUNT), np.nan)
    return Simulation(_make_dataset(values, is_case), changed_features=[FEATURES[0]])


def simulate_rare_class(rng: Generator, has_effect: bool) -> Simulation:
    """Twelve cases in 120. A feature is nonzero in 6% of the samples, and a marker in 60% of the cases."""
    is_case = _draw_labels(rng, sample_count=120, case_count=12)
    rates = 0.06 + _shift_markers(0.54 * has_effect * is_case)
    return Simulation(_make_dataset((rng.random(rates.shape) < rates) * rng.gamma(6, 0.5, rates.shape), is_case))


def simulate_gene_sets(rng: Generator, has_effect: bool) -> Simulation:
    """Fifteen sets of ten genes, with a correlation of 0.5 within each. The markers are the first set."""
    is_case, set_count = _draw_labels(rng), FEATURE_COUNT // MARKER_COUNT
    factors = rng.normal(size=(SAMPLE_COUNT, set_count)).repeat(MARKER_COUNT, axis=1)
    values = _draw_log_values(rng, 1.6 * has_effect * is_case) + factors
    gene_sets = {f"SET{index}": list(genes) for index, genes in enumerate(np.split(FEATURES.to_numpy(), set_count))}
    return Simulation(_make_dataset(values, is_case), gene_sets=gene_sets)


def simulate_censoring(rng: Generator, has_effect: bool) -> Simulation:
    """Survival at three years; about a third of the patients are censored before that."""
    risks = rng.normal(size=120)
    values = _draw_log_values(rng, 0.8 * has_effect * risks)
    event_months, censoring_months = rng.exponential(55 * np.exp(-risks)), rng.exponential(65, risks.size)
    data = _make_dataset(values, risks > 0, status=np.where(event_months < censoring_months, "dead", "alive"))
    data = replace(data, y=np.minimum(event_months, censoring_months), positive=None)
    return Simulation(survival_label(data, "status", horizon=36))


DESIGNS: dict[str, Callable[[Generator, bool], Simulation]] = {
    "independent": simulate_independent,
    "named-replicates": partial(simulate_replicates, is_named=True),
    "unnamed-replicates": partial(simulate_replicates, is_named=False),
    "visits": simulate_visits,
    "batches": simulate_batches,
    "depth": simulate_depth,
    "composition": simulate_composition,
    "missing-share": simulate_missing_share,
    "detection": simulate_detection,
    "rare-class": simulate_rare_class,
    "gene-sets": simulate_gene_sets,
    "censoring": simulate_censoring,
}


def _simulate_repeated_measures(
    rng: Generator, has_effect: bool, repeat_count: int, noise_deviation: float
) -> tuple[Dataset, np.ndarray]:
    """120 samples in random order, and each one's patient."""
    patient_count = 120 // repeat_count
    is_case = _draw_labels(rng, patient_count, patient_count // 2)
    patients = rng.permutation(np.arange(patient_count).repeat(repeat_count))
    values = _draw_log_values(rng, np.hypot(1, noise_deviation) * has_effect * is_case)[patients]
    return _make_dataset(values + rng.normal(0, noise_deviation, values.shape), is_case[patients]), patients


def _draw_labels(rng: Generator, sample_count: int = SAMPLE_COUNT, case_count: int = SAMPLE_COUNT // 2) -> np.ndarray:
    return rng.permutation(sample_count) < case_count


def _shift_markers(shifts: np.ndarray) -> np.ndarray:
    """Samples × features: each sample's shift in the markers, and 0 elsewhere."""
    return np.outer(shifts, np.arange(FEATURE_COUNT) < MARKER_COUNT)


def _draw_log_values(rng: Generator, marker_shifts: np.ndarray) -> np.ndarray:
    return rng.normal(rng.normal(9, 1.5, FEATURE_COUNT) + _shift_markers(marker_shifts))


def _draw_counts(rng: Generator, means: np.ndarray, dispersion: float = 0.2) -> np.ndarray:
    return rng.poisson(rng.gamma(1 / dispersion, means * dispersion)).astype(float)


def _make_dataset(values: np.ndarray, is_case: np.ndarray, **clinical_columns: object) -> Dataset:
    X = pd.DataFrame(values, [f"S{index:03}" for index in range(len(values))], FEATURES)
    clinical = pd.DataFrame(clinical_columns, X.index) if clinical_columns else None
    return Dataset(X, np.where(is_case, "case", "control"), clinical=clinical, positive="case")


def _set_groups(data: Dataset, patients: np.ndarray) -> Dataset:
    return replace(data, samples=data.samples.assign(group=patients.astype(str)))


def _set_batches(data: Dataset, batches: np.ndarray) -> Dataset:
    return replace(data, samples=data.samples.assign(batch=batches.astype(str)))
