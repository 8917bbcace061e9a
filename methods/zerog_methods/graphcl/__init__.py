"""Node-level graph contrastive learning, trained on the target without labels."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from zerog_bench import MethodSpec
from zerog_methods.dgi import InfomaxSettings

Augmentation = Literal["edge", "mask", "node", "subgraph"]


class GraphCLSettings(InfomaxSettings):
    augmentation: Augmentation = Field("edge", description="How both views are made")
    ratio: float = Field(0.2, ge=0, lt=1, description="The share of the graph that a view changes")
    temperature: PositiveFloat = Field(0.2, description="Divides the cosines in the loss")
    batch_size: int = Field(1024, ge=2, description="The nodes that a step contrasts")

    @model_validator(mode="after")
    def _views_overlap(self) -> Self:
        if self.augmentation in ("node", "subgraph") and self.ratio >= 0.5:
            raise ValueError("ratio must be below 0.5, or the two views may share no node")
        return self


SPECS: list[MethodSpec] = [
    MethodSpec(
        "graphcl",
        "zerog_methods.graphcl.method:GraphCL",
        GraphCLSettings,
        display_name="GraphCL",
        summary="A GCN layer that learns to find each node again in another view of the target",
        uses_sources=False,
        uses_semantics=False,
        citation=r"""@inproceedings{you2020graphcl,
  title = {Graph Contrastive Learning with Augmentations},
  author = {You, Yuning and Chen, Tianlong and Sui, Yongduo and Chen, Ting and
            Wang, Zhangyang and Shen, Yang},
  booktitle = {Advances in Neural Information Processing Systems},
  volume = {33},
  year = {2020},
}""",
    )
]
