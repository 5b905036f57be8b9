"""A table of messages, as Mastra and AI SDK applications keep it. Rows that name no thread are one conversation."""

from collections import defaultdict
from collections.abc import Iterator

from misstep.dialects.payloads.messages import speaker_of
from misstep.dialects.payloads.parts import is_item
from misstep.dialects.payloads.values import first, word
from misstep.model import jsontext
from misstep.model.times import read_time
from misstep.readers.logs.rows import Row

_THREAD_KEYS = ("threadId", "thread_id", "chatId", "chat_id", "conversationId", "conversation_id", "session_id")


def claims(line: Row) -> bool:
    return "role" in line and word(first(line, *_THREAD_KEYS)) is not None


def is_message(line: Row) -> bool:
    """Or an item of the Responses API."""
    is_spoken = speaker_of(line.get("role")) is not None and not line.keys().isdisjoint(("content", "parts"))
    return is_spoken or is_item(line.get("type"))


def read(lines: list[Row]) -> Iterator[Row]:
    threads: dict[str | None, list[Row]] = defaultdict(list)
    for line in lines:
        parts = {"parts": jsontext.parsed(line["parts"])} if "parts" in line else {}  # A column holds them as text.
        threads[word(first(line, *_THREAD_KEYS))].append(line | parts)
    for name, messages in threads.items():
        times = [read_time(first(one, "createdAt", "created_at", "timestamp")) for one in messages]
        known = [time.timestamp() for time in times if time]
        if len(known) == len(messages):  # A query may give the newest first.
            messages = [messages[at] for at in sorted(range(len(known)), key=known.__getitem__)]
        yield {"id": name, "messages": messages, "user_id": messages[0].get("resourceId")}
