"""The settings by which a method declares that it asks a language model, and names one."""

from typing import Any, ClassVar
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from zerog_bench.plugins.specs import Settings

RECORDED = "recorded:"


class LanguageModelSettings(Settings):
    """The base of the settings of a method that uses `context.language_model`."""

    model: str | None = Field(
        None, description="The model's name at the service, or `recorded:NAME` for a replay"
    )
    url: str | None = Field(None, description="The service's address, which usually ends in `/v1`")
    temperature: float | None = Field(0, ge=0, description="With `none`, it is not sent")
    request: dict[str, Any] = Field(
        {}, description="More fields for each request, such as `max_completion_tokens`"
    )
    system_role: bool = Field(
        True, description="With `false`, the instructions and the text are one user message"
    )

    live_settings: ClassVar[tuple[str, ...]] = ("url", "temperature", "request", "system_role")
    """Those that shape a call. Recorded replies cannot follow them, so a change is refused."""

    def most_calls(self, nodes: int, classes: int) -> int | None:
        """The most calls for so many wanted nodes and classes, for `--dry-run`. None if unknown."""
        return None

    @field_validator("request")
    @classmethod
    def _only_options(cls, request: dict[str, Any]) -> dict[str, Any]:
        if taken := request.keys() & {"model", "messages", "stream", "temperature"}:
            raise ValueError(f"{min(taken)} cannot be set there")
        return request

    @field_validator("url")
    @classmethod
    def _base_url(cls, url: str | None) -> str | None:
        if not url:
            return None
        parts = urlsplit(url := url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("give an address such as http://localhost:8000/v1")
        if "@" in parts.netloc or parts.query:
            raise ValueError(
                "records keep the address, so it may hold no password or query. Put the key in "
                "the environment variable LLM_API_KEY"
            )
        return url.rstrip("/").removesuffix("/chat/completions")
