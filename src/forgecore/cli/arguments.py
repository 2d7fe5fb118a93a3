"""The commands and their options. Imports only the standard library."""

from argparse import Action, ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path

from forgecore import __version__

# --model name -> the estimator's name in the forgecore package
MODELS = {"forgenet": "ForgeNetClassifier", "gedfn": "GEDFNClassifier", "cfnforest": "CFNForestClassifier"}


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="forgecore", description="Classify omics samples and rank their features.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and the instruction set in use")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary.capitalize() + ".")

    run = command("run", "score a model, rank the features, and write a report")
    run.add_argument("--out", type=Path, required=True, metavar="DIR", help="directory for the results")
    for add in _add_matrix, _add_labels, _add_design, _add_preparation, _add_model, _add_evaluation, _add_test_cohort:
        add(run)

    predict = command("predict", "classify new samples with a saved model")
    predict.add_argument("model_file", type=Path, metavar="MODEL", help="model.forge from an earlier run")
    _add_matrix(predict)
    predict.add_argument("--out", type=Path, required=True, metavar="FILE", help="CSV file for the predictions")
    predict.add_argument("--clinical", type=Path, metavar="FILE", help="table with the covariates that the model uses")
    predict.add_argument("--explain", action="store_true", help="add each sample's top reasons")

    demo = command("demo", "run a study on simulated data")
    demo.add_argument(
        "--out", type=Path, metavar="DIR", help="directory for the results (default: a new forgecore-demo)"
    )
    demo.add_argument("--model", choices=MODELS, default="forgenet", help="the classifier (default: %(default)s)")
    demo.add_argument(
        "--seed", type=_make_integer_parser(0), default=0, metavar="N", help="seed of the data and the model"
    )

    for each in run, predict, demo:
        each.add_argument("--overwrite", action="store_true", help="replace earlier results at --out")
    return parser


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        from forgecore._core import active_isa

        print(f"forgecore {__version__} ({active_isa()})")
        parser.exit()


def _add_matrix(parser: ArgumentParser) -> None:
    parser.add_argument(
        "matrix",
        type=Path,
        metavar="MATRIX",
        help="measurements: text, Excel, GEO, GCT, mwTab, R, 10x, h5ad, Parquet, or a directory of samples",
    )
    _add_reading_options(parser.add_argument_group("when MATRIX has two readings").add_argument, "--")


def _add_reading_options(add: Callable[..., Action], prefix: str) -> None:
    add(f"{prefix}samples-in", choices=["rows", "columns"], help="which way the samples run")
    add(f"{prefix}decimal", choices=["point", "comma"], help="the decimal mark")
    add(f"{prefix}values", metavar="NAME", help="which block of values, or h5ad layer, to read")
    add(f"{prefix}sheet", metavar="NAME", help="which sheet of a workbook, or object of an R file, holds the values")


def _add_labels(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("labels").add_argument
    add("--labels", type=Path, metavar="FILE", help="table of sample names and their classes")
    add("--label-column", metavar="NAME", help="the classes' column in --labels, or in MATRIX itself")
    add(
        "--time-column",
        nargs="+",
        default=[],
        metavar="NAME",
        help="follow-up times, in place of --label-column; of several columns, the first that has a value",
    )
    add("--label-sheet", metavar="NAME", help="which sheet of a workbook, or object of an R file, holds the labels")
    add("--classes", nargs="+", metavar="CLASS", help="keep only these; NEW=A+B merges classes")
    add("--above", type=float, metavar="X", help="the label is a number: classify by whether it is above X")
    add("--horizon", type=float, metavar="TIME", help="the label is a follow-up time: classify by an event before TIME")
    add("--event-column", metavar="NAME", help="with --horizon: the column that says whether the event happened")
    add("--event-value", metavar="TEXT", help="the value in --event-column that means an event, if that is unclear")
    add("--positive", metavar="CLASS", help="the positive one of two classes")
    add("--covariates", nargs="+", metavar="NAME", help="clinical columns to add as features")


def _add_design(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("study design (inferred by default)").add_argument
    add("--group-column", metavar="NAME", help="the patients' column, whose samples stay in one fold; none: infer none")
    add("--batch-column", metavar="NAME", help="the batches' column, which results are adjusted for; none: infer none")
    add(
        "--no-depth-adjustment",
        action="store_true",
        help="do not adjust for sequencing depth or the share of missing values",
    )


def _add_preparation(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("preparation").add_argument
    add(
        "--normalise", choices=["auto", "counts", "log", "none"], default="auto", help="auto scales and logs raw counts"
    )
    add("--max-zeros", type=_parse_fraction, metavar="SHARE", help="drop features with more zeros than this")
    add(
        "--max-missing",
        type=_parse_fraction,
        metavar="SHARE",
        help="drop features with more missing values than this",
    )
    add("--features-of", type=Path, metavar="MATRIX", help="use only the features that this other cohort has too")


def _add_model(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("model").add_argument
    add("--model", choices=MODELS, default="forgenet", help="the classifier (default: %(default)s)")
    add("--forest", choices=["rf", "xgboost"], help="the ensemble that gives forgenet its graph (default: rf)")
    add(
        "--graph",
        type=Path,
        metavar="FILE",
        help="STRING, BioGRID, known edges or an adjacency matrix, for gedfn or forgenet",
    )
    add("--seed", type=_make_integer_parser(0), default=0, metavar="N", help="seed of folds and model (default: 0)")


def _add_evaluation(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("evaluation").add_argument
    add("--folds", type=_make_integer_parser(2), default=5, metavar="N", help="cross-validation folds (default: 5)")
    add("--repeats", type=_make_integer_parser(1), default=3, metavar="N", help="shuffles of the folds (default: 3)")
    add("--no-baselines", action="store_true", help="skip the random forest and the logistic regression")
    add("--gene-sets", type=Path, metavar="FILE", help="GMT file for gene set enrichment")
    add("--permutations", type=_make_integer_parser(0), default=0, metavar="N", help="runs of a label permutation test")
    add("--panel", action="store_true", help="also score panels of the few best features")
    add("--scheduler", metavar="ADDRESS", help="run the folds on the Dask cluster with this scheduler")


def _add_test_cohort(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("test cohort").add_argument
    add("--test", type=Path, metavar="MATRIX", help="an external cohort to score")
    add("--test-labels", type=Path, metavar="FILE", help="its labels, if they are not in --labels or in the matrix")
    add("--test-label-sheet", metavar="NAME", help="which sheet of --test-labels, or else of --test, holds the labels")
    _add_reading_options(add, "--test-")


def _make_integer_parser(lowest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not lowest <= int(text) < 2**32:
            raise ArgumentTypeError(f"{text!r} is not a whole number from {lowest} to {2**32 - 1}")
        return int(text)

    return parse


def _parse_fraction(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or float(text) > 1:
        raise ArgumentTypeError(f"{text!r} is not a share from 0 to 1, such as 0.1")
    return float(text)
