"""Loads an encoder's files through sentence-transformers."""

import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.base.modules import Transformer

from zerog_bench.errors import UsageError
from zerog_bench.models.encoder.model_files import EncoderFiles
from zerog_bench.models.encoder.network import Network
from zerog_bench.models.encoder.pipeline import Pipeline
from zerog_bench.system.hardware import Hardware


def load(files: EncoderFiles, max_tokens: int, hardware: Hardware) -> Network | Pipeline:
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
    first = modules[0]
    if isinstance(first, Transformer) and first.module_output_name == "token_embeddings":
        return Network(modules, files.name, max_tokens, hardware)
    return Pipeline(modules, max_tokens)
