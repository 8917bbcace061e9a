"""Inputs whose form is sound, but whose score would mean nothing."""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import zerog_bench
from zerog_bench import DatasetSpec, Expected, Unavailable, UsageError
from zerog_bench.graphs.toy import toy_graph

pytestmark = [pytest.mark.usefixtures("workdir"), pytest.mark.debug]

TEXTS = ["bake the soup", "garlic in the oven", "a comet in orbit", "the moon and a star"]
THAI = ["การอบขนมปัง", "ต้มซุปมะเขือเทศ 2", "ดวงจันทร์ของดาวพฤหัสบดี", "ดาวหาง."]
CLASSES = "label,name\n0,cooking\n1,astronomy\n"


def write(texts=TEXTS, classes=CLASSES, edges="0,1\n2,3\n", **columns):
    Path("mine").mkdir(exist_ok=True)
    nodes = pd.DataFrame({"text": texts, "label": [0, 0, 1, 1], **columns})
    nodes.to_csv("mine/nodes.csv", index_label="id")
    Path("mine/edges.csv").write_text("source,target\n" + edges)
    Path("mine/classes.csv").write_text(classes, "utf-8")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"classes": "label\n0\n1\n"}, "hold no word to match a node's text against: '0', '1'"),
        ({"classes": "label,name\n0,cooking\n1,\n"}, "against: '1'."),
        ({"classes": "label,name\n0,Class 0\n1,LABEL_1\n"}, "hold no word"),
        ({"classes": "label,name\n0,Cluster A\n1,Topic II\n"}, "'Cluster A', 'Topic II'"),
        ({"classes": "label,description\n0,TODO\n1,TODO\n"}, "have the same text, 'TODO'"),
        ({"classes": "label,name\n0,A\n1,B\n"}, "hold no word"),
        (
            {"classes": "label,class_name,desc\n0,cooking,Food\n1,astronomy,Sky\n"},
            "The columns 'class_name', 'desc' of its classes are not read: rename",
        ),
        ({"classes": "label,name,desc\n0,ck,Food\n1,as,Sky\n"}, "would lose their descriptions"),
        (
            {"classes": "label,name\n0,Hobbies\n1,hobbies.\n"},
            "classes '0' and '1' of 'mine' have the same",
        ),
        ({"classes": "label,name\n0,cafe\n1,café\n"}, "they have the same tokens"),
        ({"classes": "label,name\n0,อาหาร\n1,astronomy\n"}, "multilingual encoder"),
        ({"texts": [""] * 4}, "No node of 'mine' has a text"),
        ({"texts": ["17", "N/A", "-", "nan"]}, "No node of 'mine' has a text"),
        ({"texts": THAI}, "paraphrase-multilingual-MiniLM-L12-v2"),
        ({"texts": [text * 3 for text in THAI[:3]] + TEXTS[:1]}, "is unknown tokens"),
    ],
)
def test_run_and_predict_refuse_alike_for_a_target_or_a_source(cli, tiny_encoder, changes, message):
    write(**changes)
    for command in (
        "run --method sbert --target mine --out results",
        "run --method zerog --target alpha --source mine --out results",
        "predict mine --out results/answers.csv",
        "predict alpha --source mine --out results/answers.csv",
    ):
        outcome = cli(f"{command} --set encoder={tiny_encoder}")
        assert (outcome.status, Path("results").exists()) == (2, False), command
        assert message in outcome.err


def test_a_graph_from_frames_is_told_of_its_unread_columns():
    graph = zerog_bench.graph_from_frames(
        pd.DataFrame({"id": range(4), "text": TEXTS}),
        pd.DataFrame({"source": [0], "target": [1]}),
        pd.DataFrame({"label": [0, 1], "topic": ["cooking", "astronomy"]}),
        name="mine",
    )
    with pytest.raises(UsageError, match="'topic' of its classes are not read"):
        zerog_bench.predict(graph)


@pytest.mark.parametrize("names", [("Type 1 diabetes", "Type 2 diabetes"), ("C", "C++")])
def test_real_names_with_numbers_or_of_one_letter_are_taken(cli, plugin, names):
    write(classes="label,name,size\n0,{},2\n1,{},2\n".format(*names))
    assert cli(f"run {plugin('guess')} --target mine").status == 0


def test_what_a_method_does_not_read_need_not_mean_anything(cli, plugin, tiny_encoder):
    graph = toy_graph("numbers", ["law", "music"])
    graph = replace(graph, class_names=("0", "1"), class_descriptions=("", ""))
    zerog_bench.write_graph(graph, "numbers")
    zerog_bench.write_graph(replace(graph, texts=("",) * graph.num_nodes), "bare")
    for arguments in (
        f"{plugin('learns', semi_supervised=True)} --target numbers",
        f"--method sbert --task few-shot --target numbers --set encoder={tiny_encoder}",
        "--method common-neighbours --task link --target bare",
    ):
        assert cli(f"run {arguments}").status == 0, arguments
    assert set(pd.read_csv("results/quick/results.csv").status) == {"ok"}


