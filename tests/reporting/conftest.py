"""Records built by hand, and pdflatex. tests/tables borrows these fixtures."""

import re
import shutil
import subprocess
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count, product

import numpy as np
import pytest

from zerog_bench.plugins.registry import registry
from zerog_bench.plugins.specs import resolve
from zerog_bench.reporting import Options, Results, Table
from zerog_bench.results.packing import pack
from zerog_bench.results.record import Record
from zerog_bench.results.store import Store

DOMAINS = {"p-home": "co-purchase", "p-tech": "co-purchase", "wikics": "web"}
CITATIONS = ("citeseer", "cora", "ogbn-arxiv", "pubmed")
PRODUCTS = ("p-home", "p-tech")


def _split(target, sources):
    same = all(DOMAINS.get(source) == DOMAINS.get(target) for source in sources)
    return {"sources": sources, "kind": "in-domain" if same else "cross-domain"}


def _record(
    method="zerog",
    right=60,
    *,
    target="cora",
    sources=("citeseer",),
    splits=None,
    seed=0,
    nodes=100,
    masks=None,
    status="ok",
    settings=None,
    changed=None,
    encoder="owner/small",
    max_tokens=256,
    sample=None,
    fingerprint=None,
    listing=None,
    score=None,
    minute=0,
    **rest,
):
    """`right` is a bit for each node, or a count of leading nodes. The test nodes are the first
    half, unless `masks` says otherwise. `splits` makes the method one that ignores sources."""
    bits = np.arange(nodes) < right if np.isscalar(right) else np.asarray(right, dtype=bool)
    nodes = len(bits)
    masks = masks or {"all": np.ones(nodes, bool), "test": np.arange(nodes) < nodes // 2}
    if splits is not None:
        sources = ()
    shown = splits if splits is not None else [sources] if sources else []
    names = (target, *sources)
    content = {
        "cell": {
            "method": method,
            "settings": settings or {},
            "changed": (settings or {}) if changed is None else changed,
            "encoder": encoder,
            "max_tokens": max_tokens,
            "sources": sources,
            "target": target,
            "seed": seed,
            "sample": sample,
        },
        "listing": {
            "label": method,
            "display_name": method,
            "position": 0,
            "scope": "all",
            "splits": [_split(target, each) for each in shown],
            "task": registry().tasks["zero-shot"].facts,
            "uses_sources": splits is None,
            "uses_structure": True,
            "uses_semantics": True,
        }
        | (listing or {}),
        "status": status,
        "finished": datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=minute),
    }
    if status != "ok":
        return Record.model_validate(content | {"reason": "out of luck"} | rest)
    content |= {
        "fingerprint": {
            "data": {name: f"content of {name}" for name in names},
            "encoder": f"weights of {encoder}",
            "precision": "fp32",
            "files": {},
            "read": {},
            "code": "first",
            "harness": 1,
        }
        | (fingerprint or {}),
        "scores": {
            scope: {
                "metrics": {
                    "accuracy": 100 * bits[mask].mean(),
                    "macro_f1": 50 * bits[mask].mean(),
                },
                "baseline": {"accuracy": 30, "macro_f1": 7},
                "abstention": 0,
                "nodes": int(mask.sum()),
                "mask": pack(mask),
            }
            | (score or {})
            for scope, mask in masks.items()
        },
        "correct": pack(bits),
        "fit_seconds": 10,
        "predict_seconds": 2,
        "trainable_parameters": 36_864,
        "total_parameters": 22_750_080,
        "peak_memory_bytes": 1_500_000_000,
        "hardware": "a CPU",
        "graphs": {
            name: {
                "origin": "a test",
                "domain": DOMAINS.get(name, "citation"),
                "nodes": nodes,
                "edges": 3 * nodes,
                "classes": 7,
                "labelled": nodes,
                "test_nodes": nodes // 2,
            }
            for name in names
        },
    }
    return Record.model_validate(content | rest)


def _training(steps=10, capped=True, epochs=0.1, epoch_seconds=40):
    return {
        "steps": steps,
        "planned_steps": 300,
        "capped": capped,
        "epoch_seconds": epoch_seconds,
        "epochs": epochs,
    }


@pytest.fixture(scope="session")
def record():
    return _record


@pytest.fixture(scope="session")
def training():
    return _training


@pytest.fixture(scope="session")
def folder_of(tmp_path_factory):
    """Stores records in a new results folder."""

    def store(*records):
        folder = tmp_path_factory.mktemp("results")
        (folder / "records").mkdir()
        for each in records:
            Store(folder).record_path(each.cell).write_text(each.model_dump_json(), "utf-8")
        return folder

    return store


