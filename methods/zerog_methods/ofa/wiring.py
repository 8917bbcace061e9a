"""Which rows each layer reads and writes, so that the network computes nothing twice or in vain."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from zerog_methods.adjacency import to_device
from zerog_methods.ofa.examples import Examples
from zerog_methods.sampling import Indices


@dataclass(frozen=True)
class Relation:
    """The edges of one type, as one bag of senders for each receiver."""

    edge_type: int
    senders: int
    """How many distinct rows of the layer's input send."""
    receivers: Tensor
    """Distinct rows of the layer's output."""
    bags: Tensor
    """For each edge, a position among those senders."""
    offsets: Tensor
    """Where each receiver's bag begins."""

    def mean(self, messages: Tensor) -> Tensor:
        """senders × width → receivers × width."""
        if len(self.bags) == len(self.receivers):  # One sender each, which needs no sorting.
            return messages.index_select(0, self.bags)
        return functional.embedding_bag(self.bags, messages, self.offsets, mode="mean")


@dataclass(frozen=True)
class LayerWiring:
    own: Tensor | None
    """For each row of the layer's output, the same node's row in its input; None if the same."""
    senders: Tensor
    """The rows of the input that send, for one relation after the other."""
    relations: list[Relation]


@dataclass(frozen=True)
class Wiring:
    texts: Tensor
    """The distinct texts of the batch, which are the first layer's input."""
    layers: list[LayerWiring]
    classes: Tensor
    """The class nodes' rows in the last layer's output."""


def wire(examples: Examples, layers: int, device: str | torch.device, *, prune: bool) -> Wiring:
    """With `prune`, a layer computes only the nodes that can still reach a class node.

    That is exact in prediction. In training, batch norm takes its statistics over every node.
    """

    def tensor(rows: Indices) -> Tensor:
        return to_device(rows.astype(np.int64, copy=False), device)

    def wire_layer(outputs: Indices, input_row: Indices) -> LayerWiring:
        relations, every_sender = [], []
        for edge_type, link in enumerate(examples.links):
            if (incoming := link[outputs]).nnz:
                senders, bags = _distinct(input_row[incoming.indices])
                receivers = np.flatnonzero(np.diff(incoming.indptr))
                parts = receivers, bags, incoming.indptr[receivers]
                relations.append(Relation(edge_type, len(senders), *map(tensor, parts)))
                every_sender.append(senders)
        own = input_row[outputs]
        is_all = np.array_equal(own, np.arange(input_row.max() + 1))
        return LayerWiring(
            None if is_all else tensor(own), tensor(np.concatenate(every_sender)), relations
        )

    needed = np.full(len(examples.texts), not prune)
    needed[examples.class_rows] = True
    needed_by_layer = [needed]
    for _ in range(layers - 1):
        needed = needed | (sum(needed @ link for link in examples.links) > 0)
        needed_by_layer.insert(0, needed)

    texts, row = _distinct(examples.texts)
    wirings: list[LayerWiring] = []
    for needed in needed_by_layer:
        # Without pruning, all layers after the first are wired alike.
        is_repeat = not prune and len(wirings) > 1
        wirings.append(wirings[-1] if is_repeat else wire_layer(np.flatnonzero(needed), row))
        row = needed.cumsum() - 1
    return Wiring(tensor(texts), wirings, tensor(row[examples.class_rows]))


def _distinct(values: Indices) -> tuple[Indices, Indices]:
    """`np.unique(values, return_inverse=True)`, without its sort."""
    present = np.bincount(values) > 0
    return np.flatnonzero(present), (present.cumsum() - 1)[values]
