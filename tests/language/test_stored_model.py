"""A method may fetch `context.language_model` once, and use it for every target."""

import numpy as np
import pytest

import zerog_bench
from zerog_bench import LanguageModelSettings, MethodSpec


class KeepsTheModel:
    def __init__(self, settings, context):
        self.model = context.language_model

    def fit(self, sources): ...

    def predict(self, target):
        nodes = self.model.askable(target)
        items = [{"text": target.texts[node], "graph": target.name} for node in nodes]
        scores = np.full((target.num_nodes, target.num_classes), np.nan)
        for node, found in zip(nodes, self.model.classify(target, nodes, "", items), strict=True):
            if found != zerog_bench.UNLABELLED:
                scores[node] = np.eye(target.num_classes)[found]
        return scores


def run(targets, **settings):
    zerog_bench.register(
        MethodSpec(
            "keeps", KeepsTheModel, LanguageModelSettings, uses_encoder=False, may_abstain=True
        )
    )
    settings = {f"keeps.{name}": value for name, value in settings.items()}
    return zerog_bench.run(
        methods="keeps", sources="gamma", targets=targets, seeds=1, settings=settings, debug=True
    )


def test_each_target_is_charged_its_own_calls(service):
    cells = run(["alpha", "beta"], url=service.url, model="small")
    assert cells.llm_calls.tolist() == [36, 48]  # One for each node.


@pytest.mark.usefixtures("workdir", "real_upstream")
def test_each_target_gets_its_own_recording():
    cells = run(["cora", "citeseer"], model="recorded:gpt-4o").set_index("target")
    assert dict(cells.accuracy) == pytest.approx({"cora": 68.8, "citeseer": 53.5}, abs=0.2)
