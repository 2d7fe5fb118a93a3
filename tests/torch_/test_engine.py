import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_equal
from scipy.sparse import random_array

from forgecore.models.masked.network import Network
from forgecore.models.masked.trainer import TrainingTask, train_networks
from forgecore.models.masked.training import TrainingOptions
from forgecore.outcomes import SoftmaxLoss
from forgecore.torch.engine import train_network

TRAINING = TrainingOptions(epochs=5, batch_size=8, learning_rate=0.003, dropout=0.0)
OPTIONS = {"batch_size": 8, "learning_rate": 0.003, "dropout": 0, "target_loss": -1, "seed": 0, "n_threads": 1}


def make_problem(n_vertices=40, hidden=(12, 5)):
    rng = np.random.default_rng(0)
    adjacency = random_array((n_vertices,) * 2, density=3 / n_vertices, format="csr", random_state=0)
    x = rng.standard_normal((21, n_vertices), dtype=np.float32)
    network = Network.from_graph(adjacency, [*hidden, 3], rng)
    return network, x, x[:, :3].argmax(axis=1).astype(np.int32), TRAINING.draw_order(np.zeros(len(x), np.int32), rng)


def run_training(network, x, y, order, device="cpu", weights=None, **changes):
    return train_network(
        network.source,
        network.target,
        network.parameters,
        x,
        SoftmaxLoss(y),
        weights,
        order,
        device=device,
        **OPTIONS | changes,
    )


@pytest.mark.parametrize("hidden", [(), (12, 5)])
@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 1.9, 21)], ids=["unweighted", "weighted"])
def test_follows_the_native_engine(device, hidden, weights):
    network, x, y, order = make_problem(hidden=hidden)
    parameters, losses = run_training(network, x, y, order, device, weights)
    inputs = np.arange(x.shape[1])
    task = TrainingTask(network, inputs, np.ones(inputs.size, np.float32), TRAINING, weights, order, inputs[:0], seed=0)
    ((expected, expected_losses, _),) = train_networks([task], x, SoftmaxLoss(y), 1)
    assert_allclose(losses, expected_losses, rtol=1e-5)
    for actual, native in zip(parameters, expected.parameters, strict=True):
        assert_allclose(actual, native, atol=1e-5, strict=True)


def test_stops_at_the_target_loss(device):
    _, losses = run_training(*make_problem(), device)
    _, stopped = run_training(*make_problem(), device, target_loss=losses[1:3].mean())
    assert_allclose(stopped, losses[:3], rtol=1e-5)


def test_the_seed_alone_decides_the_result():
    arguments = make_problem(5000, (64, 16))
    first = run_training(*arguments, dropout=0.3, seed=2**64 - 1)
    assert_equal(run_training(*arguments, dropout=0.3, seed=2**64 - 1, n_threads=2), first)
    assert not np.allclose(run_training(*arguments, dropout=0.3, seed=1)[1], first[1])


def test_leaves_torch_as_it_was():
    state = torch.get_rng_state()
    with torch.no_grad():
        run_training(*make_problem(), dropout=0.3, n_threads=2)
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == 1


@pytest.mark.parametrize("name", ["cuda:99", "gpu", "meta"])
def test_unavailable_device(name):
    with pytest.raises(ValueError, match=f"cannot use device='{name}'"):
        run_training(*make_problem(), name)
