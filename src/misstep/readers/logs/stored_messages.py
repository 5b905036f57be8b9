"""A table of messages, as Mastra and AI SDK applications keep it. Rows that name no thread are one conversation."""

import re
from collections import defaultdict
from collections.abc import Iterator

from misstep.dialects.payloads.messages import speaker_of
from misstep.dialects.payloads.parts import is_item
from misstep.dialects.payloads.values import first, word
from misstep.model import jsontext
from misstep.model.times import read_time
from misstep.readers.logs.rows import Row

_THREADS = ("thread", "chat", "conversation", "conv", "dialog", "dialogue", "session", "ticket")
"""In the order of preference."""
_THREAD_KEY = re.compile(rf"({'|'.join(_THREADS)})[ _-]?id", re.IGNORECASE)
_CONTENT_KEYS = ("content", "parts", "text", "blocks", "contents", "tool_calls", "toolCalls")


def claims(line: Row) -> bool:
    has_words = "role" in line and not line.keys().isdisjoint(_CONTENT_KEYS)
    return has_words and "parentUuid" not in line and _thread(line) is not None  # That key is Claude Code's.


def is_message(line: Row) -> bool:
    """Or a call or a result of the Responses API."""
    is_spoken = speaker_of(line.get("role")) is not None and not line.keys().isdisjoint(("content", "parts"))
    return is_spoken or (is_item(line.get("type")) and "call_id" in line)


def read(lines: list[Row]) -> Iterator[Row]:
    threads: dict[str | None, list[Row]] = defaultdict(list)
    for line in lines:
        parts = {"parts": jsontext.parsed(line["parts"])} if "parts" in line else {}  # A column holds them as text.
        threads[_thread(line)].append(line | parts)
    for name, messages in threads.items():
        times = [read_time(first(one, "createdAt", "created_at", "timestamp")) for one in messages]
        known = [time.timestamp() for time in times if time]
        if len(known) == len(messages):  # A query may give the newest first.
            messages = [messages[at] for at in sorted(range(len(known)), key=known.__getitem__)]
        yield {"id": name, "messages": messages, "user_id": messages[0].get("resourceId")}


def _thread(line: Row) -> str | None:
    named = {match[1].lower(): value for key, value in line.items() if (match := _THREAD_KEY.fullmatch(key))}
    name = first(named, *_THREADS)
    return word(int(name) if type(name) is float and name.is_integer() else name)  # A data frame makes floats of ids.
