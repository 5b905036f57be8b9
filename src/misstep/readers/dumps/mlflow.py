"""MLflow's traces, as `Trace.to_json`, `search_traces` and the `mlflow traces` command give them."""

from collections.abc import Iterator
from typing import Any

from misstep.dialects.payloads.values import first, listed, mapping, unquoted
from misstep.model.telemetry import Span
from misstep.readers.dumps import printed


def claims(row: dict[str, Any]) -> bool:
    return any(map(_is_span, _spans(row)[:1]))


def read(row: dict[str, Any]) -> Iterator[Span]:
    info = mapping(row.get("info")) or row
    metadata = mapping(first(info, "trace_metadata", "request_metadata"))
    names = {key: metadata[key] for key in ("mlflow.trace.session", "mlflow.trace.user") if key in metadata}
    for span in map(printed.read_span, _spans(row)):
        # It writes every value as JSON: also those of other conventions, and those that came as JSON already.
        span.attributes = names | {key: unquoted(value) for key, value in span.attributes.items()}
        yield span


def _spans(row: dict[str, Any]) -> list[Any]:
    return [row] if _is_span(row) else listed((mapping(row.get("data")) or row).get("spans"))


def _is_span(span: Any) -> bool:
    return type(span) is dict and not mapping(span.get("attributes")).keys().isdisjoint(
        ("mlflow.traceRequestId", "mlflow.spanType")
    )
