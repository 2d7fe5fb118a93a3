import numpy as np
import pytest
from sklearn.metrics import log_loss

from forgecore import CFNForestClassifier, FlexibleNeuralTreeClassifier, _core
from forgecore.models.fnt.cascade import Cascade, is_confident
from forgecore.models.fnt.codes import decode_logits, make_codewords, to_logits
from forgecore.models.fnt.trees import NeuralTrees
from tests.data import blobs

each_setting = pytest.mark.parametrize("make_model", [CFNForestClassifier, CFNForestClassifier.as_published])


def test_the_papers_screening_example():
    outputs = np.array([[0.07, 0.03], [0.95, 0.14], [0.83, 0.12], [0.35, 0.44], [0.52, 0.67]]).T
    assert is_confident(outputs, CFNForestClassifier.as_published().screening).tolist() == [1, 1, 0, 0, 0]


def test_layers_are_weighted_by_number_until_a_sample_is_screened_out():
    first, second = [0.9, 0.6], [0.3, 0.3]
    enhanced = np.float32([first] * 3 + [second] * 3)
    scores, active = Cascade([], make_codewords("binary", 2), 0.15, in_logits=False).blend_layers(enhanced)
    np.testing.assert_allclose(1 / (1 + np.exp(-scores[:, 1])), [0.9, (0.6 + 2 * 0.3) / 3], rtol=1e-5)
    assert active.tolist() == [False, True]


@pytest.mark.parametrize("n_classes", [3, 4, 5])
def test_decoding_scores_only_the_used_codewords(n_classes):
    code = make_codewords("binary", n_classes)
    z = np.random.default_rng(0).uniform(0.01, 0.99, (code.shape[1], 200)).astype(np.float32)
    likelihood = np.where(code[:, :, None], z, 1 - z).prod(axis=1).T
    odds = np.exp(decode_logits(to_logits(z), code))
    assert len(np.unique(code, axis=0)) == n_classes
    np.testing.assert_allclose(odds / odds[:, :1], likelihood / likelihood[:, :1], rtol=1e-4)


def test_importance_propagates_through_enhanced_features():
    def make_layer(*leaves):
        tree = [(-1, 0, 1, 0, 0)] + [(column, 1, weight, 0, 0) for column, weight in leaves]
        return NeuralTrees(np.array(tree * 3, _core.NODE), "sigmoid")

    cascade = Cascade([make_layer((0, 1)), make_layer((1, -1), (2, 3))], make_codewords("binary", 2), 0, in_logits=True)
    np.testing.assert_allclose(cascade.compute_gene_importance(2), [1 / 3 + 2 / 3 * 0.75, 2 / 3 * 0.25])


def test_it_finds_a_few_genes_among_many():
    X, y = blobs(400, 3000, n_classes=5, shift=3)
    model = CFNForestClassifier(n_groups=10, random_state=0).fit(X[:200], y[:200])
    assert set(np.argsort(-model.feature_importances_)[:5]) == set(range(5))
    assert model.score(X[200:], y[200:]) > 0.85
    assert sum(layer["kept"] for layer in model.history_) == len(model.cascade_.layers)


def test_log_loss_on_noise_is_near_chance():
    X, y = blobs(1100, 2000, n_classes=2, shift=0)
    model = CFNForestClassifier(random_state=0).fit(X[:100], y[:100])
    assert log_loss(y[100:], model.predict_proba(X[100:])) < np.log(2) + 0.05


def test_as_published_screens_samples_and_drops_a_layer_without_gain():
    model = CFNForestClassifier.as_published(random_state=0).fit(*blobs(300, 6, shift=2))
    first, *_, last = model.history_
    assert first["n_samples"] == 240 > last["n_samples"]
    assert not last["kept"]


@each_setting
@pytest.mark.parametrize("y", [[0, 1], [0, 0, 0, 0, 1], [0, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2]])
def test_tiny_classes_give_a_model(make_model, y):
    X = np.c_[np.ones(len(y)), np.arange(len(y))]
    model = make_model(n_groups=3, random_state=0).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.feature_importances_.tolist() == [0, 1]


@each_setting
def test_constant_data_is_an_error(make_model):
    with pytest.raises(ValueError, match="constant"):
        make_model().fit(np.ones((6, 3)), [0, 1] * 3)


@pytest.mark.parametrize("name", ["n_groups", "max_layers", "coding", "validation", "screening", "scaling", "search"])
def test_an_invalid_parameter_is_named(name):
    with pytest.raises(ValueError, match=name):
        CFNForestClassifier(**{name: -1}).fit(*blobs())


@pytest.mark.parametrize("seed", range(3))
def test_log_loss_on_grouped_noise_is_near_chance(seed):
    rng = np.random.default_rng(seed)
    patients, y, groups = rng.standard_normal((660, 500)), np.arange(660) % 2, np.arange(180) // 3
    X = patients[groups] + 0.05 * rng.standard_normal((180, 500))
    model = CFNForestClassifier(random_state=seed).fit(X, y[groups], groups=groups)
    assert log_loss(y[60:], model.predict_proba(patients[60:])) == pytest.approx(np.log(2), abs=0.06)


def test_the_holdout_keeps_groups_whole():
    rng = np.random.default_rng(0)
    groups = np.arange(500) // 5
    X, y = rng.standard_normal((100, 2000))[groups], groups % 2
    model = CFNForestClassifier(validation=0.4, max_layers=1, random_state=0)
    assert model.fit(X, y).history_[0]["accuracy"] > 0.9
    assert model.fit(X, y, groups=groups).history_[0]["accuracy"] < 0.7


@pytest.mark.parametrize(
    "model",
    [CFNForestClassifier(n_groups=5), CFNForestClassifier.as_published(search="quick"), FlexibleNeuralTreeClassifier()],
    ids=["out-of-bag", "holdout", "single group"],
)
def test_sample_weight_decides_between_contradictory_labels(model):
    X, y = blobs(100, 4, n_classes=2, shift=5)
    model.set_params(random_state=0)
    for weights, expected in ([50, 1], y), ([1, 50], 1 - y):
        model.fit(np.r_[X, X], np.r_[y, 1 - y], np.repeat(weights, 100))
        assert model.score(X, expected) > 0.95
