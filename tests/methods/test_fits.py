"""What the methods that train save, and what they log."""

import math
import re
from dataclasses import replace
from pkgutil import resolve_name

import networkx as nx
import numpy as np
import pytest
import torch

from zerog_bench import UNLABELLED, Context, SupervisedTarget
from zerog_bench.graphs.toy import toy_graph
from zerog_bench.plugins.context import seed_everything
from zerog_methods.plugin import zerog_methods
from zerog_methods.source_accuracy import SourceAccuracy
from zerog_methods.zerog.subgraphs import miniature

SPECS = {spec.name: spec for spec in zerog_methods()}
ON_SOURCES = [name for name, spec in SPECS.items() if spec.uses_sources]
ON_TARGET = ["dgi", "graphcl", "graphmae", "gcn", "gat"]

TOY = toy_graph("source", ["music", "medicine", "finance", "law"])
LABELLED = np.flatnonzero(np.arange(TOY.num_nodes) % 6)
SOURCE = replace(TOY, labels=np.where(np.arange(TOY.num_nodes) % 6, TOY.labels, UNLABELLED))
TARGET = toy_graph("target", ["astronomy", "cooking", "football"]).as_target()


def build(name, encoder, **settings):
    """A new instance, and the list that receives each (name, number) that it logs."""
    spec, context, logged = SPECS[name], Context(encoder), []
    context.log = lambda **numbers: logged.extend((k, float(v)) for k, v in numbers.items())
    small = {"max_steps": 3, "learning_rate": 1e-2} if spec.uses_seed else {}
    if name == "ofa":
        small |= {"width": 16, "layers": 2, "batch_size": 20}
    seed_everything(0)
    chosen = spec.settings(**small | settings | dict(spec.fixed))
    return resolve_name(spec.implementation)(chosen, context), logged


def curve(logged, name):
    return [number for key, number in logged if key == name]


def answers(method):
    calls = [call for call in ("predict", "embed") if hasattr(method, call)]
    return [getattr(method, call)(TARGET) for call in calls]


def accuracy_on_source(method):
    predicted = method.predict(SOURCE.as_target()).argmax(dim=1).numpy()
    return 100 * np.mean(predicted[LABELLED] == SOURCE.labels[LABELLED])


@pytest.mark.parametrize("name", [*ON_SOURCES, "zerog-untrained"])
def test_a_loaded_fit_answers_as_the_saved_one_to_the_bit(name, tiny_encoder, tmp_path):
    (fitted, _), (loaded, _) = build(name, tiny_encoder), build(name, tiny_encoder)
    fitted.fit([SOURCE])
    fitted.save(tmp_path)
    loaded.load(tmp_path)
    torch.testing.assert_close(answers(loaded), answers(fitted), atol=0, rtol=0)
    for setting in SPECS[name].prediction_settings:
        fitted.settings = loaded.settings = fitted.settings.model_copy(update={setting: 1})
        torch.testing.assert_close(answers(loaded), answers(fitted), atol=0, rtol=0)
    for file in tmp_path.iterdir():
        assert re.fullmatch(r"\w+\.safetensors|adapter_config\.json", file.name)
        assert str(tmp_path.parent).encode() not in file.read_bytes()  # The encoder lies there too.


@pytest.mark.parametrize("name", ON_SOURCES + ON_TARGET)
def test_training_logs_each_steps_loss_and_the_accuracy_on_any_source(name, tiny_encoder):
    method, logged = build(name, tiny_encoder)
    if name in ON_SOURCES:
        method.fit([SOURCE])
        names = ["source_accuracy", "loss", "loss", "loss", "source_accuracy"]
        assert all(0 <= number <= 100 for number in curve(logged, "source_accuracy"))
        assert logged[-1][1] == pytest.approx(accuracy_on_source(method))
    else:
        nodes, labels = LABELLED, SOURCE.labels[LABELLED]
        known = {"train_nodes": nodes, "train_labels": labels}
        none = {"val_nodes": nodes[:0], "val_labels": labels[:0]}
        method.predict(SupervisedTarget(**vars(SOURCE.as_target()), **known, **none))
        names = ["loss"] * 3
    assert [key for key, _ in logged] == names
    assert all(0 < loss < math.inf for loss in curve(logged, "loss"))


@pytest.mark.parametrize("name", ["zerog", "ofa"])
def test_measuring_the_source_accuracy_changes_no_bit(name, tiny_encoder, monkeypatch):
    def fitted_answers():
        method, _ = build(name, tiny_encoder)
        method.fit([SOURCE])
        return answers(method)

    monkeypatch.setattr("zerog_methods.source_accuracy._FIRST_INTERVAL", 1)
    measured = fitted_answers()
    monkeypatch.setattr(SourceAccuracy, "_log", lambda _: None)
    torch.testing.assert_close(measured, fitted_answers(), atol=0, rtol=0)


def test_zerogs_source_accuracy_starts_untrained_and_ignores_predict_rounds(tiny_encoder):
    method, logged = build("zerog", tiny_encoder, predict_rounds=0, max_steps=1)
    method.fit([SOURCE])
    untrained, _ = build("zerog-untrained", tiny_encoder)
    assert logged[0] == ("source_accuracy", pytest.approx(accuracy_on_source(untrained)))
    assert "rounds" not in method.context.reports.figures


def test_ofa_logs_its_held_out_accuracy_each_epoch_and_measures_when_it_stops(tiny_encoder):
    method, logged = build("ofa", tiny_encoder, patience=1, max_steps=None)
    method.fit([SOURCE])
    held_out, figures = curve(logged, "held_out_accuracy"), method.context.reports.figures
    assert 2 * len(held_out) == len(curve(logged, "loss")) < 100
    assert max(held_out) == figures["held_out_accuracy"]
    # Of the 40 labelled nodes, 4 are held out.
    assert logged[-1][0] == "source_accuracy"
    assert 0.9 * logged[-1][1] + 0.1 * max(held_out) == pytest.approx(accuracy_on_source(method))


def test_the_source_accuracy_is_measured_at_doubling_intervals_and_untimed():
    context, steps = Context(None), []
    context.log = lambda source_accuracy: steps.append(source_accuracy)
    start = context.clock.now()
    accuracy = SourceAccuracy(context, torch.nn.Identity(), lambda: context.clock.add(60) or step)
    for step in range(100):
        accuracy.before_step(step)
        accuracy.after_step(step, is_last=step == 99)
    assert steps == [0, 15, 31, 63, 99]
    assert context.clock.now() - start < 60


def test_a_miniature_is_a_bounded_induced_subgraph():
    small = miniature(SOURCE, 21)
    nodes = [SOURCE.ids.index(one) for one in small.ids]
    induced = nx.from_scipy_sparse_array(SOURCE.adjacency()).subgraph(nodes).to_directed()
    assert 3 < len(nodes) <= 21
    assert [(nodes[i], nodes[j]) for i, j in small.edges.T] == sorted(induced.edges)
    assert small.texts == tuple(SOURCE.texts[i] for i in nodes)
    assert np.array_equal(small.labels, SOURCE.labels[nodes])
