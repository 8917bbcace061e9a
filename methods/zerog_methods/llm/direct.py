"""The language model's own answer for every node."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zerog_bench import UNLABELLED, Context, Graph, Target
from zerog_methods.llm import LLMSettings
from zerog_methods.llm.question import ask_for_classes


@dataclass
class LLM:
    settings: LLMSettings
    context: Context

    def fit(self, sources: Sequence[Graph]) -> None:
        """It learns nothing."""

    def predict(self, target: Target) -> NDArray[np.float32]:
        """nodes × classes: 1 for the class that was named, and a row of NaN to abstain."""
        settings, nodes = self.settings, target.wanted
        answers = ask_for_classes(target, nodes, settings, self.context, settings.neighbours)
        named = answers != UNLABELLED
        scores = np.full((target.num_nodes, target.num_classes), np.nan, dtype=np.float32)
        scores[nodes[named]] = answers[named, None] == np.arange(target.num_classes)
        return scores
