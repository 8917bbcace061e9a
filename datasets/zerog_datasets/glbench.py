"""GLBench's record of two language models' replies, which also gives Cora's and Citeseer's split.

A line is `row$$true label$$reply$$verdict`, and there is one for each test node.
"""

from pathlib import Path

from zerog_bench import Download, RecordedReplies
from zerog_datasets.conversion import github

_RESULTS = github("NineAbyss/GLBench", "60a313a6dd73191a959034e1b37e1c175e638d38", "models/llm")
_NOTE = (
    "Replies recorded by GLBench (Li et al., 2024), with its own prompt, for the test nodes alone. "
    "Only those nodes were asked about."
)


def read_replies(path: Path) -> dict[int, str]:
    """By row. The true label and the verdict go no further than this."""
    with path.open(encoding="utf-8") as lines:
        fields = [line.split("$$") for line in lines]
    return {int(row): "$$".join(reply) for row, _, *reply, _ in fields}


def split_column(path: Path, nodes: int) -> list[str]:
    """`test` or nothing for each node."""
    tested = read_replies(path)
    return ["test" if row in tested else "" for row in range(nodes)]


def _replies(dataset: str, model: str, sha256: str, size: int) -> RecordedReplies:
    name, address = f"{dataset}-answers-{model}.txt", f"{_RESULTS}/{model}_results/{dataset}.txt"
    file = Download(name, address, sha256=sha256, size=size)
    return RecordedReplies(model, file, read_replies, _NOTE)


CORA_REPLIES = (
    _replies(
        "cora",
        "gpt-4o",
        "3f3dd5973370c28824a65b2af61ab0e19e69cb3baf2c70f3f84b3ddb9f129d05",
        284_179,
    ),
    _replies(
        "cora",
        "gpt-3.5-turbo",
        "767d3c89e41ef28485d356405350c29cda8e9cf4eb0d1479c221a0e26902bc85",
        245_304,
    ),
)
CITESEER_REPLIES = (
    _replies(
        "citeseer",
        "gpt-4o",
        "31fea2485245881e3d969739c3f99c09a38da327a8a82621e5999900a09b508d",
        399_058,
    ),
    _replies(
        "citeseer",
        "gpt-3.5-turbo",
        "0181e54cc155680ee5764e4b91a012e157be4ea5b38a6975c534417b4203b574",
        323_303,
    ),
)
CORA, CITESEER = CORA_REPLIES[0].file, CITESEER_REPLIES[0].file
"""The files that the splits are read from."""
