"""Spans and log records as the console exporters of Python, JavaScript and Go print them.

Phoenix, MLflow and any-agent save spans in nearly the same shape, as do people's own exporters.
"""

from collections.abc import Iterator
from typing import Any

from misstep.dialects.payloads.values import count, first, listed, mapping, word
from misstep.model.telemetry import Attributes, LogRecord, Span, SpanEvent
from misstep.readers.dumps.spans import hex_id, nanoseconds, new_span, status_code

_KINDS = {"INTERNAL": 1, "SERVER": 2, "CLIENT": 3, "PRODUCER": 4, "CONSUMER": 5}


def claims(row: dict[str, Any]) -> bool:
    keys = row.keys()
    return (
        "span_id" in mapping(row.get("context"))
        or {"trace_id", "span_id", "name", "start_time", "attributes"} <= keys
        or {"traceId", "id", "duration", "attributes"} <= keys
        or "SpanID" in mapping(row.get("SpanContext"))
        or {"body", "severity_number", "span_id"} <= keys
        or "resource_metrics" in keys
    )


def read(row: dict[str, Any]) -> Iterator[Span | LogRecord]:
    if "severity_number" in row:
        yield _log_record(row)
    elif "resource_metrics" not in row:
        yield read_span(_from_go(row) if "SpanContext" in row else _from_javascript(row) if "traceId" in row else row)


def read_span(row: dict[str, Any]) -> Span:
    ids, status = mapping(row.get("context")) or row, mapping(row.get("status"))
    span = new_span(
        ids.get("trace_id"),
        ids.get("span_id"),
        first(row, "parent_id", "parent_span_id") or mapping(row.get("parent")).get("span_id"),
        row.get("name"),
        first(row, "start_time", "start_time_unix_nano"),
        first(row, "end_time", "end_time_unix_nano"),
    )
    span.attributes, span.resource = mapping(row.get("attributes")), _resource(row)
    span.kind = _KINDS.get(str(row.get("kind")).upper().rpartition(".")[2], 0)
    span.status_code = status_code(first(status, "status_code", "code") or first(row, "status_code", "status"))
    span.status_message = word(first(status, "description", "message") or row.get("status_message")) or ""
    scope = first(row, "instrumentation_scope", "instrumentationScope", "scope")
    span.scope = word(mapping(scope).get("name") if mapping(scope) else scope) or ""
    span.dropped_attributes = count(row.get("dropped_attributes")) or 0
    links = (mapping(link.get("context")) or link for link in map(mapping, listed(row.get("links"))))
    span.links = [{"trace_id": hex_id(first(link, "trace_id", "traceId"), 32)} for link in links]
    for event in map(mapping, listed(first(row, "events", "span_events"))):
        time = nanoseconds(first(event, "timestamp", "time_unix_nano"))
        # Parquet gives each event the fields of all.
        fields = {key: value for key, value in mapping(event.get("attributes")).items() if value is not None}
        span.events.append(SpanEvent(str(first(event, "name", "event_name")), time, fields))
    return span


def _resource(row: dict[str, Any]) -> Attributes:
    resource = mapping(row.get("resource"))
    return mapping(resource.get("attributes", resource))


def _log_record(row: dict[str, Any]) -> LogRecord:
    return LogRecord(
        trace_id=hex_id(row.get("trace_id"), 32),
        span_id=hex_id(row["span_id"], 16),
        time_ns=nanoseconds(first(row, "timestamp", "observed_timestamp")),
        event_name=word(row.get("event_name")) or "",
        body=row["body"],
        attributes=mapping(row.get("attributes")),
        resource=_resource(row),
    )


def _from_javascript(row: dict[str, Any]) -> dict[str, Any]:
    """Its times are microseconds, and its kinds count from 0."""
    start = round(float(row["timestamp"])) * 1000
    return row | {
        "trace_id": row["traceId"],
        "span_id": row["id"],
        "parent_id": row.get("parentId") or mapping(row.get("parentSpanContext")).get("spanId"),
        "start_time": start,
        "end_time": start + round(float(row["duration"]) * 1000),
        "kind": dict(enumerate(_KINDS)).get(row.get("kind", 0)),
    }


def _from_go(row: dict[str, Any]) -> dict[str, Any]:
    def values(pairs: Any) -> Attributes:
        """Older releases print a key, a type and a value for each."""
        found: Attributes = {}
        for pair in map(mapping, listed(pairs) or [pairs]):
            found |= {str(pair["Key"]): pair["Value"].get("Value")} if pair.keys() == {"Key", "Value"} else pair
        return found

    status = mapping(row.get("Status"))
    return {
        "trace_id": row["SpanContext"].get("TraceID"),
        "span_id": row["SpanContext"]["SpanID"],
        "parent_id": mapping(row.get("Parent")).get("SpanID"),
        "name": row.get("Name"),
        "kind": dict(enumerate(_KINDS, 1)).get(row.get("SpanKind", 0)),
        "start_time": row.get("StartTime"),
        "end_time": row.get("EndTime"),
        "attributes": values(row.get("Attributes")),
        "resource": values(row.get("Resource")),
        "status": {"code": status.get("Code"), "message": status.get("Description")},
        "instrumentation_scope": {"name": mapping(row.get("InstrumentationScope")).get("Name")},
        "dropped_attributes": row.get("DroppedAttributes"),
        "events": [
            {"name": event["Name"], "timestamp": event.get("Time"), "attributes": values(event.get("Attributes"))}
            for event in listed(row.get("Events"))
        ],
    }
