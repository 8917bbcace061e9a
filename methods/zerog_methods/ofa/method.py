"""One for All (Liu et al., 2024), for node classification."""

import math
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from scipy.sparse import csr_array
from torch import Tensor

from zerog_bench import UNLABELLED, Context, Graph, Inapplicable, Target
from zerog_methods.ofa import OFASettings
from zerog_methods.ofa.examples import EDGE_TEXTS, Examples, Pool, pool_graphs, prompt_examples
from zerog_methods.ofa.network import PromptNetwork
from zerog_methods.ofa.wiring import Wiring, wire
from zerog_methods.prefetching import prefetching
from zerog_methods.sampling import Indices, sampled_neighbourhoods
from zerog_methods.training import EarlyStopping, Optimiser

_ROWS_AT_ONCE = 2**14
"""The most nodes in a batch of examples when predicting, unless one example has more."""
_MOST_SAMPLERS = 8
_MOST_HELD_OUT = 5000
_ORDER, _TRAINING, _PREDICTION, _HOLDING_OUT = range(4)
"""Streams of random numbers."""


class OFA:
    network: PromptNetwork
    edge_embeddings: Tensor

    def __init__(self, settings: OFASettings, context: Context) -> None:
        self.settings = settings
        self.context = context

    def fit(self, sources: Sequence[Graph]) -> None:
        settings, context = self.settings, self.context
        sources = [source for source in sources if (source.labels != UNLABELLED).any()]
        if not sources:
            raise Inapplicable("OFA needs a source graph with labelled nodes to train on.")
        pool = pool_graphs(sources, context)
        labels = np.concatenate([source.labels for source in sources])
        labelled, held_out = self._hold_out(np.flatnonzero(labels != UNLABELLED))

        self.edge_embeddings = context.encoder.embed(EDGE_TEXTS)
        inputs = self.edge_embeddings.shape[1]
        self.network = PromptNetwork(inputs, settings.width or inputs, settings.layers)
        optimiser = Optimiser(self.network.to(context.device))
        stopping = EarlyStopping(self.network, settings.patience or settings.epochs)
        batches = math.ceil(len(labelled) / settings.batch_size)

        def prepare(step: int) -> tuple[Wiring, Tensor]:
            """A batch, and for each of its class nodes whether that is the true class."""
            epoch, batch = divmod(step, batches)
            # Even batches: a remainder of a node or two would upset batch norm's statistics.
            centres = self._rng(_ORDER, epoch).permutation(labelled)[batch::batches]
            subgraphs = self._sample(pool, centres, self._rng(_TRAINING, step))
            examples = prompt_examples(pool, centres, subgraphs)
            is_true_class = examples.class_label == labels[centres][examples.class_example]
            return self._wire(examples, prune=False), pool.embeddings.new_tensor(is_true_class)

        # A GPU trains faster than one core samples.
        ahead = 1 if pool.embeddings.is_cpu else min(torch.get_num_threads(), _MOST_SAMPLERS)
        with prefetching(prepare, ahead) as prepared:
            for step in context.training_steps(
                epochs=settings.epochs,
                steps_per_epoch=batches,
                max_steps=settings.max_steps,
                state={"network": self.network, "optimiser": optimiser, "stopping": stopping},
            ):
                wiring, truth = prepared(step)
                self.network.set_momentum(step)
                loss = F.binary_cross_entropy_with_logits(self._logits(pool, wiring), truth)
                halvings = step // batches // settings.halve_every
                optimiser.step(loss, settings.learning_rate * 0.5**halvings)
                if len(held_out) and (step + 1) % batches == 0:
                    stopping.observe(self._error_rate(pool, held_out, labels[held_out]))
                    if stopping.is_due:
                        break
        stopping.restore_best()
        self.network.eval()
        optimiser.report(context)
        if math.isfinite(stopping.lowest):
            context.report(held_out_accuracy=100 * (1 - stopping.lowest))

    def _hold_out(self, labelled: Indices) -> tuple[Indices, Indices]:
        """The nodes to train on, and the tenth that decides when to stop."""
        count = min(len(labelled) // 10, _MOST_HELD_OUT) if self.settings.patience else 0
        held_out = self._rng(_HOLDING_OUT, 0).choice(labelled, count, replace=False)
        return np.setdiff1d(labelled, held_out), held_out

    @torch.no_grad()
    def _error_rate(self, pool: Pool, nodes: Indices, labels: Indices) -> Tensor:
        """On the same subgraphs in every epoch."""
        self.network.eval()
        predicted = []
        for start in range(0, len(nodes), self.settings.batch_size):
            centres = nodes[start : start + self.settings.batch_size]
            subgraphs = self._sample(pool, centres, self._rng(_HOLDING_OUT, 1 + start))
            wiring = self._wire(prompt_examples(pool, centres, subgraphs), prune=True)
            by_node = self._logits(pool, wiring).cpu().split(pool.num_classes[centres].tolist())
            predicted += [int(one.argmax()) for one in by_node]
        self.network.train()
        return torch.tensor(np.mean(predicted != labels))

    @torch.no_grad()
    def predict(self, target: Target) -> Tensor:
        pool = pool_graphs([target], self.context)
        scores = pool.embeddings.new_zeros(target.num_nodes, target.num_classes)
        rows = 2 + self.settings.hops * self.settings.nodes_per_hop + target.num_classes
        size = max(1, min(128, _ROWS_AT_ONCE // rows))
        is_wanted = np.isin(np.arange(target.num_nodes), target.wanted)
        # Blocks are sampled whole, so a node's subgraph is the same whichever others are wanted.
        for block in self.context.progress(np.unique(target.wanted // size), "predicting"):
            nodes = np.arange(block * size, min((block + 1) * size, target.num_nodes))
            subgraphs = self._sample(pool, nodes, self._rng(_PREDICTION, block))
            centres = nodes[is_wanted[nodes]]
            examples = prompt_examples(pool, centres, subgraphs[is_wanted[nodes]])
            logits = self._logits(pool, self._wire(examples, prune=True))
            scores[centres] = logits.view(len(centres), -1)
        return scores

    def _rng(self, stream: int, number: int) -> np.random.Generator:
        return np.random.default_rng([self.context.seed, stream, number])

    def _sample(self, pool: Pool, centres: Indices, rng: np.random.Generator) -> csr_array:
        hops, per_hop = self.settings.hops, self.settings.nodes_per_hop
        return sampled_neighbourhoods(pool.adjacency, centres, hops, per_hop, rng)

    def _wire(self, examples: Examples, *, prune: bool) -> Wiring:
        return wire(examples, self.settings.layers, self.context.device, prune=prune)

    def _logits(self, pool: Pool, wiring: Wiring) -> Tensor:
        with self.context.fast_kernels():
            return self.network(pool.embeddings, self.edge_embeddings, wiring)
