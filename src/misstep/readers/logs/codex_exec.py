"""What `codex exec --json` prints: each item as it starts, changes and ends. The user's requests are not in it."""

from collections.abc import Iterator

from misstep.dialects.payloads.denials import denial
from misstep.dialects.payloads.values import count, mapping, word
from misstep.readers.logs import rows
from misstep.readers.logs.rows import Row

_SILENT = ("reasoning", "todo_list", "error")
"""An item of the kind `error` is a warning to the user, after which the turn goes on."""


def claims(line: Row) -> bool:
    kind = str(line.get("type"))
    return (kind == "thread.started" and "thread_id" in line) or (kind.startswith("item.") and "item" in line)


def read(lines: list[Row]) -> Iterator[Row]:
    threads: dict[str | None, list[list[Row]]] = {}
    name = None
    for line in lines:
        if line.get("type") == "thread.started":
            name = word(line.get("thread_id"))
        turns = threads.setdefault(name, [[]])
        if line.get("type") == "turn.started":  # A resumed thread numbers its items from 0 again.
            turns.append([])
        turns[-1].append(line)
    for name, turns in threads.items():
        messages = [message for turn in turns for message in _messages(turn)]
        if any(message.get("role") == "assistant" for message in messages):
            usage = next((mapping(line["usage"]) for line in reversed(turns[-1]) if "usage" in line), {})
            tokens = {key: count(usage.get(key)) for key in ("input_tokens", "output_tokens")}
            yield rows.row(name, messages, "codex", **tokens)


def _messages(turn: list[Row]) -> Iterator[Row]:
    told = (mapping(line.get("item")) or (rows.may_be_a_step(line) and {"type": line.get("type")}) for line in turn)
    items = {word(item.get("id")) or at: item for at, item in enumerate(told) if item}
    if items:
        yield rows.missing_request()
    for item in items.values():
        yield from _item(item)
    for line in turn:
        if line.get("type") == "turn.failed":
            yield rows.provider_error(mapping(line.get("error")).get("message"))
    if items and not any(line.get("type") in ("turn.completed", "turn.failed") for line in turn):
        yield rows.unfinished()


def _item(item: Row) -> Iterator[Row]:
    kind, status = item.get("type"), item.get("status")
    if kind in ("agent_message", "plan"):
        yield rows.message("assistant", item.get("text"))
        return
    if kind == "command_execution":
        tool, arguments = "shell", {"command": item.get("command")}
        result = rows.command_output(item.get("exit_code"), item.get("aggregated_output"))
        status = status if item.get("exit_code") is None or status == "declined" else "completed"
    elif kind == "file_change":
        tool, arguments, result = "apply_patch", {"changes": item.get("changes")}, {"status": status}
    elif kind == "mcp_tool_call":
        tool, arguments = str(item.get("tool")), mapping(item.get("arguments"))
        result = mapping(item.get("error")).get("message") or item.get("result") or {}
    elif kind == "web_search":
        yield {"type": "web_search_call", "id": item.get("id"), "query": item.get("query")}
        return
    else:
        yield from [] if kind in _SILENT else [rows.unknown(kind)]
        return
    yield rows.message("assistant", [rows.call(item.get("id"), tool, arguments)])
    if status != "in_progress":
        failed = status in ("failed", "declined")
        yield rows.result(item.get("id"), denial() if status == "declined" else result, failed)
