"""Pubmed, ogbn-arxiv and Wiki-CS, from LLMNodeBed's pickled `Data` objects."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from zerog_bench import DatasetSpec, Download, Expected, Graph, HubFile, graph_from_pyg
from zerog_datasets import citations, class_texts
from zerog_datasets.conversion import UNTRIED, BadFile, as_label, reading

PUBMED, ARXIV, WIKICS = (
    Download(name, HubFile("xxwu/LLMNodeBed", name))
    for name in ("pubmed.pt", "arxiv.pt", "wikics.pt")
)

# The classes, in the order of `y`.
PUBMED_LABELS = (
    "Diabetes Mellitus, Experimental",
    "Diabetes Mellitus Type 1",
    "Diabetes Mellitus Type 2",
)
_ARXIV_CODES = (
    "NA MM LO CY CR DC HC CE NI CC AI MA GL NE SC AR CV GR ET SY "
    "CG OH PL SE LG SD SI RO IT PF CL IR MS FL DS OS GT DB DL DM"
)
ARXIV_LABELS = tuple(f"cs.{code}" for code in _ARXIV_CODES.split())
WIKICS_LABELS = (
    "computational linguistics",
    "databases",
    "operating systems",
    "computer architecture",
    "computer security",
    "internet protocols",
    "computer file systems",
    "distributed computing architecture",
    "web technology",
    "programming language topics",
)

_PUBMED_DESCRIPTION = (
    "A citation network of medical papers on diabetes. Each paper has one of three "
    "subjects: experimental diabetes, which is induced in laboratory animals; type 1 "
    "diabetes, in which the immune system destroys the cells that make insulin; and type "
    "2 diabetes, in which the body resists insulin."
)
_ARXIV_DESCRIPTION = (
    "A citation network of computer science papers on arXiv. Each paper is in one of forty "
    "subject areas: numerical analysis, multimedia, logic, computers and society, "
    "cryptography and security, distributed computing, human-computer interaction, "
    "computational engineering, networking, complexity, artificial intelligence, "
    "multiagent systems, general literature, neural and evolutionary computing, symbolic "
    "computation, hardware architecture, computer vision, graphics, emerging technologies, "
    "systems and control, computational geometry, other computer science, programming "
    "languages, software engineering, machine learning, sound, social networks, robotics, "
    "information theory, performance, computation and language, information retrieval, "
    "mathematical software, formal languages, data structures and algorithms, operating "
    "systems, game theory, databases, digital libraries, and discrete mathematics."
)
_WIKICS_DESCRIPTION = (
    "A hyperlink network of Wikipedia articles on computer science. Each article is in one "
    "of ten branches: computational linguistics, on processing human language; databases, "
    "on managing data; operating systems, on running a machine's programs; computer "
    "architecture, on processor design; computer security, on attacks and defences; "
    "internet protocols, on network communication; file systems, on organising storage; "
    "distributed computing architecture, on cooperating machines; web technology, on "
    "building websites; and programming language topics, on how code is written."
)


def pubmed(data_dir: Path) -> Graph:
    # These lines have no names, and are in the order of the labels.
    lines = class_texts.PUBMED.path(data_dir).read_text(encoding="utf-8").splitlines()
    classes = list(zip(PUBMED_LABELS, lines, strict=True))
    keywords = ("experimental", "type 1", "type 2")
    return _read(PUBMED.path(data_dir), "pubmed", classes, keywords, _PUBMED_DESCRIPTION)


def ogbn_arxiv(data_dir: Path) -> Graph:
    subjects = class_texts.arxiv_subjects(class_texts.ARXIV.path(data_dir))
    classes = [subjects[code] for code in ARXIV_LABELS]
    graph = _read(ARXIV.path(data_dir), "ogbn-arxiv", classes, ARXIV_LABELS, _ARXIV_DESCRIPTION)
    return replace(graph, class_labels=ARXIV_LABELS)


def wikics(data_dir: Path) -> Graph:
    classes = [(label, "") for label in WIKICS_LABELS]
    return _read(WIKICS.path(data_dir), "wikics", classes, WIKICS_LABELS, _WIKICS_DESCRIPTION)


def _read(
    path: Path,
    name: str,
    classes: Sequence[tuple[str, str]],
    keywords: Sequence[str],
    description: str,
) -> Graph:
    """`classes` holds names and descriptions, and `keywords` what any spelling of a name holds."""
    from zerog_datasets.pickles import class_sizes, load_data, strings

    with reading(path):
        data = load_data(path)
        if (values := list(class_sizes(data))) != list(range(len(classes))):
            raise BadFile(
                f"has {len(values)} classes numbered {values[0]} to {values[-1]}, "
                f"where {name} has {len(classes)} numbered from 0"
            )
        for key in ("label_name", "label_names"):
            _check_label_order(strings(getattr(data, key, None)) or [], keywords)
        return graph_from_pyg(
            data,
            name=name,
            class_names=[class_name for class_name, _ in classes],
            class_descriptions=[about for _, about in classes],
            description=description,
        )


def _check_label_order(own_names: Sequence[str], keywords: Sequence[str]) -> None:
    """A file's own spelling of its classes varies, so it names none. But one that plainly numbers
    them otherwise is another packaging, and would be scored against the wrong class texts."""
    for number, name in enumerate(own_names if len(own_names) == len(keywords) else ()):
        fitting = [at for at, word in enumerate(keywords) if as_label(word) in as_label(str(name))]
        if fitting and number not in fitting:
            raise BadFile(f"gives the class '{name}' the number {number}, not {fitting[0]}")


DATASETS = [
    DatasetSpec(
        "pubmed",
        pubmed,
        display_name="Pubmed",
        domain="citation",
        summary=f"Papers on diabetes; {UNTRIED}",
        files=(class_texts.PUBMED, PUBMED),
        expected=Expected(nodes=19_717, classes=3, class_sizes=(4_103, 7_875, 7_739)),
        credit="Sen et al., 2008; Namata et al., 2012; copy from LLMNodeBed",
        licence="None known for the graph; class descriptions MIT",
        citation=citations.SEN_2008 + citations.NAMATA_2012 + citations.LLMNODEBED,
    ),
    DatasetSpec(
        "ogbn-arxiv",
        ogbn_arxiv,
        display_name="ogbn-arxiv",
        domain="citation",
        summary=f"arXiv computer science papers; {UNTRIED}",
        files=(class_texts.ARXIV, ARXIV),
        expected=Expected(nodes=169_343, classes=40),
        credit="Hu et al., 2020; copy from LLMNodeBed",
        licence="ODC-BY; class descriptions MIT",
        citation=citations.OGB + citations.LLMNODEBED,
    ),
    DatasetSpec(
        "wikics",
        wikics,
        display_name="Wiki-CS",
        domain="web",
        summary=f"Wikipedia articles on computer science; {UNTRIED}",
        files=(WIKICS,),
        expected=Expected(
            nodes=11_701,
            classes=10,
            class_sizes=(295, 667, 2_153, 1_933, 2_679, 780, 413, 865, 492, 1_424),
        ),
        credit="Mernyei and Cangea, 2020; copy from LLMNodeBed",
        licence="MIT for Wiki-CS; the articles are under Wikipedia's terms",
        citation=citations.MERNYEI_2020 + citations.LLMNODEBED,
    ),
]
