"""Turning a column of the clinical table into the classes to predict. Each call returns a new `Dataset`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from forgecore.diagnostics import Diagnostic, make_note
from forgecore.formatting import format_count, format_list
from forgecore.study.clinical.censoring import compute_censoring_weights
from forgecore.study.clinical.columns import get_clinical_column, normalise_text, require_numbers
from forgecore.study.clinical.follow_up import check_time_coverage, find_event_values, is_death
from forgecore.study.dataset import Dataset
from forgecore.study.reading.exclusions import report_excluded_samples
from forgecore.study.reading.label_values import is_unknown
from forgecore.study.reading.spellings import match_spelling

# A censoring weight is extreme if it exceeds both: one patient would then determine the estimated risk.
_MAX_CENSORING_WEIGHT = 10
_MAX_WEIGHT_SHARE = 0.05


def select_classes(data: Dataset, classes: Sequence[str], *, allow_absent: bool = False) -> Dataset:
    """Keep only the samples of `classes`. An item is a class, "LumA", or a merger, "Luminal=LumA+LumB".

    A name that no sample has is an error, unless `allow_absent`, which suits a test cohort.
    """
    y, renamed = _require_labels(data), dict[Any, Any]()
    for item in classes:
        name, members = _parse_class(item, y, allow_absent)
        for member in members:
            if renamed.setdefault(member, name) != name:
                raise ValueError(f"`classes` puts {member} in both {renamed[member]} and {name}.")
    if len(set(renamed.values())) < (1 if allow_absent else 2):
        raise ValueError(f"`classes` needs at least two classes. The classes are {_format_class_sizes(y)}.")
    if len({type(name) for name in renamed.values()}) > 1:
        renamed = {member: str(name) for member, name in renamed.items()}
    kept = y.isin(list(renamed))
    diagnostics = [
        make_note("classes_merged", f"Merged {format_list(members)} into {name}.", label=name, count=len(members))
        for name in dict.fromkeys(renamed.values())
        if len(members := [member for member in renamed if renamed[member] == name]) > 1
    ]
    if excluded_count := int((~kept).sum()):
        message = (
            f"Left out {format_count(excluded_count, 'sample')} of other classes: {_format_class_sizes(y[~kept])}."
        )
        diagnostics.append(make_note("samples_excluded", message, count=excluded_count, reason="class_not_selected"))
    return _replace_labels(data, y[kept].map(renamed), renamed.get(data.positive), diagnostics)


def list_named_labels(classes: Sequence[str]) -> list[str]:
    """Each label that the items of `classes` may name, for the `known_classes` of `read_dataset`."""
    members = [item.split("=", 1)[-1].split("+") for item in classes]
    return [*classes, *filter(None, chain.from_iterable(members))]


def cut_label(data: Dataset, above: float, *, allow_absent: bool = False) -> Dataset:
    """Cut a numeric label into "above 30", the positive class, and "up to 30". `allow_absent` lets one be empty."""
    values = require_numbers(_require_labels(data), "`above` needs a numeric label").dropna()
    high, low = f"above {above:g}", f"up to {above:g}"
    if not allow_absent and not values.min() <= above < values.max():
        raise ValueError(
            f"`above={above:g}` leaves one class empty: the values run from {values.min():g} to {values.max():g}."
        )
    y = (values > above).map({True: high, False: low})
    diagnostics = [
        make_note("label_thresholded", f"Cut the label at {above:g}.", above=float(above)),
        *report_excluded_samples(data.X.index.difference(values.index, sort=False), "missing_label", "without a value"),
    ]
    return _replace_labels(data, y, high, diagnostics)


def survival_label(
    data: Dataset, event_column: str, horizon: float, event_value: str | None = None, *, allow_absent: bool = False
) -> Dataset:
    """Classify by whether the event came before `horizon`, given the follow-up times as the label.

    Patients whose follow-up ends without an event before the horizon are left out, since their class is unknown.
    The others get inverse-probability-of-censoring `weights`, so that the event rate is the Kaplan-Meier estimate.
    `event_value` is the text in `event_column` that means an event, if it is not a usual spelling.
    `allow_absent` lets one class be empty, which suits a test cohort.
    """
    times = require_numbers(_require_labels(data), "With `horizon`, the label column must hold the follow-up times")
    status = get_clinical_column(data, event_column, "`event_column`")
    statuses = status.map(normalise_text)
    status_values = set(statuses) - {""}
    events = find_event_values(status_values, event_column, event_value, allow_absent)
    is_death_event = is_death(events, status_values)
    had_event, reached_horizon = statuses.isin(events), times >= horizon
    check_time_coverage(data, times, had_event, is_death_event)
    known = reached_horizon | ((times >= 0) & (statuses != ""))
    early_event, censored = known & ~reached_horizon & had_event, known & ~reached_horizon & ~had_event
    # If patients are censored and none reaches the horizon, the times are probably in another unit.
    is_exempt = allow_absent and (reached_horizon.any() or not censored.any())
    if not is_exempt and min(early_event.sum(), reached_horizon.sum()) < min(max(2, 0.02 * len(times)), 10):
        raise ValueError(
            f"`horizon={horizon:g}` leaves {format_count(int(early_event.sum()), 'event')} before it and "
            f"{format_count(int(reached_horizon.sum()), 'patient')} followed up to it. "
            f"The times run from {times.min():g} to {times.max():g}, with a median of {times.median():g}; "
            "give the horizon in their unit (three years is 1095 days or 36 months)."
        )
    event_label, no_event_label = ("died", "survived") if is_death_event else ("event", "no event")
    event_statuses = format_list(status[had_event].unique()) or "an event"
    message = (
        f"Labelled a patient '{event_label}' if {event_column} is {event_statuses} "
        f"at a time below {horizon:g}, and '{no_event_label}' if followed for at least that long."
    )
    diagnostics = [
        make_note("survival_thresholded", message, horizon=float(horizon), event_column=event_column),
        *report_excluded_samples(times.index[~known], "invalid_survival", "without a valid time and status"),
        *report_excluded_samples(
            times.index[censored], "censored", "censored before the horizon, whose outcome is unknown"
        ),
    ]
    result = _replace_labels(
        data,
        early_event[early_event | reached_horizon].map({True: event_label, False: no_event_label}),
        event_label,
        diagnostics,
    )
    result = replace(result, outcome_columns=(*data.outcome_columns, str(status.name)))
    if not censored.any():
        return result
    weights = pd.Series(1.0, times.index) if data.weights is None else data.weights.astype(float)
    return _weight_for_censoring(result, times[known], had_event[known], horizon, weights[known])


def _weight_for_censoring(
    data: Dataset, times: pd.Series, had_event: pd.Series, horizon: float, weights: pd.Series
) -> Dataset:
    """Reweight `data`, keeping its total weight. The series also cover the patients censored before `horizon`."""
    factors = compute_censoring_weights(times.to_numpy(), had_event.to_numpy(), horizon, weights.to_numpy())
    kept = times.index.isin(data.X.index)
    factors, prior_weights = factors[kept], weights.to_numpy()[kept]
    if factors.max() > max(_MAX_CENSORING_WEIGHT, _MAX_WEIGHT_SHARE * len(times)):
        raise ValueError(
            f"`horizon={horizon:g}` is reached by only {int((times >= horizon).sum()):,} of {len(times):,} patients. "
            f"Each would represent {factors.max():.0f} patients, so the risk cannot be estimated. "
            f"Choose an earlier `horizon`; a quarter of the patients are followed to {times.quantile(0.75):g}."
        )
    new_weights = prior_weights * factors / np.average(factors, weights=prior_weights)
    event_rate = float(np.average(data.y == data.positive, weights=new_weights))
    message = (
        "Weighted the patients by the inverse of their probability of remaining uncensored. "
        f"The weighted event rate, {event_rate:.1%}, is the Kaplan-Meier estimate."
    )
    note = make_note("censoring_weights", message, event_rate=event_rate, max_weight=float(new_weights.max()))
    return replace(data, samples=data.samples.assign(weight=new_weights)).add_diagnostics(note)


def set_positive(data: Dataset, label: Any) -> Dataset:
    """Set the class that precision, recall and gene directions refer to."""
    y = _require_labels(data)
    if y.nunique() != 2:
        raise ValueError(
            f"`positive` needs exactly two classes, but there are {_format_class_sizes(y)}. Select two with `classes`."
        )
    positive = _find_class(str(label), y, "`positive`")
    note = make_note("positive_class", f"The positive class is {positive}.", positive=positive)
    return replace(data, positive=positive).add_diagnostics(note)


def _require_labels(data: Dataset) -> pd.Series:
    if data.y is None:
        raise ValueError("There are no labels. Specify their column with `label_column`.")
    return data.y


def _format_class_sizes(y: pd.Series) -> str:
    return format_list((f"{label} ({n})" for label, n in y.value_counts().sort_index().items()), 20)


def _find_class(name: str, y: pd.Series, parameter: str) -> Any:
    if (label := match_spelling(name, y.unique().tolist())) is not None:
        return label
    hint = " A label of that spelling is read as missing, unless `known_classes` names it." * is_unknown(name)
    raise ValueError(
        f"{parameter} names '{name}', which is not a class. The classes are {_format_class_sizes(y)}.{hint}"
    )


def _parse_class(item: str, y: pd.Series, allow_absent: bool) -> tuple[Any, list[Any]]:
    """A class's new name and its members. Labels may themselves hold "=" and "+", as ">=60" and "ER+" do."""
    labels = y.unique().tolist()
    if (label := match_spelling(item, labels)) is not None:
        return label, [label]
    name, members = item.split("=", 1) if re.search("=.", item) else (item, item)
    tokens, found = members.split("+") if re.search("[=+].", item) else [item], []
    while tokens:
        size = next(
            (n for n in range(len(tokens), 0, -1) if match_spelling("+".join(tokens[:n]), labels) is not None), 0
        )
        if size or not allow_absent:
            found.append(_find_class("+".join(tokens[: size or 1]), y, "`classes`"))
        tokens = tokens[size or 1 :]
    return name.strip() or members, found


def _replace_labels(data: Dataset, y: pd.Series, positive: Any, diagnostics: list[Diagnostic]) -> Dataset:
    """`data` with only the samples of `y`."""
    summary = make_note(
        "class_sizes", f"The study has {format_count(len(y), 'sample')}: {_format_class_sizes(y)}.", count=len(y)
    )
    selected = replace(data.select_samples(y.index), y=y.rename("label"), positive=positive)
    return selected.add_diagnostics(*diagnostics, summary)
