"""The parts of sample names that may identify a patient. Each function returns one key a sample, with "" for none."""

import re
from collections.abc import Iterator

import pandas as pd

from forgecore import limits
from forgecore.study.sample_names import get_tcga_patient

_MAX_TOKENS = 5
_TOKEN = re.compile(r"[^\W\d_]+\d*|\d+")
_SEPARATOR = re.compile(r"[\W_]+|(?<=\d)(?=[a-z]{3})")  # P1rep2 has one, but the barcode A0T2 has none
# These match tokens that are joined by spaces.
_MEASUREMENT = (
    r"(?:(?:tech|technical) ?)?(?:rep|repl|replicate|repeat|dup|duplicate|rerun|tech|inj|injection|aliquot)"
    r" ?(?:\d+|[a-f])?"
    r"|(?:visit|timepoint|time|tp|day|week|wk|month|cycle|lane|run) ?\d+|[rtv]\d\d?|l00\d|\d+ (?:h|hr|min|wk)"
    r"|(?:pre|post)(?: ?(?:treatment|op))?|before|after|baseline|follow ?up"
    r"|tumou?r|normal|adjacent|primary|metastasis|relapse"
)
_SUFFIX = re.compile(rf"(?: (?:{_MEASUREMENT}))+$")
_PREFIX = re.compile(rf"^(?:(?:{_MEASUREMENT}) )+(?=\D)")  # in tumour_1 and normal_1, the number may be a counter
_CONDITION = re.compile(
    rf"\b(?:{_MEASUREMENT}|(?:batch|plate|pool|site|set|exp|experiment|group|grp|class|cond|condition|treatment|trt|arm|"
    r"dose|drug|stage|grade|type|subtype|cluster) ?\d+|\d+ (?:[mnu]m|[mnu]g|gy|d|days?|w|weeks?))\b"
)


def split_names(samples: pd.Index) -> list[list[str]]:
    """Each name's tokens: `P01-rep2b` has p01, rep2 and b."""
    return [_TOKEN.findall(name) for name in _normalise_names(samples)]


def extract_stems(samples: pd.Index) -> list[str]:
    """The names without their replicate, visit or tissue tokens, where the rest has a patient's number."""
    stems = [_PREFIX.sub("", _SUFFIX.sub("", _SEPARATOR.sub(" ", name).strip())) for name in _normalise_names(samples)]
    return [stem if re.search(r"\d", _CONDITION.sub("", stem)) else "" for stem in stems]


def generate_name_parts(names: list[list[str]]) -> Iterator[list[str]]:
    """Every short prefix, suffix and single token of the names. Only the profiles can tell which is a patient."""
    for count in range(1, min(max(map(len, names), default=0), _MAX_TOKENS + 1)):
        for part in slice(count), slice(-count), slice(count, None), slice(-count, None), slice(count, count + 1):
            yield [" ".join(tokens[part]) for tokens in names]


def _normalise_names(samples: pd.Index) -> list[str]:
    """Names without case. TCGA barcodes, whose patients are known, and overlong names become empty."""
    return [
        "" if len(name) > limits.NAME_LENGTH or get_tcga_patient(name) else name.casefold()
        for name in map(str, samples)
    ]
