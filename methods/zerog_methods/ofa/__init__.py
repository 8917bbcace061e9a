"""One for All: one relational GNN over prompted subgraphs, trained on the sources."""

from pydantic import Field

from zerog_bench import MethodSpec, Settings
from zerog_methods.settings import Epochs, LearningRate, MaxSteps


class OFASettings(Settings):
    width: int | None = Field(None, ge=1, description="d; by default, the encoder's width")
    # A node's text reaches a class node through the prompt node, which takes two layers.
    layers: int = Field(5, ge=2, description="Layers of the relational GNN")
    hops: int = Field(2, ge=0, description="How far a subgraph reaches from its centre")
    nodes_per_hop: int = Field(100, ge=1, description="The most new nodes that each hop adds")
    epochs: Epochs = Field(50, description="Passes over all sources' labelled nodes, shuffled")
    patience: int | None = Field(
        None,
        ge=1,
        description="Hold out some of the sources' nodes, and after this many epochs without a "
        "higher accuracy on them, stop and return to the best weights",
    )
    batch_size: int = Field(
        128, ge=1, description="The most examples in a step; an epoch is split evenly"
    )
    learning_rate: LearningRate = 1e-4
    halve_every: int = Field(15, ge=1, description="Epochs after which the learning rate is halved")
    max_steps: MaxSteps = None


SPECS: list[MethodSpec] = [
    MethodSpec(
        "ofa",
        "zerog_methods.ofa.method:OFA",
        OFASettings,
        display_name="OFA",
        summary="A GNN, trained on the sources, that scores class nodes attached to a subgraph",
        citation=r"""@inproceedings{liu2024ofa,
  title = {One for All: Towards Training One Graph Model for All Classification Tasks},
  author = {Liu, Hao and Feng, Jiarui and Kong, Lecheng and Liang, Ningyue and Tao, Dacheng and
            Chen, Yixin and Zhang, Muhan},
  booktitle = {International Conference on Learning Representations},
  year = {2024},
}""",
    )
]
