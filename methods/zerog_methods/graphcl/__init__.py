"""Node-level graph contrastive learning, trained on the target without labels."""

from typing import Literal

from pydantic import Field

from zerog_bench import MethodSpec
from zerog_methods.dgi import InfomaxSettings

Augmentation = Literal["edge", "mask", "node", "subgraph"]


class GraphCLSettings(InfomaxSettings):
    augmentation: Augmentation = Field("edge", description="How both views are made")
    ratio: float = Field(0.2, ge=0, lt=1, description="The share of the graph that a view changes")


SPECS: list[MethodSpec] = [
    MethodSpec(
        "graphcl",
        "zerog_methods.graphcl.method:GraphCL",
        GraphCLSettings,
        display_name="GraphCL",
        summary="DGI's network, contrasted with two augmented views of the target",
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
