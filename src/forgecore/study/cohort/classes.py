"""Which labels of a test cohort are which training classes."""

import re
from collections import Counter
from dataclasses import replace

import pandas as pd

from forgecore.diagnostics import make_note
from forgecore.formatting import format_list
from forgecore.study.dataset import Dataset
from forgecore.study.reading.spellings import match_spelling

_SEPARATOR = re.compile(r"(?<=[^\W\d_])[ _-]+(?=[^\W_])")  # a hyphen at either end is a sign


def match_classes(test: Dataset, training_labels: pd.Series) -> Dataset:
    """`test` with the training spelling of each label that matches one class, ignoring case and word separators."""
    if test.y is None:
        return test
    classes, labels = set(map(str, training_labels.unique())), test.y.unique().tolist()
    keys = {name: _SEPARATOR.sub("", name) for name in classes}
    unique_keys = {key: name for name, key in keys.items() if list(keys.values()).count(key) == 1}
    matches = {
        label: unique_keys[key]
        for label in labels
        if (key := match_spelling(_SEPARATOR.sub("", str(label)), unique_keys)) is not None
    }
    counts = Counter(matches.values())
    renamed = {label: name for label, name in matches.items() if str(label) not in classes and counts[name] == 1}
    if not renamed:
        return test
    message = f"Read the labels {format_list(renamed)} as the training classes {format_list(renamed.values())}."
    y = test.y.map(lambda label: renamed.get(label, str(label)))
    return replace(test, y=y).add_diagnostics(make_note("test_labels_matched", message, count=len(renamed)))
