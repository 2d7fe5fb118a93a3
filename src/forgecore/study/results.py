"""The files that a study leaves."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from forgecore import __version__
from forgecore.model_file import can_save, save
from forgecore.study.analysis import Study
from forgecore.study.evaluation import ClassEvaluation, compare
from forgecore.study.output import make_prediction_table, write_table
from forgecore.study.report import render_report, verdict
from forgecore.study.staging import open_staging_area

RESULT_FILES = (
    "report.html",
    "model.forge",
    "graph.tsv",
    "enrichment.csv",
    "features.csv",
    "predictions.csv",
    "test_predictions.csv",
    "metrics.json",
)


def compute_checksums(paths: Iterable[Path]) -> dict[str, str]:
    """Each file's SHA-256, by its name. Directories and pipes have none."""
    digests: dict[str, str] = {}
    for path in filter(Path.is_file, dict.fromkeys(paths)):
        with path.open("rb") as file:
            name = f"{path.parent.name}/{path.name}" if path.name in digests else path.name
            digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def write_results(study: Study, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a study's numbers and its model, and only then draw its report.

    Concurrent calls for one directory write one after the other. A replaced file keeps its permissions.
    """
    tables = {
        "predictions.csv": _make_labelled_predictions(study.evaluation).assign(
            **{f"fold_{k}": fold.to_numpy() for k, fold in study.evaluation.folds.items()}
        ),
        "features.csv": study.genes,
        "graph.tsv": study.edges,
        "enrichment.csv": study.enrichment,
        "test_predictions.csv": study.external and _make_labelled_predictions(study.external),
    }
    with open_staging_area(Path(folder), RESULT_FILES, overwrite) as staging:
        metrics = json.dumps(_collect_metrics(study), indent=2)
        (staging.directory / "metrics.json").write_text(metrics + "\n", encoding="utf-8")
        for name, table in tables.items():
            if table is not None:
                write_table(table, staging.directory / name)
        if can_save(study.model):
            save(study.model, staging.directory / "model.forge")
        staging.publish(RESULT_FILES)
        (staging.directory / "report.html").write_text(render_report(study), encoding="utf-8")
        staging.publish(["report.html"])


def _collect_metrics(study: Study) -> dict[str, Any]:
    ours = study.evaluation
    metrics = ours.scores() | {
        "verdict": verdict(study),
        "p_value": study.p_value,
        "ridge_test": asdict(study.ridge_test),
        "model": type(study.model.model).__name__,
        "n_samples": len(study.data.X),
        "n_features": study.data.X.shape[1],
        "classes": {str(label): int(count) for label, count in ours.y.value_counts().sort_index().items()},
        "design": study.describe_design(),
        "baselines": {
            name: peer.scores() | {"ours": asdict(compare(ours, peer))} for name, peer in study.baselines.items()
        },
    }
    if study.networks_alone:
        metrics["networks_alone"] = study.networks_alone.scores()
    if study.permutation:
        metrics["permutation"] = asdict(study.permutation) | {"null": study.permutation.null.tolist()}
    if study.panel is not None:
        metrics["panel"] = study.panel.to_dict("records")
    if study.external:
        metrics["test"] = study.external.scores()
    return metrics | {
        "seed": study.seed,
        "version": __version__,
        "checksums": study.checksums,
        "warnings": study.warnings,
        "notes": study.notes,
        "diagnostics": [asdict(diagnostic) for diagnostic in study.diagnostics],
    }


def _make_labelled_predictions(evaluation: ClassEvaluation) -> pd.DataFrame:
    table = make_prediction_table(evaluation.probabilities, evaluation.predicted)
    table.insert(1, "label", evaluation.y.to_numpy())
    return table
