"""From a command's options to the data and the model that they describe."""

from argparse import Namespace
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal

import forgecore
from forgecore.cli.arguments import MODELS
from forgecore.cli.terminal import TEST_FLAGS, name_flags, translate_diagnostics
from forgecore.diagnostics import make_note
from forgecore.formatting import format_list
from forgecore.graph.known import match_graph
from forgecore.study.clinical import add_covariates, cut_label, group_by, select_classes, set_positive, survival_label
from forgecore.study.clinical.outcome import list_named_labels
from forgecore.study.cohort import shared_features
from forgecore.study.confounding import set_batches
from forgecore.study.dataset import Dataset
from forgecore.study.reading import read_dataset
from forgecore.study.reading.formats.gct import read_cls
from forgecore.study.reading.graphs import read_graph
from forgecore.study.sample_names import match_samples

_DECIMAL_MARKS: dict[str, Literal[".", ","]] = {"point": ".", "comma": ","}


def get_input_paths(options: Namespace) -> list[Path]:
    """Every path that the command reads."""
    return [value for name, value in vars(options).items() if isinstance(value, Path) and name != "out"]


def get_reading_options(options: Namespace, prefix: str = "") -> dict[str, Any]:
    """The keywords of `read_dataset` for one matrix. With the `prefix` "test_", those of the second cohort."""
    keywords = {name: getattr(options, prefix + name) for name in ("samples_in", "decimal", "values", "sheet")}
    return keywords | {"decimal": _DECIMAL_MARKS.get(keywords["decimal"])}


def select_inferences(options: Namespace) -> list[str]:
    """The `infer` argument of `run_study`."""
    is_enabled = {
        "groups": options.group_column is None,
        "batches": options.batch_column != "none",
        "depth": not options.no_depth_adjustment,
    }
    return [name for name in is_enabled if is_enabled[name]]


def read_cohorts(options: Namespace) -> tuple[Dataset, Dataset | None]:
    """The training cohort and any test cohort."""
    _check_test_options(options)
    keywords = get_reading_options(options)
    if options.labels is None and options.label_column is None and not options.time_column:
        # Only a headerless file has labels by default; any other must fail with "no labels", in either orientation.
        keywords["samples_in"] = options.samples_in or "rows"
    keywords |= _get_label_options(options)
    data = read_dataset(options.matrix, options.labels, label_sheet=options.label_sheet, **keywords)
    return _configure_training_cohort(data, options), options.test and _read_test_cohort(options, data)


def _get_label_options(options: Namespace) -> dict[str, Any]:
    """The keywords of `read_dataset` that define the label in both cohorts."""
    known_classes = list_named_labels(options.classes or []) + ([options.positive] if options.positive else [])
    return {"label_column": options.label_column, "time_columns": options.time_column, "known_classes": known_classes}


def _check_test_options(options: Namespace) -> None:
    names = ["labels", "label_sheet", *([] if options.features_of else get_reading_options(options))]
    for name in names:
        if options.test is None and getattr(options, f"test_{name}"):
            raise ValueError(f"{TEST_FLAGS[name]} needs --test MATRIX.")


def _configure_training_cohort(data: Dataset, options: Namespace) -> Dataset:
    data = _apply_outcome_options(data, options)
    if options.positive:
        data = set_positive(data, options.positive)
    if options.features_of:
        data = shared_features(data, _read_feature_source(options, data))
    if options.group_column == "none":
        data = replace(data, samples=data.samples.assign(group=data.X.index))
    elif options.group_column:
        data = group_by(data, options.group_column)
    if options.batch_column not in (None, "none"):
        data = set_batches(data, options.batch_column)
    return add_covariates(data, options.covariates) if options.covariates else data


def _read_feature_source(options: Namespace, training: Dataset) -> Dataset:
    """The matrix of --features-of. The test cohort's reading options apply to it, unless --test is another file."""
    if options.test is None or options.test.samefile(options.features_of):
        return _read_second_cohort(options, training, options.features_of)
    try:
        return read_dataset(options.features_of, expected_features=training.X.columns)
    except ValueError as error:
        raise ValueError(
            f"{name_flags(str(error), TEST_FLAGS)} Reading options apply to --features-of only if --test is absent or "
            "is the same file."
        ) from error


