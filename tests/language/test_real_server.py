"""The client against `transformers serve`, with a small chat model."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
import requests
from upstream_server import without_proxy

import zerog_bench

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GUIDE = Path(__file__).parents[2] / "docs" / "plugins.md"


@pytest.fixture
def server(workdir, monkeypatch):
    """Its process, and its address."""
    monkeypatch.setenv("ZEROG_BENCH_CACHE", str(workdir / "cache"))
    without_proxy(monkeypatch)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", MODEL]
    command += f"--host 127.0.0.1 --port {port} --device cpu --dtype float32".split()
    log = workdir / "server.log"
    with log.open("w") as output:
        quiet = os.environ | {"HF_HUB_DISABLE_UPDATE_CHECK": "1"}
        process = subprocess.Popen(command, stdout=output, stderr=output, env=quiet)
    try:
        deadline = time.monotonic() + 600  # The model may have to be downloaded.
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(requests.RequestException):
                requests.get(f"http://127.0.0.1:{port}/health", timeout=5).raise_for_status()
                break
            time.sleep(0.2)
        else:
            pytest.fail(log.read_text())
        yield process, f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


# One test, since each that runs in another process would start a server of its own.
@pytest.mark.debug
def test_methods_get_real_replies_and_need_the_server_only_once(server, cli, plugin, monkeypatch):
    process, url = server
    monkeypatch.setenv("LLM_API_KEY", "sk-open-sesame")
    (example,) = re.findall(r"```python\n(# ask.py.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)
    Path("ask.py").write_text(example, encoding="utf-8")
    plugin(
        "quiz",
        fit="""
            question = "What is the capital of France?"
            replies = self.context.language_model.ask("Answer the question.", [question] * 2)
            self.context.report(replies=replies)
        """,
    )
    quiz = Path("plugin_quiz.py")
    quiz.write_text(quiz.read_text().replace("(Settings)", "(LanguageModelSettings)"))

    # So small a model mostly repeats the text, which here names the class.
    topics = ["cooking", "football", "music", "law"]
    nodes = pd.DataFrame({"id": range(4), "text": topics, "label": topics})
    edges, classes = pd.DataFrame({"source": [0], "target": [1]}), pd.DataFrame({"label": topics})
    zerog_bench.write_graph(
        zerog_bench.graph_from_frames(nodes, edges, classes, name="four"), "four"
    )

    def run(out):
        line = f"run --out {out} --target four --plugin ask.py --plugin {quiz}"
        for name in ("llm", "ask", "quiz"):
            line += f" --method {name} --set {name}.url={url} --set {name}.model={MODEL}"
            line += f" --set {name}.request.max_tokens=24"
        outcome = cli(line)
        assert outcome.status == 0, outcome.err
        return zerog_bench.load_results(out).set_index("method")

    first = run("first")
    assert dict(first.llm_calls) == {"llm": 4, "ask": 4, "quiz": 1}
    assert first.figures["quiz"].count("Paris") == 2
    assert (first.llm_prompt_tokens > 20 * first.llm_calls).all()
    assert first.llm_reply_tokens.between(first.llm_calls, 24 * first.llm_calls).all()
    assert first.abstention["llm"] == 25 * first.llm_abstentions["llm"]
    assert min(first.accuracy["llm"], first.accuracy["ask"]) >= 50

    process.kill()
    process.wait()
    again = run("again")
    same = ["accuracy", "figures", *(column for column in first if column.startswith("llm_"))]
    assert again[same].equals(first[same])
    assert again.predict_seconds["llm"] > 0.5 * first.predict_seconds["llm"]
    written = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert not any(b"open-sesame" in content for content in written)
