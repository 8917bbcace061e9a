"""What a service's HTTP response means: a reply, a refusal of one text, or a fault."""

import re
from typing import Any

from pydantic import AliasPath, BaseModel, Field, ValidationError

from zerog_bench.models.language.replies import Reply
from zerog_bench.system.secrets import redact

_REFUSED_TEXT = re.compile(
    r"content[_ ](?:filter|policy|management)|invalid_prompt|prohibited_content|moderation"
    r"|(?:input|prompt) was flagged|data_inspection_failed|content exists risk"
    r"|context[_ ](?:length|size|window)|(?:prompt|input)\b.{0,30} too long|maximum model length"
    r"|input token count|string_above_max_length|inputs`? (?:tokens|must have less)",
    re.IGNORECASE,
)
_ACCOUNT = re.compile(
    r"account|organi[sz]ation|api.key|suspended|banned|deactivated", re.IGNORECASE
)
_FILTERED = re.compile(r"filter|safety|prohibited|recitation|blocklist|spii|refusal|sensitive")
_BROKEN_OFF = re.compile(r"abort|error|cancel|timeout|insufficient")
_FINISHED = re.compile(r"stop|eos|end_turn|length|max_tokens|call|other")


class Fault(Exception):
    """A call that brought no reply. Its text goes on from "The service"."""

    def __init__(self, text: str, status: int = 0, *, may_pass: bool = False) -> None:
        super().__init__(text)
        self.status, self.may_pass = status, may_pass


class _Part(BaseModel):
    type: str
    text: str = ""


def _choice(*path: str) -> Any:
    return Field(None, validation_alias=AliasPath("choices", 0, *path))


class _Completion(BaseModel):
    """The parts of a chat completion that matter. A server may leave out any of them."""

    model: str | None = None
    content: str | list[_Part] | None = _choice("message", "content")
    ending: str | None = _choice("finish_reason")
    error: Any = None
    choice_error: Any = _choice("error")
    prompt_tokens: int | None = Field(None, validation_alias=AliasPath("usage", "prompt_tokens"))
    reply_tokens: int | None = Field(None, validation_alias=AliasPath("usage", "completion_tokens"))

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


def reply_in(status: int, body: str) -> Reply:
    """The reply that a response holds, which is empty for a refused text. Raises `Fault`."""
    if status >= 300:
        return _refusal(status, body)
    try:
        completion = _Completion.model_validate_json(body)
    except ValidationError:
        text = f"sent something that is not a chat completion: {_excerpt(body)}."
        raise Fault(text, status, may_pass=not body.lstrip().startswith("<")) from None
    if error := completion.error or completion.choice_error:
        code = str(error.get("code")) if isinstance(error, dict) else ""
        # OpenRouter has sent its 200 before the model fails, and puts the true status here.
        return _refusal(int(code) if re.fullmatch(r"[45]\d\d", code) else status, body)
    ending = (completion.ending or "").lower()
    is_filtered = bool(_FILTERED.search(ending))
    is_whole = is_filtered or completion.text.strip() or _FINISHED.search(ending)
    if _BROKEN_OFF.search(ending) or not is_whole:
        raise Fault(f"did not finish its reply: {_excerpt(body)}.", status, may_pass=True)
    return Reply(
        text="" if is_filtered else completion.text,
        is_cut="length" in ending or ending == "max_tokens",
        has_ending=bool(ending),
        refusal=ending if is_filtered else "",
        model=redact(completion.model or ""),
        prompt_tokens=completion.prompt_tokens,
        reply_tokens=completion.reply_tokens,
    )


def _refusal(status: int, body: str) -> Reply:
    """The empty reply for an error that concerns one text alone. Any other raises `Fault`."""
    # OpenRouter quotes the text as `flagged_input`, and a text may speak of accounts.
    is_about_text = "flagged_input" in body or (
        _REFUSED_TEXT.search(body) and not _ACCOUNT.search(body)
    )
    if status in (200, 400, 403, 413, 422) and is_about_text:
        return Reply(text="", refusal=_excerpt(body), model="", prompt_tokens=0, reply_tokens=0)
    text = f"answered {status}: {_excerpt(body)}."
    if "insufficient_quota" in body:
        raise Fault(text, 402)  # OpenAI says 429, as for a rate limit, but waiting does not help.
    raise Fault(text, status, may_pass=status in (200, 408, 409, 429) or status >= 500)


def _excerpt(body: str) -> str:
    return " ".join(redact(body).split())[:300] or "nothing"
