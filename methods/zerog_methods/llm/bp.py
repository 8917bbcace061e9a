"""LLM-BP (Wang et al., 2025)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn.functional import normalize

from zerog_bench import UNLABELLED, Context, Graph, Target
from zerog_methods.adjacency import to_device
from zerog_methods.llm import LLMBPSettings
from zerog_methods.llm.question import ask_for_classes
from zerog_methods.sampling import Indices

_LEAST_POTENTIAL = 0.01  # With 0, two sure neighbours that disagree would rule out every class.


@dataclass
class LLMBP:
    settings: LLMBPSettings
    context: Context

    def fit(self, sources: Sequence[Graph]) -> None:
        """It learns nothing."""

    def predict(self, target: Target) -> Tensor:
        settings, context = self.settings, self.context
        candidates, rng = (
            context.language_model.askable(target),
            np.random.default_rng(context.seed),
        )
        drawn = rng.permutation(candidates)[: settings.per_class * target.num_classes]
        is_open = np.isin(target.edges, candidates).all(axis=0) & np.less(*target.edges)
        pairs = target.edges[:, rng.permutation(np.flatnonzero(is_open))[: settings.edges]]
        asked, answers = np.union1d(drawn, pairs), np.full(target.num_nodes, UNLABELLED)
        answers[asked] = ask_for_classes(target, asked, settings, context)

        # 1. Each class gets an anchor from its nodes, or from its text if it has none.
        nodes = normalize(context.encoder.embed(target.texts))
        anchors = normalize(context.encoder.embed(target.class_texts))
        for label in range(target.num_classes):
            if len(members := drawn[answers[drawn] == label]):
                anchors[label] = anchor(nodes[members], settings.anchor_nodes)

        # 2. The answers at the ends of the drawn edges estimate the homophily.
        homophily = estimate_homophily(answers[pairs])
        context.report(homophily=homophily)

        # 3. Propagate the beliefs. A node without text starts with none.
        has_text = to_device(np.array([bool(text) for text in target.texts]), nodes.device)
        priors = has_text[:, None] * (nodes @ anchors.T) / settings.prior_temperature
        return propagate_beliefs(priors, target.edges, homophily, settings.rounds)


def anchor(members: Tensor, count: int) -> Tensor:
    """members × width → the normalised mean of the `count` that are nearest their own mean."""
    nearest = (members @ members.mean(dim=0)).argsort(descending=True, stable=True)[:count]
    return normalize(members[nearest].mean(dim=0), dim=0)


def estimate_homophily(ends: Indices) -> float:
    """2 × edges answers → the share of the answered edges whose ends agree. ½ sends no message."""
    tails, heads = ends[:, (ends != UNLABELLED).all(axis=0)]
    return float(np.mean(tails == heads)) if len(tails) else 0.5


def propagate_beliefs(priors: Tensor, edges: Indices, homophily: float, rounds: int) -> Tensor:
    """nodes × classes logits → log beliefs. `edges` is sorted, with each edge both ways."""
    r = min(max(homophily, _LEAST_POTENTIAL), 1 - _LEAST_POTENTIAL)
    senders, receivers = to_device(edges, priors.device)
    reverse = receivers.argsort(stable=True)
    beliefs, messages = priors, priors.new_zeros(len(senders), priors.shape[1])
    for _ in range(rounds):
        # A sender leaves out what its receiver told it.
        u = (beliefs[senders] - messages[reverse]).softmax(dim=1)
        messages = u.mul_(2 * r - 1).add_(1 - r).log_()
        beliefs = priors.index_add(0, receivers, messages)
    return beliefs.log_softmax(dim=1)
