"""`run` and `demo`, which join public Python calls and print what they report."""

import sys
from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

import pandas as pd

import forgecore
from forgecore.cli import inputs
from forgecore.cli.arguments import MODELS
from forgecore.cli.terminal import print_messages, translate_diagnostics
from forgecore.diagnostics import get_messages, make_note
from forgecore.simulation import simulate
from forgecore.study.analysis import Study, run_study
from forgecore.study.dataset import Dataset
from forgecore.study.enrichment import read_gmt
from forgecore.study.preparation import Preparation
from forgecore.study.report import verdict
from forgecore.study.results import RESULT_FILES, compute_checksums, write_results
from forgecore.study.staging import check_destination

_TOP_FEATURE_COUNT = 10


def run(options: Namespace) -> None:
    check_destination(options.out, RESULT_FILES, overwrite=options.overwrite, inputs=inputs.get_input_paths(options))
    with _connect_cluster(options.scheduler):
        study = _run_study(options)
    _write_and_summarise(study, options.out, options.overwrite)


def _connect_cluster(scheduler: str | None) -> AbstractContextManager[None]:
    if scheduler is None:
        return nullcontext()
    from forgecore.study.cluster import on_cluster  # needs the dask extra

    return on_cluster(scheduler)


def _run_study(options: Namespace) -> Study:
    data, test = inputs.read_cohorts(options)
    model, data = inputs.make_model(options, data)
    if data.y is not None:
        print_messages(*data.notes)
    digests = compute_checksums(inputs.get_input_paths(options))
    study = run_study(
        model,
        data,
        preparation=Preparation(options.normalise, options.max_zeros, options.max_missing),
        n_folds=options.folds,
        n_repeats=options.repeats,
        baselines=not options.no_baselines,
        gene_sets=read_gmt(options.gene_sets) if options.gene_sets else None,
        n_permutations=options.permutations,
        panel=options.panel,
        test=test,
        infer=inputs.select_inferences(options),
        seed=options.seed,
        progress=sys.stderr.isatty(),
    )
    _print_new_notes(study, data)
    return replace(study, checksums=digests)


def demo(options: Namespace) -> None:
    directories = map(Path, chain(["forgecore-demo"], (f"forgecore-demo-{n}" for n in count(2))))
    out = options.out or next(directory for directory in directories if options.overwrite or not directory.exists())
    check_destination(out, RESULT_FILES, overwrite=options.overwrite)
    simulated = simulate(edges_per_vertex=1, random_state=options.seed)
    X = pd.DataFrame(simulated.X).add_prefix("gene_").add_prefix("sample_", axis=0)
    print_messages(note := f"Simulated {len(X):,} samples and {X.shape[1]:,} features, as in the forgeNet paper.")
    data = Dataset(
        X,
        pd.Series(simulated.y, X.index).map({0: "control", 1: "case"}),
        diagnostics=[make_note("simulated", note)],
    )
    model = getattr(forgecore, MODELS[options.model])()
    study = run_study(model, data, n_repeats=1, seed=options.seed, progress=sys.stderr.isatty())
    _print_new_notes(study, data)
    _write_and_summarise(study, out, options.overwrite)
    found = study.genes["feature"].head(_TOP_FEATURE_COUNT).isin(X.columns[simulated.relevant_features]).sum()
    relevant_count = len(simulated.relevant_features)
    print_messages(f"{found} of the top {_TOP_FEATURE_COUNT} are among the {relevant_count} truly relevant features.")


def _print_new_notes(study: Study, data: Dataset) -> None:
    """The notes of `data` were printed before the run."""
    print_messages(*get_messages(each for each in study.diagnostics if each not in data.diagnostics))


def _write_and_summarise(study: Study, out: Path, overwrite: bool) -> None:
    print_messages("", verdict(study), *(f"Warning: {text}" for text in study.warnings))
    if study.external and study.external.y.nunique() == 1:
        print_messages(f"On the test cohort, accuracy is {study.external.accuracy:.3f}; with one class it has no AUC.")
    elif study.external:
        low, high = study.external.auc_interval
        print_messages(f"On the test cohort, AUC is {study.external.auc:.3f} (95% interval {low:.3f} to {high:.3f}).")
    print_messages(f"Top features: {', '.join(study.genes['feature'].head(_TOP_FEATURE_COUNT))}")
    write_results(replace(study, diagnostics=translate_diagnostics(study.diagnostics)), out, overwrite=overwrite)
    print_messages(f"Wrote the results to {out}. Open {out / 'report.html'}")
