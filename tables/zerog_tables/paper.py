"""Published figures, never measured here: accuracy in percent over all nodes, from single runs.

From Tables 1 to 4 of Li, Wang, Li, Yu and Li, "ZeroG: Investigating Cross-dataset Zero-shot
Transferability in Graphs", KDD 2024.
"""

from collections.abc import Iterator

from zerog_bench.reporting import Note, Quote

NOTE = Note(
    "Published in the ZeroG paper (Li et al., KDD 2024), not measured here: single runs, scored on "
    "all nodes.",
    "†",
)
CITATION = """@inproceedings{li2024zerog,
  title = {{ZeroG}: Investigating Cross-dataset Zero-shot Transferability in Graphs},
  author = {Li, Yuhan and Wang, Peisong and Li, Zhixun and Yu, Jeffrey Xu and Li, Jia},
  booktitle = {ACM SIGKDD Conference on Knowledge Discovery and Data Mining},
  year = {2024}
}"""

ENCODER = "sentence-transformers/multi-qa-distilbert-cos-v1"
OWN_ENCODERS = {
    "bert": "google-bert/bert-base-uncased",
    "roberta": "FacebookAI/roberta-base",
    "e5": "intfloat/e5-base-v2",
}
MAX_TOKENS = 256
SETTINGS = {"pooling": "first"}
"""Where the authors' choice is not the methods' default."""
FILTERS = {"citeseer": {"min_classes": 2}, "ogbn-arxiv": {"hops": 1, "min_classes": 10}}
"""The authors' `per_source`."""

SIZES = {
    "cora": (2708, 7),
    "citeseer": (3186, 6),
    "pubmed": (19717, 3),
    "ogbn-arxiv": (169343, 40),
    "p-home": (9790, 5),
    "p-tech": (47428, 3),
    "wikics": (11701, 10),
}
"""Nodes and classes. The paper's edge counts follow no one convention, so they identify nothing."""

CITATION_GRAPHS = ("citeseer", "cora", "ogbn-arxiv", "pubmed")
PRODUCT_GRAPHS = ("p-home", "p-tech")

IN_DOMAIN_TARGETS = ("cora", "pubmed", "citeseer", "p-home", "p-tech")
IN_DOMAIN = {
    "dgi": (19.97, 43.89, 21.12, 33.06, 55.83),
    "graphcl": (26.22, 43.73, 20.59, 37.44, 62.63),
    "graphmae": (34.79, 48.23, 34.62, 37.04, 73.37),
    "bert": (19.90, 34.79, 23.76, 37.32, 56.44),
    "roberta": (28.91, 27.33, 30.95, 35.50, 66.31),
    "e5": (39.70, 41.93, 45.89, 57.56, 59.17),
    "sbert": (52.25, 41.71, 47.52, 63.22, 67.21),
    "ofa": (27.07, 37.87, 37.92, 32.86, 71.03),
    "zerog": (68.72, 78.02, 64.94, 73.20, 82.96),
    "gcn": (81.50, 79.00, 70.30, 73.85, 93.28),
    "gat": (83.00, 79.00, 72.50, 73.46, 88.89),
    "zerog-no-prompt": (68.25, 76.49, 61.64, 70.46, 79.68),
    "zerog-no-aggregation": (43.31, 47.21, 48.68, 60.26, 58.91),
    "zerog-no-norm": (54.43, 39.25, 34.84, 41.26, 72.17),
    "zerog-full-tuning": (17.36, 46.49, 23.98, 39.77, 87.22),
}

CROSS_DOMAIN = {
    ("wikics", CITATION_GRAPHS): {"ofa": 48.42, "zerog": 53.28},
    ("wikics", PRODUCT_GRAPHS): {"ofa": 21.09, "zerog": 60.97},
    ("cora", PRODUCT_GRAPHS): {"ofa": 18.57, "zerog": 67.65},
    ("pubmed", PRODUCT_GRAPHS): {"ofa": 31.89, "zerog": 69.12},
    ("citeseer", PRODUCT_GRAPHS): {"ofa": 20.78, "zerog": 53.17},
    ("p-home", CITATION_GRAPHS): {"ofa": 35.73, "zerog": 71.45},
    ("p-tech", CITATION_GRAPHS): {"ofa": 62.10, "zerog": 83.20},
}


def quotes(method: str) -> Iterator[Quote]:
    """The paper's figures for a method, each with the sources that the paper used."""
    for target, accuracy in zip(IN_DOMAIN_TARGETS, IN_DOMAIN.get(method, ()), strict=False):
        domain = CITATION_GRAPHS if target in CITATION_GRAPHS else PRODUCT_GRAPHS
        others = tuple(graph for graph in domain if graph != target)
        yield Quote(method, target, accuracy, NOTE, kind="in-domain", sources=others)
    for (target, sources), figures in CROSS_DOMAIN.items():
        if method in figures:
            yield Quote(method, target, figures[method], NOTE, kind="cross-domain", sources=sources)
