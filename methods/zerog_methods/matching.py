"""How the self-supervised baselines turn node representations into class scores."""

import torch.nn.functional as F
from torch import Tensor


def match_classes(nodes: Tensor, classes: Tensor) -> Tensor:
    """nodes × width and classes × width → nodes × classes cosines."""
    return F.normalize(nodes, dim=1) @ F.normalize(classes, dim=1).T
