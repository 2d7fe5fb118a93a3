"""The meaning of an event column, and whether the follow-up times cover both statuses."""

import re

import pandas as pd

from forgecore.formatting import format_count, format_list
from forgecore.study.clinical.columns import normalise_text, parse_column
from forgecore.study.dataset import Dataset

_DEATH = re.compile(r"(1 ?: ?)?(dead|deceased|died|death|expired)\b.*")
_ALIVE = re.compile(r"(0 ?: ?)?(alive|living)\b.*")
_EVENT = re.compile(r"1|1 ?:.*|t|true|y|yes|event|(relaps|progress|recurr)(e|ed|ion|ence)(/progressed)?")
_NO_EVENT = re.compile(r"0|0 ?:.*|f|false|n|no|no event|(alive|living|censored)\b.*|(disease|event|relapse)[ -]?free")
# Under such a heading, 1 or "yes" may mean that there was no event. "Relapse-free survival status" is not inverted.
_INVERTED_HEADING = re.compile(
    r"cens|cnsr|alive|living|surviv(ed|or|ing)|remission|free(?!.*(event|surviv.*(status|indicator)))|"
    r"(?<![a-z])(no[nt]?|without|never)([\W_]|relaps|recur|progress|event)|(?<![a-z])ned(?![a-z])",
    re.IGNORECASE,
)
_CODE = re.compile(r"[01tfyn]|true|false|yes|no")
_DEATH_TIME = re.compile(r"days.to.death|death.days.to", re.IGNORECASE)
_CONTACT_TIME = re.compile(r"days.to.last.(follow|contact|known)|last.contact.days.to", re.IGNORECASE)
_MAX_STRAY_FRACTION = 0.05  # of the times in a column for one status belong to patients with the other


def find_event_values(statuses: set[str], column: str, event_value: str | None, allow_absent: bool) -> list[str]:
    """The `statuses` that mean an event. With `allow_absent`, a cohort of one status may have none."""
    may_lack_events = allow_absent and len(statuses) == 1
    if event_value is not None:
        if normalise_text(event_value) not in statuses and not may_lack_events:
            raise ValueError(
                f"`event_value={event_value!r}` is not in {column}, which holds {format_list(sorted(statuses))}."
            )
        return [normalise_text(event_value)]
    events = sorted(status for status in statuses if _DEATH.fullmatch(status) or _EVENT.fullmatch(status))
    is_inverted = _INVERTED_HEADING.search(column) and any(map(_CODE.fullmatch, statuses))
    if not (events or may_lack_events) or is_inverted or not all(map(_NO_EVENT.fullmatch, statuses.difference(events))):
        raise ValueError(
            f"{column} holds {format_list(sorted(statuses)) or 'nothing'}, so the event value is ambiguous. "
            "Specify it with `event_value`."
        )
    return events


def is_death(events: list[str], statuses: set[str]) -> bool:
    return all(map(_DEATH.fullmatch, events)) if events else all(map(_ALIVE.fullmatch, statuses))


def check_time_coverage(data: Dataset, times: pd.Series, had_event: pd.Series, is_death_event: bool) -> None:
    """Raise if the label is one of two time columns, of which one holds the events and the other the censored."""
    if len(data.outcome_columns) != 1 or data.clinical is None:
        return
    (column,) = data.outcome_columns
    untimed_count = sum(
        each.parameters["count"] for each in data.diagnostics if each.parameters.get("reason") == "missing_label"
    )
    death_columns = list(filter(_DEATH_TIME.search, data.clinical.columns))
    contact_columns = list(filter(_CONTACT_TIME.search, data.clinical.columns))
    censored_count = int((~had_event).sum())
    if censored_count <= _MAX_STRAY_FRACTION * len(times) and untimed_count > max(
        censored_count, _MAX_STRAY_FRACTION * len(times)
    ):
        problem = f"is empty for {format_count(untimed_count, 'sample')}, and holds almost only times of events"
    elif (
        is_death_event
        and column in contact_columns
        and death_columns
        and (untimed_count or (parse_column(data.clinical[death_columns[0]]) > times).any())
    ):
        problem = f"lacks times of death, which are in {death_columns[0]}"
    else:
        return
    example = " then ".join([*death_columns[:1], *contact_columns[:1]]) if death_columns and contact_columns else ""
    raise ValueError(
        f"{column} {problem}. In place of `label_column`, give `time_columns` the column of event times and the "
        f"column of last follow-up times{example and f': {example}'}."
    )
