import pytest
import torch

from zerog_bench import Context, UsageError
from zerog_bench.graphs.toy import toy_graph
from zerog_bench.system.hardware import Hardware
from zerog_methods.zerog import TrainingSettings
from zerog_methods.zerog.method import ZeroG


def pretend(monkeypatch, gpus=(), **processor):
    """`gpus` holds each card's major compute capability."""
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: processor)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(gpus))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(gpus))
    monkeypatch.setattr(
        torch.cuda, "get_device_capability", lambda name: (gpus[torch.device(name).index or 0], 0)
    )


@pytest.mark.parametrize(
    ("machine", "asked", "chosen"),
    [
        ({"avx2": True}, "auto", [("cpu", "fp32")]),
        ({"amx_bf16": True}, "auto", [("cpu", "bf16")]),
        ({"gpus": [7]}, "auto", [("cuda", "fp32")]),
        ({"gpus": [9]}, "auto", [("cuda", "bf16")]),
        ({"gpus": [9]}, "cpu", [("cpu", "fp32")]),
        ({"gpus": [9, 7]}, "cuda:0,cuda:1", [("cuda:0", "bf16"), ("cuda:1", "fp32")]),
    ],
)
def test_device_and_precision_follow_the_hardware(monkeypatch, machine, asked, chosen):
    pretend(monkeypatch, **machine)
    found = [Hardware(device, "auto").resolved() for device in asked.split(",")]
    assert [(one.device, one.precision) for one in found] == chosen


def test_bf16_is_refused_where_it_is_not_native(monkeypatch):
    pretend(monkeypatch, avx2=True)
    with pytest.raises(UsageError, match="no native bf16"):
        Hardware("cpu", "bf16").resolved()


def test_the_token_budget_follows_the_free_memory(monkeypatch, tiny_encoder):
    budgets = []
    for free in (10**8, 10**9):
        monkeypatch.setattr(Hardware, "free_bytes", lambda _, free=free: free)
        budgets.append(Context(tiny_encoder).encoder.trainable().token_budget)
    assert budgets[1] / budgets[0] == pytest.approx(10, rel=0.01)


def test_bf16_keeps_to_the_encoder_and_near_fp32(tiny_encoder):
    scores = []
    for precision in ("fp32", "bf16"):  # Emulated where it is not native; the model is tiny.
        context = Context(tiny_encoder, hardware=Hardware(precision=precision))
        method = ZeroG(TrainingSettings(max_steps=2), context)
        method.fit([toy_graph("source", ["law", "music"])])
        scores.append(
            method.predict(toy_graph("target", ["cooking", "weather", "law"]).as_target())
        )
    assert scores[1].dtype == torch.float32
    assert 0 < (scores[0] - scores[1]).norm() < 0.2 * scores[0].norm()
