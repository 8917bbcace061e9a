"""What DGI and GraphCL share: the graph encoder and the training loop."""

from collections.abc import Callable

from torch import Tensor, nn
from torch_geometric.nn import GCNConv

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


def minimise(
    loss_of_step: Callable[[int], Tensor],
    network: nn.Module,
    settings: InfomaxSettings,
    context: Context,
) -> None:
    """Train until the loss stops falling, and go back to its lowest point if it does stop."""
    optimiser, stopping = Optimiser(network, context), EarlyStopping(network, settings.patience)
    for step in context.training_steps(epochs=settings.epochs, max_steps=settings.max_steps):
        loss = loss_of_step(step)
        stopping.observe(loss)
        optimiser.step(loss, settings.learning_rate)
        if stopping.is_due:
            stopping.restore_best()
            break
    optimiser.report()
