"""A recorded span in the shape that each backend or SDK saves it in."""

import base64
import json
from datetime import UTC, datetime

from support.reading import TIME


def iso(ns):
    return datetime.fromtimestamp(ns / 1e9, UTC).isoformat()


def printed(span):
    return {
        "name": span.name,
        "context": {"trace_id": f"0x{span.trace_id}", "span_id": f"0x{span.span_id}"},
        "parent_id": span.parent_span_id and f"0x{span.parent_span_id}",
        "start_time": iso(span.start_ns),
        "end_time": iso(span.end_ns),
        "attributes": span.attributes,
        "status": {"status_code": ("UNSET", "OK", "ERROR")[span.status_code]},
    }


def flat(span):
    ids = {"trace_id": span.trace_id, "span_id": span.span_id, "parent_span_id": span.parent_span_id}
    return {key: value for key, value in printed(span).items() if key not in ("context", "parent_id")} | ids


def printed_by_go(span):
    return {
        "Name": span.name,
        "StartTime": iso(span.start_ns),
        "EndTime": iso(span.end_ns),
        "SpanContext": {"TraceID": span.trace_id, "SpanID": span.span_id},
        "Parent": {"SpanID": span.parent_span_id or "0" * 16},
        "Attributes": [{"Key": key, "Value": {"Value": value}} for key, value in span.attributes.items()],
        "Status": {"Code": ("Unset", "Ok", "Error")[span.status_code]},
    }


def printed_by_newer_go(span):
    return printed_by_go(span) | {"Attributes": [{key: value} for key, value in span.attributes.items()]}


def nested(attributes):
    tree = {}
    for key, value in attributes.items():
        *path, last = key.split(".")
        branch = tree
        for name in path:
            branch = branch.setdefault(name, {})
        branch[last] = value

    def with_lists(branch):
        if not isinstance(branch, dict):
            return branch
        if all(map(str.isdigit, branch)):
            return [with_lists(branch[key]) for key in sorted(branch, key=int)]
        return {key: with_lists(value) for key, value in branch.items()}

    return with_lists(tree)


def phoenix(span):
    return printed(span) | {"attributes": nested(span.attributes), "span_kind": "UNKNOWN"}


def phoenix_record(span):
    columns = {f"attributes.{key}": value for key, value in nested(span.attributes).items()}
    ids = {"context.trace_id": span.trace_id, "context.span_id": span.span_id, "parent_id": span.parent_span_id}
    times = {"start_time": span.start_ns // 10**6, "end_time": span.end_ns // 10**6}
    return {"name": span.name, "status_code": printed(span)["status"]["status_code"]} | ids | times | columns


def mlflow(span):
    def in_base64(text):
        return text and base64.b64encode(bytes.fromhex(text)).decode()

    ids = {name: in_base64(getattr(span, name)) for name in ("trace_id", "span_id", "parent_span_id")}
    times = {"start_time_unix_nano": span.start_ns, "end_time_unix_nano": span.end_ns}
    status = {"code": f"STATUS_CODE_{printed(span)['status']['status_code']}"}
    return {"name": span.name, "attributes": span.attributes, "status": status} | ids | times


def langsmith(span):
    own = span.attributes
    return {
        "id": span.span_id,
        "trace_id": span.trace_id,
        "parent_run_id": span.parent_span_id,
        "name": span.name,
        "run_type": own["langsmith.span.kind"],
        "session_id": "the project",
        "start_time": iso(span.start_ns)[:-6],
        "inputs": json.loads(own["gen_ai.prompt"]),
        "outputs": json.loads(own.get("gen_ai.completion", "null")),
        "end_time": iso(span.end_ns)[:-6],
        "error": "RuntimeError('locked')" if span.status_code == 2 else None,
        "extra": {"metadata": {"thread_id": own.get("langsmith.metadata.thread_id")}},
    }


def langfuse(span):
    own = {key.removeprefix("langfuse.observation."): value for key, value in span.attributes.items()}
    return {
        "id": span.span_id,
        "traceId": span.trace_id,
        "parentObservationId": span.parent_span_id,
        "name": span.name,
        "startTime": iso(span.start_ns),
        "endTime": iso(span.end_ns),
        "sessionId": own.get("session.id"),
        "type": own["type"].upper(),
        "level": own.get("level"),
        "input": own.get("input"),
        "output": own.get("output"),
    }


def langfuse_download(rows):
    trace = {"id": rows[0]["traceId"], "sessionId": rows[0]["sessionId"], "timestamp": TIME}
    return [{"trace": trace, "observations": [row | {"sessionId": None} for row in rows]}]


DUMPS = {
    "Python SDK": ("openinference_langgraph", printed, list),
    "flat rows": ("openinference_langgraph", flat, lambda rows: [{"spans": rows}]),
    "Go SDK": ("openinference_langgraph", printed_by_go, list),
    "newer Go SDK": ("openinference_langgraph", printed_by_newer_go, list),
    "Phoenix": ("openinference_langgraph", phoenix, lambda rows: [{"data": rows, "next_cursor": None}]),
    "Phoenix data frame": ("openinference_langgraph", phoenix_record, lambda rows: [rows]),
    "MLflow": ("mlflow_openai", mlflow, lambda rows: [{"info": {}, "data": {"spans": rows}}]),
    "LangSmith": ("langsmith_langgraph", langsmith, lambda rows: [{"runs": rows}]),
    "Langfuse": ("langfuse_langgraph", langfuse, list),
    "Langfuse download": ("langfuse_openai", langfuse, langfuse_download),
}
