"""The mathematics of LLM-GNN and LLM-BP. `tests/language` runs them on real replies."""

from itertools import product

import networkx as nx
import numpy as np
import pytest
import torch

from zerog_bench import UNLABELLED
from zerog_methods.llm.bp import anchor, estimate_homophily, propagate_beliefs
from zerog_methods.llm.gnn import medoids


@pytest.mark.parametrize("homophily", [0.1, 0.5, 0.8])
def test_on_a_tree_beliefs_are_the_exact_marginals(homophily):
    tree = nx.Graph([(0, 1), (1, 2), (1, 3), (3, 4)])
    tree.add_node(5)
    priors = torch.randn(6, 3, generator=torch.Generator().manual_seed(0))
    marginals = np.zeros((6, 3))
    for classes in product(range(3), repeat=6):
        links = [homophily if classes[u] == classes[v] else 1 - homophily for u, v in tree.edges]
        marginals[range(6), classes] += priors[range(6), classes].sum().exp().item() * np.prod(
            links
        )
    edges = np.array(sorted(tree.to_directed().edges)).T
    beliefs = propagate_beliefs(priors, edges, homophily, rounds=3).exp().numpy()
    assert beliefs == pytest.approx(marginals / marginals.sum(axis=1, keepdims=True), abs=1e-5)


@pytest.mark.parametrize("homophily", [0, 1])
def test_sure_neighbours_that_disagree_keep_finite_beliefs(homophily):
    priors = torch.tensor([[400.0, 0], [0, 0], [0, 400]])
    edges = np.array([[0, 1, 1, 2], [1, 0, 2, 1]])
    assert propagate_beliefs(priors, edges, homophily, rounds=5).isfinite().all()


def test_homophily_is_the_share_of_the_answered_edges_that_agree():
    ends = np.array([[0, 1, 2, 2, UNLABELLED, UNLABELLED], [0, 1, 2, 0, UNLABELLED, 1]])
    assert (estimate_homophily(ends), estimate_homophily(ends[:, 4:])) == (0.75, 0.5)


def test_an_anchor_leaves_out_the_node_that_is_unlike_the_rest():
    members = torch.tensor([[0.6, 0.8], [-1, 0], [0.8, 0.6]])
    assert anchor(members, count=2).tolist() == pytest.approx([0.5**0.5] * 2)


def test_each_cluster_is_represented_by_its_middle():
    rows = np.array([[centre + offset] for centre in (0, 50, 100) for offset in (-1, 0, 1)])
    assert medoids(rows.astype(np.float32), 3).tolist() == [1, 4, 7]
