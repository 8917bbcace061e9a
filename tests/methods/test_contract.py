import pytest
import torch

import zerog_bench
from zerog_bench.plugins.registry import registry

METHODS = list(registry().methods.specs)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def small(method, encoder):
    fields = registry().methods[method].settings.model_fields
    return {f"{method}.encoder" if "encoder" in fields else "encoder": encoder}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_keeps_the_contract(method, device, tiny_encoder):
    report = zerog_bench.check(method, settings=small(method, tiny_encoder), device=device)
    waived = ["It declares has_parameters=False."] * ("llm" in method)
    assert list(report[report.status != "ok"].advice) == waived


@pytest.mark.parametrize("task", ["few-shot", "link"])
@pytest.mark.parametrize("method", ["zerog", "sbert", "dgi", "graphcl", "graphmae"])
def test_the_methods_with_embed_keep_it_in_the_other_tasks(method, task, tiny_encoder):
    report = zerog_bench.check(method, settings=small(method, tiny_encoder), task=task)
    assert list(report[report.status != "ok"].advice) == []


@needs_gpu
@pytest.mark.parametrize("precision", ["fp32", "auto"])
@pytest.mark.parametrize("method", [name for name in METHODS if "llm" not in name])
def test_every_method_runs_a_cell_on_cuda(method, precision, tiny_encoder, workdir):
    settings = small(method, tiny_encoder)
    if "max_steps" in registry().methods[method].settings.model_fields:
        settings[f"{method}.max_steps"] = 3
    (row,) = zerog_bench.run(
        methods=method,
        sources="alpha",
        targets="beta",
        task="link" if method in ("text-cosine", "common-neighbours") else None,
        settings=settings,
        device="cuda",
        precision=precision,
    ).itertuples()
    assert row.status == "ok", row.reason
    assert torch.cuda.get_device_name() in row.hardware
