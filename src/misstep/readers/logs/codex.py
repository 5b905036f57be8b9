"""Codex's rollout files: Responses items, each of which the events beside them tell once more."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from misstep.dialects.payloads.values import count, first, listed, mapping, word
from misstep.model.trajectory import GapKind
from misstep.readers.logs import rows
from misstep.readers.logs.rows import Row

_LINES = (
    *("session_meta", "response_item", "event_msg", "turn_context", "compacted"),
    *("world_state", "session_state", "token_usage_record", "inter_agent_communication_metadata"),
)
_TASK_MARKS = ("task_started", "task_complete")
_HARNESS_NOTE = re.compile(r"# AGENTS\.md instructions|<(\w+_\w+|skill|INSTRUCTIONS)\b[^>]*>.*</\1>\s*\Z", re.DOTALL)
_COMMAND_OUTPUT = re.compile(
    r"(?:(?:Chunk ID|Wall time|Command):.*\n)*(?:Exit code:|Process exited with code) (-?\d{1,10})\n"
    r"(?:(?:Wall time|Total output lines|Original token count):.*\n)*Output:\n?"
)
# Codex tells the model in words, and with no flag, when it could not carry out a call.
_REFUSAL = re.compile(
    r"apply_patch verification failed|(?:exec_command|write_stdin) failed\b|failed to parse function arguments"
    r"|unsupported (?:custom tool )?call: |execution error: "
)


def claims(line: Row) -> bool:
    """The first releases wrote a header, and then the items bare."""
    is_early = line == {"record_type": "state"} or {"id", "timestamp", "instructions"} <= line.keys()
    return is_early or ("payload" in line and line.get("type") in _LINES)


def read(lines: list[Row]) -> Iterator[Row]:
    sessions: list[tuple[Row, list[Row]]] = []
    for line in lines:
        payload = mapping(line.get("payload"))
        header = payload if line.get("type") == "session_meta" else line if "instructions" in line else None
        known = sessions[-1][0] if sessions else {}
        if not sessions or (header and header.get("id") not in (known.get("id"), known.get("forked_from_id"))):
            sessions.append((header or {}, []))
        sessions[-1][1].append(line)
    for header, session in sessions:
        yield from rows.of_branches(_branches(session), partial(_conversation, header))


def _branches(session: list[Row]) -> list[list[Row]]:
    """What is left after every rollback, then the turns that each took back."""
    typed = _all_typed(session)
    kept: list[Row] = []
    starts: list[int] = []
    branches = [kept]
    for line in session:
        payload = mapping(line.get("payload"))
        if payload.get("type") == "thread_rolled_back" and starts and (turns := count(payload.get("num_turns"))):
            start = starts[-turns:][0]
            # The counts of tokens are the session's running totals.
            branches.append([one for one in kept[start:] if mapping(one.get("payload")).get("type") != "token_count"])
            del kept[start:], starts[-turns:]
            continue
        if payload.get("role") == "user" and any(one["role"] == "user" for one in _item(payload, typed, set())):
            starts.append(len(kept))
        kept.append(line)
    return branches


def _conversation(header: Row, session: list[Row]) -> Iterator[Row]:
    messages = list(_messages(session))
    if not any(one.get("role") in ("user", "assistant") or str(one.get("type")).endswith("_call") for one in messages):
        return
    payloads = [mapping(line.get("payload")) for line in reversed(session)]
    marks = (kind for payload in payloads if (kind := payload.get("type")) in _TASK_MARKS)
    if rows.awaits_the_model(messages) and next(marks, None) != "task_complete":
        messages.append(rows.unfinished())
    if not header:
        messages.insert(0, rows.gap(GapKind.MISSING_HISTORY, "The log has no header, so its start may be missing."))
    totals = (mapping(mapping(payload.get("info")).get("total_token_usage")) for payload in payloads)
    usage: Row = next(filter(None, totals), {})
    instructions = first(header, "base_instructions", "instructions")
    yield rows.row(
        header.get("id"),
        messages,
        "codex",
        header.get("cli_version"),
        model=next(filter(None, (word(payload.get("model")) for payload in payloads)), None),
        cwd=header.get("cwd"),
        input_tokens=usage.get("input_tokens"),
        output_tokens=usage.get("output_tokens"),
    ) | {"system": instructions, "timestamp": header.get("timestamp")}


def _messages(session: list[Row]) -> Iterator[Row]:
    typed = _all_typed(session)
    failed = {_failed_call(mapping(line.get("payload"))) for line in session} - {None}
    has_spoken = is_at_work = False
    for line in session:
        kind, time, payload = line.get("type"), line.get("timestamp"), mapping(line.get("payload"))
        if payload.get("type") in _TASK_MARKS:
            is_at_work = False
        if kind == "response_item" or (kind and "payload" not in line):
            has_spoken |= (payload or line).get("role") == "assistant"
            yield from [rows.BREAK] * (is_at_work and payload.get("role") == "user")
            is_at_work |= "call_id" in payload
            yield from (one | ({"timestamp": time} if time else {}) for one in _item(payload or line, typed, failed))
        elif kind == "compacted" and not has_spoken:
            yield from (rows.summarized_start(), rows.message("system", payload.get("message")))
        elif kind == "event_msg" and payload.get("type") == "turn_aborted":
            yield rows.message("user", rows.INTERRUPTED, time)
        elif kind == "event_msg" and payload.get("type") == "error":
            yield rows.provider_error(payload.get("message"))
        elif kind == "event_msg" and payload.get("type") == "task_complete" and payload.get("error"):
            yield rows.provider_error(mapping(payload["error"]).get("message"))
        elif kind not in _LINES and rows.may_be_a_step(line):
            yield rows.unknown(kind)


def _all_typed(session: list[Row]) -> set[str | None]:
    return {text for line in session for text in _typed(mapping(line.get("payload")))}


def _typed(event: Row) -> list[str | None]:
    if mapping(event.get("item")).get("type") == "UserMessage":
        return [word(mapping(part).get("text")) for part in listed(mapping(event["item"]).get("content"))]
    return [word(event.get("message"))] if event.get("type") == "user_message" else []


def _failed_call(event: Row) -> str | None:
    """Whether an MCP call or a patch failed is told only by the event that ends it."""
    result, item = mapping(event.get("result")), mapping(event.get("item"))
    if "Err" in result or mapping(result.get("Ok")).get("isError") is True or event.get("success") is False:
        return word(event.get("call_id"))
    is_failure = item.get("type") in ("McpToolCall", "FileChange") and item.get("status") == "failed"
    return word(item.get("id")) if is_failure else None


def _item(item: Row, typed: set[str | None], failed: set[str | None]) -> Iterator[Row]:
    kind = str(item.get("type"))
    if item.get("role") == "user" and type(item.get("content")) is list:
        notes = [part for part in item["content"] if _is_note(word(mapping(part).get("text")), typed)]
        said = [part for part in item["content"] if part not in notes]
        yield from (rows.message(role, parts) for role, parts in (("system", notes), ("user", said)) if parts)
    elif kind == "custom_tool_call":  # Its input is a patch or a program, and no JSON.
        yield item | {"input": {"input": item.get("input")}}
    elif kind.endswith("_call_output"):
        is_error = word(item.get("call_id")) in failed or is_refusal(item.get("output"))
        yield item | {"output": read_output(item.get("output"))} | ({"is_error": True} if is_error else {})
    elif kind != "ghost_snapshot":
        yield item


def _is_note(text: str | None, typed: set[str | None]) -> bool:
    return text is not None and text not in typed and is_note(text)


def is_note(text: str) -> bool:
    return _HARNESS_NOTE.match(text.lstrip()) is not None


def is_refusal(output: Any) -> bool:
    return type(output) is str and _REFUSAL.match(output) is not None


def read_output(output: Any) -> Any:
    """Without the timings, which would make the same result look new each time."""
    if type(output) is str and (header := _COMMAND_OUTPUT.match(output)):
        return rows.command_output(int(header[1]), output[header.end() :])
    wrapped = mapping(output)
    if wrapped.keys() == {"output", "metadata"} and "exit_code" in mapping(wrapped["metadata"]):
        return rows.command_output(mapping(wrapped["metadata"])["exit_code"], wrapped["output"])
    return output