def test_a_transform_that_leaves_no_class_text_fails_its_cell(cli, plugin):
    write(classes="label,description\n0,Food\n1,Sky\n")
    outcome = cli(f"run {plugin('guess')} --target mine --transform names-only")
    assert outcome.status == 1
    assert "names-only: 'mine' has class texts" in outcome.err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"split": ["train", "eval", "train", "eval"]},
            "no test node: its values are 'eval', 'train'",
        ),
        ({"split": ["train", "dev", "", ""]}, "its values are 'train', 'val'"),
        ({"split": [0, 1, 2, 2]}, "its values are '0', '1', '2'"),
        ({"texts": ["See the file"] * 4}, "Every node of 'mine' has the same text"),
    ],
)
def test_what_cannot_be_scored_can_still_be_predicted(cli, plugin, changes, message):
    write(**changes)
    method = plugin("guess")
    outcome = cli(f"run {method} --target mine")
    assert outcome.status == 2
    assert message in outcome.err
    assert cli(f"predict mine {method} --out answers.csv").status == 0


@pytest.mark.parametrize("command", ["run --target mine", "predict mine --out answers.csv"])
def test_edges_that_are_all_self_loops_are_reported(cli, plugin, command):
    write(edges="0,0\n1,1\n")
    outcome = cli(f"{command} {plugin('guess')}")
    assert (outcome.status, outcome.err.count("all 2 that were given are self-loops")) == (0, 1)


def test_a_declared_dataset_with_only_self_loops_is_refused():
    write(edges="0,0\n1,1\n")
    graph = zerog_bench.read_graph("mine")
    zerog_bench.register(
        DatasetSpec("loops", lambda _: graph, expected=Expected(nodes=4, classes=2))
    )
    with pytest.raises(Unavailable, match="has no edges, or only self-loops"):
        zerog_bench.load_graph("loops")


@pytest.mark.parametrize("method", ["sbert", "attune", "zerog-untrained"])
def test_a_text_of_unknown_tokens_counts_as_empty(tiny_encoder, method):
    frames = []
    for first, last in (THAI[:2], ("", "")):
        write(texts=[first, *TEXTS[1:3], last], edges="0,1\n")
        frames.append(
            zerog_bench.predict("mine", method=method, settings={"encoder": tiny_encoder})
        )
    pd.testing.assert_frame_equal(*frames)
    assert list(frames[0].prediction == "") == [method == "sbert", False, False, True]


@pytest.mark.parametrize(
    "method", ["zerog-untrained", "zerog --source beta", "sbert --set sbert.pooling=first"]
)
def test_no_method_scores_on_a_decoders_first_token(cli, make_encoder, method):
    from transformers import AutoTokenizer

    shutil.copytree(make_encoder("gpt2"), "decoder")
    AutoTokenizer.from_pretrained("decoder", pad_token=None).save_pretrained("decoder")
    options = "--set encoder=decoder --method"
    for _ in ("computed", "cached"):
        outcome = cli(f"run --target alpha {options} {method}")
        assert (outcome.status, "in a decoder sees nothing" in outcome.err) == (1, True)
    assert cli(f"predict alpha --out answers.csv {options} {method}").status == 2
    assert cli(f"run --target alpha {options} sbert").status == 0


def test_a_caption_gives_the_length_that_the_encoder_read(tiny_encoder):
    settings = {"encoder": tiny_encoder, "max_tokens": 1000}
    cells = zerog_bench.run(
        methods="sbert", targets="alpha", settings=settings, out="out", debug=True
    )
    assert cells.max_tokens.item() == 66  # The tiny encoder's number of positions.
    assert "cut to 66 tokens" in zerog_bench.build_tables("out")["in-domain"].conditions


def test_a_domain_has_one_spelling_and_holds_from_a_graphs_first_use(plugin):
    plugin("guess")
    target = replace(toy_graph("fresh", ["law", "music"], seed=7), domain=" Citation")
    built = replace(toy_graph("built", ["weather", "finance"]), domain="CITATION")
    other = replace(toy_graph("declared", ["cooking", "finance"]), domain=None)
    zerog_bench.register(
        "plugin_guess.py",
        DatasetSpec("built", lambda _: built),
        DatasetSpec("declared", lambda _: other, domain="citatioN"),
    )
    zerog_bench.run(methods="guess", targets=target, sources=["built", "declared"], out="out")
    assert {"in-domain", "cross-domain"} & set(zerog_bench.build_tables("out")) == {"in-domain"}


@pytest.mark.parametrize(
    ("fit", "status"),
    [
        ("self.counts = [np.bincount(source.labels) for source in sources]", "failed"),
        ("print([source.name for source in sources])", "ok"),
        ("assert not sources", "ok"),
    ],
)
def test_check_fails_a_method_that_reads_the_sources_that_it_disclaims(plugin, fit, status):
    plugin("mine", fit=fit, uses_sources=False)
    zerog_bench.register("plugin_mine.py")
    report = zerog_bench.check("mine").set_index("check")
    assert report.status["sources as declared"] == status
    assert ("Remove uses_sources=False" in report.advice["sources as declared"]) == (status != "ok")
