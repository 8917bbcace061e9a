"""The baselines that ask a large language model for the classes of some or all nodes."""

from typing import Annotated, ClassVar

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from zerog_bench import LanguageModelSettings, MethodSpec
from zerog_methods.settings import Dropout, Encoder, Epochs, LearningRate, WeightDecay

PerClass = Annotated[int, Field(ge=1, description="The questions to ask, for each class")]


class QuestionSettings(LanguageModelSettings):
    max_characters: PositiveInt = Field(2000, description="How much of a node's text is sent")

    live_settings: ClassVar = (*LanguageModelSettings.live_settings, "max_characters")


class LLMSettings(QuestionSettings):
    neighbours: NonNegativeInt = Field(
        0, description="Linked nodes whose first 200 characters are sent too"
    )

    live_settings: ClassVar = (*QuestionSettings.live_settings, "neighbours")

    def most_calls(self, nodes: int, classes: int) -> int:
        return nodes


class LLMGNNSettings(QuestionSettings):
    encoder: Encoder = None
    per_class: PerClass = 20
    width: PositiveInt = Field(64, description="The width of the hidden layer")
    dropout: Dropout = 0.5
    epochs: Epochs = 30
    learning_rate: LearningRate = 0.01
    weight_decay: WeightDecay = 5e-4

    def most_calls(self, nodes: int, classes: int) -> int:
        return self.per_class * classes


class LLMBPSettings(QuestionSettings):
    encoder: Encoder = None
    per_class: PerClass = 20
    anchor_nodes: PositiveInt = Field(10, description="The most nodes that make a class's anchor")
    edges: NonNegativeInt = Field(100, description="Edges whose ends are asked about")
    prior_temperature: PositiveFloat = Field(0.025, description="Divides the cosines")
    rounds: NonNegativeInt = Field(5, description="Rounds of belief propagation")

    def most_calls(self, nodes: int, classes: int) -> int:
        return self.per_class * classes + 2 * self.edges


SPECS = [
    MethodSpec(
        "llm",
        "zerog_methods.llm.direct:LLM",
        LLMSettings,
        summary="Asks a language model for each node's class",
        display_name="LLM",
        uses_sources=False,
        uses_seed=False,
        uses_encoder=False,
        uses_structure=lambda settings: settings.neighbours > 0,
        may_abstain=True,
        has_parameters=False,
    ),
    MethodSpec(
        "llm-gnn",
        "zerog_methods.llm.gnn:LLMGNN",
        LLMGNNSettings,
        summary="A GCN, trained on a language model's answers for a few typical nodes",
        display_name="LLM-GNN",
        uses_sources=False,
        has_parameters=False,
        citation="""@inproceedings{chen2024llmgnn,
  title = {Label-free Node Classification on Graphs with Large Language Models ({LLMs})},
  author = {Chen, Zhikai and Mao, Haitao and Wen, Hongzhi and Han, Haoyu and Jin, Wei and
            Zhang, Haiyang and Liu, Hui and Tang, Jiliang},
  booktitle = {International Conference on Learning Representations},
  year = {2024}
}""",
    ),
    MethodSpec(
        "llm-bp",
        "zerog_methods.llm.bp:LLMBP",
        LLMBPSettings,
        summary="Belief propagation, with class anchors and homophily from a language model",
        display_name="LLM-BP",
        uses_sources=False,
        has_parameters=False,
        citation="""@inproceedings{wang2025llmbp,
  title = {Generalization Principles for Inference over Text-Attributed Graphs with
           Large Language Models},
  author = {Wang, Haoyu Peter and Liu, Shikun and Wei, Rongzhe and Li, Pan},
  booktitle = {Proceedings of the 42nd International Conference on Machine Learning},
  year = {2025}
}""",
    ),
]
