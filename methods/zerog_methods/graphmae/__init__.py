"""The masked graph autoencoder, trained on the target without labels."""

from typing import Literal

from pydantic import Field

from zerog_bench import MethodSpec, Settings
from zerog_methods.settings import Dropout, Epochs, LearningRate, MaxSteps, WeightDecay


class GraphMAESettings(Settings):
    heads: int = Field(
        4, ge=1, description="Attention heads of each encoding layer; must divide the width"
    )
    mask_rate: float = Field(0.5, gt=0, le=1, description="The share of the nodes that are masked")
    replace_rate: float = Field(
        0.05, ge=0, le=1, description="The share of those that get a random node's features"
    )
    gamma: float = Field(3, ge=1, description="γ, the exponent of the cosine error")
    dropout: Dropout = 0.2
    attention_dropout: Dropout = Field(0.1, description="Dropout on the attention weights")
    epochs: Epochs = 300
    learning_rate: LearningRate = Field(1e-3, description="Adam's, falling to 0 along a cosine")
    weight_decay: WeightDecay = 2e-5
    max_steps: MaxSteps = None
    output: Literal["codes", "reconstruction"] = Field(
        "codes", description="What is compared with the class texts; the paper uses the codes"
    )


SPECS: list[MethodSpec] = [
    MethodSpec(
        "graphmae",
        "zerog_methods.graphmae.method:GraphMAE",
        GraphMAESettings,
        display_name="GraphMAE",
        summary="A GAT autoencoder that learns to restore the target's masked features",
        uses_sources=False,
        uses_semantics=False,
        citation=r"""@inproceedings{hou2022graphmae,
  title = {{GraphMAE}: Self-Supervised Masked Graph Autoencoders},
  author = {Hou, Zhenyu and Liu, Xiao and Cen, Yukuo and Dong, Yuxiao and Yang, Hongxia and
            Wang, Chunjie and Tang, Jie},
  booktitle = {Proceedings of the 28th ACM SIGKDD Conference on Knowledge Discovery and
               Data Mining},
  year = {2022},
}""",
    )
]
