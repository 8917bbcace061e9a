"""Runs a loaded transformer: from texts to tokens, and from batches of tokens to vectors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Any, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from sentence_transformers.sentence_transformer.modules import Pooling as PoolingModule
from torch.nn.attention import SDPBackend, sdpa_kernel

from zerog_bench.errors import UsageError
from zerog_bench.models.encoder.backend import Facts, Pooling
from zerog_bench.models.encoder.batches import Tokens, by_length, distinct, map_on_cores, pad
from zerog_bench.models.encoder.first_token import first_token_only
from zerog_bench.models.kernels import Kernels
from zerog_bench.system.console import progress_bar
from zerog_bench.system.hardware import Hardware

_CPU_BATCH_TOKENS = 1024  # Its activations stay in the processor's cache.
_CUDA_BATCH_TOKENS = 16384
# Not cuDNN's, which builds a plan for each new shape, and batches come in hundreds of shapes.
_CUDA_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_MODES = {"first": "cls", "mean": "mean", "last": "lasttoken"}
_CHARACTERS_PER_TOKEN = 100  # Far above real text; it only keeps a giant text from stalling.
_TEXTS_AT_ONCE = 2048


class Network:
    """The back end for one transformer and its pooling. It is the only kind that can be tuned."""

    def __init__(self, modules: Any, name: str, max_tokens: int, hardware: Hardware) -> None:
        self._transformer, *own_heads = modules
        self.model: Any = self._transformer.auto_model
        # A saved adapter names its base model, and should not by a folder of this machine's cache.
        self.model.name_or_path = self.model.config.name_or_path = name
        self.hardware = hardware
        self.batch_tokens = _CUDA_BATCH_TOKENS if hardware.is_cuda else _CPU_BATCH_TOKENS

        tokenizer = modules.tokenizer
        if tokenizer.pad_token is None:  # Many decoders have none, and the mask hides any.
            tokenizer.pad_token = tokenizer.eos_token or tokenizer.convert_ids_to_tokens(0)
        self._pad_id = tokenizer.pad_token_id
        self._transformer.unpad_inputs = False  # `pad` makes the batches.
        width = self._transformer.get_embedding_dimension()
        self._heads = {name: [PoolingModule(width, mode)] for name, mode in _MODES.items()}
        self._heads["model"] = own_heads
        self._own_prompt = modules.prompts.get(modules.default_prompt_name) or ""
        self._own_width = modules.truncate_dim

        # RoBERTa and MPNet number their positions from just after the padding index.
        padding = getattr(getattr(self.model, "embeddings", None), "padding_idx", -1)
        positions = getattr(self.model.config, "max_position_embeddings", max_tokens)
        self.max_tokens = min(max_tokens, positions - padding - 1)

    @cached_property
    def facts(self) -> Facts:
        def is_blind(pooling: Pooling) -> bool:
            one, other = self.embed(["a cat sat", "a dog ran far from its home"], pooling)
            return bool((one - other).norm() <= 1e-5 * one.norm())

        return Facts(
            parameters=sum(weights.numel() for weights in self.model.parameters()),
            max_tokens=self.max_tokens,
            blind_poolings=list(filter(is_blind, get_args(Pooling))),
        )

    def tokenise(self, texts: Sequence[str], pooling: Pooling, prefix: str) -> list[Tokens]:
        prompt = self._prompt(pooling, prefix)
        if prompt and len(self._tokens([""], prompt)[0]) >= self.max_tokens:
            raise UsageError(
                f"The prefix '{prompt}' takes all {self.max_tokens} tokens, so no text would be "
                "read. Shorten it, or raise max_tokens."
            )
        tokens = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            tokens += self._tokens(texts[start : start + _TEXTS_AT_ONCE], prompt)
        return tokens

    def one_pass(self, pooling: Pooling, prefix: str) -> Callable[[Sequence[Tokens]], torch.Tensor]:
        """A function from a batch to texts × width, which serves until a weight changes."""
        kernels, hardware = Kernels(self.hardware), self.hardware
        kind, is_bf16 = torch.device(hardware.device).type, hardware.precision == "bf16"
        example = self._transformer.preprocess(["a"], prompt=self._prompt(pooling, prefix))
        shared = {key: example[key] for key in ("modality", "prompt_length") if key in example}

        def encode(tokens: Sequence[Tokens]) -> torch.Tensor:
            with (
                torch.autocast(kind, torch.bfloat16, enabled=is_bf16, cache_enabled=False),
                sdpa_kernel(_CUDA_ATTENTION) if hardware.is_cuda else nullcontext(),
                kernels,
            ):
                features = self._transformer(pad(tokens, self._pad_id, hardware.device) | shared)
            features["token_embeddings"] = features["token_embeddings"].float()
            for head in self._heads[pooling]:
                features = head(features)
            vectors: torch.Tensor = features["sentence_embedding"]
            return vectors[:, : self._own_width] if pooling == "model" else vectors

        return encode

    def map_batches(
        self, pooling: Pooling, function: Callable[[Any], Any], batches: Iterable[Any]
    ) -> Iterator[Any]:
        """A `map` for a function that runs the model on one batch."""
        each = map if self.hardware.is_cuda else map_on_cores
        with first_token_only(self.model) if pooling == "first" else nullcontext():
            yield from each(function, batches)

    def embed(self, texts: Sequence[str], pooling: Pooling, prefix: str = "") -> torch.Tensor:
        """texts × width, in fp32. Each distinct text is encoded once."""
        unique, inverse = distinct(texts)
        tokens = self.tokenise(unique or [""], pooling, prefix)
        encode_batch = self.one_pass(pooling, prefix)

        @torch.no_grad()
        def encode(positions: NDArray[np.int64]) -> torch.Tensor:
            return encode_batch([tokens[position] for position in positions])

        batches, vectors = list(by_length(tokens, self.batch_tokens)), None
        with progress_bar("encoding", len(batches)) as advance:
            for number, states in enumerate(self.map_batches(pooling, encode, batches)):
                if vectors is None:
                    vectors = states.new_empty(len(tokens), states.shape[1])
                vectors[torch.from_numpy(batches[number])] = states
                advance(1)
        assert vectors is not None
        return vectors if len(tokens) == len(texts) else vectors[inverse]

    def _prompt(self, pooling: Pooling, prefix: str) -> str:
        return prefix or (self._own_prompt if pooling == "model" else "")

    def _tokens(self, texts: Sequence[str], prompt: str) -> list[Tokens]:
        """Each text's tokens. sentence-transformers knows the model's own way to add a prompt."""
        unpadded = {
            "common": {"return_tensors": None},
            "text": {"padding": False, "truncation": True, "max_length": self.max_tokens},
        }
        characters = self.max_tokens * _CHARACTERS_PER_TOKEN
        # A bare string could be taken for the address of an image.
        items = [{"text": text.strip()[:characters]} for text in texts]
        encoded = self._transformer.preprocess(items, prompt=prompt, processing_kwargs=unpadded)
        # A tokenizer that adds no marks of its own gives an empty text no token.
        return [np.array(ids or [0], dtype=np.int32) for ids in encoded["input_ids"]]
