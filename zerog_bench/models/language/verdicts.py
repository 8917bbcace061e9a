"""Tells the class that English prose settles on from those that it only weighs or rejects.

In the text that this module reads, each mention of a class has become one `symbol`. So a class
may be called "Not spam" or "Category theory" without being taken for a part of the sentence.
"""

import re
from enum import IntEnum

_FIRST_SYMBOL = 0xF0000  # Unicode leaves these to private use.
SYMBOL = "[\U000f0000-\U0010ffff]"
_CONTEXT = 200  # The characters on either side of a mention that can bear on it.


class _Weight(IntEnum):
    REJECTED = 0  # It is not A.
    MENTIONED = 1  # It could be A.
    SUGGESTED = 2  # It belongs to A.
    ALONE = 3  # A.
    STATED = 4  # The best class is A.
    ANSWERED = 5  # Answer: A


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


# Classes that are named in one breath, as in "A, B or C" or in a list, share one weight.
_ITEM = rf"{SYMBOL}(?: ?\({SYMBOL}\))?"
_LISTED = rf"(?: ?, ?| ?\n(?:[-•] ?|\d+[.)] )?){_ITEM}(?! (?!or\b|and\b|nor\b)\w)"
_JOINED = (
    rf"(?: ?(?:,? (?:and/or|n?or|vs\.?|versus)|,? and(?! {SYMBOL} is)|[/+|]),? ?"
    rf"(?:(?:maybe|perhaps|possibly|alternatively,?|an?) )?{_ITEM})"
)
_GROUP = _cue(rf"{_ITEM}(?:{_LISTED})*{_JOINED}*")
_SENTENCE_END = _cue(r"[.!?;](?=\s|$)|[\n。]")

# Parts of the cues below. `_THEN` is what may stand between a cue and its class.
_SURELY = r"(?:most|more|very|best|\w+ly|still|just|indeed|therefore|thus)"
_IS = rf"(?:\bis|\bare|['’]s|\b(?:would|should|must|will|to)(?: {_SURELY})* be)"
_CLASS = r"(?:class(?:ification)?|categor(?:y|ies)|label|choice|fit|match|prediction|guess)"
_ANSWER = r"(?:answer|verdict|conclusion|decision|output|final)"
_IN_SUM = r"(?:so|therefore|thus|hence|overall|ultimately|on balance|in (?:conclusion|the end))"
_THEN = rf"(?:[ :,]+(?:{_SURELY}|an?|the|{_CLASS}|field|of))*[ :(\[{{]*$"
_BELONGS = r"(?:belongs?(?: to| in)?|falls?(?: under| into| in)|fits?(?: into| in| under)?)"

# A cue before a mention ends in `$`, and is sought in its sentence. One after it is matched there.
_REJECTED_BEFORE = _cue(
    r"(?:(?:\bnot|n['’]t|\bcannot|\bnever|\bneither)(?: (?:think|believe|say)(?: \w+){0,2} is)?"
    r"(?: (?!(?:only|just|doubt|sure|but|except|than|so|because|and|is)\b)[\w'’]+){0,5}"
    r"|(?:(?<!other )\bthan|\binstead of|\bunlike|\bas opposed to|\bnothing to do with"
    r"|\bunrelated to|\bunlikely(?: to be)?|\brul\w+ out|\bexclud\w+|\breject\w*)(?: \w+)?"
    r"|\b(?:no|nor|over|less|anything but|without(?: any)?)) $|\bnon-$"
)
_REJECTED_AFTER = _cue(
    rf"(?: {_CLASS})?(?:[?:] no(?:pe|t)?\b| (?:is|are|does|do|would|can|seems?) ?(?:\w+ly )?"
    r"(?:(?:not|n?['’]t)(?! only| just)|wrong|incorrect|unlikely|less|(?:be )?(?:ruled out|excl)))"
)
_LESSER_THAN = _cue(r"\b(?:less|worse)(?: \S+){0,3} than $")
_HEDGE = _cue(
    r"\b(?:could|might|may|maybe|perhaps|possibly|(?<!most )possible|also|an?other|alternative\w*"
    r"|second(?! thought)|secondary|next|runner|first|initial\w*|tempt\w+|least|wrong|incorrect"
    r"|if|whether|although|though|while|which(?! is)|neighbou?r\w*"
    rf"|(?:related|similar|sister|parent) {_CLASS})\b"
    r"(?:(?!\b(?:but|so)\b)[^,])*$"
)
_COUNTERFACTUAL = _cue(
    r"\b(?:if(?! (?:I|we|one) (?:ha(?:d|ve) to|must)| forced)|otherwise|unless|without)\b"
    r"(?:(?!\b(?:but|so)\b).)*(?:\bwould|['’]d)\b(?:(?!\b(?:but|so)\b).)*$"
)
_BEFORE = {
    _Weight.ANSWERED: _cue(
        rf"(?:\b{_ANSWER}(?: \w+){{0,4}} ?{_IS}|\b{_ANSWER} ?[:=>–—-]|\\boxed){_THEN}"
    ),
    _Weight.STATED: _cue(
        rf"(?:\b{_CLASS}\b(?:(?!\b(?:because|since|as|and)\b)[^,:])*{_IS}"
        rf"|(?<![a-z]){_CLASS}(?:_name)? ?[:=>]"
        r"|\b(?:I|we)(?:['’]\w+| \w+){0,2} (?:choose|pick|select|say|think|conclude|prefer)"
        r"|\b(?:real|actual) (?:subject|topic|focus) is|\b(?:really|actually) about|\bmost likely:"
        r"|\b(?:go(?:ing)? (?:with|for)|settled? on|opt for|lean towards?)"
        r"|\b(?:classif(?:y|ied)|categori[sz]ed?|label(?:l?ed)?|filed?|assign(?:ed)?|put|placed?)"
        r"(?: it| this)?(?:(?: the)? (?:text|paper|node))? (?:as|under|to|in)"
        rf"|\b{_IN_SUM}[,:]?(?: \w+){{1,3}} ?(?:{_IS}|{_BELONGS})){_THEN}"
    ),
    _Weight.SUGGESTED: _cue(
        rf"(?:\b(?:it|this|that|text|paper|topic|focus|contribution) ?{_IS}(?: in)?|\b{_BELONGS}"
        rf"|\b(?:mainly|primarily|mostly|chiefly) about){_THEN}"
    ),
}
_STATED_AFTER = _cue(
    rf"(?: {_CLASS})? (?:(?:is|seems|appears|would be)(?: to be| \w+ly)? (?:(?:the|my|a) )?"
    r"(?:best|better|closest|closer|correct|right|final|answer|(?:main|primary) (?:topic|class)"
    r"|(?:most|more) (?:likely|probable|fitting|suitable|appropriate|relevant))"
    r"|(?:fits|matches|suits)(?: \w+){0,2} (?:best|better)|wins|it is)\b"
)
_LEAD_IN = _cue(rf"(?:.*(?:\b{_IN_SUM}\b|[-=]>|→))?[\W\d]*")
_REASON = _cue(r" ?(?:[,:(–—-]|(?:because|since|as)\b)")
_UP_TO_NO_ANSWER = _cue(
    r"(?s)\A.*\b(?:answer|class|category)(?: is|:) (?:none|unknown|unclear|n/a)\b"
)
_SECOND_THOUGHT = _cue(
    r"(?:^|[.!?,\n—] ?|\bbut )(?:actually|wait|correction|on (?:second thoughts?|reflection)"
    r"|I mean|scratch that|no(?=,))\b"
)


