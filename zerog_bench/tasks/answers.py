"""Checks what a method returns, and turns it into arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zerog_bench.errors import UsageError
from zerog_bench.graphs.types import Target

Matrix = NDArray[np.float64]


def as_numpy(answer: Any) -> Any:
    """Tensors become arrays, also within a tuple. Anything else stays as it is."""
    if type(answer) is tuple:
        return tuple(map(as_numpy, answer))
    if not hasattr(answer, "detach"):
        return answer
    tensor = answer.detach().cpu()
    is_short_float = tensor.is_floating_point() and tensor.element_size() < 4
    return (tensor.float() if is_short_float else tensor).numpy()


def check_shape(scores: Any, target: Target) -> None:
    shape, expected = tuple(np.shape(scores)), (target.num_nodes, target.num_classes)
    if shape != expected:
        raise UsageError(
            f"predict returned a {type(scores).__name__} of shape {shape}. Return an array or "
            f"tensor with a row for each node and a column for each class: {expected}."
        )


def class_scores(scores: Any, target: Target, may_abstain: bool) -> Matrix:
    """What `predict` returned → a copy of the wanted nodes' rows: wanted × classes."""
    check_shape(scores, target)
    rows = np.asarray(as_numpy(scores), dtype=np.float64)[target.wanted]
    sound = np.isfinite(rows).all(axis=1) | (may_abstain & np.isnan(rows).all(axis=1))
    if not sound.all():
        raise UsageError(
            f"predict returned NaN or infinite scores for {np.sum(~sound)} nodes. Look for a "
            "division by zero. To abstain, declare may_abstain=True and return a whole row of NaN."
        )
    return rows


def node_part(answer: Any) -> Any:
    """The first of `embed`'s two arrays, or else the whole answer."""
    is_pair = isinstance(answer, tuple | list) and len(answer) == 2
    return as_numpy(answer[0] if is_pair else answer)


def node_vectors(embedded: Any, target: Target, read: NDArray[np.int64]) -> Matrix:
    """What `embed` returned → the rows `read` of its node vectors, of unit length or zero."""
    nodes = np.asarray(node_part(embedded))
    if nodes.ndim != 2 or len(nodes) != target.num_nodes:
        raise UsageError(
            f"embed returned node vectors of shape {nodes.shape}. Return two arrays or tensors: "
            f"one with a row for each of the {target.num_nodes} nodes, and one for the classes."
        )
    rows = nodes[read].astype(np.float64)
    if not np.isfinite(rows).all():
        raise UsageError("embed returned NaN or infinite values. Look for a division by zero.")
    return unit_rows(rows)


def unit_rows(rows: Matrix) -> Matrix:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)
