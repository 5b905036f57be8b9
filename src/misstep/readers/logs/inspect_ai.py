"""Inspect's evaluation logs: one conversation for each sample and epoch. Its target is left behind."""

from collections.abc import Iterator
from typing import Any

from misstep.dialects.payloads.denials import denial
from misstep.dialects.payloads.values import count, listed, mapping, word
from misstep.model.trajectory import GapKind
from misstep.readers.logs import rows
from misstep.readers.logs.rows import Row

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}


def claims(document: Row) -> bool:
    return ("samples" in document and "task" in mapping(document.get("eval"))) or (
        {"epoch", "target", "messages"} <= document.keys()
    )


def read(document: Row, name: str) -> Iterator[Row]:
    run = mapping(document.get("eval"))
    for sample in map(mapping, listed(document.get("samples", [document]))):
        texts, events = mapping(sample.get("attachments")), list(map(mapping, listed(sample.get("events"))))
        if sample.get("messages") == []:  # It never began.
            continue
        given = (_resolved(mapping(message), texts) for message in listed(sample.get("messages")))
        messages = [one for message in given for one in _message(message)]
        if error := mapping(sample.get("error")).get("message"):
            messages.append(rows.gap(GapKind.PROVIDER_ERROR, f"The run stopped on an error: {str(error)[:200]}"))
        offered = (
            mapping(tool) for event in events if event.get("event") == "model" for tool in listed(event.get("tools"))
        )
        usages = list(map(mapping, mapping(sample.get("model_usage")).values()))
        yield rows.row(
            f"{run.get('task_id') or name}-{sample.get('id')}-{sample.get('epoch')}",
            messages,
            run.get("task"),
            model=run.get("model"),
            task_id=sample.get("id"),
            trial=sample.get("epoch"),
            reward=_reward(mapping(sample.get("scores"))),
            input_tokens=sum(count(usage.get("input_tokens")) or 0 for usage in usages) or None,
            output_tokens=sum(count(usage.get("output_tokens")) or 0 for usage in usages) or None,
        ) | {
            "timestamp": sample.get("started_at") or run.get("created"),
            "tools": _resolved(list({word(tool.get("name")): tool for tool in offered}.values()), texts),
        }


def _resolved(value: Any, texts: Row) -> Any:
    """Long texts are kept once, as attachments."""
    if type(value) is dict:
        return {key: _resolved(inner, texts) for key, inner in value.items()}
    if type(value) is list:
        return [_resolved(inner, texts) for inner in value]
    is_reference = type(value) is str and value.startswith("attachment://")
    return texts.get(value.removeprefix("attachment://"), value) if is_reference else value


def _message(message: Row) -> Iterator[Row]:
    role, content = word(message.get("role")), message.get("content")
    if role is None:
        yield rows.unknown(message.get("type"))
        return
    if role == "tool":
        error = message.get("error") or message.get("tool_error")
        cause = mapping(error).get("message", error)
        cause = denial(cause) if mapping(error).get("type") == "approval" else cause
        yield rows.result(message.get("tool_call_id"), cause or content, failed=bool(error))
        return
    parts = [one for part in (content if type(content) is list else [content]) for one in _part(part)]
    for call in map(mapping, listed(message.get("tool_calls"))):
        parts.append(rows.call(call.get("id"), call.get("function"), call.get("arguments")))
    yield rows.message(role, parts)


def _part(part: Any) -> Iterator[Any]:
    kind = part.get("type") if type(part) is dict else None
    if kind == "tool_use":  # The provider ran it.
        yield part | {"type": "server_tool_use"}
        outcome = {"output": part.get("error") or part.get("result") or None, "is_error": bool(part.get("error"))}
        yield {"type": "server_tool_result", "id": part.get("id")} | outcome
    elif kind != "data":
        yield part


def _reward(scores: Row) -> float | None:
    values = [mapping(score).get("value") for score in scores.values()]
    value = values[0] if len(values) == 1 else None
    if isinstance(value, str):
        return _GRADES.get(value)
    return float(value) if isinstance(value, int | float) and abs(value) < 1e300 else None
