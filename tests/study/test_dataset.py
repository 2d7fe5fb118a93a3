from dataclasses import replace

import pandas as pd
import pytest

from forgecore import Dataset

X = pd.DataFrame({"gene": [1.0, 2, 3], "age": [40.0, 50, 60]}, list("abc"))


def test_metadata_are_aligned_by_name_and_follow_a_selection():
    data = Dataset(
        X, pd.Series([3, 2, 1], list("cba")), ["p", "p", "q"], ["note"], covariates=["age"], weights=[4, 5, 6]
    )
    selected = data.select_samples(pd.Index(["c", "a"]))
    assert selected.y.tolist() == [3, 1]
    assert selected.samples.to_dict("list") == {"group": ["q", "p"], "weight": [6, 4]}
    assert selected.features["is_covariate"].tolist() == [False, True]
    assert selected.notes == ["note"]


def test_replace_and_assignment_accept_the_constructors_names():
    data = replace(Dataset(X, notes=["first"]), groups=list("ppq"), notes=["first", "second"])
    assert (data.groups.tolist(), data.notes) == (list("ppq"), ["first", "second"])
    data.groups = None
    assert data.groups is None


def test_labels_that_name_only_some_samples_are_rejected():
    with pytest.raises(ValueError, match="lacks 1 of the 3 samples"):
        Dataset(X, pd.Series([0, 1, 0], list("cbz")))
