"""OFA's relational GNN."""

from torch import Tensor, nn

from zerog_methods.ofa.examples import EDGE_TEXTS
from zerog_methods.ofa.wiring import LayerWiring, Wiring


class RelationalLayer(nn.Module):
    """h′ᵢ = hᵢ W₀ + b + Σᵣ mean over j ∈ Nᵣ(i) of ReLU(hⱼ + eᵣ) Wᵣ."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own = nn.Linear(width, width)
        self.by_type = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in EDGE_TEXTS)
        for weights in self.parameters():
            (nn.init.xavier_uniform_ if weights.dim() == 2 else nn.init.zeros_)(weights)

    def forward(self, h: Tensor, edge_features: Tensor, wiring: LayerWiring) -> Tensor:
        """input rows × width, with edge types × width → output rows × width."""
        # The weights go where there are fewer rows, before or after the rows are picked.
        if wiring.own is None:
            out = self.own(h)
        elif len(h) < len(wiring.own):
            out = self.own(h).index_select(0, wiring.own)
        else:
            out = self.own(h.index_select(0, wiring.own))
        # All senders at once, since each selection's gradient is as large as `h`.
        senders = h.index_select(0, wiring.senders).split([r.senders for r in wiring.relations])
        for r, sent in zip(wiring.relations, senders, strict=True):
            # An edge's feature depends on its type alone, so a sender has one message a type.
            messages = (sent + edge_features[r.edge_type]).relu_()
            transform = self.by_type[r.edge_type]
            # Wᵣ commutes with the mean, and goes where there are fewer rows.
            if r.senders < len(r.receivers):
                means = r.mean(transform(messages))
            else:
                means = transform(r.mean(messages))
            out.index_add_(0, r.receivers, means)
        return out


class PromptNetwork(nn.Module):
    def __init__(self, inputs: int, width: int, layers: int) -> None:
        super().__init__()
        self.projection = nn.Linear(inputs, width)
        self.layers = nn.ModuleList(RelationalLayer(width) for _ in range(layers))
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in range(layers))
        self.head = nn.Sequential(
            *(nn.Linear(width, 2 * width), nn.BatchNorm1d(2 * width), nn.ReLU()),
            *(nn.Linear(2 * width, width), nn.BatchNorm1d(width), nn.ReLU()),
            nn.Linear(width, 1),
        )

    def forward(self, embeddings: Tensor, edge_embeddings: Tensor, wiring: Wiring) -> Tensor:
        """The pool's texts × inputs, with edge types × inputs → one logit for each class node."""
        h = self.projection(embeddings.index_select(0, wiring.texts))
        edge_features = self.projection(edge_embeddings)
        for layer, norm, links in zip(self.layers, self.norms, wiring.layers, strict=True):
            h = norm(layer(h, edge_features, links))
            if layer is not self.layers[-1]:
                h = h.relu_()
        return self.head(h.index_select(0, wiring.classes)).squeeze(1)

    def set_momentum(self, step: int) -> None:
        """Average the first ten batches' statistics evenly, and then go on with the usual 0.1.

        Otherwise a short fit would predict with mostly the initial statistics, mean 0 and
        variance 1, which are far from the true ones.
        """
        for module in self.modules():
            if isinstance(module, nn.BatchNorm1d):
                module.momentum = max(0.1, 1 / (step + 1))
