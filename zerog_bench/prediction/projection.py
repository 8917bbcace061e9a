"""The t-SNE figure: a graph's nodes and classes, as the encoder gives them and after a method."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zerog_bench.errors import UsageError
from zerog_bench.graphs.types import UNLABELLED, Graph
from zerog_bench.identity.fingerprint import live_mark
from zerog_bench.planning.catalog import GraphRef
from zerog_bench.planning.request import Request
from zerog_bench.plugins.registry import registry
from zerog_bench.plugins.specs import resolve
from zerog_bench.prediction.fits import explaining_failures, fitted, one_graph_request
from zerog_bench.system.files import atomic
from zerog_bench.tasks.answers import as_numpy

_MOST_NODES = 5000
_MOST_IN_LEGEND = 20


def tsne(
    graph: GraphRef,
    out: str | Path,
    *,
    method: str | None = None,
    sources: GraphRef | Sequence[GraphRef] = (),
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    data_dir: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
    reuse: bool = False,
) -> list[Path]:
    """Draw a graph's nodes and classes with t-SNE, without and with a method.

    Args:
        graph: A dataset's name, a graph folder's path, or a `Graph`. Labels only colour the points.
        out: The figure's path, without an extension.
        method: One that has `embed`. By default `zerog-untrained`, or `zerog` with sources.
        sources, settings, seed, data_dir, device, precision, reuse: As in `predict`.

    Returns:
        The paths of the PDF and the PNG.
    """
    return draw_projection(one_graph_request(locals(), live_mark(reuse)), Path(out))


def draw_projection(request: Request, out: Path) -> list[Path]:
    """The work of `tsne`, for Python and the command alike."""
    (method,) = request.methods or ["zerog" if request.sources else "zerog-untrained"]
    spec, (seed,) = registry().methods[method], request.seeds
    if not (spec.uses_encoder and hasattr(resolve(spec.implementation), "embed")):
        raise UsageError(f"{method} has no embed(target) that gives node and class vectors.")
    with explaining_failures():
        run, labelled = fitted(replace(request, methods=[method]))
        shown = np.sort(np.random.default_rng(seed).permutation(labelled.num_nodes)[:_MOST_NODES])
        target, embed = run.readable(labelled.as_target()), run.context.encoder.embed
        plain = [embed(texts, pooling="first") for texts in (target.texts, target.class_texts)]
        panels = {
            "Encoder alone": _project(plain, shown, seed),
            f"With {spec.display_name or method}": _project(run.method.embed(target), shown, seed),
        }
    return _draw(panels, labelled, shown, out.expanduser())


def _project(tensors: Sequence[Any], shown: NDArray[np.int64], seed: int) -> NDArray[np.float32]:
    """(shown nodes + classes) × 2, by the cosine distance that predictions use."""
    from sklearn.manifold import TSNE

    nodes, classes = as_numpy(tuple(tensors))
    vectors = np.vstack([nodes[shown], classes])
    perplexity = min(30, (len(vectors) - 1) / 3)
    return np.asarray(
        TSNE(metric="cosine", perplexity=perplexity, random_state=seed).fit_transform(vectors)
    )


def _draw(
    panels: Mapping[str, NDArray[np.float32]], graph: Graph, shown: NDArray[np.int64], out: Path
) -> list[Path]:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    count = graph.num_classes
    palette = matplotlib.colormaps["tab10" if count <= 10 else "tab20"]
    colours = palette(np.arange(count) % palette.N)
    labels = graph.labels[shown]
    of_nodes = np.where((labels == UNLABELLED)[:, None], (0.7, 0.7, 0.7, 1.0), colours[labels])
    stem = out.with_suffix("") if out.suffix.lower() in (".pdf", ".png") else out
    paths = [stem.with_name(f"{stem.name}.{kind}") for kind in ("pdf", "png")]
    with matplotlib.rc_context({"pdf.fonttype": 42, "font.size": 8, "text.parse_math": False}):
        figure = Figure(figsize=(6.8, 4), layout="constrained")
        for axes, (title, points) in zip(figure.subplots(1, 2), panels.items(), strict=True):
            axes.scatter(*points[:-count].T, c=of_nodes, s=5, linewidths=0, alpha=0.75)
            axes.scatter(*points[-count:].T, c=colours, s=130, marker="*", edgecolors="black")
            axes.set(title=title, xticks=[], yticks=[])
        if count <= _MOST_IN_LEGEND:
            figure.legend(
                [Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours],
                [name[:32] for name in graph.class_names],
                title=f"{graph.name}: nodes (dots) and class texts (stars)",
                loc="outside lower center",
                ncols=4,
                frameon=False,
            )
        for path in paths:
            with atomic(path) as scratch:
                figure.savefig(scratch, format=path.suffix[1:], dpi=200)
    return paths
