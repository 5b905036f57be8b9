"""Langfuse's traces and observations: a trace's download, the API's answers, and the rows of a batch export."""

import re
from collections.abc import Iterator
from typing import Any

from misstep.dialects.payloads.values import first, listed, mapping, unquoted, word
from misstep.model.telemetry import Span, SpanEvent
from misstep.readers.dumps.spans import as_attributes, new_span

_OWN = "langfuse.observation."
_WHAT_OTLP_SENT = ("attributes", "resourceAttributes", "scope", "tools")
_CHOICE_FIELDS = frozenset({"message", "finish_reason", "index", "id", "tool.result", "gen_ai.system"})
_SNAKE = re.compile("_([a-z])")
Row = dict[str, Any]


def claims(row: Row) -> bool:
    keys = row.keys()
    return (
        ("observations" in keys and ("trace" in keys or "id" in keys))
        or ({"id", "type"} <= keys and ({"traceId", "startTime"} <= keys or {"trace_id", "start_time"} <= keys))
        or ({"id", "timestamp", "input"} <= keys and not keys.isdisjoint(("bookmarked", "htmlPath", "projectId")))
    )


def read(row: Row) -> Iterator[Span]:
    row = _in_camel_case(row)
    if "startTime" in row and "observations" not in row:
        yield _observation(row, {})
        return
    trace = _in_camel_case(mapping(row.get("trace"))) or row
    listing = listed(row.get("observations") or trace.get("observations"))
    spans = [_observation(_in_camel_case(one), trace) for one in listing if type(one) is dict]
    known = {span.span_id for span in spans}
    roots = [span for span in spans if span.parent_span_id not in known]
    if len(roots) != 1:  # Before it used OpenTelemetry, the trace itself stood for the span around the turn.
        names = {"traceId": trace["id"], "id": f"t-{trace['id']}", "type": "SPAN" if spans else "AGENT"}
        root = _observation(trace | names, trace)
        root.start_ns = min((span.start_ns for span in spans), default=root.start_ns)
        root.end_ns = max((span.end_ns for span in spans), default=root.start_ns)
        root.resource = root.resource or next((span.resource for span in roots), {})
        for span in roots:
            span.parent_span_id = root.span_id
        yield root
    else:
        roots[0].parent_span_id = None
    yield from spans


def _in_camel_case(row: Row) -> Row:
    return {_SNAKE.sub(lambda match: match[1].upper(), key): value for key, value in row.items()}


def _observation(row: Row, trace: Row) -> Span:
    trace_id, parent = row.get("traceId") or trace.get("id"), row.get("parentObservationId")
    parent = None if parent == f"t-{trace_id}" else parent
    start = first(row, "startTime", "timestamp")
    span = new_span(trace_id, row.get("id"), parent, row.get("name"), start, row.get("endTime"))
    metadata, owner = mapping(row.get("metadata")), row | {key: value for key, value in trace.items() if value}
    facts = {key: value for key, value in metadata.items() if key not in _WHAT_OTLP_SENT}
    span.resource = mapping(metadata.get("resourceAttributes"))
    span.scope = word(mapping(metadata.get("scope")).get("name")) or "langfuse-sdk"
    own = {
        "type": str(row.get("type")).lower(),
        "input": unquoted(row.get("input")),
        "output": unquoted(row.get("output")),
        "level": row.get("level"),
        "status_message": row.get("statusMessage") or None,
        "model.name": first(row, "model", "providedModelName"),
        "usage_details": row.get("usageDetails") or row.get("usage") or None,
    }
    shared = {
        "session.id": owner.get("sessionId") or None,
        "user.id": owner.get("userId") or None,
        "langfuse.environment": None if owner.get("environment") == "default" else owner.get("environment"),
        "langfuse.release": first(owner, "release", "version"),
        "gen_ai.tool.definitions": metadata.get("tools"),
    }
    sent = mapping(metadata.get("attributes"))
    if sent.get("gen_ai.operation.name") == "invoke_agent":  # Langfuse takes one that names its model for a model call.
        own["type"] = "agent"
    if not span.scope.startswith("langfuse") and (events := _message_events(span, own["input"], own["output"])):
        span.events, own["input"], own["output"] = events, None, None
    span.attributes = as_attributes(facts, f"{_OWN}metadata.") | as_attributes(own, _OWN) | as_attributes(shared)
    span.attributes |= as_attributes(sent)
    return span


def _message_events(span: Span, given: Any, returned: Any) -> list[SpanEvent]:
    """Langfuse makes the input of a span's message events, and the output of its `gen_ai.choice` event's fields."""
    choice = mapping(returned)
    if "message" not in choice or not choice.keys() <= _CHOICE_FIELDS:
        return []
    messages = [one for one in map(mapping, listed(given)) if "role" in one]
    events = [SpanEvent(f"gen_ai.{one['role']}.message", span.start_ns, one) for one in messages]
    return [*events, SpanEvent("gen_ai.choice", span.end_ns, choice)] if events else []
