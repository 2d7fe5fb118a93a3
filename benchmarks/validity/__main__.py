"""Analyse simulated study designs with and without a true effect, and print a Markdown table."""

import argparse
import sys
import time
from itertools import product
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.validity.designs import DESIGNS
from benchmarks.validity.trials import MODELS, run_trial

CACHE_DIRECTORY = Path(__file__).resolve().parents[2] / ".benchmarks" / "validity"

# heading -> the figure of a trial, the values of `has_effect` that it is averaged over, and its format
_COLUMNS = {
    "above chance": ("is_above_chance", [False], ".0%"),
    "any finding": ("has_finding", [False], ".0%"),
    "AUC": ("auc", [True], ".3f"),
    "AUC, design given": ("informed_auc", [True], ".3f"),
    "false on short list": ("false_share", [True], ".0%"),
    "stopped": ("is_stopped", [False, True], ".0%"),
    "scikit-learn: above chance": ("plain_is_above_chance", [False], ".0%"),
    "scikit-learn: AUC": ("plain_auc", [True], ".3f"),
}


def main() -> None:
    options = _parse_options()
    rows = [["design", *_COLUMNS], ["---", *["--:"] * len(_COLUMNS)]]
    for design in options.designs:
        start = time.perf_counter()
        rows.append([design.replace("-", " "), *_summarise_trials(_collect_trials(design, options))])
        print(f"{time.perf_counter() - start:.0f} s: {', '.join(rows[-1])}", file=sys.stderr)
    parameters = ", ".join(f"{name}={value}" for name, value in MODELS[options.model].items())
    print(f"`ForgeNetClassifier({parameters})`, on {options.count} data sets with an effect and as many without.\n")
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n")


def _collect_trials(design: str, options: argparse.Namespace) -> pd.DataFrame:
    """A row for each data set. Only those that are not in the cache are run."""
    path = CACHE_DIRECTORY / options.model / f"{design}.csv"
    is_cached = path.exists() and not (options.fresh or options.quick)
    records = pd.read_csv(path).to_dict("records") if is_cached else []
    cached_keys = {(record["has_effect"], record["seed"]) for record in records}
    keys = [key for key in product((False, True), range(options.count)) if key not in cached_keys]
    records += Parallel(1 if options.quick else -1)(delayed(run_trial)(design, options.model, *key) for key in keys)
    trials = pd.DataFrame(records)
    if not options.quick:
        path.parent.mkdir(parents=True, exist_ok=True)
        trials.to_csv(path, index=False)
    return trials[trials["seed"] < options.count]


def _summarise_trials(trials: pd.DataFrame) -> list[str]:
    cells = []
    for figure, effects, format_spec in _COLUMNS.values():
        mean = trials[trials["has_effect"].isin(effects)].reindex(columns=[figure])[figure].mean()
        cells.append("–" if pd.isna(mean) else format(mean, format_spec))
    return cells


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.validity", description=__doc__)
    add = parser.add_argument
    add("--designs", type=lambda text: text.split(","), default=list(DESIGNS), help=f"from {','.join(DESIGNS)}")
    add("--count", type=int, default=100, metavar="N", help="data sets with an effect, and without (default 100)")
    add("--model", choices=MODELS, default="small", help="the size of forgeNet (default: %(default)s)")
    add("--fresh", action="store_true", help="rerun, and replace the cached results")
    add("--quick", action="store_true", help="check the suite: one data set of each kind, with no cache")
    options = parser.parse_args()
    if unknown := [name for name in options.designs if name not in DESIGNS]:
        parser.error(f"unknown design {unknown[0]!r}; choose from {', '.join(DESIGNS)}")
    if options.count < 1:
        parser.error("--count must be 1 or more")
    if options.quick:
        options.count = 1
    return options


if __name__ == "__main__":
    main()
