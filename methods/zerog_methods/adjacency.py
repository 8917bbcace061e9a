"""The normalised adjacency that ZeroG, Attune and the graph convolutions share."""

import warnings

import numpy as np
import torch
from scipy.sparse import csr_array, eye_array
from torch import Tensor

from zerog_methods.sampling import Indices, owners


def directed_adjacency(edges: Indices, size: int) -> csr_array:
    """2 × E node positions → a size × size matrix with an entry for each."""
    return csr_array((np.ones(edges.shape[1], np.float32), tuple(edges)), shape=(size, size))


def adjacency_of(edges: Indices, size: int) -> csr_array:
    """2 × E node positions, in either direction → the adjacency of their undirected graph."""
    directed = directed_adjacency(edges, size)
    return (directed + directed.T).sign()


def with_self_loops(adjacency: csr_array) -> csr_array:
    return adjacency + eye_array(adjacency.shape[0], dtype=np.float32, format="csr")


def normalised_adjacency(adjacency: csr_array) -> csr_array:
    """D^-½ (A + I) D^-½, where every entry of the symmetric A counts as 1."""
    looped = with_self_loops(adjacency).sorted_indices()
    scale = np.diff(looped.indptr) ** -0.5
    looped.data = (scale[owners(looped)] * scale[looped.indices]).astype(np.float32)
    return looped


def to_device(array: np.ndarray, device: str | torch.device) -> Tensor:
    """A copy, for which the processor does not wait until a GPU has finished its earlier work."""
    return torch.tensor(array).to(device, non_blocking=True)


def propagation_matrix(adjacency: csr_array, device: str | torch.device) -> Tensor:
    """The normalised adjacency as a sparse tensor, as `GCNConv(normalize=False)` takes it."""
    matrix = normalised_adjacency(adjacency)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
        return torch.sparse_csr_tensor(
            to_device(matrix.indptr.astype(np.int64), device),
            to_device(matrix.indices.astype(np.int64), device),
            to_device(matrix.data, device),
            size=matrix.shape,
            device=device,
            check_invariants=False,
        )
