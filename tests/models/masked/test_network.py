import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from forgecore import _core
from forgecore.models.masked.ensemble import NetworkEnsemble
from forgecore.models.masked.network import Network
from forgecore.models.masked.trainer import TrainingTask, train_networks
from forgecore.models.masked.training import TrainingOptions
from tests.data import make_design
from tests.networks import fit_network
from tests.oracles import dense_logits


def make_problem(n_vertices, layer_sizes, n_samples, seed=0):
    rng = np.random.default_rng(seed)
    adjacency = csr_array(rng.random((n_vertices, n_vertices)) < 3 / n_vertices)  # directed: a transposed A fails
    network = Network.from_graph(adjacency, layer_sizes, rng)
    for array in network.parameters:
        array += 0.1 * rng.standard_normal(array.shape)
    x = rng.standard_normal((n_samples, n_vertices), dtype=np.float32)
    return network, x, rng.integers(layer_sizes[-1], size=n_samples, dtype=np.int32)


def run_dense_adam(network, x, y, weights, training, order):
    """The authors' formulation in float64 torch: trained parameters and each epoch's loss."""
    parameters = [torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in network.parameters]
    edges = torch.tensor(network.source).long(), torch.tensor(network.target).long()
    optimiser = torch.optim.Adam(parameters, lr=training.learning_rate)
    losses = np.zeros(len(order))
    for epoch, samples in enumerate(order):
        for rows in np.split(samples, range(training.batch_size, len(samples), training.batch_size)):
            masked = torch.zeros(network.n_vertices, network.n_vertices).double().index_put(edges, parameters[0])
            out = torch.tensor(x[rows]).double() @ masked + parameters[1]
            for weight, bias in zip(parameters[2::2], parameters[3::2], strict=True):
                out = out.relu() @ weight + bias
            row_losses = torch.nn.functional.cross_entropy(out, torch.tensor(y[rows]).long(), reduction="none")
            loss = (row_losses * torch.tensor(weights[rows])).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses[epoch] += loss.item() * len(rows) / len(samples)
    return [array.detach().numpy() for array in parameters], losses


@pytest.mark.parametrize("n_samples", [1, 7, 15, 16, 17, 100])
def test_logits_equal_the_dense_formula(n_samples, each_isa):
    network, x, _ = make_problem(300, (64, 16, 3), n_samples)
    np.testing.assert_allclose(network.compute_logits(x, 2), dense_logits(network, x), atol=1e-5)


@given(st.integers(1, 600), st.lists(st.integers(1, 90), min_size=1, max_size=4), st.integers(1, 40))
def test_logits_equal_the_dense_formula_on_any_shape(n_vertices, layer_sizes, n_samples):
    network, x, _ = make_problem(n_vertices, layer_sizes, n_samples)
    np.testing.assert_allclose(network.compute_logits(x, 2), dense_logits(network, x), atol=3e-5)


