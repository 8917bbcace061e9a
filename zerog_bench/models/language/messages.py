"""The messages of one question: a method's instructions, and then the data to apply them to."""

import json
import re
from dataclasses import dataclass

# A server would read `<|im_end|>` or `[INST]` in a text as the end of the message.
_CONTROL_TOKEN = re.compile(r"<(?=[^\s<>]{1,60}>)|\[(?=/?[A-Z_]+\])")


def as_data(value: object) -> str:
    """JSON, in which no text can end its own quotes or pass for a model's control token."""
    text = json.dumps(value, ensure_ascii=False)
    return _CONTROL_TOKEN.sub(lambda start: f"\\u{ord(start[0]):04x}", text)


@dataclass(frozen=True)
class Question:
    """A method's instructions, and one item as JSON."""

    instructions: str
    data: str

    def messages(self, system_role: bool) -> list[dict[str, str]]:
        if not system_role:
            return [{"role": "user", "content": f"{self.instructions}\n\n{self.data}"}]
        return [
            {"role": "system", "content": self.instructions},
            {"role": "user", "content": self.data},
        ]
