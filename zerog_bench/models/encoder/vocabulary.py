"""What an encoder can read of a text. Only its tokenizer is loaded."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from zerog_bench.models.encoder.model_files import EncoderFiles

_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 128, 200
_WORD = re.compile(r"\S*?[^\W\d_]\S*")


class Vocabulary:
    """A tokenizer, asked which words it knows."""

    def __init__(self, tokenizer: Any) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        self._tokenizer = tokenizer
        # Of the special tokens, only the unknown one comes from a text.
        self._unknown = {n for n, t in tokenizer.get_added_tokens_decoder().items() if t.special}

    def tokens(self, text: str) -> tuple[int, ...]:
        return tuple(self._encoded(text).ids)

    def unknown_share(self, texts: Sequence[str]) -> float:
        """The share of unknown characters in a sample of the texts. One token may be a sentence."""
        written = list(filter(None, texts))
        unknown = total = 0
        for text in written[:: len(written) // _SAMPLE_TEXTS + 1]:
            encoded = self._encoded(text[:_SAMPLE_CHARACTERS])
            for token, (start, end) in zip(encoded.ids, encoded.offsets, strict=True):
                total += end - start
                unknown += (end - start) * (token in self._unknown)
        return unknown / max(total, 1)

    def is_unknown(self, text: str) -> bool:
        """Whether the text has an unknown token, and no known one with a letter."""
        return not self._knows_a_word(text) and not self._unknown.isdisjoint(self.tokens(text))

    def unknown_texts(self, texts: Sequence[str]) -> set[str]:
        # The first word settles nearly every text, and many texts share theirs.
        knows = cache(self._knows_a_word)
        doubtful = {
            text for text in texts if not ((word := _WORD.search(text, 0, 300)) and knows(word[0]))
        }
        return set(filter(self.is_unknown, doubtful))

    def _knows_a_word(self, text: str) -> bool:
        encoded = self._encoded(text)
        return any(
            token not in self._unknown and any(map(str.isalpha, text[start:end]))
            for token, (start, end) in zip(encoded.ids, encoded.offsets, strict=True)
        )

    def _encoded(self, text: str) -> Any:
        return self._tokenizer.encode(text, add_special_tokens=False)


@cache
def vocabulary_of(files: EncoderFiles) -> Vocabulary | None:
    """An encoder's vocabulary. None if its tokenizer does not load, which the encoder reports."""
    try:
        if (file := files.folder / "tokenizer.json").exists():
            from tokenizers import Tokenizer

            return Vocabulary(Tokenizer.from_file(str(file)))
        from transformers import AutoTokenizer  # This takes seconds, since it imports PyTorch.

        loaded = AutoTokenizer.from_pretrained(files.folder, trust_remote_code=False)
        return Vocabulary(loaded.backend_tokenizer)
    except Exception:
        return None
