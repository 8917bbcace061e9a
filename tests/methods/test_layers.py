import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch_geometric.nn import GATConv, GCNConv

from zerog_methods.adjacency import propagation_matrix
from zerog_methods.layers import GraphAttention, attention_edges

NODES = 30


@pytest.fixture(params=[0.2, 0], ids=["isolated nodes", "no edges"])
def dense(request):
    torch.manual_seed(0)
    upper = np.triu(np.random.default_rng(0).random((NODES, NODES)) < request.param, 1)
    upper[:, -2:] = False
    return (upper | upper.T).astype(np.float32)


def output_and_gradients(layer, graph):
    generator = torch.Generator().manual_seed(1)
    features = torch.randn(NODES, 6, generator=generator, requires_grad=True)
    output = layer(features, graph)
    output.backward(torch.randn(output.shape, generator=generator))
    return output, features.grad, {name: p.grad for name, p in layer.named_parameters()}


@pytest.mark.parametrize("heads", [1, 4])
def test_attention_equals_gatconv_in_output_and_gradients(dense, heads):
    reference, layer = GATConv(6, 5, heads), GraphAttention(6, 5, heads)
    torch.nn.init.normal_(reference.bias)
    layer.load_state_dict(reference.state_dict())
    torch.testing.assert_close(
        output_and_gradients(layer, attention_edges(csr_array(dense), "cpu")),
        output_and_gradients(reference, torch.tensor(np.argwhere(dense).T)),
    )


def test_attention_is_dropped_in_training_only(dense):
    layer, edges = GraphAttention(6, 5, 2, dropout=0.5), attention_edges(csr_array(dense), "cpu")
    features = torch.randn(NODES, 6)
    assert not torch.equal(layer(features, edges), layer(features, edges))
    assert torch.equal(layer.eval()(features, edges), layer(features, edges))


def test_sparse_convolution_equals_gcnconv_on_an_edge_list(dense):
    reference, layer = GCNConv(6, 5), GCNConv(6, 5, normalize=False)
    layer.load_state_dict(reference.state_dict())
    torch.testing.assert_close(
        output_and_gradients(layer, propagation_matrix(csr_array(dense), "cpu")),
        output_and_gradients(reference, torch.tensor(np.argwhere(dense).T)),
    )
