import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy.sparse import coo_matrix, csr_array
from torch.autograd import forward_ad
from torch.testing import assert_close

from forgecore import FeatureGraph, _core
from forgecore.torch import GraphLinear


def make_random_adjacency(n, density=0.2):
    torch.manual_seed(0)
    return np.random.default_rng(0).random((n, n)) < density


def apply_dense_layer(layer, x):
    n = layer.n_vertices
    return x @ x.new_zeros(n, n).index_put((layer.source, layer.target), layer.weight) + layer.bias


def with_gradients(layer, x, out, delta):
    return out, *torch.autograd.grad(out, [x, layer.weight, layer.bias], delta)


def assert_matches_dense(layer, x):
    delta = torch.randn_like(x.requires_grad_())
    ours, expected = (with_gradients(layer, x, out, delta) for out in (layer(x), apply_dense_layer(layer, x)))
    assert_close(ours, expected, atol=1e-4, rtol=1e-4)


@pytest.fixture
def layer():
    return GraphLinear(make_random_adjacency(21))


@pytest.mark.parametrize("isa", _core.available_isas())
def test_kernels_match_a_dense_layer(isa):
    before = _core.active_isa()
    _core.use_isa(isa)
    try:
        for n_vertices in (1, 7, 16, 45):
            layer = GraphLinear(make_random_adjacency(n_vertices))
            for batch in [(), (0,), (1,), (8,), (9,), (16,), (37,), (2, 3)]:
                assert_matches_dense(layer, torch.randn(*batch, n_vertices))
    finally:
        _core.use_isa(before)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_devices_and_dtypes(layer, device, dtype):
    assert_matches_dense(layer.to(device, dtype), torch.randn(21, 5, dtype=dtype, device=device).T)


def test_thread_count_changes_no_bit():
    layer, x = GraphLinear(make_random_adjacency(400, 0.5)), torch.randn(100, 400)
    assert_matches_dense(layer, x)
    one = with_gradients(layer, x, layer(x), x.detach())
    torch.set_num_threads(3)
    assert_close(with_gradients(layer, x, layer(x), x.detach()), one, atol=0, rtol=0)


def test_sum_backward_with_a_constant_input(layer):
    x = torch.randn(5, 21)
    layer(x).sum().backward()
    assert_close([layer.weight.grad, layer.bias.grad], [x.sum(0)[layer.source], torch.full((21,), 5.0)])


def test_second_derivatives(layer):
    x = torch.randn(5, 21, requires_grad=True)
    inputs = [x, layer.weight, layer.bias]

    def compute_penalty_gradients(out):
        first = torch.autograd.grad(out.tanh().sum(), inputs, create_graph=True)
        return torch.autograd.grad(sum(gradient.square().sum() for gradient in first), inputs)

    assert_close(
        compute_penalty_gradients(layer(x)),
        compute_penalty_gradients(apply_dense_layer(layer, x)),
        atol=1e-4,
        rtol=1e-4,
    )


@pytest.mark.filterwarnings("ignore:.*torch.jit.script:FutureWarning")  # torch's own, on its first jvp
def test_forward_derivatives_and_function_transforms(layer):
    x, step = torch.randn(2, 5, 21)
    expected = apply_dense_layer(layer, step) - layer.bias
    assert_close(torch.func.jvp(layer, (x,), (step,))[1], expected)
    with forward_ad.dual_level():
        assert_close(forward_ad.unpack_dual(layer(forward_ad.make_dual(x, step))).tangent, expected)
    assert_close(torch.func.jacrev(layer)(x[0]).T, apply_dense_layer(layer, torch.eye(21)) - layer.bias)


@pytest.mark.filterwarnings("ignore:The .grad attribute of a Tensor that is not a leaf")  # from torch's fake tensors
@pytest.mark.parametrize("needs_input_gradient", [True, False])
def test_opcheck(layer, needs_input_gradient):
    arguments = (
        torch.randn(5, 21, requires_grad=needs_input_gradient),
        layer.weight,
        layer.bias,
        layer.source,
        layer.target,
    )
    assert set(torch.library.opcheck(torch.ops.forgecore.graph_linear, arguments).values()) == {"SUCCESS"}


def test_nan_flows_from_parent_to_child_only():
    out = GraphLinear(np.eye(3, k=1))(torch.tensor([[0, torch.nan, 0], [0, 0, 0]]))
    assert out.isnan().tolist() == [[False, True, True], [False] * 3]


def test_every_form_of_graph_gives_the_same_edges():
    counts = np.array([[2, 3], [0, 0]])
    stored_zero = coo_matrix(([3, 0], ([0, 1], [1, 0])))
    for graph in (counts, stored_zero, FeatureGraph(np.array([4, 9]), csr_array(counts))):
        layer = GraphLinear(graph)
        assert (layer.source.tolist(), layer.target.tolist()) == ([0, 0, 1], [0, 1, 1])


def test_copies_carry_weights_and_edges():
    layer, loaded, x = GraphLinear(np.eye(4, k=1)), GraphLinear(np.eye(4, k=-1)), torch.randn(3, 4)
    loaded.load_state_dict(layer.state_dict())
    for other in (loaded, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert torch.equal(other(x), layer(x))


@pytest.mark.parametrize("graph", [np.ones((2, 3)), np.ones(3), np.ones((0, 0)), None, np.full((2, 2), np.nan)])
def test_invalid_graph(graph):
    with pytest.raises(ValueError, match="adjacency matrix"):
        GraphLinear(graph)


def test_wrong_width(layer):
    with pytest.raises(ValueError, match=r"21 vertices.*\(2, 42\)"):
        layer(torch.ones(2, 42))


@pytest.mark.parametrize("vertex", [-1, 21])
def test_edge_out_of_range(layer, vertex):
    layer.source[0] = vertex
    with pytest.raises(ValueError, match="out of range"):
        layer(torch.ones(21))


def test_attribute_without_torch_gives_the_pip_line():
    code = "import sys; sys.modules['torch'] = None; import forgecore; forgecore.torch"
    assert "pip install torch" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
