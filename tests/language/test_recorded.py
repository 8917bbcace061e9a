"""GLBench's replies for Cora and Citeseer, replayed."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import pytest

import zerog_bench
import zerog_datasets
from zerog_bench.plugins.registry import registry

pytestmark = [pytest.mark.usefixtures("real_upstream"), pytest.mark.debug]
METHODS = ["llm", "llm-gnn", "llm-bp", "attune-llm"]
RECORDED = {f"{method}.model": "recorded:gpt-3.5-turbo" for method in METHODS}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ZEROG_BENCH_DATA", str(tmp_path / "data"))


def test_the_replies_score_as_others_have_parsed_them(cli):
    line = "run llm --method llm --out out"
    outcome = cli(line)
    assert outcome.status == 0
    cells = zerog_bench.load_results("out").set_index(["label", "target"])
    assert dict(cells.accuracy) == pytest.approx(
        {
            ("LLM (GPT-3.5)", "cora"): 65.7,
            ("LLM (GPT-3.5)", "citeseer"): 50.4,
            ("LLM (GPT-4o)", "cora"): 68.8,
            ("LLM (GPT-4o)", "citeseer"): 53.5,
        },
        abs=0.2,
    )
    assert (cells.llm_calls == cells.scored_nodes).all()
    assert cells[["accuracy_all", "predict_seconds", "llm_prompt_tokens"]].isna().all(axis=None)
    assert "recorded by GLBench" in " ".join(outcome.out.split())
    assert "2,708" in Path("out/tables/datasets.md").read_text("utf-8")
    assert "4 cells (4 done)" in cli(f"{line} --dry-run").out


def test_on_cora_a_few_answers_beat_plain_similarity():
    cells = zerog_bench.run(
        methods=["sbert", "llm-gnn", "llm-bp"],
        targets="cora",
        settings=RECORDED | {"max_tokens": 64},
        precision="fp32",
        debug=True,
    ).set_index("method")
    assert cells.accuracy["llm-gnn"] > cells.accuracy["sbert"] < cells.accuracy["llm-bp"]
    assert cells.llm_calls["llm-gnn"] == 20 * 7 < cells.llm_calls["llm-bp"] <= 20 * 7 + 200


def test_the_true_labels_in_the_files_reach_no_method(real_upstream, monkeypatch, tiny_encoder):
    def answers(folder):
        settings = RECORDED | {"encoder": tiny_encoder, "max_tokens": 16}
        zerog_bench.run(
            methods=METHODS,
            targets="cora",
            settings=settings,
            out=folder,
            data_dir=f"{folder}-data",
            debug=True,
        )
        return sorted(path.read_bytes() for path in Path(folder, "scores").iterdir())

    honest = answers("honest")

    # The same replies, with every true label and verdict falsified.
    name = "cora-answers-gpt-3.5-turbo.txt"
    fields = [line.split("$$") for line in real_upstream.files[name].decode().splitlines()]
    lines = ["$$".join([row, "Theory(6)", *reply, "correct\n"]) for row, _, *reply, _ in fields]
    real_upstream.files[name] = content = "".join(lines).encode()
    cora = registry().datasets["cora"]
    (replies,) = (one for one in cora.replies if one.file.name == name)
    file = replace(replies.file, sha256=hashlib.sha256(content).hexdigest(), size=len(content))
    falsified = replace(cora, replies=[replace(replies, file=file)])
    monkeypatch.setattr(zerog_datasets, "DOWNLOADED", [falsified])
    registry.cache_clear()

    assert answers("falsified") == honest
    assert len(honest) == len(METHODS)
    assert Path("falsified-data/downloads", name).read_bytes() == content


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"targets": "webkb-texas"}, "has replies for cora and citeseer alone"),
        ({"transforms": "words=5"}, "other node or class texts"),
        ({"transforms": "names-only"}, "other node or class texts"),
        ({"settings": RECORDED | {"scored": "all"}}, "lacks replies for some of the scored nodes"),
    ],
)
def test_replies_to_other_questions_are_not_replayed(options, reason):
    options = {"methods": "llm", "targets": "cora", "settings": RECORDED} | options
    (row,) = zerog_bench.run(debug=True, **options).itertuples()
    assert (row.status, reason in row.reason) == ("skipped", True)


def test_a_dry_run_lists_the_replies_and_data_fetch_gets_them(cli, real_upstream):
    def downloads():
        options = {"methods": "llm", "targets": "cora", "settings": RECORDED, "dry_run": True}
        return json.dumps(zerog_bench.run(**options).downloads.item())

    assert "cora-answers-gpt-3.5-turbo.txt" in downloads()
    assert real_upstream.requests == []
    assert cli("data fetch cora").status == 0
    assert downloads() == "{}"
