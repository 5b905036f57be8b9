"""Phoenix's spans: from its API and pages, or as the records of its data frame. Both nest what OTLP has flat."""

from collections.abc import Iterator
from typing import Any

from misstep.dialects.payloads.values import first, mapping
from misstep.model import jsontext
from misstep.model.telemetry import Attributes, Span
from misstep.otlp import json
from misstep.otlp.export import BAD_IDS
from misstep.readers.dumps import printed

_KEPT_AS_JSON = (
    *("document.metadata", "parameters", "json_schema", "arguments", "result", "value", "content", "variables"),
    *("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.tool.definitions", "gen_ai.system_instructions"),
)
_MOST_LEVELS = 20
_TAKEN_APART = ("metadata", "tool.parameters")


def claims(row: dict[str, Any]) -> bool:
    has_kind = "span_kind" in row or "openinference" in mapping(row.get("attributes"))
    return "context.trace_id" in row or (has_kind and ("context" in row or "span_id" in row)) or _is_otlp(row)


def read(row: dict[str, Any]) -> Iterator[Span]:
    columns = {key.removeprefix("attributes."): value for key, value in row.items() if key.startswith("attributes.")}
    ids = {name: first(row, f"context.{name}", name) for name in ("trace_id", "span_id")}
    span = _from_otlp(row) if _is_otlp(row) else printed.read_span(row | ids)
    span.attributes = dict(_flat("", _with_objects_joined(span.attributes | columns)))
    if row.get("span_kind") not in (None, "UNKNOWN"):
        span.attributes.setdefault("openinference.span.kind", row["span_kind"])
    yield span


def _is_otlp(row: dict[str, Any]) -> bool:
    return "start_time_unix_nano" in row and type(row.get("attributes")) is list


def _from_otlp(row: dict[str, Any]) -> Span:
    export = json.decode_document({"resource_spans": [{"scope_spans": [{"spans": [row]}]}]})
    if not export.spans:
        raise ValueError(BAD_IDS)
    return export.spans[0]


def _with_objects_joined(values: Attributes) -> Attributes:
    """Phoenix takes apart what was sent as JSON under these names."""
    joined: Attributes = {}
    for key, value in values.items():
        owner = next((name for name in _TAKEN_APART if key.startswith(f"{name}.")), None)
        if owner is None:
            joined[key] = mapping(value) | joined.get(key, {}) or None if key in _TAKEN_APART else value
        elif value is not None:
            *path, last = [owner, *key.removeprefix(f"{owner}.").split(".", _MOST_LEVELS)]
            branch = joined
            for name in path:
                branch[name] = mapping(branch.get(name))
                branch = branch[name]
            branch[last] = value
    return joined


def _flat(prefix: str, values: Attributes) -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        key = prefix + name
        is_kept = key == "metadata" or key.endswith(_KEPT_AS_JSON)
        if type(value) is list and value and all(type(inner) is dict for inner in value):
            value = value if is_kept else {str(at): one for at, one in enumerate(value)}
        if type(value) in (dict, list) and is_kept:
            yield key, jsontext.dumps(value)
        elif type(value) is dict:
            yield from _flat(f"{key}.", value)
        elif value is not None:  # A data frame has every column in every row, and makes floats of counts.
            yield key, int(value) if type(value) is float and value.is_integer() else value
