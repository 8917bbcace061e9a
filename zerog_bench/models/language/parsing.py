"""Finds the class that a reply gives as its answer."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from zerog_bench.models.language.thoughts import without_thoughts
from zerog_bench.models.language.verdicts import SYMBOL, settled_class, symbol

NO_CLASS = -1

_IDIOMS = re.compile(r"(?i)\b(?:as an AI|of course)\b")
_QUOTED = re.compile(r"""(?s)(?:"[^"]*"|“[^”]*”|(?<!\w)['\u2018].*?['’](?!\w))(?P<key>:)?""")
_FINAL_ANSWER = re.compile(
    r"(?ism).*(?:\bfinal[ _]answer[*\"' ]*(?:is\b:?|:)|^[#* ]*final answer[* ]*$)"
)
_MARKED = re.compile(r"\*\*(.+?)\*\*|(?i:answer)[>:]([^<\n]+)|\\boxed\{(.+?)\}")
_SEPARATORS = re.compile(r"[\s_,*\\\u2010-\u2013-]+")
_NO_ARTICLE = r"(?!'| (?!(?:or|and|is|but|because)\b)[a-z])"
_LETTER = r"[^\W_\u2e80-\U0003ffff]"  # Chinese and Japanese put no spaces between words.


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("&", " and ")


def _plain(text: str) -> str:
    return _SEPARATORS.sub(" ", _normal(text)).strip()


def _bare(text: str) -> str:
    return text.strip(""" \n.*"'`""")


def _loose(text: str) -> str:
    """A spelling that is equal for `Non-fictions` and `nonfiction`."""
    letters = _plain(_bare(text)).replace(" ", "").lower()
    return letters.removesuffix("s") if len(letters) > 3 else letters


class ReplyParser:
    """Reads replies about some classes, each known by its name or label in any case."""

    def __init__(self, names: Sequence[str], labels: Sequence[str]) -> None:
        def classes_by(spell: Callable[[str], str]) -> dict[str, int]:
            """A name wins over a label. A spelling of two names, as of `A` and `A-`, is neither."""
            found: dict[str, int] = {}
            for texts in (labels, names):
                own: dict[str, int] = {}
                for position, text in enumerate(map(spell, texts)):
                    own[text] = NO_CLASS if text in own else position
                found |= own
            return {text: at for text, at in found.items() if text and at != NO_CLASS}

        self._whole = [(spell, classes_by(spell)) for spell in (_bare, _loose)]
        classes, named = classes_by(_plain), set(map(_plain, names))
        self._positions, patterns = [], []
        for text in sorted(classes, key=lambda text: (-len(text), text not in named)):
            if pattern := _pattern(text, text in named):
                before = f"(?<!{_LETTER})" if re.match(_LETTER, text[0]) else ""
                after = f"(?!{_LETTER})" if re.match(_LETTER, text[-1]) else ""
                patterns.append(before + pattern + after)
                self._positions.append(classes[text])
        self._mention = re.compile("|".join(patterns) or "(?!)")

    def class_in(self, reply: str, is_cut: bool = False) -> int:
        """The class's position, or `NO_CLASS`. `is_cut` is for a reply that ran out of tokens."""
        reply = without_thoughts(reply)
        if final := _FINAL_ANSWER.match(reply):
            reply = f"Answer: {reply[final.end() :].strip()}"
        if (whole := self._whole_class(reply)) != NO_CLASS:
            return whole
        prose = _MARKED.sub(self._if_whole_class, re.sub(SYMBOL, " ", reply))
        prose = self._mention.sub(self._as_symbol, _IDIOMS.sub(" ", _normal(prose)))
        settled = settled_class(_QUOTED.sub(_unless_title, prose), is_cut)
        return NO_CLASS if settled is None else settled

    def _whole_class(self, text: str) -> int:
        found = (classes[spell(text)] for spell, classes in self._whole if spell(text) in classes)
        return next(found, NO_CLASS)

    def _if_whole_class(self, marked: re.Match[str]) -> str:
        """What stands in bold or as the answer may be spelt as freely as a whole reply."""
        text = marked[marked.lastindex or 0]
        if (position := self._whole_class(text.strip())) == NO_CLASS:
            return marked[0]
        return symbol(position).join(marked[0].rsplit(text, 1))

    def _as_symbol(self, mention: re.Match[str]) -> str:
        return symbol(self._positions[(mention.lastindex or 0) - 1])


def _unless_title(quoted: re.Match[str]) -> str:
    """Quotes around nothing but classes hold an answer, and those before a colon a JSON key."""
    is_key = quoted["key"] and not re.search(SYMBOL, quoted[0])
    return quoted[0] if is_key or not re.search(r"\w", quoted[0]) else " … "


def _pattern(text: str, is_name: bool) -> str | None:
    """The pattern of a mention. None for a label like `3`, which counts only as the whole reply."""
    if not is_name and (len(text) == 1 or not any(map(str.isalpha, text))):
        return None
    if len(text) <= 2 and text.isascii() and text.isalpha():
        # The class `it` is not the word "it", nor is `A` the start of "A paper".
        return f"({text.upper()})" + (_NO_ARTICLE if text.upper() in ("A", "I") else "")
    return f"((?i:{_SEPARATORS.pattern.join(map(re.escape, text.split(' ')))}))"
