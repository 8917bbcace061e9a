"""The semi-supervised references, trained on a few of the target's own labels."""

from pydantic import Field

from zerog_bench import MethodSpec, Settings
from zerog_methods.settings import Dropout, Epochs, LearningRate, MaxSteps, Patience, WeightDecay


class GCNSettings(Settings):
    width: int = Field(16, ge=1, description="The width of the hidden layer, or of each head")
    dropout: Dropout = 0.5
    epochs: Epochs = 200
    patience: Patience = 10
    learning_rate: LearningRate = 0.01
    weight_decay: WeightDecay = 5e-4
    max_steps: MaxSteps = None


class GATSettings(Settings):
    width: int = Field(8, ge=1, description="The width of each head")
    heads: int = Field(8, ge=1, description="Heads of the hidden layer; the output layer has one")
    dropout: Dropout = 0.6
    epochs: Epochs = 1000
    patience: Patience = 100
    learning_rate: LearningRate = 0.005
    weight_decay: WeightDecay = 5e-4
    max_steps: MaxSteps = None


SPECS: list[MethodSpec] = [
    MethodSpec(
        "gcn",
        "zerog_methods.supervised.method:SemiSupervised",
        GCNSettings,
        display_name="GCN",
        summary="Two graph convolutions, trained on some of the target's labels; not zero-shot",
        uses_sources=False,
        uses_semantics=False,
        semi_supervised=True,
        citation=r"""@inproceedings{kipf2017gcn,
  title = {Semi-Supervised Classification with Graph Convolutional Networks},
  author = {Kipf, Thomas N. and Welling, Max},
  booktitle = {International Conference on Learning Representations},
  year = {2017},
}""",
    ),
    MethodSpec(
        "gat",
        "zerog_methods.supervised.method:SemiSupervised",
        GATSettings,
        display_name="GAT",
        summary="Two attention layers, trained on some of the target's labels; not zero-shot",
        uses_sources=False,
        uses_semantics=False,
        semi_supervised=True,
        citation=r"""@inproceedings{velickovic2018gat,
  title = {Graph Attention Networks},
  author = {Veli{\v{c}}kovi{\'c}, Petar and Cucurull, Guillem and Casanova, Arantxa and
            Romero, Adriana and Li{\`o}, Pietro and Bengio, Yoshua},
  booktitle = {International Conference on Learning Representations},
  year = {2018},
}""",
    ),
]
