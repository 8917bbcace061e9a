import json
from dataclasses import replace

import numpy as np
import pytest
from planted_graphs import NO_EDGES, planted

from zerog_bench import Context
from zerog_bench.models.language.replies import Reply
from zerog_methods.attune import AttuneLLMSettings
from zerog_methods.attune.llm import AttuneLLM, agreement_by_class


class Model:
    """Answers with the class that `answers` has for the node."""

    model = "scripted"

    def __init__(self, answers):
        self.answers, self.asked = answers, []

    def replies(self, questions):
        nodes = [int(json.loads(question.data)["text"][1:]) for question in questions]
        self.asked += nodes
        return [Reply(text=f"C{self.answers[node]}") for node in nodes]


def run(graph, encoder, answers, **settings):
    context = Context(replies=Model(answers))
    context.encoders = [encoder]
    scores = AttuneLLM(AttuneLLMSettings(**settings), context).predict(graph.as_target())
    return np.mean(scores.argmax(axis=1) == graph.labels), context


def test_agreement_is_each_classs_f1():
    answers, predicted = np.array([0, 0, 0, 1, 1]), np.array([0, 0, 1, 1, 2])
    assert agreement_by_class(answers, predicted, 4) == pytest.approx([0.8, 0.5, 0, 0])


def test_the_budget_is_spread_over_the_classes_and_spent_in_full():
    graph, encoder = planted(sizes=(500, 90, 10), within=1, noise=0.1)
    asked = run(graph, encoder, graph.labels)[1].replies.asked
    assert len(set(asked)) == len(asked)
    assert list(np.bincount(graph.labels[asked])) == [25, 25, 10]


def test_right_answers_mend_class_texts_that_miss_their_nodes():
    graph, encoder = planted(misplaced=3, noise=0.5)
    graph = replace(graph, edges=NO_EDGES)
    without, _ = run(graph, encoder, graph.labels, answer_weight=0)
    assert run(graph, encoder, graph.labels)[0] > without + 0.03


@pytest.mark.parametrize("named", [[1, 1, 2], [1, 2, 0]], ids=["two classes merged", "all wrong"])
def test_answers_that_are_always_wrong_for_a_class_do_little_harm(named):
    graph, encoder = planted()
    without, _ = run(graph, encoder, graph.labels, answer_weight=0)
    accuracy, context = run(graph, encoder, np.array(named)[graph.labels])
    assert context.reports.figures["answer_trust"][0] < 0.1
    assert accuracy > without - 0.01
