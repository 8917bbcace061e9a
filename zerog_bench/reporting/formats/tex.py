"""Plain text as pdflatex can set it with no package."""

import re
import textwrap
import unicodedata
from functools import cache, lru_cache

from zerog_bench.reporting.formats.printing import code_point, one_line

# Mathematics stands in for text symbols that need fonts beyond Computer Modern.
_MATH = dict(
    zip(
        "αβγδεζηθικλμµνξπρσςτυφχψωΓΔΘΛΞΠΣΥΦΨΩ±×†‡↑↓←→✓≤≥≈·∞$",
        """alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu mu nu xi pi rho
        sigma varsigma tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon
        Phi Psi Omega pm times dagger ddagger uparrow downarrow leftarrow rightarrow surd leq geq
        approx cdot infty mathdollar""".split(),  # noqa: SIM905
        strict=True,
    )
)
_SYMBOLS = {
    **{letter: rf"$\{name}$" for letter, name in _MATH.items()},
    **{letter: rf"\{letter}" for letter in "&%#_{}"},
    # After \\ or a rule, these would be read as its argument.
    **{letter: f"{{{letter}}}" for letter in "[]*"},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),  # noqa: RUF001
    **{
        letter: rf"\{name}{{}}"
        for letter, name in zip("ßæÆœŒøØłŁ\u0131", "ss ae AE oe OE o O l L i".split(), strict=True)  # noqa: SIM905
    },
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "–": r"\textendash{}",
    "—": r"\textemdash{}",
    "−": "$-$",
    "°": r"$^\circ$",
    "…": r"\dots{}",
    "\u2018": r"\textquoteleft{}",
    "’": r"\textquoteright{}",
    "“": r"\textquotedblleft{}",
    "”": r"\textquotedblright{}",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
_LONG_WORD = 24


@lru_cache(maxsize=4096)
def settable(text: str) -> str:
    """The text, with the code point of each letter that pdflatex has no font for."""
    letters = unicodedata.normalize("NFC", one_line(text))
    return "".join(letter if _command(letter) else code_point(letter) for letter in letters)


def escape(text: str) -> str:
    tex = "".join(map(_command, settable(text)))
    # Two hyphens, apostrophes or commas would merge into one other sign.
    return re.sub(r"([-',])(?=\1)", r"\1{}", tex)


def escape_prose(text: str) -> str:
    """The LaTeX of a paragraph, in which a word that is wider than a line may be broken."""
    words = (
        textwrap.wrap(word, _LONG_WORD // 2) if len(word) > _LONG_WORD else [word]
        for word in settable(text).split(" ")
    )
    return " ".join(r"\allowbreak{}".join(map(escape, pieces)) for pieces in words)


@cache
def _command(letter: str) -> str:
    """The LaTeX of a letter. It is empty for one that cannot be set."""
    if letter in _SYMBOLS or letter.isascii():
        return _SYMBOLS.get(letter, letter)
    base, *accents = list(unicodedata.normalize("NFD", letter))
    if not (base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS):
        return ""
    dotless = base == "i" and _ACCENTS[accents[0]] not in "dc"
    return "\\" + _ACCENTS[accents[0]] + "{" + (r"\i" if dotless else base) + "}"
