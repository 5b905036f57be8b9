"""Spans, log records and transcripts as table rows, and back."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from misstep.model import jsontext
from misstep.model.telemetry import Attributes, LogRecord, Span, SpanEvent, Transcript


class SpanRow(NamedTuple):
    trace_id: str
    span_id: str
    parent_span_id: str | None
    name: str
    service: str | None
    start_ns: int
    end_ns: int
    attributes: bytes | str
    """Nearly all of the input, so it stays in UTF-8 where it can: as text it would be recoded at every step."""
    events: str | None
    kind: int
    status_code: int
    status_message: str
    resource: str
    scope: str
    scope_version: str
    dropped_attributes: int
    dropped_events: int
    links: str | None


class LogRow(NamedTuple):
    digest: str
    trace_id: str | None
    span_id: str | None
    service: str | None
    time_ns: int
    event_name: str
    body: str
    attributes: str
    severity: int
    resource: str
    scope: str
    dropped_attributes: int
    sequence: int


class TranscriptRow(NamedTuple):
    trajectory_id: str
    digest: str
    body: str


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


def span_rows(spans: Sequence[Span]) -> list[SpanRow]:
    resources = {id(span.resource): span.resource for span in spans}
    resource_texts = {key: jsontext.dumps(resource) for key, resource in resources.items()}
    return [
        SpanRow(
            span.trace_id,
            span.span_id,
            span.parent_span_id,
            span.name,
            _service(span.resource),
            span.start_ns,
            span.end_ns,
            jsontext.encoded(span.attributes),
            jsontext.dumps([_event(event) for event in span.events]) if span.events else None,
            span.kind,
            span.status_code,
            span.status_message,
            resource_texts[id(span.resource)],
            span.scope,
            span.scope_version,
            span.dropped_attributes,
            span.dropped_events,
            jsontext.dumps(span.links) if span.links else None,
        )
        for span in spans
    ]


def span_of(row: SpanRow) -> Span:
    fields = row._asdict()
    del fields["service"]
    fields["attributes"], fields["resource"] = orjson.loads(row.attributes), orjson.loads(row.resource)
    fields["events"] = [SpanEvent(**event) for event in orjson.loads(row.events or "[]")]
    fields["links"] = orjson.loads(row.links or "[]")
    return Span(**fields)


def log_rows(records: Sequence[LogRecord]) -> list[LogRow]:
    """A record has no id, so it is known by its content and by how many just like it came before in its export."""
    rows: list[LogRow] = []
    repeats: Counter[str] = Counter()
    for record in records:
        body, attributes, resource = map(jsontext.dumps, (record.body, record.attributes, record.resource))
        content = digest(
            repr((record.trace_id, record.span_id, record.time_ns, record.event_name, body, attributes, resource))
        )
        repeats[content] += 1
        rows.append(
            LogRow(
                f"{content}.{repeats[content]}",
                record.trace_id,
                record.span_id,
                _service(record.resource),
                record.time_ns,
                record.event_name,
                body,
                attributes,
                record.severity,
                resource,
                record.scope,
                record.dropped_attributes,
                record.sequence,
            )
        )
    return rows


def log_of(row: LogRow) -> LogRecord:
    fields = row._asdict()
    del fields["digest"], fields["service"]
    return LogRecord(**fields | {name: orjson.loads(fields[name]) for name in ("body", "attributes", "resource")})


def transcript_row(transcript: Transcript, trajectory_id: str) -> TranscriptRow:
    body = jsontext.dumps(asdict(transcript))
    return TranscriptRow(trajectory_id, digest(body), body)


def transcript_of(row: TranscriptRow) -> Transcript:
    fields = jsontext.load_stored(row.body)
    return Transcript(**fields | {"timestamp": fields["timestamp"] and datetime.fromisoformat(fields["timestamp"])})


def _event(event: SpanEvent) -> dict[str, Any]:
    return {"name": event.name, "time_ns": event.time_ns, "attributes": event.attributes}


def _service(resource: Attributes) -> str | None:
    name = resource.get("service.name")
    return None if name is None else str(name)
