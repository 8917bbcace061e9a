"""Deep Graph Infomax, trained on the target without labels."""

from zerog_bench import MethodSpec, Settings
from zerog_methods.settings import Epochs, LearningRate, MaxSteps, Patience


class InfomaxSettings(Settings):
    """DGI's settings, which GraphCL has too."""

    epochs: Epochs = 1000
    patience: Patience = 20
    learning_rate: LearningRate = 1e-3
    max_steps: MaxSteps = None


SPECS: list[MethodSpec] = [
    MethodSpec(
        "dgi",
        "zerog_methods.dgi.method:DGI",
        InfomaxSettings,
        display_name="DGI",
        summary="A GCN layer that learns to tell the target's nodes from shuffled ones",
        uses_sources=False,
        uses_semantics=False,
        citation=r"""@inproceedings{velickovic2019dgi,
  title = {Deep Graph Infomax},
  author = {Veli{\v{c}}kovi{\'c}, Petar and Fedus, William and Hamilton, William L. and
            Li{\`o}, Pietro and Bengio, Yoshua and Hjelm, R. Devon},
  booktitle = {International Conference on Learning Representations},
  year = {2019},
}""",
    )
]