@pytest.fixture(scope="session")
def table_of():
    """Builds one table or figure, letting any error through."""

    def build(name, records, **options):
        chosen = Options(tables=name, **options)
        built = resolve(registry().tables[name].build)(Results.of(records, chosen))
        return replace(built, name=name, options=chosen) if isinstance(built, Table) else built

    return build


@pytest.fixture
def plugins():
    return registry().tables


def _paper_records(suffix=""):
    """Made-up results at the size of the paper's suites: 16 methods, 12 splits, 3 seeds, grids."""
    random = np.random.default_rng(0)
    splits = {
        **{
            t: [tuple(s for s in CITATIONS if s != t), PRODUCTS]
            for t in ("cora", "citeseer", "pubmed")
        },
        **{t: [tuple(s for s in PRODUCTS if s != t), CITATIONS] for t in PRODUCTS},
        "wikics": [CITATIONS, PRODUCTS],
    }
    ablations = {"no-prompt": "w/o prompt node", "no-aggregation": "w/o aggregation"}
    ablations |= {"no-norm": "w/o normalisation", "full-tuning": "w/o LoRA"}
    names = {"dgi": "DGI", "graphcl": "GraphCL", "graphmae": "GraphMAE", "bert": "BERT"}
    names |= {"roberta": "RoBERTa", "e5": "E5", "sbert": "SBERT", "ofa": "OFA"}
    names |= {"zerog-untrained": "ZeroG, untrained", "zerog": "ZeroG"}
    names |= {f"zerog-{name}": f"ZeroG {display}" for name, display in ablations.items()}
    names |= {"gcn": "GCN", "gat": "GAT"}
    encoders = {"bert": "bert-base-uncased", "roberta": "roberta-base", "e5": "e5-base-v2"}
    records = []
    for position, (method, display) in enumerate(names.items()):
        frozen = method in ("bert", "roberta", "e5", "sbert", "zerog-untrained")
        transfers = method == "ofa" or (method.startswith("zerog") and not frozen)
        listing = {
            "label": method + suffix,
            "display_name": display + suffix,
            "position": position,
            "uses_structure": position not in range(3, 7),
            "uses_semantics": 2 < position < 14,
            "semi_supervised": position >= 14,
            "variant_of": "zerog" if method == "zerog-untrained" else None,
            "ablation_of": "zerog" if position in range(10, 14) else None,
            "citation": f"@article{{{method[:5]}, title={{T}}, year=2020}}",
        }
        for target, seed in product(splits, [None] if frozen else range(3)):
            own = [{"sources": sources} for sources in splits[target]]
            if listing["ablation_of"]:
                own = own[:1] if target != "wikics" else []
            for where in own if transfers else [{"splits": splits[target]}]:
                records.append(
                    _record(
                        method,
                        random.random(400) < 0.2 + 0.04 * position,
                        target=target,
                        seed=seed,
                        encoder=encoders.get(method, "owner/multi-qa-distilbert-cos-v1"),
                        listing=listing,
                        training=None
                        if frozen
                        else _training(
                            20, transfers, 0.5 if transfers else 9, 3.0 * position + 0.2
                        ),
                        fit_seconds=random.random() * 4000 * transfers,
                        predict_seconds=random.random() * 300,
                        trainable_parameters=0 if frozen else 20_663_809 // (1 + position % 4) ** 4,
                        total_parameters=124_645_632,
                        **where,
                    )
                )
    grids = [{"rounds": n} for n in range(1, 11)] + [{"hops": n} for n in range(1, 6)]
    for grid, (number, target), seed in product(grids, enumerate(list(splits)[:5]), range(2)):
        records.append(
            _record(
                "zerog",
                random.random(400) < 0.3 + 0.1 * number + 0.05 * np.log(*grid.values()),
                target=target,
                sources=splits[target][0],
                seed=seed,
                settings={"rounds": None, "hops": None} | grid,
                changed=grid,
                listing={"grid": grid, "position": int("hops" in grid)},
            )
        )
    return records


@pytest.fixture(scope="session")
def paper_records():
    return _paper_records


@pytest.fixture
def pdflatex(tmp_path):
    """Compiles LaTeX in an `article` with booktabs and graphicx, and returns the PDF's path."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex, from Debian's texlive-latex-recommended")
    numbers = count()

    def compile_(body, class_options=""):
        source = tmp_path / f"document-{next(numbers)}.tex"
        source.write_text(
            f"\\documentclass[{class_options}]{{article}}\\usepackage{{booktabs,graphicx}}\n"
            f"\\begin{{document}}\nText.\n{body}\n\\end{{document}}\n"
        )
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", source.name]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True)
        log = source.with_suffix(".log").read_text("latin-1")
        assert done.returncode == 0, log[-1500:]
        assert not re.findall(r"Overfull.*\n.*|Float too large.*|Missing character.*", log)
        return source.with_suffix(".pdf")

    return compile_
