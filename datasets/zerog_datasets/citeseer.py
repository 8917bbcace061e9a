"""Citeseer, cut down to the papers whose text TAPE recovered."""

from pathlib import Path

import pandas as pd

from zerog_bench import DatasetSpec, Download, Expected, Graph, graph_from_frames
from zerog_datasets import citations, class_texts, glbench
from zerog_datasets.conversion import as_label, github, one_line

# This commit is on a pull request of the repository, and on no branch.
_TAPE = github(
    "XiaoxinHe/TAPE", "331e61664be928847af439b27de661eb8f182205", "dataset/CiteSeer-Orig"
)
PAPERS = Download(
    "citeseer-texts.txt",
    f"{_TAPE}/citeseer_texts.txt",
    sha256="9070723640766aaa09875ce72397a4325feecac968ed9fb44152820b651f1f17",
    size=3_319_359,
)
EDGES = Download(
    "citeseer.cites",
    f"{_TAPE}/citeseer.cites",
    sha256="cd9730630eaaa745058c2cd2cce6b9afb79ca71278a479aebec55f4cf5eb7f30",
    size=137_062,
)

_CLASS_NAMES = {
    "agents": "Agents",
    "ml": "Machine Learning",
    "ir": "Information Retrieval",
    "db": "Databases",
    "hci": "Human-Computer Interaction",
    "ai": "Artificial Intelligence",
}
_DESCRIPTION = (
    "A citation network of computer science research papers. Each node is a paper given by its "
    "title and abstract, each edge is a citation from one paper to another, and each paper belongs "
    "to one of six research areas."
)


def build(data_dir: Path) -> Graph:
    with PAPERS.path(data_dir).open(encoding="utf-8") as file:
        lines = [one_line(line) for line in file]  # Three for each paper: id, text and label.
    papers = lines[0::3]
    nodes = {
        "id": papers,
        "text": lines[1::3],
        "label": [as_label(name) for name in lines[2::3]],
        "split": glbench.split_column(glbench.CITESEER.path(data_dir), len(papers)),
    }
    edges = pd.read_csv(EDGES.path(data_dir), sep="\t", names=["target", "source"], dtype=str)
    descriptions = class_texts.descriptions(class_texts.CITESEER.path(data_dir))
    classes = [(label, name, descriptions[label]) for label, name in _CLASS_NAMES.items()]
    return graph_from_frames(
        pd.DataFrame(nodes),
        edges[edges.isin(papers).all(axis="columns")],
        pd.DataFrame(classes, columns=["label", "name", "description"]),
        name="citeseer",
        description=_DESCRIPTION,
    )


DATASET = DatasetSpec(
    "citeseer",
    build,
    display_name="Citeseer",
    domain="citation",
    summary="Titles and abstracts of computer science papers",
    files=(PAPERS, EDGES, glbench.CITESEER, class_texts.CITESEER),
    expected=Expected(nodes=3_186, classes=6, content="f814eef2efe9af91"),
    credit="Giles et al., 1998; Sen et al., 2008; texts from TAPE, split from GLBench",
    licence="None stated for the graph; split and class descriptions MIT",
    citation=citations.GILES_1998 + citations.SEN_2008 + citations.GLBENCH,
    replies=glbench.CITESEER_REPLIES,
    supersedes="citeseer.pt in LLMNodeBed's layout",
)
