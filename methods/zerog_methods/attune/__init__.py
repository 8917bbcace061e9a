"""Attune: text scores that adapt to the unlabelled target. It is this project's own method."""

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from zerog_bench import MethodSpec, Settings
from zerog_methods.settings import Encoder


class AttuneSettings(Settings):
    encoder: Encoder = None
    word_weight: float = Field(
        0.5, ge=0, description="The weight of shared words beside the embeddings"
    )
    edge_weight: PositiveFloat = Field(
        5.0, description="The weight of fully trusted edges; a node's own text has 1"
    )
    text_weight: float = Field(1.5, ge=0, description="The weight of the text links")
    text_neighbours: PositiveInt = Field(10, description="Nearest texts that a node is linked to")
    landmarks: PositiveInt = Field(
        2048, description="The most nodes among which those are sought, to keep the time linear"
    )
    steps: NonNegativeInt = Field(10, description="Steps of smoothing")
    rounds: NonNegativeInt = Field(5, description="Rounds of self-training")
    ridge: PositiveFloat = Field(
        2.0, description="The regression's penalty is ridge · (n + 400) / width"
    )


SPECS = [
    MethodSpec(
        "attune",
        "zerog_methods.attune.method:Attune",
        AttuneSettings,
        summary="Text scores, smoothed as far as the edges can be trusted, then self-trained",
        display_name="Attune",
        uses_sources=False,
        uses_seed=False,
        developed_on=(
            *("scipy", "scikit-learn", "networkx", "sympy"),
            *("arxiv2023", "amazon-toys", "wikispeedia"),
        ),
    )
]
