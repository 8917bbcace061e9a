"""GraphMAE (Hou et al., 2022)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zerog_bench import Context, Graph, Target, UsageError
from zerog_methods.graphmae import GraphMAESettings
from zerog_methods.layers import AttentionEdges, GraphAttention, attention_edges
from zerog_methods.matching import match_classes
from zerog_methods.training import Optimiser


class MaskedAutoencoder(nn.Module):
    """Features, codes and reconstructions are all nodes × width."""

    def __init__(self, width: int, settings: GraphMAESettings) -> None:
        super().__init__()
        heads, dropout = settings.heads, settings.attention_dropout
        if width % heads:
            raise UsageError(f"graphmae.heads={heads} must divide the encoder's width, {width}.")
        self.settings = settings
        self.mask_token = nn.Parameter(torch.zeros(width))
        self.dropout = nn.Dropout(settings.dropout)
        self.layers = nn.ModuleList(
            GraphAttention(width, width // heads, heads, dropout) for _ in range(2)
        )
        self.activations = nn.ModuleList(nn.PReLU() for _ in self.layers)
        self.to_decoder = nn.Linear(width, width, bias=False)
        self.decoder = GraphAttention(width, width, 1, dropout)

    def mask(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The features with some nodes' hidden, and the positions of those nodes."""
        count = math.ceil(self.settings.mask_rate * len(features))
        masked = torch.randperm(len(features), device=features.device)[:count]
        replaced = masked[: int(self.settings.replace_rate * count)]
        donors = torch.randperm(len(features), device=features.device)[: len(replaced)]
        hidden = features.index_copy(0, masked, self.mask_token.expand(count, -1))
        return hidden.index_copy(0, replaced, features[donors]), masked

    def encode(self, h: Tensor, edges: AttentionEdges) -> Tensor:
        for layer, activation in zip(self.layers, self.activations, strict=True):
            h = activation(layer(self.dropout(h), edges))
        return h

    def decode(self, codes: Tensor, edges: AttentionEdges, masked: Tensor | None = None) -> Tensor:
        """The codes of the `masked` nodes are masked again."""
        codes = self.to_decoder(codes)
        if masked is not None:
            codes = codes.index_fill(0, masked, 0)
        return self.decoder(self.dropout(codes), edges)

    def loss(self, features: Tensor, edges: AttentionEdges) -> Tensor:
        """The scaled cosine error of the masked nodes' reconstructions."""
        hidden, masked = self.mask(features)
        restored = self.decode(self.encode(hidden, edges), edges, masked).index_select(0, masked)
        cosine = F.cosine_similarity(restored, features[masked])
        # Rounding can take a cosine past 1, and a negative number has no fractional power.
        return (1 - cosine).clamp(min=0).pow(self.settings.gamma).mean()


@dataclass
class GraphMAE:
    settings: GraphMAESettings
    context: Context

    def fit(self, sources: Sequence[Graph]) -> None:
        """All learning is on the target."""

    def predict(self, target: Target) -> Tensor:
        return match_classes(*self.embed(target))

    def embed(self, target: Target) -> tuple[Tensor, Tensor]:
        """Train a new network on the target, and return nodes × width and classes × width."""
        settings, context = self.settings, self.context
        features = context.encoder.embed(target.texts)
        edges = attention_edges(target.adjacency(), features.device)
        network = MaskedAutoencoder(features.shape[1], settings).to(features.device)
        optimiser = Optimiser(network, context, settings.weight_decay)
        for epoch in context.training_steps(epochs=settings.epochs, max_steps=settings.max_steps):
            decay = (1 + math.cos(math.pi * epoch / settings.epochs)) / 2
            optimiser.step(network.loss(features, edges), settings.learning_rate * decay)
        optimiser.report()
        with torch.no_grad():
            nodes = network.eval().encode(features, edges)
            if settings.output == "reconstruction":
                nodes = network.decode(nodes, edges)
        return nodes, context.encoder.embed(target.class_texts)
