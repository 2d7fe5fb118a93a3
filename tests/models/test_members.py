import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from forgecore import CFNForestClassifier, ForgeNetClassifier, GEDFNClassifier, load, save
from forgecore.models.members.linear import LinearMember


def simulate(product_effect, seed=0):
    """400 training and 400 test samples. The log-odds has the terms g3, g7 and their product."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((800, 200), np.float32)).add_prefix("g")
    log_odds = X["g3"] + X["g7"] + product_effect * X["g3"] * X["g7"]
    y = (log_odds + 0.5 * rng.logistic(size=800) > 0).to_numpy()
    return X[:400], y[:400], X[400:], y[400:]


def compute_auc(model, X, y):
    return roc_auc_score(y, model.predict_proba(X)[:, 1])


def test_a_linear_member_equals_its_dense_formula_and_its_attributions_add_up():
    rng = np.random.default_rng(0)
    x, contrast = rng.standard_normal((2, 9, 6), np.float32)
    coefficients, intercept = rng.normal(size=(4, 6)), rng.normal(size=6)
    member = LinearMember(np.array([1, 4]), np.array([[0, 4], [0, 5]]), coefficients, intercept)
    expected = np.column_stack([x[:, 1], x[:, 4], x[:, 0] * x[:, 4], x[:, 0] * x[:, 5]]) @ coefficients
    np.testing.assert_allclose(member.compute_scores(x, 1), expected + intercept, atol=1e-6)
    multipliers = np.zeros_like(x)
    member.add_multipliers(x, contrast, multipliers, 1)
    np.testing.assert_allclose((multipliers * x).sum(axis=1), (expected * contrast).sum(axis=1), atol=1e-4)


def test_a_planted_pair_is_found_used_explained_and_saved(tmp_path):
    X, y, X_test, y_test = simulate(3)
    model = ForgeNetClassifier(random_state=0).fit(X, y)
    assert model.interactions()[["source", "target"]].to_numpy().tolist() == [["g3", "g7"]]
    assert set(model.edge_importances(X).loc[0, ["source", "target"]]) == {"g3", "g7"}
    assert compute_auc(model, X_test, y_test) > compute_auc(model.select_networks(), X_test, y_test) + 0.05
    explanation, probabilities = model.explain(X_test, True), model.predict_proba(X_test)
    log_odds = np.log(probabilities[:, 1] / probabilities[:, 0])
    np.testing.assert_allclose(explanation.baseline + explanation.attributions.sum(axis=1), log_odds, atol=1e-3)
    save(model, tmp_path / "model.forge")
    assert load(tmp_path / "model.forge").interactions().equals(model.interactions())


@pytest.mark.parametrize("seed", range(4))
def test_additive_data_have_no_pairs(seed):
    assert ForgeNetClassifier(random_state=seed).fit(*simulate(0, seed)[:2]).interactions().empty


def test_gedfn_multiplies_only_along_its_known_edges():
    X, y, _, _ = simulate(3)
    assert GEDFNClassifier(random_state=0).fit(X, y).interactions().empty
    assert len(GEDFNClassifier([("g3", "g7"), ("g1", "g2")], random_state=0).fit(X, y).interactions()) == 1


def test_cfnforest_gains_from_the_linear_members(tmp_path):
    X, y, X_test, y_test = simulate(3)
    stacked, alone = (
        CFNForestClassifier(n_groups=3, max_layers=1, linear_members=value, random_state=0).fit(X, y)
        for value in (True, False)
    )
    assert compute_auc(stacked, X_test, y_test) > compute_auc(alone, X_test, y_test) + 0.03
    assert set(stacked.feature_importances_.argsort()[-2:]) == {3, 7}
    save(stacked, tmp_path / "model.forge")
    np.testing.assert_array_equal(load(tmp_path / "model.forge").predict_proba(X_test), stacked.predict_proba(X_test))
