"""Each fast path against the plain one, which is the model as transformers runs it."""

import os
import re

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from zerog_bench import Context
from zerog_bench.models import kernels
from zerog_bench.system.hardware import Hardware

TEXTS = ["star", "bake the soup in an oven", "goal " * 30, "law court"]
FAMILIES = pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "mpnet"])


def unfreeze(model, which):
    for name, weights in model.named_parameters():
        weights.requires_grad_(which == "all" or "word_embeddings" in name)
    return [w for name, w in model.named_parameters() if w.requires_grad and "pooler" not in name]


def states_and_gradient(states, weights):
    loss = (states * torch.linspace(-1, 1, states.numel()).view_as(states)).sum()
    return states.detach(), torch.cat([g.flatten() for g in torch.autograd.grad(loss, weights)])


@FAMILIES
@pytest.mark.parametrize(
    ("precision", "which", "tolerance"),
    [
        ("fp32", "all", 1e-4),
        ("fp32", "embeddings", 1e-4),
        ("bf16", "all", 0.15),
        ("bf16", "embeddings", 0.15),
    ],
)
def test_states_and_gradients_are_those_of_the_plain_model(
    make_encoder, family, precision, which, tolerance
):
    folder = make_encoder(family)
    plain = AutoModel.from_pretrained(folder)
    inputs = AutoTokenizer.from_pretrained(folder)(
        TEXTS, padding=True, return_tensors="pt", return_token_type_ids=False
    )
    weights = unfreeze(plain, which)
    expected = states_and_gradient(plain(**inputs).last_hidden_state[:, 0], weights)

    encoder = Context(folder, hardware=Hardware(precision=precision)).encoder.trainable()
    weights = unfreeze(encoder.model, which)
    for ours, theirs in zip(states_and_gradient(encoder(TEXTS), weights), expected, strict=True):
        assert (ours - theirs).norm() < tolerance * theirs.norm()


@pytest.mark.parametrize(
    "form", [lambda rows: rows, torch.Tensor.to_sparse, lambda rows: rows[0], lambda rows: rows[:0]]
)
def test_a_plugins_layer_takes_the_same_inputs_under_fast_kernels(form):
    layer, rows = torch.nn.Linear(32, 20), form(torch.rand(32, 40).T)
    with Context(None).fast_kernels():
        fast = layer(rows)
    weights = list(layer.parameters())
    torch.testing.assert_close(
        states_and_gradient(fast, weights),
        states_and_gradient(layer(rows), weights),
        atol=1e-4,
        rtol=1e-4,
    )


@pytest.mark.parametrize("tokens", [1, 5, 16, 21])
@pytest.mark.parametrize("kind", [None, "boolean", "additive"])
def test_plain_attention_gives_its_padding_no_weight(tokens, kind):
    query, key, value = torch.randn(3, 2, 4, tokens, 8, generator=torch.Generator().manual_seed(0))
    seen = torch.ones(2, 1, tokens, tokens).tril()
    mask = {"boolean": seen.bool(), "additive": 9 * (seen - 1)}.get(kind)
    expected = torch.nn.functional.scaled_dot_product_attention(query, key, value, mask)
    torch.testing.assert_close(kernels._plain_attention(query, key, value, mask, None), expected)


def test_a_changed_weight_is_not_served_from_an_earlier_pass(tiny_encoder):
    encoder = Context(tiny_encoder).encoder.trainable()
    before = encoder.embed(TEXTS)
    encoder.model.encoder.layer[0].output.dense.weight.data.mul_(2)  # As peft merges adapters.
    assert not torch.allclose(encoder.embed(TEXTS), before, atol=1e-2)


@pytest.mark.skipif(not kernels._has_onednn(False), reason="needs oneDNN on an x86 processor")
def test_the_last_layer_attends_once_and_the_products_go_through_onednn(tiny_encoder):
    encoder = Context(tiny_encoder).encoder.trainable()
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # The profiler sees this thread alone.
    try:
        with torch.profiler.profile(record_shapes=True) as profile:
            encoder.embed(["goal " * 30])
    finally:
        torch.set_num_threads(threads)
    calls = [(event.name, event.input_shapes) for event in profile.events()]
    queries = [
        shapes[0][2] for name, shapes in calls if name == "aten::scaled_dot_product_attention"
    ]
    assert queries == [32, 1]
    assert "aten::addmm" not in dict(calls)


def test_predict_loads_no_model_for_cached_embeddings(workdir, tiny_encoder, start):
    command = f"predict alpha --out answers.csv --set encoder={tiny_encoder}"
    errors = [
        start(command, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).communicate()[1]
        for _ in range(2)
    ]
    assert all("Wrote 36 predictions" in error for error in errors)
    assert not re.search(r"\| +(transformers|torch._dynamo)$", errors[1], re.MULTILINE)
