"""Citation keys and the .bib file."""

import re
from collections.abc import Iterable

_ENTRY_START = re.compile(r"^(?=\s*@[A-Za-z]+\s*\{)", re.MULTILINE)
_KEY = re.compile(r"@[A-Za-z]+\s*\{\s*([A-Za-z0-9:_.+/-]+)\s*,")


def citation_keys(citation: str | None) -> str:
    """The argument of `\\cite`. It is empty unless there is an entry whose key LaTeX can read."""
    return ",".join(_entries(citation))


def bibliography(citations: Iterable[str | None]) -> str:
    """Each key once, sorted. Of two entries with one key, the later is kept."""
    by_key = {key: text for citation in citations for key, text in _entries(citation).items()}
    return "\n".join(f"{by_key[key]}\n" for key in sorted(by_key))


def _entries(citation: str | None) -> dict[str, str]:
    texts = (text.strip() for text in _ENTRY_START.split(citation or ""))
    return {found[1]: text for text in texts if (found := _KEY.match(text))}