def symbol(position: int) -> str:
    return chr(_FIRST_SYMBOL + position)


def settled_class(text: str, is_cut: bool) -> int | None:
    """The position of the class that the text settles on, if it does.

    A text that is cut may have been going through the classes, so there a mention is too little.
    """
    bold = {found for part in re.findall(r"\*\*(.+?)\*\*", text) for found in _classes(part)}
    text = re.sub(r"""[*`"“”#]|(?<!\w)['\u2018’_]+|['’_](?!\w)|\\text(?:bf)?""", "", text)
    text = re.sub(r" ?\n ?", "\n", re.sub(r"[^\S\n]+", " ", re.sub(r":\s+", ": ", text)))
    text = _UP_TO_NO_ANSWER.sub("", text)
    corrected = max((cue.end() for cue in _SECOND_THOUGHT.finditer(text)), default=0)
    weighed: dict[_Weight, list[set[int]]] = {}
    for group in _GROUP.finditer(text):
        classes, is_correction = _classes(group[0]), 0 < corrected <= group.start()
        start = max(group.start() - _CONTEXT, corrected if is_correction else 0)
        before = _SENTENCE_END.split(text[start : group.start()])[-1]
        weight = _weight(before, text[group.end() : group.end() + _CONTEXT], classes == bold)
        if len(classes) > 1 and _Weight.MENTIONED < weight < _Weight.STATED:
            weight = _Weight.MENTIONED
        if weight is _Weight.REJECTED:
            if is_correction:
                weighed = {w: own for w, own in weighed.items() if own[-1] != classes}
            continue
        if is_correction and weight > _Weight.MENTIONED:
            weighed, corrected = {}, 0
        weighed.setdefault(weight, []).append(classes)
    top = max(weighed, default=_Weight.REJECTED)
    if top < (_Weight.SUGGESTED if is_cut else _Weight.MENTIONED):
        return None
    # Of two plain statements the later holds. Weaker claims must agree.
    classes = weighed[top][-1] if top >= _Weight.STATED else set().union(*weighed[top])
    return classes.pop() if len(classes) == 1 else None


def _classes(text: str) -> set[int]:
    return {ord(found) - _FIRST_SYMBOL for found in re.findall(SYMBOL, text)}


def _weight(before: str, after: str, is_bold: bool) -> _Weight:
    """The weight of a mention, from its sentence so far and the text that follows."""
    if _LESSER_THAN.search(before):
        return _Weight.SUGGESTED
    if _REJECTED_BEFORE.search(before) or _REJECTED_AFTER.match(after):
        return _Weight.REJECTED
    if _COUNTERFACTUAL.search(before):
        return _Weight.MENTIONED
    if not (_HEDGE.search(before) or after.startswith("?")):
        found = [weight for weight, cue in _BEFORE.items() if cue.search(before)]
        if _STATED_AFTER.match(after):
            found.append(_Weight.STATED)
        if _LEAD_IN.fullmatch(before):
            if not re.search(r"\w", _SENTENCE_END.split(after)[0]):
                found.append(_Weight.ALONE)
            elif _REASON.match(after):
                found.append(_Weight.SUGGESTED)
        if found:
            return max(found)
    return _Weight.SUGGESTED if is_bold else _Weight.MENTIONED
