"""Whatever sentence-transformers can load, on tiny models with random weights."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedTokenizerFast

import zerog_bench
from zerog_bench import Context, UsageError
from zerog_bench.graphs.toy import TOPICS
from zerog_bench.system.hardware import Hardware

pytestmark = pytest.mark.debug

TEXTS = ["star", "bake the soup in an oven", "goal " * 100, "https://example.com/law.png", "star"]
FAMILIES = ["modernbert", "qwen3", "llama", "gpt2"]
CHAT = "{% for m in messages %}music {{ m['content'] }} {% endfor %}court"


def word_tokenizer():
    words = dict.fromkeys(
        ["<end>", "<unk>", "a", "cat", *TOPICS, *" ".join(TOPICS.values()).split()]
    )
    tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return tokenizer


@pytest.fixture
def bare(tmp_path):
    """Saves a model whose tokenizer has no padding token, and would pad on the left."""

    def make(family, **tokenizer_options):
        folder, words = tmp_path / family, word_tokenizer()
        sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
        sizes |= {"intermediate_size": 64, "num_key_value_heads": 1, "head_dim": 16}
        marks = dict.fromkeys([f"{n}_token_id" for n in ("pad", "bos", "eos", "cls", "sep")], 0)
        config = AutoConfig.for_model(
            family,
            vocab_size=words.get_vocab_size(),
            max_position_embeddings=64,
            local_attention=8,
            initializer_range=0.3,
            **sizes | marks,
        )
        torch.manual_seed(0)
        AutoModel.from_config(config).save_pretrained(folder)
        PreTrainedTokenizerFast(
            tokenizer_object=words, eos_token="<end>", padding_side="left", **tokenizer_options
        ).save_pretrained(folder)
        return str(folder)

    return make


def one_at_a_time(folder, **options):
    model = SentenceTransformer(str(folder), device="cpu", trust_remote_code=True)
    model.tokenizer.pad_token = "<end>"
    return torch.tensor(model.encode(TEXTS, batch_size=1, **options))


def states_of(folder, text):
    ids = AutoTokenizer.from_pretrained(folder)(text, truncation=True, max_length=64)["input_ids"]
    return AutoModel.from_pretrained(folder)(torch.tensor([ids])).last_hidden_state[0].detach()


@pytest.mark.parametrize("mode", ["lasttoken", "mean", "weightedmean"])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_model_embeds_with_its_own_pooling_heads_and_prompt(bare, tmp_path, family, mode):
    SentenceTransformer(
        modules=[
            modules.Transformer(bare(family)),
            modules.Pooling(32, mode, include_prompt=False),
            modules.Dense(32, 24),
            modules.Normalize(),
        ],
        prompts={"own": "music law "},
        default_prompt_name="own",
        truncate_dim=20,
    ).save(folder := str(tmp_path / "whole"), create_model_card=False)
    encoder = Context(folder).encoder
    assert torch.allclose(encoder.embed(TEXTS), one_at_a_time(folder), atol=1e-4)
    with_prefix = one_at_a_time(folder, prompt="oven ")
    assert torch.allclose(encoder.embed(TEXTS, prefix="oven "), with_prefix, atol=1e-4)


def test_a_chat_template_is_applied_as_by_sentence_transformers(bare):
    folder = bare("llama", chat_template=CHAT)
    ours = Context(folder).encoder.embed(TEXTS)
    assert torch.allclose(ours, one_at_a_time(folder), atol=1e-4)
    assert torch.allclose(ours[0], states_of(folder, "music star court").mean(dim=0), atol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_trainable_encoder_has_the_same_poolings(bare, family):
    folder = bare(family)
    states = [states_of(folder, f"law {text}") for text in TEXTS]
    encoder = Context(folder, prefix="law ").encoder
    for pooling, pool in {"mean": lambda s: s.mean(dim=0), "last": lambda s: s[-1]}.items():
        expected, trainable = (
            torch.stack(list(map(pool, states))),
            encoder.trainable(pooling=pooling),
        )
        trainable.model.requires_grad_()
        for vectors in (encoder.embed(TEXTS, pooling=pooling), trainable(TEXTS)):
            assert torch.allclose(vectors, expected, atol=1e-4)


def test_padding_beyond_a_sliding_window_spoils_no_gradient_in_bf16(bare):
    context = Context(bare("modernbert"), hardware=Hardware(precision="bf16"))
    trainable = context.encoder.trainable(pooling="mean")
    trainable.model.requires_grad_()
    trainable(TEXTS).square().sum().backward()
    assert all(weights.grad.isfinite().all() for weights in trainable.model.parameters())


@pytest.mark.parametrize(
    ("family", "weights"),
    # Two layers, each with rank 4 times the inputs and outputs of its adapted matrices.
    [("modernbert", 8 * (32 + 96)), ("gpt2", 8 * (32 + 96)), ("qwen3", 8 * (32 + 32 + 32 + 16))],
)
def test_zerog_tunes_lora_on_a_modern_encoder_and_keeps_the_fit(bare, workdir, family, weights):
    settings = {"encoder": bare(family), "prefix": "law ", "zerog.max_steps": 2}
    settings |= {"zerog.pooling": "last"}
    (row,) = zerog_bench.run(
        methods="zerog", sources="alpha", targets="beta", settings=settings, debug=True
    ).itertuples()
    assert (row.reason, row.trainable_parameters) == ("", weights)
    assert json.loads(row.figures)["weight_change"] > 0
    trained = zerog_bench.predict("beta", sources="alpha", settings=settings, fit="fit")
    assert zerog_bench.predict("beta", fit="fit").equals(trained)
    with pytest.raises(UsageError, match="brings its own"):
        zerog_bench.predict("beta", fit="fit", settings={"prefix": "oven "})


def test_static_embeddings_serve_the_frozen_methods(tmp_path):
    words = word_tokenizer()
    table = torch.rand(words.get_vocab_size(), 8)
    static = modules.StaticEmbedding(words, table)
    SentenceTransformer(modules=[static]).save(str(tmp_path), create_model_card=False)
    encoder = Context(str(tmp_path), max_tokens=4).encoder
    (vector,) = encoder.embed(["star oven star oven goal goal"])
    assert torch.allclose(vector, table[list(map(words.token_to_id, ["star", "oven"]))].mean(dim=0))
    with pytest.raises(UsageError, match="pooling=model"):
        encoder.embed(TEXTS, pooling="first")
    with pytest.raises(UsageError, match="not one transformer"):
        encoder.trainable(pooling="model")


def test_a_models_own_code_runs_only_when_it_is_trusted(tiny_encoder, workdir, cli, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(workdir / "hf"))
    folder = Path(shutil.copytree(tiny_encoder, workdir / "own"))
    (folder / "own.py").write_text(
        "from pathlib import Path\nfrom transformers import BertConfig, BertModel\n"
        f"Path({str(workdir / 'ran')!r}).touch()\n"
        "class Config(BertConfig):\n    model_type = 'own'\n"
        "class Model(BertModel):\n    config_class = Config\n"
    )
    config = json.loads((folder / "config.json").read_text())
    config |= {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"},
    }
    (folder / "config.json").write_text(json.dumps(config))
    line = "run --method sbert --target beta --set encoder=own"
    refused = cli(line)
    assert (refused.status, "--set trust_remote_code=true" in refused.err) == (1, True)
    assert not Path("ran").exists()
    line += " --set trust_remote_code=true"
    assert (cli(line).status, Path("ran").exists()) == (0, True)
    with (folder / "own.py").open("a") as code:
        code.write("changed = True\n")
    assert "stale: encoder" in cli(f"{line} --dry-run").out


def test_a_suites_prefix_reaches_every_method_that_has_its_encoder(make_encoder, workdir, cli):
    Path("mine.toml").write_text(
        f'encoder = "{make_encoder("bert")}"\nprefix = "law: "\nsplits = [{{target = "beta"}}]\n'
        'methods = [{name = "sbert"}, {name = "attune"}, {name = "bert"}]\n'
        f'settings.bert.encoder = "{make_encoder("roberta")}"\n'
    )
    outcome = cli("run mine.toml")
    assert "with the prefix “law: ”" in " ".join(outcome.out.split())
    rows = zerog_bench.load_results("results/mine").set_index("method")
    assert rows.prefix.to_dict() == {"sbert": "law: ", "attune": "law: ", "bert": ""}

    def scores(**settings):
        settings = {"encoder": make_encoder("bert")} | settings
        return zerog_bench.predict("beta", method="sbert", settings=settings).score.tolist()

    own = {"sbert.prefix": "law: "}
    assert scores(prefix="law: ") == scores(**own) == scores(prefix="oven ", **own) != scores()
    assert cli("run mine.toml --set prefix=").status == 0
    assert "sbert (encoder prefix=law: )" in cli("tables results/mine").out


def test_a_prefix_that_leaves_no_room_for_the_text_is_refused(tiny_encoder):
    with pytest.raises(UsageError, match="takes all 8 tokens"):
        Context(tiny_encoder, max_tokens=8, prefix="star " * 6).encoder.embed(TEXTS)
