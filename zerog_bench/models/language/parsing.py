"""Finds the class that a reply names first."""

import re
from collections.abc import Sequence

NO_CLASS = -1

_THOUGHTS = re.compile(r"(?s)\A.*</think>|<think>.*")
_QUOTED = re.compile(r"""(?s)"[^"]*"|“[^”]*”|(?<!\w)['\u2018].*?['\u2019](?!\w)""")
_SEPARATORS = re.compile(r"[\s_,*\\\u2010-\u2013-]+")
_LETTER = r"[^\W\u2e80-\U0003ffff]"  # Chinese and Japanese put no spaces between words.


def _plain(text: str) -> str:
    return _SEPARATORS.sub(" ", text.replace("&", " and ")).strip()


class ReplyParser:
    """A class goes by its name or its label, in any case, and with any separator between words."""

    def __init__(self, names: Sequence[str], labels: Sequence[str]) -> None:
        # Where one class's label is another's name, the name wins.
        spellings = [(_plain(text), at) for own in (labels, names) for at, text in enumerate(own)]
        self._classes = {text.lower(): at for text, at in spellings if text}
        named = {_plain(name).lower() for name in names}
        self._positions, patterns = [], []
        for text in sorted(self._classes, key=len, reverse=True):
            if text in named or (len(text) > 2 and any(map(str.isalpha, text))):
                pattern = f"(?i:{re.escape(text)})"
            elif len(text) == 2 and text.isalpha():
                pattern = re.escape(text.upper())  # The label `it` is not the word "it".
            else:
                continue  # A label such as `a` or `3` counts only as the whole reply.
            before, after = (bool(re.match(_LETTER, end)) for end in (text[0], text[-1]))
            patterns.append(f"(?<!{_LETTER})" * before + f"({pattern})" + f"(?!{_LETTER})" * after)
            self._positions.append(self._classes[text])
        self._mention = re.compile("|".join(patterns) or "(?!)")

    def class_in(self, reply: str) -> int:
        """The class's position, or `NO_CLASS`. Quoted titles and a model's thoughts are skipped."""
        text = _plain(_THOUGHTS.sub("", reply))
        if (whole := text.lower().strip(""" ."'`""")) in self._classes:
            return self._classes[whole]
        found = self._mention.search(_QUOTED.sub(self._unless_title, text))
        return self._positions[found.lastindex - 1] if found and found.lastindex else NO_CLASS

    def _unless_title(self, quoted: re.Match[str]) -> str:
        """Quotes around nothing but classes hold an answer."""
        return " " if re.search(r"\w", self._mention.sub("", quoted[0])) else quoted[0]
