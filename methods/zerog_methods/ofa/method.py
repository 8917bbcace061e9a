"""One for All (Liu et al., 2024), for node classification."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from scipy.sparse import csr_array
from torch import Tensor

from zerog_bench import UNLABELLED, Context, Graph, Inapplicable, Target
from zerog_methods.ofa import OFASettings
from zerog_methods.ofa.examples import EDGE_TEXTS, Examples, Pool, pool_graphs, prompt_examples
from zerog_methods.ofa.network import PromptNetwork
from zerog_methods.ofa.wiring import Wiring, wire
from zerog_methods.prefetching import prefetching
from zerog_methods.sampling import Indices, sampled_neighbourhoods
from zerog_methods.source_accuracy import SAMPLE_SIZE, SourceAccuracy, evaluating
from zerog_methods.training import EarlyStopping, Optimiser

_ROWS_AT_ONCE = 2**14
"""The most nodes in a batch of examples when predicting, unless one example has more."""
_MOST_SAMPLERS = 8
_MOST_HELD_OUT = 5000
_ORDER, _TRAINING, _PREDICTION, _HOLDING_OUT, _MEASURING = range(5)
"""Streams of random numbers."""
_WEIGHTS = "model.safetensors"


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

        self._build(context.encoder.embed(EDGE_TEXTS))
        optimiser = Optimiser(self.network, context)
        stopping = EarlyStopping(self.network, settings.patience or settings.epochs)
        batches = math.ceil(len(labelled) / settings.batch_size)
        steps = min(settings.epochs * batches, settings.max_steps or math.inf)
        accuracy = self._source_accuracy(pool, labelled, labels)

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
                accuracy.before_step(step)
                wiring, truth = prepared(step)
                self.network.set_momentum(step)
                loss = F.binary_cross_entropy_with_logits(self._logits(pool, wiring), truth)
                halvings = step // batches // settings.halve_every
                optimiser.step(loss, settings.learning_rate * 0.5**halvings)
                if len(held_out) and (step + 1) % batches == 0:
                    error_rate = self._error_rate(pool, held_out, labels[held_out])
                    stopping.observe(error_rate)
                    context.log(held_out_accuracy=100 * (1 - error_rate))
                is_last = stopping.is_due or step + 1 == steps
                if is_last:  # The last accuracy is that of the weights that will predict.
                    stopping.restore_best()
                accuracy.after_step(step, is_last=is_last)
                if stopping.is_due:
                    break
        self.network.eval()
        optimiser.report()
        if math.isfinite(stopping.lowest):
            context.report(held_out_accuracy=100 * (1 - stopping.lowest))

    def save(self, folder: Path) -> None:
        """The network, with batch norm's statistics, and the edge embeddings that it learnt on."""
        tensors = self.network.state_dict() | {"edge_embeddings": self.edge_embeddings}
        save_file({name: t.cpu().contiguous() for name, t in tensors.items()}, folder / _WEIGHTS)

    def load(self, folder: Path) -> None:
        tensors = load_file(folder / _WEIGHTS)
        # A copy, since the loaded tensor may be a view of the file.
        self._build(tensors.pop("edge_embeddings").to(self.context.device, copy=True))
        self.network.load_state_dict(tensors)
        self.network.eval()

    def _build(self, edge_embeddings: Tensor) -> None:
        """Make a network with initial weights."""
        settings, inputs = self.settings, edge_embeddings.shape[1]
        self.edge_embeddings = edge_embeddings
        self.network = PromptNetwork(inputs, settings.width or inputs, settings.layers)
        self.network.to(self.context.device)

    def _source_accuracy(self, pool: Pool, nodes: Indices, labels: Indices) -> SourceAccuracy:
        """The log of the accuracy on a sample of `nodes`. `labels` are those of the whole pool."""
        # At most two batches, so that measuring stays cheap beside small steps too.
        size = min(len(nodes), SAMPLE_SIZE, 2 * self.settings.batch_size)
        sample = self._rng(_MEASURING, 0).choice(nodes, size, replace=False)

        def measure() -> float:
            return 100 * (1 - self._error_rate(pool, sample, labels[sample]).item())

        return SourceAccuracy(self.context, self.network, measure)

    def _hold_out(self, labelled: Indices) -> tuple[Indices, Indices]:
        """The nodes to train on, and the tenth that decides when to stop."""
        count = min(len(labelled) // 10, _MOST_HELD_OUT) if self.settings.patience else 0
        held_out = self._rng(_HOLDING_OUT, 0).choice(labelled, count, replace=False)
        return np.setdiff1d(labelled, held_out), held_out

    def _error_rate(self, pool: Pool, nodes: Indices, labels: Indices) -> Tensor:
        """On the same subgraphs in every epoch."""
        predicted = []
        for start in range(0, len(nodes), self.settings.batch_size):
            centres = nodes[start : start + self.settings.batch_size]
            subgraphs = self._sample(pool, centres, self._rng(_HOLDING_OUT, 1 + start))
            wiring = self._wire(prompt_examples(pool, centres, subgraphs), prune=True)
            with evaluating(self.network):
                logits = self._logits(pool, wiring)
            by_node = logits.cpu().split(pool.num_classes[centres].tolist())
            predicted += [int(one.argmax()) for one in by_node]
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
