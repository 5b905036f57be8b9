"""The messages that a transcript's row is made of."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from misstep.assemble.doubts import about_unknown
from misstep.dialects.payloads.values import first, word
from misstep.model.telemetry import GAP_MESSAGE
from misstep.model.trajectory import GapKind

Row = dict[str, Any]
INTERRUPTED = "[Request interrupted by user]"
_NOTES = ("system", "developer")
_STEP_KEYS = frozenset(
    {"role", "tool", "tool_name", "toolName", "arguments", "args", "input", "output", "result", "command"}
)
_STEP_TYPES = ("_call", "_use", "_output", "_result")


def row(conversation_id: Any, messages: list[Row], service: Any, version: Any = None, **metadata: Any) -> Row:
    """`service.name` rather than `service`, so that the option `--service` overrules it."""
    metadata |= {"service.name": service, "service.version": version}
    known = {key: value for key, value in metadata.items() if value not in (None, "")}
    named = (one if type(one) is dict and word(first(one, "role", "type")) else unknown(None) for one in messages)
    return {"id": conversation_id, "messages": list(_without_idle_breaks(named)), "metadata": known}


def message(role: str, content: Any, time: Any = None) -> Row:
    return {"role": role, "content": content} | ({"timestamp": time} if time else {})


def call(call_id: Any, tool: Any, arguments: Any) -> Row:
    return {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}


def result(call_id: Any, content: Any, failed: bool = False) -> Row:
    return {"role": "tool", "tool_call_id": call_id, "content": content, "is_error": failed}


def command_output(exit_code: Any, output: Any) -> Row:
    """Not yet a failure: some commands answer with their exit code."""
    return {"exit_code": exit_code, "output": output}


def gap(kind: GapKind, text: str) -> Row:
    return {"type": GAP_MESSAGE, "kind": kind.value, "message": text}


def unknown(kind: Any) -> Row:
    text = about_unknown(name[:60]) if (name := word(kind)) else "An item with no role or type was not read."
    return gap(GapKind.UNKNOWN_ITEM, text)


def may_be_a_step(line: Row) -> bool:
    """For a line of an unknown type. Coding agents keep adding bookkeeping, which has no speaker, call or result."""
    inner = (one for value in line.values() for one in (value if type(value) is list else [value]))
    return any(
        not _STEP_KEYS.isdisjoint(one) or str(one.get("type")).endswith(_STEP_TYPES)
        for one in (line, *inner)
        if type(one) is dict
    )


def provider_error(cause: Any) -> Row:
    return gap(GapKind.PROVIDER_ERROR, f"A model call failed and no retry succeeded: {str(cause)[:200]}")


def missing_request() -> Row:
    return gap(GapKind.MISSING_HISTORY, "The log does not hold the user's request.")


def unfinished() -> Row:
    return gap(GapKind.MISSING_ROOT, "The log ends before the turn does.")


def awaits_the_model(messages: list[Row]) -> bool:
    """A coding agent's program always asks the model next, so such a log is still being written, or was cut off."""
    turns = [one for one in messages if one is not BREAK and one.get("role") not in _NOTES]
    return all(one.get("role") == "user" for one in turns) or _is_result(turns[-1])


BREAK = gap(GapKind.MISSING_ROOT, "The turn was broken off before the model could answer.")
"""Where the program stopped the loop: to compact the history, or to pass on what the user typed meanwhile."""


def _without_idle_breaks(messages: Iterable[Row]) -> Iterator[Row]:
    """A break matters only between a result and the user's next message, where it would look like giving up."""
    waits = broke = False
    for one in messages:
        if one is BREAK:
            broke = waits
            continue
        if broke and one.get("role") == "user":
            yield dict(BREAK)
        if one.get("role") not in _NOTES:
            waits, broke = _is_result(one), False
        yield one


def _is_result(message: Row) -> bool:
    return message.get("role") == "tool" or str(message.get("type")).endswith("_call_output")


def summarized_start() -> Row:
    return gap(GapKind.MISSING_HISTORY, "The log starts with a summary of earlier turns.")


def of_branches(branches: list[list[Row]], read: Callable[[list[Row]], Iterable[Row]]) -> Iterator[Row]:
    """The first branch is the session. Each other holds the lines that a rewind took back."""
    for number, lines in enumerate(branches):
        yield from (_rewound(turns, number) if number else turns for turns in read(lines))


def _rewound(turns: Row, number: int) -> Row:
    """Turns that the user took back did happen, but the model saw nothing of them afterwards."""
    earlier = gap(GapKind.MISSING_HISTORY, f"The user took these turns back. Earlier ones are in {turns['id']}.")
    messages = [earlier, *turns["messages"]]
    if messages[-1].get("role") == "user":
        messages.append(unfinished())
    return turns | {"id": turns["id"] and f"{turns['id']}/rewound-{number}", "messages": messages}
