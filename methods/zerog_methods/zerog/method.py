"""ZeroG's training and prediction."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import PeftModel
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from zerog_bench import UNLABELLED, Context, Graph, Inapplicable, Target, TextGraph
from zerog_methods.source_accuracy import SAMPLE_SIZE, SourceAccuracy
from zerog_methods.zerog import ScoringSettings, SourceSettings, TrainingSettings
from zerog_methods.zerog.adapters import add_lora, save_lora
from zerog_methods.zerog.scoring import PromptedGraph, prompted_graph
from zerog_methods.zerog.subgraphs import Subgraph, Subgraphs, extract, miniature

_ALL_WEIGHTS = "model.safetensors"

Encode = Callable[[Sequence[str]], Tensor]


class ZeroG:
    """It trains when given `TrainingSettings`, and uses the frozen encoder otherwise."""

    def __init__(self, settings: ScoringSettings, context: Context) -> None:
        self.settings = settings
        self.context = context
        self.encoder: Any = None
        self.adapters: Any = None
        self._encode: Encode = partial(context.encoder.embed, pooling=settings.pooling)

    def fit(self, sources: Sequence[Graph]) -> None:
        settings, context = self.settings, self.context
        if not isinstance(settings, TrainingSettings):
            context.report_parameters(trainable=0, total=context.encoder.parameter_count)
            return
        if not sources:
            raise Inapplicable("ZeroG needs a source to train on; zerog-untrained needs none.")
        found = [_extract(source, settings) for source in sources]
        context.report(
            subgraphs={
                one.graph.name: {"kept": len(one), "hops": one.hops, "min_classes": one.min_classes}
                for one in found
            }
        )
        self._train(found, self.prepare(settings), settings)
        if self.adapters:
            self.adapters.eval().merge_adapter()
        else:
            self.encoder.model.requires_grad_(False)
        self._encode = self.encoder.finished()

    def prepare(self, settings: TrainingSettings) -> nn.ParameterList:
        """Take a private encoder, and return the weights that will learn."""
        self.encoder = self.context.encoder.trainable(pooling=self.settings.pooling)
        model = self.encoder.model
        if settings.tuning == "lora":
            self.adapters = add_lora(model, settings)
        else:
            model.requires_grad_()
        weights = nn.ParameterList(p for p in model.parameters() if p.requires_grad)
        self.context.report_parameters(
            trainable=sum(p.numel() for p in weights),
            total=sum(p.numel() for p in model.parameters()),
        )
        return weights

    def _train(
        self, found: list[Subgraphs], weights: nn.ParameterList, settings: TrainingSettings
    ) -> None:
        source = np.repeat(np.arange(len(found)), [len(one) for one in found])
        position = np.concatenate([np.arange(len(one)) for one in found])
        shuffler = np.random.default_rng(self.context.seed)
        orders = [shuffler.permutation(len(source)) for _ in range(settings.epochs)]
        size = settings.subgraphs_per_step
        steps_per_epoch = -(-len(source) // size)
        steps = min(settings.epochs * steps_per_epoch, settings.max_steps or math.inf)
        with self.context.untimed():
            samples = [miniature(one.graph, SAMPLE_SIZE) for one in found]
        accuracy = SourceAccuracy(
            self.context, self.encoder.model, partial(self._accuracy, samples)
        )

        optimiser = torch.optim.Adam(
            weights, lr=settings.learning_rate, weight_decay=settings.weight_decay
        )
        initial = [p.detach().cpu().clone() for p in weights]
        losses = nn.Module()  # A module, so that a checkpoint holds the last epoch's losses.
        recent = torch.full((steps_per_epoch,), torch.nan)
        losses.register_buffer("recent", recent)
        for step in self.context.training_steps(
            epochs=settings.epochs,
            steps_per_epoch=steps_per_epoch,
            max_steps=settings.max_steps,
            state={"weights": weights, "optimiser": optimiser, "losses": losses},
        ):
            accuracy.before_step(step)
            epoch, turn = divmod(step, steps_per_epoch)
            chosen = orders[epoch][turn * size : (turn + 1) * size]
            batch = [found[source[i]][position[i]] for i in chosen]
            loss = self.encoder.within_memory(partial(self.backward, batch))
            recent[turn] = loss
            self.context.log(loss=loss)
            nn.utils.clip_grad_norm_(weights, 1.0, error_if_nonfinite=True)
            optimiser.step()
            accuracy.after_step(step, is_last=step + 1 == steps)
        optimiser.zero_grad()
        moves = [(p.detach().cpu() - old).norm() for p, old in zip(weights, initial, strict=True)]
        self.context.report(loss=recent.nanmean(), weight_change=torch.stack(moves).norm())

    def backward(self, batch: Sequence[Subgraph]) -> float:
        """One step's mean loss over its subgraphs, leaving the gradients on the weights."""
        groups = []
        for subgraph in batch:
            graph = subgraph.graph
            groups += [[graph.texts[i] for i in subgraph.nodes], _prompt_and_classes(graph)]
        # Scoring a subgraph is many tiny operations, which a GPU is slower to launch than to do.
        embedded = self.encoder([text for group in groups for text in group]).cpu()
        parts = embedded.split([len(group) for group in groups])
        losses = []
        for subgraph, texts, nodes, rest in zip(
            batch, groups[::2], parts[::2], parts[1::2], strict=True
        ):
            rounds = self._rounds(subgraph.graph)
            prompted = self._prompted(texts, nodes, rest, subgraph.edges, rounds, self.settings)
            losses.append(prompted.loss(torch.tensor(subgraph.graph.labels[subgraph.nodes])))
        loss = torch.stack(losses).mean()
        loss.backward()
        return loss.item()

    def _accuracy(self, graphs: Sequence[Graph]) -> float:
        """In percent, over the graphs' labelled nodes, with each graph scored as a target is."""
        is_right = []
        for graph in graphs:
            prompted = self._prompted_whole(graph, self._adjustments(graph), self.encoder.embed)
            predicted = prompted.scores().argmax(dim=1).cpu().numpy()
            is_right.append((predicted == graph.labels)[graph.labels != UNLABELLED])
        return 100 * float(np.concatenate(is_right).mean())

    def predict(self, target: Target) -> Tensor:
        return self._prompted_target(target).scores()

    def embed(self, target: Target) -> tuple[Tensor, Tensor]:
        """The node and class vectors whose cosines decide the predictions."""
        prompted = self._prompted_target(target)
        return prompted.aggregate(prompted.features), prompted.classes

    def _prompted_target(self, target: Target) -> PromptedGraph:
        adjustments = self._adjustments(target, getattr(self.settings, "predict_rounds", None))
        self.context.report(**adjustments)
        return self._prompted_whole(target, adjustments, self._encode)

    def _adjustments(self, graph: TextGraph, rounds: int | None = None) -> dict[str, Any]:
        """The λ for a whole graph, and any other setting that has to differ on it."""
        if rounds is None:
            rounds = self._rounds(graph)
        if graph.num_edges == 0:
            rounds = 0
        if len({text for text in graph.texts if text.strip()}) < 2:
            # Standardising would leave nothing of a text that has no other to differ from.
            return {"normalise": False, "prompt_node": False, "rounds": rounds}
        return {"rounds": rounds}

    def _prompted_whole(
        self, graph: TextGraph, adjustments: dict[str, Any], encode: Encode
    ) -> PromptedGraph:
        settings, rounds = self.settings.model_copy(update=adjustments), adjustments["rounds"]
        nodes, rest = encode(graph.texts), encode(_prompt_and_classes(graph))
        return self._prompted(graph.texts, nodes, rest, graph.edges, rounds, settings)

    def _rounds(self, graph: TextGraph) -> int:
        if self.settings.rounds is not None:
            return self.settings.rounds
        return 4 if graph.domain == "co-purchase" else 8

    @staticmethod
    def _prompted(
        texts: Sequence[str],
        nodes: Tensor,
        prompt_and_classes: Tensor,
        edges: np.ndarray,
        rounds: int,
        settings: ScoringSettings,
    ) -> PromptedGraph:
        return prompted_graph(
            nodes,
            prompt_and_classes[:1] if settings.prompt_node else None,
            prompt_and_classes[1:],
            edges,
            np.array([bool(text.strip()) for text in texts]),
            rounds=rounds,
            normalise=settings.normalise,
        )

    def save(self, folder: Path) -> None:
        """A peft adapter; after full tuning, all the weights; without training, nothing."""
        if self.adapters:
            save_lora(self.adapters, folder)
        elif self.encoder is not None:
            save_model(self.encoder.model, str(folder / _ALL_WEIGHTS))

    def load(self, folder: Path) -> None:
        if not isinstance(self.settings, TrainingSettings):
            return
        self.encoder = self.context.encoder.trainable(pooling=self.settings.pooling)
        if (folder / _ALL_WEIGHTS).exists():
            load_model(self.encoder.model, folder / _ALL_WEIGHTS)
        else:
            self.adapters = PeftModel.from_pretrained(
                self.encoder.model, folder, torch_device=self.context.device
            )
            self.adapters.eval().merge_adapter()
        self._encode = self.encoder.finished()


def _prompt_and_classes(graph: TextGraph) -> list[str]:
    return [graph.description, *graph.class_texts]


def _extract(source: Graph, settings: TrainingSettings) -> Subgraphs:
    own = settings.per_source.get(source.name, SourceSettings())
    hops, min_classes = own.hops or settings.hops, own.min_classes or settings.min_classes
    return extract(source, hops, min_classes, settings.max_nodes)
