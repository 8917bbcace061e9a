"""Removes the thoughts that a reasoning model writes into its reply."""

import re

_NAME = (
    r"(?:\w+[:_-])?"
    r"(?:think(?:ing)?|thoughts?|reason(?:ing)?|analysis|reflection|rationale|monologue"
    r"|scratch(?:pad)?)(?:[_-]\w+)?"
)
_OPENING = "|".join(
    [
        rf"[<◁]\|?\s*(?!end_)(?:begin_of_)?{_NAME}(?:\s[^<>]*)?\|?[>▷]",
        r"\[(?:think|thinking|thought)\]",
        r"<\|channel\|?>\s*(?:analysis|thought)",  # gpt-oss and Gemma
        r"\Aanalysis(?=(?-i:[A-Z]))",  # gpt-oss, where a server drops its control tokens
        r"<unused94>",  # MedGemma
        r"\AThinking\.\.\.\n",  # Ollama
    ]
)
_CLOSING = "|".join(
    [
        rf"[<◁\[]\|?(?:/|end_(?:of_)?)\s*{_NAME}\s*\|?[>▷\]]",
        r"<\|channel\|>\s*final|<channel\|>|assistantfinal|<unused95>|\.\.\.done thinking\.",
    ]
)
_MARK = re.compile(rf"(?P<closing>{_CLOSING})|{_OPENING}", re.IGNORECASE)
_FENCED = re.compile(rf"```{_NAME}\n.*?(?:```|\Z)", re.IGNORECASE | re.DOTALL)
_CONTROL_TOKEN = re.compile(r"<\|start\|>assistant|<\|\w+\|>")


def without_thoughts(reply: str) -> str:
    """The rest of a reply. Thoughts that are never closed run to its end."""
    reply = _FENCED.sub("\n", reply)
    kept: list[str] = []
    opened: list[str] = []
    start = 0
    for mark in _MARK.finditer(reply):
        if not opened:
            kept.append(reply[start : mark.start()])
        if not mark["closing"]:
            # A tag within the thoughts may be another, but the same one again is only quoted.
            opened = list(dict.fromkeys([*opened, mark[0]]))
        elif opened:
            opened.pop()
        else:
            kept = []  # The chat template has opened these thoughts, before the reply.
        start = mark.end()
    if not opened:
        kept.append(reply[start:])
    return _CONTROL_TOKEN.sub("", "\n\n".join(kept)).strip()
