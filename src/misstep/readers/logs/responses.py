"""Responses items outside `messages`: a response, a request, or a saved run of the Agents SDK for JavaScript."""

from collections.abc import Iterator
from typing import Any

from misstep.dialects.payloads.values import first, listed, mapping
from misstep.readers.logs import rows
from misstep.readers.logs.rows import Row

_CALLS = ("_call", "_call_output", "_call_result")
_APPROVAL = "tool_approval_item"
"""It repeats its call."""


def claims(document: Row) -> bool:
    given = first(document, "input", "items")
    return (
        (document.get("object") == "response" and "output" in document)
        or {"$schemaVersion", "originalInput", "generatedItems"} <= document.keys()
        or (type(given) is list and any(str(mapping(item).get("type")).endswith(_CALLS) for item in given))
    )


def read(document: Row) -> Iterator[Row]:
    given = _given(first(document, "input", "items", "originalInput"))
    if first(document, "previous_response_id", "conversation") or not any(one.get("role") == "user" for one in given):
        given.insert(0, rows.missing_request())
    generated = [one for one in map(mapping, listed(document.get("generatedItems"))) if one.get("type") != _APPROVAL]
    messages = given + [one.get("rawItem") or rows.unknown(one.get("type")) for one in generated]
    messages += listed(document.get("output"))
    if error := mapping(document.get("error")):
        messages.append(rows.provider_error(error.get("message")))
    elif not _has_ended(document):
        messages.append(rows.unfinished())
    usage = mapping(document.get("usage"))
    tokens = {key: usage.get(key) for key in ("input_tokens", "output_tokens")}
    yield rows.row(document.get("id"), messages, None, model=document.get("model"), **tokens) | {
        "system": document.get("instructions") if type(document.get("instructions")) is str else None,
        "tools": document.get("tools"),
        "timestamp": document.get("created_at"),
    }


def _given(items: Any) -> list[Row]:
    return [rows.message("user", items)] if type(items) is str else list(map(mapping, listed(items)))


def _has_ended(document: Row) -> bool:
    """A request still waits for its response."""
    if "generatedItems" in document:
        return mapping(document.get("currentStep")).get("type") == "next_step_final_output"
    return document.get("status", "completed") == "completed" if "output" in document else "input" not in document
