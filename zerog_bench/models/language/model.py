"""The language model that the context lends, whether a service or a recording answers for it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zerog_bench.errors import Inapplicable
from zerog_bench.graphs.types import TextGraph
from zerog_bench.models.language.messages import Question, as_data
from zerog_bench.models.language.parsing import NO_CLASS, ReplyParser
from zerog_bench.models.language.replies import Reply
from zerog_bench.models.language.usage import Usage
from zerog_bench.system.files import digest
from zerog_bench.system.meters import Clock


class Responder(Protocol):
    """A service, or what stands in for one."""

    @property
    def model(self) -> str: ...

    def replies(self, questions: Sequence[Question]) -> list[Reply]: ...


def texts_digest(graph: TextGraph) -> str:
    """A hash of all that a question about one node shows of a graph."""
    return digest([graph.ids, graph.texts, sorted(graph.class_texts)])


@dataclass(frozen=True)
class Recording:
    """Published replies about the classes of some nodes of one graph. It holds no true label."""

    model: str
    file: str
    note: str
    texts: str
    """The graph's `texts_digest`."""
    by_node: Mapping[int, str]

    def about(self, graph: TextGraph) -> Mapping[int, str]:
        if texts_digest(graph) != self.texts:
            raise Inapplicable(
                f"The replies of {self.model} were given for other node or class texts than "
                f"'{graph.name}' has here."
            )
        return self.by_node


class LanguageModel:
    """What a method gets as `context.language_model`."""

    as_data = staticmethod(as_data)

    def __init__(
        self, phase: Callable[[], tuple[Responder | Recording, Usage]], clock: Clock
    ) -> None:
        """`phase` gives the current source of replies and usage, which change with each target."""
        self._phase, self._clock = phase, clock

    def ask(self, instructions: str, items: Sequence[object]) -> list[str]:
        """A reply for each item, which is sent as JSON in a message after the instructions."""
        return [reply.text for _, reply in self._live(instructions, items)]

    def classify(
        self, graph: TextGraph, nodes: ArrayLike, instructions: str, items: Sequence[object]
    ) -> NDArray[np.int64]:
        """As `ask`, where item i asks for the class of node i, so that a recording can answer.

        The result is the position of the class that each reply settles on, or `UNLABELLED`.
        """
        source, usage = self._phase()
        positions = np.asarray(nodes).tolist()
        if len(positions) != len(items):
            raise ValueError(f"classify got {len(positions)} nodes and {len(items)} items.")
        replies: Sequence[tuple[Hashable, Reply]]
        if isinstance(source, Recording):
            recorded = source.about(graph)
            replies = [(node, Reply(text=recorded.get(node, ""))) for node in positions]
            usage.replies |= {node: reply for node, reply in replies if node in recorded}
            usage.unrecorded |= set(positions) - recorded.keys()
        else:
            replies = self._live(instructions, items)
        parser = ReplyParser(graph.class_names, graph.class_labels)
        classes = [parser.class_in(reply.text, reply.is_cut) for _, reply in replies]
        usage.abstentions |= usage.replies.keys() & {
            key for (key, _), found in zip(replies, classes, strict=True) if found == NO_CLASS
        }
        return np.array(classes, dtype=np.int64)

    def askable(self, graph: TextGraph) -> NDArray[np.int64]:
        """The nodes to draw questions from: those with a text, and with a reply in a recording."""
        source, _ = self._phase()
        nodes = source.about(graph) if isinstance(source, Recording) else range(graph.num_nodes)
        return np.array(sorted(node for node in nodes if graph.texts[node]), dtype=np.int64)

    def _live(self, instructions: str, items: Sequence[object]) -> list[tuple[Question, Reply]]:
        source, usage = self._phase()
        if isinstance(items, str):
            raise TypeError("Give a list of items, not one text.")
        if isinstance(source, Recording):
            raise Inapplicable(
                f"{source.model} holds only the classes of single nodes, and this method asks "
                "other questions. Name a live model."
            )
        questions = [Question(instructions, as_data(item)) for item in items]
        with self._clock.paused():
            replies = list(zip(questions, source.replies(questions), strict=True))
        # As with embeddings, a cached reply is charged the time that it took.
        self._clock.add(sum(reply.seconds for reply in dict(replies).values()))
        usage.replies.update(replies)
        return replies
