"""Short signs by which the same message is known in two records of it."""

import re
from hashlib import blake2b
from typing import Any

from misstep.dialects.events import CALL, CONTEXT, RESULT, TEXT, USER, Item
from misstep.dialects.payloads.arguments import written_arguments
from misstep.model import jsontext

_PERSONA_CHARS = 120
_DIGITS = re.compile("[0-9]+")


def digest(*parts: object) -> int:
    """A signed 64-bit hash that is the same in every process."""
    data = "\x1f".join(map(str, parts)).encode(errors="replace")
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


def hex_digest(*parts: object) -> str:
    return f"{digest(*parts) % 2**64:016x}"


def args_mark(args: Any) -> str | None:
    args = written_arguments(args)
    return jsontext.dumps(args, sort_keys=True) if type(args) is dict else args


def text_mark(text: str | None) -> str:
    return text.strip() if text else ""


def item_mark(item: Item) -> str:
    return f"{item.tool}({args_mark(item.args)})" if item.kind is CALL else text_mark(item.text)


def last_from_agent(items: list[Item]) -> int:
    """The index of the last text or call of the agent's; -1 if there is none."""
    for index in range(len(items) - 1, -1, -1):
        kind = items[index].kind
        if kind is TEXT or kind is CALL:
            return index
    return -1


def last_said(items: list[Item], before: int | None = None) -> str:
    """The user's last message."""
    for index in range((len(items) if before is None else before) - 1, -1, -1):
        if items[index].kind is USER:
            return text_mark(items[index].text)
    return ""


def last_word(items: list[Item] | None) -> str | None:
    """The mark of the agent's last text or call."""
    index = last_from_agent(items) if items else -1
    return (item_mark(items[index]) or None) if items and index >= 0 else None


def persona(inputs: list[Item] | None) -> str:
    """How the system prompt opens, without the digits of a date or time: tells one agent from another."""
    if not inputs or inputs[0].kind is not CONTEXT or inputs[0].stands_for:
        return ""
    return _DIGITS.sub("", (inputs[0].text or "")[: 2 * _PERSONA_CHARS])[:_PERSONA_CHARS]


def ends_on_result(inputs: list[Item] | None) -> bool:
    return inputs is not None and any(item.kind is RESULT for item in inputs[last_from_agent(inputs) + 1 :])


def calls_in(items: list[Item] | None) -> list[Item]:
    return [item for item in items if item.kind is CALL] if items else []
