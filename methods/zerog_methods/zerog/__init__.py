"""ZeroG (Li, Wang, Li, Yu and Li, KDD 2024), its ablations and its untrained control."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from zerog_bench import MethodSpec, Settings
from zerog_methods.settings import (
    Dropout,
    Encoder,
    Epochs,
    LearningRate,
    MaxSteps,
    Pooling,
    WeightDecay,
)


class ScoringSettings(Settings):
    encoder: Encoder = None
    pooling: Pooling = "first"
    rounds: NonNegativeInt | None = Field(
        None, description="λ; by default 4 on a co-purchase graph, and 8 on any other"
    )
    prompt_node: bool = Field(True, description="Add the graph's description as a node")
    normalise: bool = Field(True, description="Standardise each dimension")


class SourceSettings(Settings):
    hops: PositiveInt | None = None
    min_classes: PositiveInt | None = None


class TrainingSettings(ScoringSettings):
    by_graph = ("per_source",)

    predict_rounds: NonNegativeInt | None = Field(
        None, description="λ on the target alone. Cells that differ only in it share a fit"
    )
    hops: PositiveInt | None = Field(
        None, description="k; by default 4 on a co-purchase source, and 2 on any other"
    )
    min_classes: PositiveInt | None = Field(
        None, description="The fewest classes in a subgraph; by default, half of its graph's"
    )
    max_nodes: PositiveInt = Field(100, description="The most nodes in a subgraph")
    per_source: dict[str, SourceSettings] = Field(
        {}, description="`hops` and `min_classes` for named sources, which win over the others"
    )
    tuning: Literal["lora", "full"] = Field("lora", description="`lora`, or `full` for all weights")
    lora_rank: PositiveInt = Field(4, description="The rank of the adapters")
    lora_alpha: PositiveInt = Field(16, description="Adapters are scaled by this over their rank")
    lora_dropout: Dropout = Field(0.1, description="Dropout on the adapters' input")
    learning_rate: LearningRate = 1e-4
    weight_decay: WeightDecay = 0.01
    subgraphs_per_step: PositiveInt = Field(4, description="The batch size")
    epochs: Epochs = 3
    max_steps: MaxSteps = None


_IMPLEMENTATION = "zerog_methods.zerog.method:ZeroG"
_CITATION = """@inproceedings{li2024zerog,
  title = {{ZeroG}: Investigating Cross-dataset Zero-shot Transferability in Graphs},
  author = {Li, Yuhan and Wang, Peisong and Li, Zhixun and Yu, Jeffrey Xu and Li, Jia},
  booktitle = {ACM SIGKDD Conference on Knowledge Discovery and Data Mining},
  year = {2024}
}"""


def _ablation(name: str, without: str, **fixed: Any) -> MethodSpec:
    return MethodSpec(
        name,
        _IMPLEMENTATION,
        TrainingSettings,
        summary=f"ZeroG without {without}",
        display_name=f"ZeroG w/o {without}",
        fixed=fixed,
        ablation_of="zerog",
        prediction_settings=("predict_rounds",),
    )


SPECS = [
    MethodSpec(
        "zerog-untrained",
        _IMPLEMENTATION,
        ScoringSettings,
        summary="ZeroG's scoring with the encoder as it comes: the control for its training",
        display_name="ZeroG (untrained)",
        variant_of="zerog",
        uses_sources=False,
        uses_seed=False,
    ),
    MethodSpec(
        "zerog",
        _IMPLEMENTATION,
        TrainingSettings,
        summary="A language model, tuned with LoRA on the sources' subgraphs",
        display_name="ZeroG",
        prediction_settings=("predict_rounds",),
        citation=_CITATION,
    ),
    _ablation("zerog-no-prompt", "prompt node", prompt_node=False),
    _ablation("zerog-no-aggregation", "aggregation", rounds=0, predict_rounds=None),
    _ablation("zerog-no-norm", "normalisation", normalise=False),
    _ablation("zerog-full-tuning", "LoRA", tuning="full"),
]