@pytest.mark.parametrize(
    ("n_vertices", "layer_sizes", "batch_size"),
    [(530, (64, 16, 2), 8), (23, (5, 3), 3), (270, (100, 20, 7, 18), 17), (40, (4,), 100), (1, (3, 2), 1)],
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_adam_steps_equal_torchs(n_vertices, layer_sizes, batch_size, is_weighted, each_isa):
    network, x, y = make_problem(n_vertices, layer_sizes, 37)
    training = TrainingOptions(epochs=3, batch_size=batch_size, learning_rate=1e-3, dropout=0)
    weights = np.linspace(0.1, 1.9, 37) if is_weighted else np.ones(37)
    design = make_design(y, weights if is_weighted else None)
    trained, losses = fit_network(network, x, design, training, np.random.default_rng(1), 2)
    expected, expected_losses = run_dense_adam(
        network, x, y, weights, training, training.draw_order(y, np.random.default_rng(1))
    )
    np.testing.assert_allclose(losses, expected_losses, rtol=1e-5)
    for actual, reference in zip(trained.parameters, expected, strict=True):
        np.testing.assert_allclose(actual, reference, atol=2e-5)  # a fiftieth of one step


@pytest.mark.parametrize("n_threads", [1, 2, 7])
def test_concurrent_training_equals_separate_training_on_the_selected_values(n_threads):
    rng = np.random.default_rng(0)
    x, y = np.asfortranarray(rng.standard_normal((37, 700), dtype=np.float32)), np.arange(37) % 3
    design, options = make_design(y, np.linspace(0.1, 1.9, 37)), TrainingOptions(2, 8, 1e-2, 0.2, balanced=True)
    tasks, expected_fits = [], []
    for seed, vertex_count in enumerate([600, 17, 300, 1]):
        network, training_mask = make_problem(vertex_count, (8, 3), 1)[0], np.arange(37) % 4 != seed
        inputs, gain = np.sort(rng.permutation(700)[:vertex_count]), rng.random(vertex_count, dtype=np.float32)
        task_rng, expected_rng = np.random.default_rng(seed), np.random.default_rng(seed)
        tasks.append(TrainingTask.draw(network, inputs, gain, options, design, training_mask, task_rng))
        values = x[:, inputs] * gain
        trained, losses = fit_network(
            network, values[training_mask], design.take(training_mask), options, expected_rng, 1
        )
        expected_fits.append((trained.parameters, losses, trained.compute_logits(values[~training_mask], 1)))
    fits = train_networks(tasks, x, design.outcome.loss, n_threads)
    np.testing.assert_equal([(fit.network.parameters, *fit[1:]) for fit in fits], expected_fits)


@pytest.mark.parametrize("layout", ["C", "F"])
@pytest.mark.parametrize("n_samples", [1, 16, 37])
def test_input_multipliers_equal_the_dense_formula(n_samples, layout, each_isa):
    rng = np.random.default_rng(0)
    x = np.asarray(rng.standard_normal((n_samples, 90), dtype=np.float32), order=layout)
    contrast, out = rng.standard_normal((n_samples, 3), dtype=np.float32), np.ones_like(x)
    networks = [make_problem(*shape, 1)[0] for shape in [(20, (9, 3)), (70, (40, 5, 3)), (33, (3,))]]
    inputs = [np.sort(rng.permutation(90)[: network.n_vertices]) for network in networks]
    expected = np.ones(x.shape)
    for network, columns in zip(networks, inputs, strict=True):
        weights = np.zeros((columns.size, columns.size))
        weights[network.source, network.target] = network.parameters[0]
        expected[:, columns] += network.compute_vertex_multipliers(x[:, columns], contrast, 1) @ weights.T / 3
    NetworkEnsemble(networks, inputs).add_multipliers(x, contrast, out, 2)
    np.testing.assert_allclose(out, expected, atol=1e-6)


@pytest.mark.parametrize("n_samples", [1, 16, 37])
def test_attribution_sums_equal_numpys(n_samples, each_isa):
    multipliers, x = np.random.default_rng(0).standard_normal((2, 300, n_samples), dtype=np.float32)
    expected = multipliers.sum(axis=1), np.abs(multipliers * x).sum(axis=1)
    np.testing.assert_allclose(_core.sum_attributions(multipliers, x, 2), expected, atol=2e-5)


def test_balanced_epochs_give_each_class_an_equal_total_weight():
    y, weights = np.repeat([0, 1], [32, 8]), np.r_[np.linspace(1, 9, 32), np.linspace(0.01, 0.02, 8)]
    options = TrainingOptions(epochs=8, batch_size=8, learning_rate=1e-3, dropout=0, balanced=True)
    normalised = options.normalise_weights(make_design(y, weights))
    rows = options.draw_order(y, np.random.default_rng(0)).ravel()
    np.testing.assert_allclose(np.bincount(y[rows], normalised[rows]), rows.size / 2)
    assert normalised[31] / normalised[0] == pytest.approx(9)


def test_edge_attributions_equal_the_dense_formula(each_isa):
    network, x, _ = make_problem(70, (9, 3), 37)
    contrast = np.random.default_rng(1).standard_normal((37, 3), dtype=np.float32)
    multipliers = network.compute_vertex_multipliers(x, contrast, 1)
    expected = np.abs(x[:, network.source] * network.parameters[0] * multipliers[:, network.target]).sum(axis=0)
    np.testing.assert_allclose(network.sum_edge_attributions(x, contrast, 2), expected, rtol=1e-5)


def test_dropout_drops_its_fraction_and_rescales_the_rest():
    # One hidden unit of value 1 feeds the wrong logit: the loss is log 2 if it is dropped, softplus(1.25) if not.
    parameters = [np.float32(array) for array in ([1], [0], [[1]], [0], [[0, 1]], [0, 0])]
    network = Network(np.zeros(1, np.int32), np.zeros(1, np.int32), parameters)
    training = TrainingOptions(epochs=1, batch_size=8, learning_rate=1e-12, dropout=0.2)
    x, y = np.ones((40_000, 1), np.float32), np.zeros(40_000, np.int32)
    _, losses = fit_network(network, x, make_design(y), training, np.random.default_rng(0), 1)
    assert losses[0] == pytest.approx(0.2 * np.log(2) + 0.8 * np.logaddexp(0, 1.25), abs=0.006)


def test_training_ends_at_the_target_loss_as_if_it_had_had_fewer_epochs():
    network, x, y = make_problem(50, (16, 2), 30)
    early, losses = fit_network(
        network, x, make_design(y), TrainingOptions(500, 8, 1e-2, 0, target_loss=0.1), np.random.default_rng(0), 1
    )
    assert losses[-1] <= 0.1 < losses[-2]
    fixed, _ = fit_network(
        network, x, make_design(y), TrainingOptions(len(losses), 8, 1e-2, 0), np.random.default_rng(0), 1
    )
    np.testing.assert_array_equal(early.compute_logits(x, 1), fixed.compute_logits(x, 1))


def test_training_leaves_subnormal_numbers_working():
    network, x, y = make_problem(20, (4, 2), 8)
    fit_network(network, x, make_design(y), TrainingOptions(2, 8, 1e-3, 0), np.random.default_rng(0), 1)
    assert np.float32(1e-38) / np.float32(100) > 0


@pytest.mark.parametrize(("source", "target"), [([0, 3], [0, 1]), ([0, 1], [-1, 1]), ([0, 1], [1, 0]), ([0], [0, 1])])
def test_an_invalid_mask_is_rejected(source, target):
    with pytest.raises(ValueError, match=r"(?i)edge"):
        _core.Mask(3, np.int32(source), np.int32(target))
