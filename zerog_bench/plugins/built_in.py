"""The built-in tasks and transforms, registered as any plugin's are."""

from typing import Annotated

from pydantic import Field, PositiveInt

from zerog_bench.graphs import transforms
from zerog_bench.plugins.hooks import hookimpl
from zerog_bench.plugins.specs import TaskSpec, TransformSpec
from zerog_bench.results.record import DEFAULT_TASK
from zerog_bench.tasks import classification, few_shot, link, zero_shot


@hookimpl
def zerog_tasks() -> list[TaskSpec]:
    return [
        TaskSpec(
            DEFAULT_TASK,
            zero_shot.ZeroShot,
            classification.METRICS,
            summary="Classify the nodes from the classes' texts",
            display_name="zero-shot classification",
            labels_for="references",
            uses_seed=False,
            scores_nodes=True,
            baseline="majority class",
        ),
        TaskSpec(
            "few-shot",
            few_shot.FewShot,
            classification.METRICS,
            summary="Classify the nodes from --shots labelled nodes of each class",
            display_name="few-shot classification",
            protocol="The seed draws the labelled nodes, which are not scored.",
            calls=("embed",),
            labels_for="all",
            uses_shots=True,
            scores_nodes=True,
            baseline="majority class",
        ),
        TaskSpec(
            "link",
            link.LinkPrediction,
            link.METRICS,
            summary="Tell a held-out tenth of the edges from as many non-edges",
            display_name="link prediction",
            protocol="The seed holds out a tenth of the edges, and draws as many non-edges.",
            calls=("predict_links", "embed"),
        ),
    ]


@hookimpl
def zerog_transforms() -> list[TransformSpec]:
    return [
        TransformSpec(
            "names-only",
            transforms.names_only,
            summary="The classes lose their descriptions",
            uses_seed=False,
        ),
        TransformSpec(
            "no-edges", transforms.no_edges, summary="All edges are removed", uses_seed=False
        ),
        TransformSpec(
            "rewire",
            transforms.rewire,
            summary="rewire=SHARE: that share of the edges is replaced by random ones",
            value=Annotated[float, Field(ge=0, le=1)],
        ),
        TransformSpec(
            "words",
            transforms.first_words,
            summary="words=N: each node's text is cut to its first N words",
            value=PositiveInt,
            uses_seed=False,
        ),
    ]
