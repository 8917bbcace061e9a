import itertools
import sys
from functools import partial

import numpy as np
import pytest
import reference
import torch
from huggingface_hub import hf_hub_download
from peft import LoraConfig, get_peft_model
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, AutoTokenizer

from zerog_bench import Context
from zerog_bench.models.encoder.model_files import DEFAULT_ENCODER
from zerog_bench.system.hardware import Hardware
from zerog_methods.zerog import TrainingSettings
from zerog_methods.zerog.method import ZeroG
from zerog_methods.zerog.subgraphs import extract


def test_finding_subgraphs(graph, side_by_side):
    found = extract(graph)
    hops, classes = found.hops, found.min_classes
    assert list(reference.kept_subgraphs(graph, hops, classes)) == found.centres.tolist()
    side_by_side(
        lambda: extract(graph, hops, classes),
        {"the reference": lambda: reference.kept_subgraphs(graph, hops, classes)},
        rounds=7,
    )


@pytest.mark.parametrize("where", ["cpu-fp32", "cpu-bf16", "cuda"])
def test_training_step(graph, side_by_side, where):
    if where == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    hardware = Hardware(where.split("-")[0], "fp32" if where == "cpu-fp32" else "auto").resolved()
    if where == "cpu-bf16" and hardware.precision != "bf16":
        pytest.skip("needs native bf16")
    # A fit's first three steps, so that the overlap between subgraphs is that of real training.
    found = extract(graph)
    order = np.random.default_rng(0).permutation(len(found))
    steps = [[found[i] for i in order[start : start + 4]] for start in (0, 4, 8)]

    method = ZeroG(TrainingSettings(), Context(hardware=hardware))
    optimiser = torch.optim.Adam(method.prepare(method.settings), lr=1e-4)
    lora = LoraConfig(r=4, lora_alpha=16, lora_dropout=0.1, target_modules=["query", "value"])
    model = get_peft_model(AutoModel.from_pretrained(DEFAULT_ENCODER), lora)
    model.to(hardware.device).eval()  # The authors' code trains with all dropout off.
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_ENCODER)
    plain_optimiser = torch.optim.Adam((p for p in model.parameters() if p.requires_grad), lr=1e-4)

    def ours(steps=steps):
        for batch in steps:
            optimiser.zero_grad()
            assert np.isfinite(method.backward(batch))
            optimiser.step()

    def plain(steps=steps):
        for batch in steps:
            plain_optimiser.zero_grad()
            reference.backward(model, tokenizer, [(graph, s.nodes, s.edges) for s in batch])
            plain_optimiser.step()

    for warm_up in (plain, ours):  # Only a fit's first step has to get its memory from the system.
        warm_up([[found[i] for i in order[12:16]]])
    side_by_side(ours, {"the reference": plain}, hardware, rounds=1 if where != "cuda" else 3)


def onnx_file():
    return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


def onnx_runtime():
    session = pytest.importorskip("onnxruntime").InferenceSession(onnx_file())
    return lambda inputs: session.run(None, inputs)[0]


def openvino(precision):
    sys.modules["openvino.tools.ovc"] = None  # Its converter sends usage statistics on import.
    core = pytest.importorskip("openvino").Core()
    del sys.modules["openvino.tools.ovc"]
    hint = {"INFERENCE_PRECISION_HINT": {"fp32": "f32", "bf16": "bf16"}[precision]}
    model = core.compile_model(onnx_file(), "CPU", hint)
    return lambda inputs: model(inputs)[0]


def by_length(engine, tokenizer, texts):
    """Mean pooling on length-sorted batches of 2,048 tokens, which suit these engines best."""
    tokens = sorted(tokenizer(texts, truncation=True, max_length=256)["input_ids"], key=len)[::-1]
    vectors = []
    while tokens:
        size = 2048 // len(tokens[0])
        batch, tokens = tokens[:size], tokens[size:]
        ids = np.array([one + [0] * (len(batch[0]) - len(one)) for one in batch])
        mask = (ids > 0).astype(np.int64)
        states = engine({"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})
        vectors.append(np.einsum("btw,bt->bw", states, (mask / mask.sum(1, keepdims=True))))
    return np.concatenate(vectors)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("kind", ["texts", "titles"])
def test_encoding(graph, side_by_side, kind, precision, tmp_path, monkeypatch):
    hardware = Hardware("cpu", "fp32" if precision == "fp32" else "auto").resolved()
    if hardware.precision != precision:
        pytest.skip("needs native bf16")
    texts = list(dict.fromkeys(graph.texts))[:200]
    if kind == "titles":
        starts = (" ".join(text.split()[: 6 + n % 12]) for n, text in enumerate(graph.texts))
        texts = list(dict.fromkeys(starts))[:2000]
    encoder, caches = Context(hardware=hardware).encoder, itertools.count()
    plain = SentenceTransformer(DEFAULT_ENCODER, device="cpu")
    engines = {"OpenVINO": openvino(precision)}
    peers = {}
    if precision == "fp32":
        engines["ONNX Runtime"] = onnx_runtime()
        peers["sentence-transformers"] = partial(plain.encode, texts)
    expected = plain.encode(texts[0])
    for name, engine in engines.items():
        (first,) = by_length(engine, plain.tokenizer, texts[:1])
        assert first / np.linalg.norm(first) == pytest.approx(expected, abs=1e-2)
        peers[name] = partial(by_length, engine, plain.tokenizer, texts)

    def ours():
        monkeypatch.setenv("ZEROG_BENCH_CACHE", str(tmp_path / str(next(caches))))
        assert encoder.embed(texts)[0].numpy() == pytest.approx(expected, abs=1e-2)

    encoder.embed(texts[:8])
    side_by_side(ours, peers, hardware)
