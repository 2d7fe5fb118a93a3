"""Markdown tables of scores, held as model -> set -> a `Scores` for each repeat."""

from collections.abc import Mapping, Sequence

import numpy as np

from benchmarks.accuracy.sets import GROUPS, HELD_OUT
from benchmarks.accuracy.validation import Scores
from benchmarks.scoreboard import format_table

type Results = Mapping[str, Mapping[str, Sequence[Scores]]]


def format_mean_tables(results: Results, sets: Sequence[str]) -> list[str]:
    """A table for each group that `sets` covers, or else one for `sets` themselves. Every set weighs the same."""
    groups = {title: group for title, group in GROUPS.items() if set(group) <= set(sets)}
    if set(sets) not in map(set, groups.values()):
        groups["chosen"] = tuple(sets)
    return [
        format_table(
            f"{title} ({len(group)} sets)", {model: _format_means(runs, group) for model, runs in results.items()}
        )
        for title, group in groups.items()
    ]


def format_per_set_table(results: Results, sets: Sequence[str]) -> str:
    rows = {
        name + (" (held out)" if name in HELD_OUT else ""): {
            model: _format_auc(runs[name]) for model, runs in results.items()
        }
        for name in sets
    }
    return format_table("AUC ± standard deviation between repeats", rows)


def _format_means(runs: Mapping[str, Sequence[Scores]], group: Sequence[str]) -> dict[str, str]:
    means = np.mean([runs[name] for name in group], axis=(0, 1))
    return {title: f"{mean:.4f}" for title, mean in zip(("AUC", "log-loss", "accuracy"), means, strict=True)}


def _format_auc(repeats: Sequence[Scores]) -> str:
    aucs = [scores.auc for scores in repeats]
    return f"{np.mean(aucs):.3f}" + (f" ± {np.std(aucs, ddof=1):.3f}" if len(aucs) > 1 else "")
