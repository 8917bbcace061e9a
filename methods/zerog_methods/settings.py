"""The settings that several methods share. Each method gives them its own defaults."""

from typing import Annotated, Literal

from pydantic import Field

Encoder = Annotated[str | None, Field(description="A model in place of the suite's encoder")]
Pooling = Annotated[
    Literal["model", "first", "mean", "last"],
    Field(description="The encoder's own (`model`), or the `first`, `mean` or `last` token state"),
]
Epochs = Annotated[int, Field(ge=1, description="The most passes over the training data")]
Patience = Annotated[
    int, Field(ge=1, description="Epochs without a lower loss, after which the best weights return")
]
LearningRate = Annotated[float, Field(gt=0, description="Adam's learning rate")]
WeightDecay = Annotated[float, Field(ge=0, description="Adam's weight decay")]
Dropout = Annotated[float, Field(ge=0, lt=1, description="Dropout on each layer's input")]
MaxSteps = Annotated[
    int | None, Field(ge=1, description="Ends training early, which marks the result as capped")
]
