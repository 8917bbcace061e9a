"""The account of what a method asked a language model."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from pydantic import BaseModel

from zerog_bench.models.language.replies import Reply


class LanguageModelUse(BaseModel, frozen=True):
    """What the result needed of a language model, whether it was asked now or cached."""

    model: str
    calls: int
    prompt_tokens: int | None
    """None, like `reply_tokens`, where the service or the recording does not say."""
    reply_tokens: int | None
    abstentions: int
    """The replies that settled on no class."""
    served_by: str | None = None
    """The model that the replies name, which may not be the name that was asked for."""


@dataclass
class Usage:
    """The distinct questions of a phase, whether the service or the cache answered them."""

    replies: dict[Hashable, Reply] = field(default_factory=dict)
    abstentions: set[Hashable] = field(default_factory=set)
    unrecorded: set[int] = field(default_factory=set)
    """Nodes that were asked about, and have no recorded reply."""

    def __or__(self, other: "Usage") -> "Usage":
        return Usage(*(own | vars(other)[name] for name, own in vars(self).items()))

    def summary(self, model: str) -> LanguageModelUse:
        def total(name: str) -> int | None:
            counts = [getattr(reply, name) for reply in self.replies.values()]
            return None if None in counts else sum(counts)

        models = {reply.model for reply in self.replies.values() if reply.model}
        return LanguageModelUse(
            model=model,
            calls=len(self.replies),
            prompt_tokens=total("prompt_tokens"),
            reply_tokens=total("reply_tokens"),
            abstentions=len(self.abstentions),
            served_by=", ".join(sorted(models)) or None,
        )

    def notes(self, model: str) -> list[str]:
        """What a reader of the tables must know about a live service's replies."""
        replies, served_by = self.replies.values(), self.summary(model).served_by
        notes = []
        if served_by not in (None, model):
            notes.append(f"The service answered with {served_by}.")
        if any(reply.model is None for reply in replies):
            notes.append("Some replies are from version 0.2's cache, which did not note the model.")
        if any(reply.without_temperature for reply in replies):
            notes.append("The model refused the temperature 0, and sampled at its own.")
        if any(reply.refusal for reply in replies):
            notes.append("The service refused some texts, which count as abstentions.")
        if any(reply.is_cut for reply in replies):
            notes.append("Some replies ran out of tokens.")
        return notes