def _read_second_cohort(options: Namespace, training: Dataset, path: Path, **label_options: Any) -> Dataset:
    keywords = get_reading_options(options, "test_") | label_options
    try:
        data = read_dataset(path, expected_features=training.X.columns, **keywords)
    except ValueError as error:
        raise ValueError(name_flags(str(error), TEST_FLAGS)) from error
    return replace(data, diagnostics=translate_diagnostics(data.diagnostics, TEST_FLAGS))


def _read_test_cohort(options: Namespace, training: Dataset) -> Dataset:
    test = _read_labelled_test_matrix(options, training)
    try:
        test = _apply_outcome_options(test, options, allow_absent=True)
    except ValueError as error:
        raise ValueError(f"Test cohort: {error}") from error
    if options.group_column not in (None, "none"):
        with suppress(ValueError):  # a second cohort need not have the column, and may be one site or batch
            return group_by(test, options.group_column)
    return test


def _read_labelled_test_matrix(options: Namespace, training: Dataset) -> Dataset:
    """Labels come from --test-labels, from unused rows of the training labels' table, or from the matrix's file."""

    def read_test(labels: Path | None, label_sheet: str | None = None) -> Dataset:
        label_options = _get_label_options(options) | {"labels": labels, "label_sheet": label_sheet}
        if training.y is not None and not options.classes:
            label_options["known_classes"] = list(map(str, training.y.unique()))
        return _read_second_cohort(options, training, options.test, **label_options)

    label_file = options.labels or options.matrix
    if options.test_labels or options.test_label_sheet:
        return read_test(options.test_labels, options.test_label_sheet)
    is_one_file = label_file.samefile(options.test)
    if label_file.samefile(options.matrix) and not is_one_file:
        return read_test(None)
    try:
        if read_cls(label_file) is not None:
            raise ValueError(f"{label_file} lists the training labels by position.")
        test = read_test(options.labels, options.label_sheet)
        _check_distinct_names(test, training, label_file)
    except ValueError as error:
        if (options.label_column or options.time_column) and not is_one_file:
            with suppress(ValueError):  # the matrix's file need not have the column
                return read_test(None)
        flag = "--test-labels FILE" + " or --test-label-sheet NAME" * is_one_file
        raise ValueError(f"Test cohort: {error} If it has labels of its own, give them with {flag}.") from error
    return test


def _check_distinct_names(test: Dataset, training: Dataset, label_file: Path) -> None:
    """Names are compared by the rules that match samples to labels."""
    if matches := match_samples(test.X.index.tolist(), training.X.index.tolist()):
        raise ValueError(
            f"{format_list(test.X.index[list(matches)])} also name training samples, so their labels in {label_file} "
            "are the training labels."
        )


def _apply_outcome_options(data: Dataset, options: Namespace, allow_absent: bool = False) -> Dataset:
    if (options.horizon is None) != (options.event_column is None) or (
        (options.event_value or options.time_column) and not options.event_column
    ):
        raise ValueError("Survival needs both --horizon and --event-column, with the times in --time-column.")
    if options.horizon is not None and options.above is not None:
        raise ValueError("Give --above or --horizon, not both.")
    if options.horizon is not None:
        data = survival_label(
            data, options.event_column, options.horizon, options.event_value, allow_absent=allow_absent
        )
    if options.above is not None:
        data = cut_label(data, options.above, allow_absent=allow_absent)
    return select_classes(data, options.classes, allow_absent=allow_absent) if options.classes else data


def make_model(options: Namespace, data: Dataset) -> tuple[Any, Dataset]:
    """The estimator, and the data with a note on how a known graph matched."""
    model = getattr(forgecore, MODELS[options.model])()
    for option in "forest", "graph":
        if getattr(options, option) and option not in model.get_params():
            raise ValueError(f"--{option} does not apply to --model {options.model}.")
    if options.forest:
        model.set_params(forest=options.forest)
    if not options.graph:
        return model, data
    graph, match = match_graph(read_graph(options.graph), data.X.shape[1], data.X.columns.to_numpy())
    return model.set_params(graph=graph), data.add_diagnostics(make_note("graph_matched", str(match), **asdict(match)))
