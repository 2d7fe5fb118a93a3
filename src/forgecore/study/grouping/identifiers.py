"""The clinical columns that may identify a patient."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

import pandas as pd

from forgecore.study.clinical.columns import normalise_column
from forgecore.study.dataset import Dataset
from forgecore.study.reading.vocabulary import SAMPLE_ANNOTATION, normalise_heading

_ID = r"(ids?|identifier|names?|no|nr|num|number|code|barcode|key|tag)"
_INDIVIDUAL = (
    r"(patient|subject|subj|donor|participant|individual|indiv|person|volunteer|proband|animal|mouse|rat|pig|dog|cow|"
    r"monkey|macaque)"
)
# These match a heading after `normalise_heading`.
_INDIVIDUAL_HEADING = re.compile(
    rf"(bcr|unique|study|host|source)?{_INDIVIDUAL}{_ID}?|\w*{_INDIVIDUAL}(id|identifier)|{_ID}{_INDIVIDUAL}|"
    rf"(case|pat|pt){_ID}|usubjid|[eip]id|mrn"
)
_RELATIVES_HEADING = re.compile(
    rf"(family|fam|pedigree|household|twins?|twinpair|(matched)?pair|sibship|litter|dam|mother|cellline|clone|host){_ID}?|fid"
)
# These match a heading's words, joined by spaces.
_ID_HEADING = re.compile(r"(.* )?(id|identifier)")
_OTHER_VARIABLE = re.compile(
    r"\b(batch|plate|run|site|cent(er|re)|hospital|lab|lane|flow ?cell|chip|slide|array|sentrix|well|position|pool|"
    r"plex|kit|lot|instrument|machine|scanner|operator|platform|cohort|date|year|month|week|day|time|timepoint|visit|"
    r"rep|replicate|age|sex|gender|race|country|tissue|treatment|drug|dose|arm|diagnosis|disease|condition|class|group|"
    r"cluster|type|subtype|stage|grade|score|count|weight|height)(es|s|id)?\b"
)
_NUMBER_OR_DATE = re.compile(r"-?\d*[.,]\d+(e[-+]?\d+)?|\d{4}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d{2,4}")


class Heading(Enum):
    """What a column's heading says about its values."""

    INDIVIDUAL = auto()
    """patient, mouse_id"""
    RELATIVES = auto()
    """family, cell line"""
    IDENTIFIER = auto()
    """any other heading that ends in id"""
    UNKNOWN = auto()


@dataclass(frozen=True, eq=False)
class IdentifierColumn:
    name: str
    heading: Heading
    values: pd.Series
    """empty where missing"""

    @property
    def has_numbered_values(self) -> bool:
        """Whether the values are like P01 or 17, rather than categories such as yes, living or a 0/1 flag."""
        values = set(self.values) - {""}
        return not values <= {"0", "1"} and all(re.search(r"\d", value) for value in values)


def find_identifier_columns(data: Dataset) -> Iterator[IdentifierColumn]:
    """The columns of `data.clinical` that are not the outcome, a covariate, a batch or another known variable."""
    if data.clinical is None:
        return
    for name, column in data.clinical.items():
        heading = _classify_heading(str(name))
        if heading is None or name in data.outcome_columns:
            continue
        values = normalise_column(column.astype(object).where(column.notna(), ""))
        if heading != Heading.UNKNOWN or not (
            name in data.covariates or any(map(_NUMBER_OR_DATE.fullmatch, values.unique()))
        ):
            yield IdentifierColumn(str(name), heading, values)


def _classify_heading(heading: str) -> Heading | None:
    key = normalise_heading(heading := heading.removesuffix(":ch1"))  # GEO's suffix
    words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", heading)).casefold()
    if _INDIVIDUAL_HEADING.fullmatch(key):
        return Heading.INDIVIDUAL
    if _RELATIVES_HEADING.fullmatch(key):
        return Heading.RELATIVES
    if _OTHER_VARIABLE.search(words) or SAMPLE_ANNOTATION.fullmatch(key):
        return None
    return Heading.IDENTIFIER if _ID_HEADING.fullmatch(words) else Heading.UNKNOWN
