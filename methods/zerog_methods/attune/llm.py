"""Attune with a language model's answers for a few nodes of each class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from zerog_bench import UNLABELLED, Context, Graph, Target
from zerog_methods.attune import AttuneLLMSettings
from zerog_methods.attune.arrays import Matrix, centred, in_spreads
from zerog_methods.attune.method import attune
from zerog_methods.attune.self_training import Discriminant, self_train
from zerog_methods.attune.texts import Evidence
from zerog_methods.llm.question import ask_for_classes
from zerog_methods.sampling import Indices


@dataclass
class AttuneLLM:
    settings: AttuneLLMSettings
    context: Context

    def fit(self, sources: Sequence[Graph]) -> None:
        """All learning happens on the target."""

    def predict(self, target: Target) -> Matrix:
        return attune(target, self.settings, self.context, partial(self._learn, target))

    def _learn(
        self, target: Target, nodes: Indices, evidence: Evidence, discriminant: Discriminant
    ) -> Matrix:
        settings, context, classes = self.settings, self.context, target.num_classes
        predicted = self_train(evidence, discriminant, settings.rounds).argmax(axis=1)

        # 1. Ask about nodes of each predicted class in turn, until the budget is spent.
        askable = np.flatnonzero(np.isin(nodes, context.language_model.askable(target)))
        drawn = np.random.default_rng(context.seed).permutation(askable)
        turns = pd.Series(drawn).groupby(predicted[drawn]).cumcount().to_numpy()
        asked = drawn[turns.argsort(kind="stable")[: settings.per_class * classes]]
        answers = ask_for_classes(target, nodes[asked], settings, context)
        asked, answers = asked[answers != UNLABELLED], answers[answers != UNLABELLED]

        # 2. Trust the answers of a class as far as they name the nodes that were predicted for it.
        trust = agreement_by_class(answers, predicted[asked], classes)
        context.report(answer_trust=trust)

        # 3. Add each node's likeness to the answered nodes to its text scores, and learn again.
        members = np.zeros_like(evidence.scores)
        members[asked, answers] = 1 / (np.bincount(answers)[answers] + 1)
        likeness = centred(in_spreads(discriminant.scores(members)))
        scores = in_spreads(evidence.scores + settings.answer_weight * trust * likeness)
        return self_train(replace(evidence, scores=scores), discriminant, settings.rounds)


def agreement_by_class(answers: Indices, predicted: Indices, classes: int) -> Matrix:
    """Each class's F1 between the two labellings. It is 0 for a class that neither has."""
    both = np.bincount(answers[answers == predicted], minlength=classes)
    either = np.bincount(np.concatenate([answers, predicted]), minlength=classes)
    return (2 * both / either.clip(min=1)).astype(np.float32)
