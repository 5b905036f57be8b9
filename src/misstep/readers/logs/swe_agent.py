"""SWE-agent's `.traj` files and mini-swe-agent's: a command may be plain text, and its output a user's message."""

import re
from collections.abc import Iterator
from typing import Any

from misstep.dialects.payloads.values import first, listed, mapping, word
from misstep.readers.logs import rows
from misstep.readers.logs.rows import Row

_OWN_COMMANDS = frozenset(
    {
        *("open", "goto", "scroll_down", "scroll_up", "create", "edit", "insert", "submit"),
        *("search_dir", "search_file", "find_file", "str_replace_editor"),
    }
)
_FENCED_COMMAND = re.compile(r"```(?:bash|mswea_bash_command)\s*\n(.*?)\n```", re.DOTALL)
_MINI_OUTPUT = re.compile(r"<returncode>(-?\d{1,10})</returncode>\s*(?:<output>\n?)?(.*?)(?:</output>)?", re.DOTALL)
# SWE-agent's editors say in words, and with no flag, that they left the file as it was.
_REFUSAL = re.compile(
    r"\s*(?:Your proposed edit has introduced new syntax error|Your edit was not applied|No replacement was performed"
    r"|No file open\.)"
)


def claims(document: Row) -> bool:
    if str(document.get("trajectory_format")).startswith("mini-swe-agent"):
        return True
    steps = document.get("trajectory")
    return type(steps) is list and ("history" in document or any("action" in mapping(step) for step in steps[:1]))


def read(document: Row, name: str) -> Iterator[Row]:
    steps = [mapping(step) for step in listed(document.get("trajectory"))]
    history = [_as_chat(mapping(one)) for one in listed(first(document, "history", "messages"))] or _history(steps)
    info = mapping(document.get("info"))
    if info.get("exit_status") == "Submitted" and history[-2:-1] and _was_not_run(history[-2]):
        del history[-2]  # The interactive agent says so of the very command that submitted.
    stats = mapping(info.get("model_stats"))
    messages = list(_messages(history, steps))
    if str(status := info.get("exit_status")).endswith(("exit_api", "exit_api)", "APIError", "RateLimitError")):
        messages.append(rows.provider_error(status))
    yield rows.row(
        document.get("instance_id") or name,
        messages,
        "swe-agent" if "trajectory" in document else "mini-swe-agent",
        first(info, "swe_agent_version", "mini_version"),
        input_tokens=stats.get("tokens_sent"),
        output_tokens=stats.get("tokens_received"),
    )


def _was_not_run(message: Row) -> bool:
    return mapping(message.get("extra")).get("exception_info") == "action was not executed"


def _as_chat(one: Row) -> Row:
    """With the Responses API, mini-swe-agent keeps each response whole."""
    if one.get("type") == "function_call_output":
        return one | {"role": "tool", "content": one.get("output")}
    if "role" in one or type(one.get("output")) is not list:
        return one
    items = list(map(mapping, one["output"]))
    calls = [item for item in items if item.get("type") == "function_call"]
    parts = (listed(item.get("content")) if item.get("type") == "message" else [item] for item in items)
    return {
        "role": "assistant",
        "content": [{"type": "untyped"} | mapping(part) for some in parts for part in some if part not in calls],
        "tool_calls": [rows.call(call.get("call_id"), call.get("name"), call.get("arguments")) for call in calls],
    }


def _history(steps: list[Row]) -> list[Row]:
    """For a file that keeps only the steps. The first one's request holds the task."""
    opening = listed(first(steps[0], "query", "messages")) if steps else []
    told = [one for one in map(mapping, opening) if one.get("role") in ("system", "user")][:2]
    return told + [{"role": "assistant", "content": step.get("thought")} | step for step in steps]


def _messages(history: list[Row], steps: list[Row]) -> Iterator[Row]:
    """The steps have each output as it was, without the prompt around it, and also the last, which nobody was told."""
    outputs = [(str(step.get("action")).strip(), step.get("observation")) for step in reversed(steps)]
    has_acted = answered = False
    waiting: list[Any] = []
    for number, one in enumerate(history):
        role, content = one.get("role"), one.get("content")
        if one.get("is_demo"):
            yield rows.message("system", content)
        elif role == "assistant":
            said, calls = _decision(one, f"call-{number}")
            yield rows.message("assistant", said) | {"tool_calls": calls}
            has_acted, waiting = True, [mapping(call).get("id") for call in calls]
            action = str(one.get("action")).strip()
            at = next((at for at in range(len(outputs))[:-4:-1] if outputs[at][0] == action), None)
            if (answered := at is not None and len(waiting) == 1) and at is not None:
                yield _result(waiting.pop(), outputs[at][1])
                del outputs[at:]
        elif role not in ("user", "tool", "exit"):
            yield one
        elif waiting and "interrupt_type" not in mapping(one.get("extra")):
            yield _result(waiting.pop(0), _output(one))
        elif not answered and role != "exit":  # Once it works, only the program speaks, unless the log says otherwise.
            cause = word(mapping(one.get("extra")).get("interrupt_type"))
            is_program = not cause.startswith("User") if cause else has_acted
            yield rows.message("system" if is_program and role == "user" else role, content)


def _decision(message: Row, call_id: str) -> tuple[Any, list[Any]]:
    content = message.get("content")
    if calls := listed(message.get("tool_calls")):
        return content, calls
    if command := (word(message.get("action")) or "").strip():
        content = message.get("thought")
    elif type(content) is str and len(commands := _FENCED_COMMAND.findall(content)) == 1:
        content, command = _FENCED_COMMAND.sub("", content), commands[0]
    tool = command.split()[0] if command.strip() and command.split()[0] in _OWN_COMMANDS else "bash"
    said = content.strip() if type(content) is str else content
    return said, [rows.call(call_id, tool, {"command": command})] if command else []


def _result(call_id: Any, output: Any) -> Row:
    return rows.result(call_id, output, failed=type(output) is str and _REFUSAL.match(output) is not None)


def _output(message: Row) -> Any:
    content, extra = message.get("content"), mapping(message.get("extra"))
    if "returncode" in extra:
        return rows.command_output(extra["returncode"], extra.get("raw_output") or extra.get("exception_info") or "")
    if type(content) is str and (told := _MINI_OUTPUT.fullmatch(content.strip())):
        return rows.command_output(int(told[1]), told[2])
    return content
