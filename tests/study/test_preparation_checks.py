"""`Preparation` and `PreparedModel` as scikit-learn estimators."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from forgecore import ForestClassifier, GEDFNClassifier, Preparation, PreparedModel, evaluate, load, save
from tests.data import blobs


def get_expected_failures(estimator):
    return {
        "check_sample_weight_equivalence_on_dense_data": "a bootstrap draws rows, so a weight is not a repeat count"
    }


@parametrize_with_checks(
    [Preparation(), PreparedModel(Preparation(), ForestClassifier(random_state=0))],
    expected_failed_checks=get_expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_set_output_transform_polars,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
    ],
)
def test_scikit_learn_output_checks(check):
    check("Preparation", Preparation())


def test_default_output_has_container_of_input():
    X = blobs()[0]
    assert isinstance(Preparation().fit_transform(X), np.ndarray)
    assert isinstance(Preparation().fit_transform(pd.DataFrame(X)), pd.DataFrame)


@pytest.mark.parametrize(("container", "frame_type"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_set_output_keeps_names_in_pipeline_and_is_saved(container, frame_type, tmp_path):
    X = pd.DataFrame(blobs(n_features=3)[0], columns=list("abc")).assign(b=1.0)
    pipeline = make_pipeline(Preparation(), StandardScaler()).set_output(transform=container)
    assert list(pipeline.fit_transform(X).columns) == list(pipeline.get_feature_names_out()) == ["a", "c"]
    save(pipeline[0], tmp_path / "preparation.forge")
    assert isinstance(load(tmp_path / "preparation.forge").transform(X.to_numpy()), frame_type)


@pytest.mark.parametrize("container", ["pandas", "polars"])
def test_output_container_does_not_change_prepared_model(container, tmp_path):
    X, y = blobs()
    model = PreparedModel(Preparation(), ForestClassifier(10, random_state=0))
    expected = model.fit(X, y).predict_proba(X)
    with config_context(transform_output=container):
        np.testing.assert_array_equal(model.fit(X, y).predict_proba(X), expected)
    model.preparation.set_output(transform=container)
    save(model.fit(X, y), tmp_path / "model.forge")
    np.testing.assert_array_equal(load(tmp_path / "model.forge").predict_proba(X), expected)


def test_a_polars_frame_keeps_its_names():
    X, y = blobs(n_features=4)
    frame = pl.DataFrame(X, schema=list("abcd"))
    model = PreparedModel(Preparation(), GEDFNClassifier.as_published([("a", "b")], epochs=2, random_state=0))
    assert list(evaluate(model, frame, y, n_repeats=1).importances) == frame.columns
    np.testing.assert_array_equal(model.fit(frame, y).predict_proba(frame), model.predict_proba(X))
    with pytest.raises(ValueError, match="in their order"):
        model.predict(frame.select(list("dcba")))
