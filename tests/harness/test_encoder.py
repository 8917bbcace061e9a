import shutil
from pathlib import Path

import pytest
import torch
from sentence_transformers import SentenceTransformer

from zerog_bench import Context, Unavailable
from zerog_bench.models.encoder.frozen import read_entry, write_entry
from zerog_bench.models.encoder.model_files import DEFAULT_ENCODER, find_encoder
from zerog_bench.models.encoder.network import Network

TEXTS = ["star", "bake the soup in an oven", "", "star", "goal " * 500, "  Law court "]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ZEROG_BENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "embeddings"


def test_the_models_own_pooling_is_that_of_sentence_transformers():
    theirs = SentenceTransformer(DEFAULT_ENCODER, device="cpu").encode(TEXTS, prompt="query: ")
    ours = Context().encoder.embed(TEXTS, prefix="query: ")
    assert torch.allclose(ours, torch.tensor(theirs), atol=1e-5)


@pytest.mark.parametrize("is_in_tokenizer", [True, False])
def test_a_model_reads_no_more_than_it_declares(tiny_encoder, tmp_path, is_in_tokenizer):
    model, folder = SentenceTransformer(tiny_encoder, device="cpu"), tmp_path / "model"
    model.max_seq_length = 6 if is_in_tokenizer else 60
    model.save(str(folder))
    if not is_in_tokenizer:
        (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 6}')
    theirs = SentenceTransformer(str(folder), device="cpu").encode(TEXTS)
    encoder, files = Context(str(folder)).encoder, find_encoder(str(folder))
    assert torch.allclose(encoder.embed(TEXTS), torch.tensor(theirs), atol=1e-4)
    assert (encoder.max_tokens, Context(str(folder), max_tokens=4).encoder.max_tokens) == (6, 4)
    # A result from before the limit was honoured is computed again only if the limit cuts.
    assert files.joint_revision(6) == files.revision != files.joint_revision(7)


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "mpnet"])
def test_the_first_token_shortcut_is_exact(make_encoder, family):
    model = SentenceTransformer(make_encoder(family), device="cpu")
    model.max_seq_length = 40
    theirs = torch.stack([t[0] for t in model.encode(TEXTS, output_value="token_embeddings")])
    ours = Context(make_encoder(family), max_tokens=40).encoder.embed(TEXTS, pooling="first")
    assert torch.allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "mpnet"])
def test_an_enormous_text_is_cut_to_the_models_positions(make_encoder, family):
    vectors = Context(make_encoder(family)).encoder.embed(["goal " * 5_000_000, "goal " * 100])
    assert torch.allclose(vectors[0], vectors[1])


def test_a_cached_embedding_is_charged_the_seconds_that_it_took(tiny_encoder, cache, monkeypatch):
    first = Context(tiny_encoder).encoder.embed(TEXTS)
    (entry,) = cache.iterdir()
    write_entry(entry, read_entry(entry)[0], 5000.0)
    monkeypatch.delattr(Network, "embed")
    context = Context(tiny_encoder)
    start = context.clock.now()
    assert torch.equal(context.encoder.embed(TEXTS), first)
    assert context.clock.now() - start == pytest.approx(5000, abs=100)


def test_the_cache_goes_by_content_not_by_name(make_encoder, tmp_path, cache):
    folder = shutil.copytree(make_encoder("bert"), tmp_path / "model")
    original = Context(make_encoder("bert")).encoder.embed(TEXTS)
    assert torch.equal(Context(str(folder)).encoder.embed(TEXTS), original)
    assert len(list(cache.iterdir())) == 1
    shutil.copy(Path(make_encoder("bert", seed=1), "model.safetensors"), folder)
    assert not torch.allclose(Context(str(folder)).encoder.embed(TEXTS), original)


def test_a_cache_miss_draws_no_random_numbers(make_encoder):
    encoder = Context(make_encoder("distilbert")).encoder
    before = torch.get_rng_state()
    encoder.embed(TEXTS)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    "damage", [lambda b: b[:100], lambda b: b[:400] + b"xx" + b[402:], lambda b: b""]
)
def test_a_damaged_entry_is_named_and_computed_again(tiny_encoder, cache, caplog, damage):
    first = Context(tiny_encoder).encoder.embed(TEXTS)
    (entry,) = cache.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert torch.equal(Context(tiny_encoder).encoder.embed(TEXTS), first)
    assert entry.name in caplog.text
    assert read_entry(entry) is not None


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(Unavailable, match="not a saved model"):
        find_encoder(str(tmp_path))


def test_a_model_without_its_tokenizer_is_refused(tiny_encoder, tmp_path):
    folder = shutil.copytree(
        tiny_encoder, tmp_path / "m", ignore=shutil.ignore_patterns("tok*", "vocab*")
    )
    with pytest.raises(Unavailable, match="tokenizer"):
        Context(str(folder)).encoder.embed(TEXTS)
