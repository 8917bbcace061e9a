"""Loads an encoder's files through sentence-transformers, and picks their back end."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.base.modules import Transformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding

from zerog_bench.errors import UsageError
from zerog_bench.models.encoder.backend import Backend, Facts, Pooling
from zerog_bench.models.encoder.model_files import EncoderFiles
from zerog_bench.models.encoder.network import Network
from zerog_bench.system.hardware import Hardware


def load(files: EncoderFiles, max_tokens: int, hardware: Hardware) -> Backend:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        modules = SentenceTransformer(
            str(files.folder),
            device=hardware.device,
            trust_remote_code=files.trust_remote_code,
            model_kwargs={"dtype": torch.float32},
        )
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # Each file format of a model fails in its own way.
        if "trust_remote_code" in str(error) and not files.trust_remote_code:
            raise UsageError(
                f"The encoder '{files.name}' runs Python code of its own. If you trust that code, "
                "add --set trust_remote_code=true."
            ) from error
        raise UsageError(f"The encoder '{files.name}' does not load: {error}") from error
    modules.eval().requires_grad_(False)
    max_tokens = min(max_tokens, modules.max_seq_length or max_tokens)
    first = modules[0]
    if isinstance(first, Transformer) and first.module_output_name == "token_embeddings":
        return Network(modules, files.name, max_tokens, hardware)
    return Pipeline(modules, max_tokens)


class Pipeline:
    """The back end for any other model, such as static embeddings. It has one pooling, in fp32."""

    def __init__(self, modules: Any, max_tokens: int) -> None:
        self._modules = modules
        if isinstance(modules[0], StaticEmbedding):
            modules.tokenizer.enable_truncation(max_tokens)
        else:
            modules.max_seq_length = max_tokens
        parameters = sum(weights.numel() for weights in modules.parameters())
        self.facts = Facts(
            parameters=parameters, max_tokens=max_tokens, blind_poolings=[], is_transformer=False
        )

    def embed(self, texts: Sequence[str], pooling: Pooling, prefix: str) -> torch.Tensor:
        vectors = self._modules.encode(
            list(texts) or [""], prompt=prefix or None, show_progress_bar=False
        )
        return torch.tensor(vectors[: len(texts)], device=self._modules.device)
