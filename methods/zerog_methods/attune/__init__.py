"""Attune: text scores that adapt to the unlabelled target. It is this project's own method."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from zerog_bench import MethodSpec, Settings
from zerog_methods.llm import PerClass, QuestionSettings

Name = Annotated[str, Field(min_length=1)]


class AttuneSettings(Settings):
    encoder: str | tuple[Name, ...] | None = Field(
        None, description="A model, or a list of several, in place of the suite's encoder"
    )
    prefixes: dict[str, str] = Field(
        {"intfloat/e5-small-v2": "query: "}, description="Put before each text, by encoder"
    )
    word_weight: float = Field(
        0.5, ge=0, description="The weight of shared words beside the embeddings"
    )
    edge_weight: PositiveFloat = Field(4.0, description="Scales the estimated weight of the edges")
    text_neighbours: NonNegativeInt = Field(10, description="Nearest texts that a node draws on")
    landmarks: PositiveInt = Field(
        2048, description="The most nodes among which those are sought, to keep the time linear"
    )
    steps: NonNegativeInt = Field(20, description="Steps of smoothing over the edges")
    rounds: NonNegativeInt = Field(10, description="Rounds of self-training")
    ridge: PositiveFloat = Field(2.0, description="Shrinks the covariance of the features")


class AttuneLLMSettings(QuestionSettings, AttuneSettings):
    per_class: PerClass = 20
    answer_weight: float = Field(
        0.5, ge=0, description="The weight of fully trusted answers beside the text scores"
    )

    def most_calls(self, nodes: int, classes: int) -> int:
        return self.per_class * classes


DEVELOPED_ON = (
    *("scipy", "scikit-learn", "networkx", "sympy"),
    *("cora", "citeseer", "arxiv2023", "amazon-beauty", "amazon-toys", "wikispeedia"),
    *("webkb-cornell", "webkb-texas", "webkb-washington", "webkb-wisconsin"),
)

SPECS = [
    MethodSpec(
        "attune",
        "zerog_methods.attune.method:Attune",
        AttuneSettings,
        summary="Text scores, smoothed as far as edges and noise call for, then self-trained",
        display_name="Attune",
        uses_sources=False,
        uses_seed=False,
        developed_on=DEVELOPED_ON,
    ),
    MethodSpec(
        "attune-llm",
        "zerog_methods.attune.llm:AttuneLLM",
        AttuneLLMSettings,
        summary="Attune with a language model's answers for a few nodes, as far as they agree",
        display_name="Attune-LLM",
        uses_sources=False,
        has_parameters=False,
        developed_on=DEVELOPED_ON,
        variant_of="attune",
    ),
]
