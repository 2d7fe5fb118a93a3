"""Cross-validate models on the real sets, and print Markdown tables."""

import argparse
import sys
import time

from benchmarks.accuracy.models import MODELS
from benchmarks.accuracy.report import format_mean_tables, format_per_set_table
from benchmarks.accuracy.sets import ALL, DATA, GROUPS
from benchmarks.accuracy.validation import (
    Scores,
    cross_validate,
    load_cached_scores,
    predict_out_of_fold,
    score_probabilities,
    store_probabilities,
)

QUICK_SETS = ("skf_colon", "st000369_serum_lung_cancer")


def main() -> None:
    options = _parse_options()
    results = {model: {name: [] for name in options.sets} for model in options.models}
    for repeat in range(options.repeats):
        for model, runs in results.items():
            for name, scores in runs.items():
                if options.quick:
                    scores.append(cross_validate(MODELS[model], name, repeat))
                else:
                    stored = None if options.fresh else load_cached_scores(model, name, repeat)
                    scores.append(stored or _fit_and_store(model, name, repeat))
    tables = format_mean_tables(results, options.sets)
    if options.per_set:
        tables.append(format_per_set_table(results, options.sets))
    print(*tables, sep="\n\n")


def _fit_and_store(model: str, set_name: str, repeat: int) -> Scores:
    start = time.perf_counter()
    probabilities = predict_out_of_fold(MODELS[model], set_name, repeat)
    store_probabilities(probabilities, model, set_name, repeat)
    print(f"{model}, {set_name}, repeat {repeat}: {time.perf_counter() - start:.1f} s", file=sys.stderr)
    return score_probabilities(probabilities, set_name, repeat)


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("models", nargs="+", choices=MODELS, metavar="MODEL", help=", ".join(MODELS))
    parser.add_argument(
        "--sets", type=_parse_set_names, default=ALL, help="tuning, held-out, all (default) or NAME,..."
    )
    parser.add_argument("--repeats", type=int, default=1, metavar="N", help="shuffles of the five folds (default 1)")
    parser.add_argument("--per-set", action="store_true", help="also print each set's AUC")
    parser.add_argument("--fresh", action="store_true", help="refit, and replace the cached runs")
    parser.add_argument("--quick", action="store_true", help="check the suite: two small sets, once, with no cache")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be 1 or more")
    if not DATA.is_dir():
        parser.error(f"the data sets are expected in {DATA}")
    if options.quick:
        options.sets, options.repeats = QUICK_SETS, 1
    return options


def _parse_set_names(text: str) -> tuple[str, ...]:
    names = GROUPS.get(text) or tuple(dict.fromkeys(text.split(",")))
    if unknown := [name for name in names if name not in ALL]:
        raise argparse.ArgumentTypeError(f"no set is called {unknown[0]!r}; choose from {', '.join(ALL)}")
    return names


if __name__ == "__main__":
    main()
