"""Reads one span with every dialect that knows it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

from misstep.dialects import home_made
from misstep.dialects.events import Reading, SpanKind
from misstep.dialects.payloads.exchanges import unstreamed
from misstep.dialects.payloads.streams import with_last_reply_joined
from misstep.dialects.payloads.values import is_hidden, unquoted, word
from misstep.dialects.registry import all_dialects
from misstep.model import jsontext
from misstep.model.assembly_spec import AssemblySpec
from misstep.model.telemetry import STATUS_ERROR, LogRecord, Span, SpanEvent

_STATUS_OK = 1
_CONTROL_FLOW = ("GraphInterrupt", "ParentCommand", "ApprovalRequired", "CallDeferred")
"""Exceptions by which frameworks pause a run or pass it on."""
_INFRASTRUCTURE = (
    *("http.", "url.", "net.", "network.", "server.", "client.", "user_agent.", "db.", "rpc.", "messaging.", "peer."),
    *("code.", "thread.", "process.", "otel.", "telemetry.", "error.", "exception.", "asgi.", "aws.", "mcp."),
    *("openai.", "anthropic.", "jsonrpc.", "misstep.", "session.id"),
)


def read_span(span: Span, spec: AssemblySpec) -> Reading:
    reading = Reading()
    home_made.read(span, reading, spec)
    absent = span.attributes.keys().isdisjoint
    for dialect in all_dialects():
        if not absent(dialect.marks) or (dialect.recognizes and dialect.recognizes(span)):
            reading.dialects.append(dialect.name)
            dialect.read(span, reading)
    if reading.inputs:
        reading.inputs = with_last_reply_joined(reading.inputs)
    if reading.outputs:
        reading.outputs = unstreamed(reading.outputs, reading)
    if span.events or span.status_code == STATUS_ERROR or "error.type" in span.attributes:
        _read_failure(span, reading)
    return reading


def with_scope(span: Span) -> Span:
    """For a span that has none."""
    guesses = (dialect.guess_scope(span) for dialect in all_dialects() if dialect.guess_scope)
    return replace(span, scope=scope) if (scope := next(filter(None, guesses), None)) else span


def with_logs(span: Span, logs: Iterable[LogRecord]) -> Span:
    """The span with its log records as events, each once: conventions put the same content in either."""
    unique = {
        (log.time_ns, log.sequence, jsontext.dumps([log.event_name, log.body, log.attributes])): log for log in logs
    }
    events = []
    for _, log in sorted(unique.items(), key=lambda pair: pair[0]):
        name = log.event_name or word(log.attributes.get("event.name"))
        if name:
            body = jsontext.parsed(log.body)
            fields = body if type(body) is dict else {} if body is None else {"content": log.body}
            events.append(SpanEvent(name, log.time_ns, log.attributes | fields))
    named = {event.name for event in events}
    return replace(span, events=[*(event for event in span.events if event.name not in named), *events])


def facts_of(span: Span, reading: Reading, spec: AssemblySpec) -> dict[str, Any]:
    """The attributes that the application attached, by their bare names."""
    facts = {key: value for key, value in reading.facts.items() if _fact_name(key)}
    own = _own_keys(tuple(reading.dialects))
    content = home_made.content_keys(spec) if home_made.NAME in reading.dialects else ()
    for key in filter(_fact_name, span.attributes):
        name, value = _fact_name(key) or key, span.attributes[key]
        if name not in own and key not in content and not is_hidden(value):
            facts[name] = unquoted(value)
    return facts


@cache
def _own_keys(dialects: tuple[str, ...]) -> frozenset[str]:
    return frozenset(key for dialect in all_dialects() if dialect.name in dialects for key in dialect.own_keys)


def _read_failure(span: Span, reading: Reading) -> None:
    raised = next((event.attributes for event in reversed(span.events) if event.name == "exception"), None)
    # An exception on a span that was then marked OK is one that the code got over.
    reading.failed |= (
        span.status_code == STATUS_ERROR
        or bool(span.attributes.get("error.type"))
        or (raised is not None and span.status_code != _STATUS_OK)
    )
    if not reading.failed:
        return
    reading.error = word((raised or {}).get("exception.message")) or reading.error or word(span.status_message)
    cause = f"{(raised or {}).get('exception.type')} {span.status_message[:40]} {(reading.error or '')[:40]}"
    if any(name in cause for name in _CONTROL_FLOW):
        reading.failed, reading.error = False, None
        if reading.kind is SpanKind.TOOL:  # It did not run. If it is resumed, another span says so.
            reading.kind = SpanKind.OTHER


@lru_cache(maxsize=16384)
def _fact_name(key: str) -> str | None:
    for dialect in all_dialects():
        for prefix in dialect.fact_prefixes:
            if key.startswith(prefix):
                key = key.removeprefix(prefix)
                break
    return None if key.startswith(_namespaces()) else key


@cache
def _namespaces() -> tuple[str, ...]:
    return (*_INFRASTRUCTURE, *(prefix for dialect in all_dialects() for prefix in dialect.namespaces))
