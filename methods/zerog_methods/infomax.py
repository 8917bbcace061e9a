"""What DGI and GraphCL share: the network, the contrast, and the training loop."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import DeepGraphInfomax, GCNConv

from zerog_bench import Context
from zerog_methods.dgi import InfomaxSettings
from zerog_methods.training import EarlyStopping, Optimiser


class Encoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution = GCNConv(width, width, normalize=False)
        self.activation = nn.PReLU()

    def forward(self, features: Tensor, adjacency: Tensor) -> Tensor:
        """nodes × width → nodes × width, over a `propagation_matrix`."""
        return self.activation(self.convolution(features, adjacency))


def summarise(nodes: Tensor, *_: Tensor) -> Tensor:
    """nodes × width → width."""
    return nodes.mean(dim=0).sigmoid()


def corrupt(features: Tensor, adjacency: Tensor) -> tuple[Tensor, Tensor]:
    return features[torch.randperm(len(features), device=features.device)], adjacency


def infomax_network(width: int) -> DeepGraphInfomax:
    return DeepGraphInfomax(width, Encoder(width), summarise, corrupt)


def contrast(network: DeepGraphInfomax, real: Tensor, corrupted: Tensor, summary: Tensor) -> Tensor:
    """The cross-entropy of telling real from corrupted nodes (nodes × width) by a summary."""
    # From logits: DeepGraphInfomax.loss has no gradient once a sigmoid rounds to 1.
    logits = torch.stack(
        [network.discriminate(h, summary, sigmoid=False) for h in (real, corrupted)]
    )
    is_real = logits.new_tensor([[1], [0]]).expand_as(logits)
    return F.binary_cross_entropy_with_logits(logits, is_real)


def minimise(
    loss_of_step: Callable[[int], Tensor],
    network: nn.Module,
    settings: InfomaxSettings,
    context: Context,
) -> None:
    """Train until the loss stops falling, and go back to its lowest point if it does stop."""
    optimiser, stopping = Optimiser(network), EarlyStopping(network, settings.patience)
    for step in context.training_steps(epochs=settings.epochs, max_steps=settings.max_steps):
        loss = loss_of_step(step)
        stopping.observe(loss)
        optimiser.step(loss, settings.learning_rate)
        if stopping.is_due:
            stopping.restore_best()
            break
    optimiser.report(context)
