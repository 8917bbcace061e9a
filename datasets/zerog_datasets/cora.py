"""Cora with its titles and abstracts, put together from four repositories."""

import json
from pathlib import Path

import pandas as pd

from zerog_bench import DatasetSpec, Download, Expected, Graph, graph_from_frames
from zerog_datasets import citations, class_texts, glbench
from zerog_datasets.conversion import github, one_line

_FAIR_LLM = github("lrlbbzl/FairLLM4Graph", "ae5d64314b6e2b71c28555aef431f54aed4a2f4a", "data/cora")
TEXTS = Download(
    "cora-text.json",
    f"{_FAIR_LLM}/text.json",
    sha256="a704083e079e8f6ee849336963ef351be151bba02c1aed21bbbb701926177333",
    size=2_494_407,
)
TEXT_KEYS = Download(
    "cora-map.json",
    f"{_FAIR_LLM}/map.json",
    sha256="9f4d93594d94fbfc82e21ca667c000351a9db9b32875008dc8512486ae6a949a",
    size=41_913,
)
EDGES = Download(
    "cora.cites.gz",
    github(
        "jianxiangyu/LLM4NG",
        "d0d2904329aed3bf9df4ce0b7bea9ef251d2c6d6",
        "dataset/cora_orig/cora.cites.gz",
    ),
    sha256="bbbfde6021351d71f93e46c308e99c9cd9755c48f9a990791da1749977a65643",
    size=22_941,
)
LABELS = Download(
    "cora-nodes.parquet",
    github(
        "neo4j/graph-data-science-client",
        "aafe07f527a439ee4371601718a8aeffbda156f7",
        "src/graphdatascience/resources/cora/cora_nodes.parquet.gzip",
    ),
    sha256="c54c0625af98570287dcb25e9f29e0b229948352a8de1dbf202fa39f36bfe591",
    size=93_288,
)

_LABEL_OF_SUBJECT = {
    0: "neural-networks",
    1: "rule-learning",
    2: "reinforcement-learning",
    3: "probabilistic-methods",
    4: "theory",
    5: "genetic-algorithms",
    6: "case-based",
}
_DESCRIPTION = (
    "A citation network of machine learning research papers. Each node is a paper given by its "
    "title and abstract, each edge is a citation from one paper to another, and each paper belongs "
    "to one of seven machine learning topics."
)


def build(data_dir: Path) -> Graph:
    texts = json.loads(TEXTS.path(data_dir).read_bytes())
    text_keys = json.loads(TEXT_KEYS.path(data_dir).read_bytes())
    subjects = pd.read_parquet(LABELS.path(data_dir), columns=["nodeId", "subject"])
    subject_of = dict(zip(subjects.nodeId.astype(str), subjects.subject, strict=True))
    papers = sorted(text_keys)  # As strings: the order that GLBench's row numbers refer to.
    nodes = {
        "id": papers,
        "text": [_without_markers(texts[str(text_keys[paper])]) for paper in papers],
        "label": [_LABEL_OF_SUBJECT[subject_of[paper]] for paper in papers],
        "split": glbench.split_column(glbench.CORA.path(data_dir), len(papers)),
    }
    edges = pd.read_csv(EDGES.path(data_dir), sep="\t", names=["target", "source"], dtype=str)
    classes = [
        (label, label.replace("-", " ").title(), description)
        for label, description in class_texts.descriptions(class_texts.CORA.path(data_dir)).items()
    ]
    return graph_from_frames(
        pd.DataFrame(nodes),
        edges,
        pd.DataFrame(classes, columns=["label", "name", "description"]),
        name="cora",
        description=_DESCRIPTION,
    )


def _without_markers(text: str) -> str:
    return one_line(text.removeprefix("Title:").replace("Abstract:", " "))


DATASET = DatasetSpec(
    "cora",
    build,
    display_name="Cora",
    domain="citation",
    summary="Titles and abstracts of machine learning papers",
    files=(TEXTS, TEXT_KEYS, EDGES, LABELS, glbench.CORA, class_texts.CORA),
    expected=Expected(nodes=2_708, classes=7, content="c876d75c820f77eb"),
    credit="McCallum et al., 2000; Sen et al., 2008; texts from FairLLM4Graph, split from GLBench",
    licence="None stated for the graph; labels Apache-2.0; split and class descriptions MIT",
    citation=citations.MCCALLUM_2000 + citations.SEN_2008 + citations.GLBENCH,
    replies=glbench.CORA_REPLIES,
    supersedes="cora.pt in LLMNodeBed's layout",
)
