"""Finds the class that a reply names first."""

import re
import unicodedata
from collections.abc import Callable, Sequence

NO_CLASS = -1

_END_OF_THOUGHTS = r"</think(?:ing)?>|\[/THINK\]|<\|channel\|>final"
_THOUGHTS = re.compile(rf"(?s)\A.*(?:{_END_OF_THOUGHTS})|(?:<think(?:ing)?>|\[THINK\]).*")
_IDIOMS = re.compile(r"(?i)\b(?:as an AI|of course)\b")
_QUOTED = re.compile(r"""(?s)"[^"]*"|“[^”]*”|(?<!\w)['\u2018].*?['’](?!\w)""")
_BOLD = re.compile(r"\*\*(.+?)\*\*")
_FINISHED_SENTENCES = re.compile(r"(?s).*(?:[.!?]\s|[\n。])|")
_SEPARATORS = re.compile(r"[\s_,*\\\u2010-\u2013-]+")
_LETTER = r"[^\W\u2e80-\U0003ffff]"  # Chinese and Japanese put no spaces between words.


def _plain(text: str) -> str:
    return _SEPARATORS.sub(" ", unicodedata.normalize("NFC", text).replace("&", " and ")).strip()


def _bare(text: str) -> str:
    return text.strip(""" \n.*"'`""")


def _loose(text: str) -> str:
    """Equal for `Non-fictions` and `nonfiction`."""
    letters = _plain(_bare(text)).replace(" ", "").lower()
    return letters.removesuffix("s") if len(letters) > 3 else letters


class ReplyParser:
    """A class goes by its name or its label, in any case, and with any separator between words."""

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
                before, after = (bool(re.match(_LETTER, end)) for end in (text[0], text[-1]))
                patterns.append(f"(?<!{_LETTER})" * before + pattern + f"(?!{_LETTER})" * after)
                self._positions.append(classes[text])
        self._mention = re.compile("|".join(patterns) or "(?!)")

    def class_in(self, reply: str, is_cut: bool = False) -> int:
        """The class's position, or `NO_CLASS`. `is_cut` is for a reply that ran out of tokens."""
        reply = _THOUGHTS.sub("", reply).strip()
        for parts in ([reply], _BOLD.findall(reply)):
            if len(named := set(map(self._whole_class, parts)) - {NO_CLASS}) == 1:
                return named.pop()
        if is_cut and not self._mention.match(_plain(reply)):
            # It may have broken off while it went through the classes, or repeated the text.
            named = set(self._mentions(_FINISHED_SENTENCES.findall(reply)[0]))
            return named.pop() if len(named) == 1 else NO_CLASS
        return next(iter(self._mentions(reply)), NO_CLASS)

    def _whole_class(self, text: str) -> int:
        found = (classes[spell(text)] for spell, classes in self._whole if spell(text) in classes)
        return next(found, NO_CLASS)

    def _mentions(self, text: str) -> list[int]:
        prose = _QUOTED.sub(self._unless_title, _IDIOMS.sub(" ", _plain(text)))
        return [self._positions[(one.lastindex or 0) - 1] for one in self._mention.finditer(prose)]

    def _unless_title(self, quoted: re.Match[str]) -> str:
        """Quotes around nothing but classes hold an answer."""
        return " " if re.search(r"\w", self._mention.sub("", quoted[0])) else quoted[0]


def _pattern(text: str, is_name: bool) -> str | None:
    """None for a label such as `a` or `3`, which counts only as the whole reply."""
    if not is_name and (len(text) == 1 or not any(map(str.isalpha, text))):
        return None
    if len(text) <= 2 and text.isascii() and text.isalpha():
        # The class `it` is not the word "it", nor is `A` the start of "A paper".
        return f"({text.upper()})" + "(?! [a-z])" * (text.upper() in ("A", "I"))
    return f"((?i:{re.escape(text)}))"
