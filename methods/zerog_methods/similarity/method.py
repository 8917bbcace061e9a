"""The cosine between each node's text and each class's text."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn.functional import normalize

from zerog_bench import Context, Graph, Target
from zerog_methods.similarity import SimilaritySettings


class Similarity:
    def __init__(self, settings: SimilaritySettings, context: Context) -> None:
        self.settings = settings
        self.context = context

    def fit(self, sources: Sequence[Graph]) -> None:
        self.context.report_parameters(trainable=0, total=self.context.encoder.parameter_count)

    def predict(self, target: Target) -> Tensor:
        nodes, classes = self.embed(target)
        return nodes @ classes.T

    def embed(self, target: Target) -> tuple[Tensor, Tensor]:
        """nodes × width and classes × width, of unit length."""
        return self._unit(target.texts), self._unit(target.class_texts)

    def _unit(self, texts: Sequence[str]) -> Tensor:
        pooling, prefix = self.settings.pooling, self.settings.prefix
        return normalize(self.context.encoder.embed(texts, pooling=pooling, prefix=prefix))
