"""A language model's reply, as the cache stores it."""

from pydantic import BaseModel


class Reply(BaseModel):
    """What a language model answered to one question, and what that cost."""

    text: str
    is_cut: bool = False
    """It ran out of tokens."""
    has_ending: bool = True
    """False where the service did not say how it ended, so that it may have broken off."""
    refusal: str = ""
    """What the service said, if it refused this text."""
    model: str | None = None
    """As the service named it. None in a recording, and in a reply that version 0.2 cached."""
    without_temperature: bool = False
    """The model refused the temperature 0, and was asked with none."""
    prompt_tokens: int | None = None
    reply_tokens: int | None = None
    seconds: float = 0
    """The call's time, divided by the number of calls that ran at once."""
