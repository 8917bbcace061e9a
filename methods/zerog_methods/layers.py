"""Graph attention that never holds an edges × width tensor."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch_geometric.nn import Linear
from torch_geometric.utils import softmax

from zerog_methods.adjacency import with_self_loops
from zerog_methods.sampling import owners


@dataclass(frozen=True)
class AttentionEdges:
    """A graph's edges and self-loops, grouped by the node that receives."""

    senders: Tensor
    receivers: Tensor
    offsets: Tensor
    """Where each node's group begins."""


def attention_edges(adjacency: csr_array, device: str | torch.device) -> AttentionEdges:
    looped = with_self_loops(adjacency)
    parts = looped.indices, owners(looped), looped.indptr[:-1]
    return AttentionEdges(*(torch.tensor(p, dtype=torch.int64, device=device) for p in parts))


class GraphAttention(nn.Module):
    """`GATConv`, with the same weights and results, whose weighted sum is an `embedding_bag`."""

    def __init__(self, inputs: int, head_width: int, heads: int = 1, dropout: float = 0) -> None:
        super().__init__()
        self.heads, self.dropout = heads, dropout
        self.lin = Linear(inputs, heads * head_width, bias=False, weight_initializer="glorot")
        self.att_src = nn.Parameter(nn.init.xavier_uniform_(torch.empty(heads, head_width))[None])
        self.att_dst = nn.Parameter(nn.init.xavier_uniform_(torch.empty(heads, head_width))[None])
        self.bias = nn.Parameter(torch.zeros(heads * head_width))

    def forward(self, h: Tensor, edges: AttentionEdges) -> Tensor:
        """nodes × inputs → nodes × (heads · head_width)."""
        h = self.lin(h).unflatten(1, (self.heads, -1))
        # index_select, because the backward pass of h[index] does not repeat on several threads.
        logits = (h * self.att_src).sum(2).index_select(0, edges.senders)
        logits = logits + (h * self.att_dst).sum(2).index_select(0, edges.receivers)
        attention = softmax(F.leaky_relu(logits, 0.2), edges.receivers, num_nodes=len(h))
        attention = F.dropout(attention, self.dropout, self.training)  # edges × heads
        sums = [
            F.embedding_bag(
                edges.senders,
                values.contiguous(),
                edges.offsets,
                mode="sum",
                per_sample_weights=weights.contiguous(),
            )
            for values, weights in zip(h.unbind(1), attention.unbind(1), strict=True)
        ]
        return torch.cat(sums, dim=1) + self.bias
