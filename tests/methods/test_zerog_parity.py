"""Against the outputs of the authors' implementation on Cora."""

import numpy as np
import pandas as pd
import pytest

from zerog_bench import Context, read_graph
from zerog_bench.system.hardware import Hardware
from zerog_methods.zerog import ScoringSettings, TrainingSettings
from zerog_methods.zerog.method import ZeroG
from zerog_methods.zerog.subgraphs import extract


@pytest.fixture(scope="module")
def cora(shared):
    return read_graph(shared / "graphs" / "cora")


def expected(shared, name):
    return pd.read_csv(shared / "parity" / f"{name}.csv", dtype={"id": str, "centre": str})


@pytest.mark.parametrize(("precision", "agreement"), [("fp32", 0.998), ("bf16", 0.98)])
def test_untrained_predictions_agree(shared, cora, precision, agreement):
    hardware = Hardware("auto", "auto" if precision == "bf16" else "fp32").resolved()
    if hardware.precision != precision:
        pytest.skip("needs native bf16")
    scores = ZeroG(ScoringSettings(), Context(hardware=hardware)).predict(cora.as_target())
    predicted = np.array(cora.class_labels)[scores.argmax(1).cpu()]
    theirs = expected(shared, "cora-untrained").set_index("id").prediction[list(cora.ids)]
    assert np.mean(predicted == theirs) >= agreement


def test_the_same_subgraphs_are_kept(shared, cora):
    found = extract(cora)
    ours = {cora.ids[c]: len(found[i].nodes) for i, c in enumerate(found.centres)}
    assert ours == expected(shared, "cora-subgraphs").set_index("centre").nodes.to_dict()


def test_subgraph_losses_agree(shared, cora):
    found, settings = extract(cora), TrainingSettings(lora_dropout=0)
    method = ZeroG(settings, Context())
    method.prepare(settings)
    position = {cora.ids[centre]: i for i, centre in enumerate(found.centres)}
    theirs = expected(shared, "cora-subgraph-losses")
    ours = [method.backward([found[position[centre]]]) for centre in theirs.centre]
    assert ours == pytest.approx(theirs.loss.tolist(), abs=0.002)


@pytest.mark.parametrize(("name", "kept"), [("amazon-beauty", (1, 833)), ("amazon-toys", (2, 279))])
def test_the_papers_filter_leaves_the_known_counts(shared, name, kept):
    graph = read_graph(shared / "graphs" / name)
    half = graph.num_classes // 2
    assert (len(extract(graph, 4, half)), len(extract(graph, 2, half))) == kept
