"""GCN (Kipf and Welling, 2017) and GAT (Veličković et al., 2018), on the target's own labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import GCNConv

from zerog_bench import Context, Graph, Inapplicable, SupervisedTarget
from zerog_methods.adjacency import propagation_matrix
from zerog_methods.layers import AttentionEdges, GraphAttention, attention_edges
from zerog_methods.supervised import GATSettings, GCNSettings
from zerog_methods.training import EarlyStopping, Optimiser


class TwoLayers(nn.Module):
    """nodes × inputs → nodes × classes, on one graph."""

    def __init__(
        self, target: SupervisedTarget, features: Tensor, settings: GCNSettings | GATSettings
    ) -> None:
        super().__init__()
        inputs, width, classes = features.shape[1], settings.width, target.num_classes
        self.graph: Tensor | AttentionEdges
        self.activation: Callable[[Tensor], Tensor]
        if isinstance(settings, GCNSettings):
            self.graph = propagation_matrix(target.adjacency(), features.device)
            self.hidden = GCNConv(inputs, width, normalize=False)
            self.activation = F.relu
            self.output = GCNConv(width, classes, normalize=False)
        else:
            self.graph = attention_edges(target.adjacency(), features.device)
            self.hidden = GraphAttention(inputs, width, settings.heads, settings.dropout)
            self.activation = F.elu
            self.output = GraphAttention(width * settings.heads, classes, 1, settings.dropout)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, features: Tensor) -> Tensor:
        h = self.activation(self.hidden(self.dropout(features), self.graph))
        return self.output(self.dropout(h), self.graph)


@dataclass
class SemiSupervised:
    settings: GCNSettings | GATSettings
    context: Context

    def fit(self, sources: Sequence[Graph]) -> None:
        """All learning is on the target."""

    def predict(self, target: SupervisedTarget) -> Tensor:
        settings, context, device = self.settings, self.context, self.context.device
        if not len(target.train_nodes):
            raise Inapplicable(f"'{target.name}' has no labelled nodes to train on.")
        features = context.encoder.embed(target.texts)
        network = TwoLayers(target, features, settings).to(device)

        # Outputs stand in the order of the sorted labels, so that the order in which a graph
        # lists its classes has no bearing on their initial weights.
        by_label = sorted(range(target.num_classes), key=target.class_labels.__getitem__)
        output_of = torch.tensor(by_label, device=device).argsort()
        train_nodes = torch.tensor(target.train_nodes, device=device)
        train_labels = output_of[torch.tensor(target.train_labels, device=device)]
        val_nodes = torch.tensor(target.val_nodes, device=device)
        val_labels = output_of[torch.tensor(target.val_labels, device=device)]

        def loss(nodes: Tensor, labels: Tensor) -> Tensor:
            return F.cross_entropy(network(features).index_select(0, nodes), labels)

        optimiser = Optimiser(network, context, settings.weight_decay)
        stopping = EarlyStopping(network, settings.patience)
        for _ in context.training_steps(epochs=settings.epochs, max_steps=settings.max_steps):
            network.train()
            optimiser.step(loss(train_nodes, train_labels), settings.learning_rate)
            network.eval()
            if len(val_nodes):
                with torch.no_grad():
                    stopping.observe(loss(val_nodes, val_labels))
            if stopping.is_due:
                break
        stopping.restore_best()
        optimiser.report()
        with torch.no_grad():
            return network(features)[:, output_of]
