"""`predict`. It has a module of its own, so that it does not wait for the imports of a study."""

from argparse import Namespace

from forgecore.cli import inputs
from forgecore.cli.terminal import print_messages
from forgecore.formatting import format_count
from forgecore.model_file import load
from forgecore.study.cohort import explain_cohort, feature_names, predict_cohort, with_covariates
from forgecore.study.output import write_predictions
from forgecore.study.preparation import PreparedModel
from forgecore.study.reading import read_dataset
from forgecore.study.reading.annotation import with_clinical
from forgecore.study.staging import check_destination


def predict(options: Namespace) -> None:
    if options.out.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"Predictions are written as text, which spreadsheets open: --out {options.out.stem}.csv")
    check_destination(
        options.out.parent, (options.out.name,), overwrite=options.overwrite, inputs=inputs.get_input_paths(options)
    )
    model = load(options.model_file)
    data = read_dataset(options.matrix, expected_features=feature_names(model), **inputs.get_reading_options(options))
    if options.clinical:
        data = with_clinical(data, options.clinical)
    print_messages(*data.notes)
    try:
        X = with_covariates(model, data)
        probabilities, notes = predict_cohort(model, X)
    except ValueError as error:
        raise ValueError(f"{options.matrix}: {error}") from error
    reasons = explain_cohort(model, X) if options.explain else None
    predicted = model.decide(probabilities) if isinstance(model, PreparedModel) else probabilities.idxmax(axis=1)
    write_predictions(probabilities, predicted, options.out, reasons=reasons, overwrite=options.overwrite)
    print_messages(*notes, f"Wrote predictions for {format_count(len(probabilities), 'sample')} to {options.out}")
