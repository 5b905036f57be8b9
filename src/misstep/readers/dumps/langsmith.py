"""LangSmith's runs, as its API, client, command and pages export them: side by side, or nested under `child_runs`."""

from collections.abc import Iterator
from typing import Any

from misstep.dialects.payloads.values import first, listed, mapping, structured, word
from misstep.model import jsontext
from misstep.model.telemetry import STATUS_ERROR, Span
from misstep.readers.dumps.spans import as_attributes, new_span
from misstep.readers.json_values import Value

Row = dict[str, Any]
_HALVES = ("post", "patch")
"""The SDK sends a run when it starts, and again when it ends."""


def claims(row: Row) -> bool:
    return _is_run(row) or _is_download(row)


def batched(document: Row) -> list[Row]:
    halves = _HALVES if document.keys() <= {*_HALVES} else ()
    return [run | {"operation": half} for half in halves for run in listed(document.get(half))]


def needs_other_rows(row: Row) -> bool:
    """Half a run, or one that does not name its trace."""
    is_half = (
        row.get("operation") in _HALVES
        and _id(row) is not None
        and not row.keys().isdisjoint(("run_type", "outputs", "end_time"))
    )
    return is_half or (_is_run(row) and not _trace_id(row))


def completed(rows: list[Value]) -> Iterator[Value]:
    runs: dict[str | None, Value] = {}
    for row in rows:
        earlier = runs.get(_id(row.value), Value(row.place, {}, 0))
        told = {key: value for key, value in row.value.items() if value is not None and key != "operation"}
        runs[_id(row.value)] = Value(earlier.place, earlier.value | told, earlier.size + row.size)
    parents = {name: word(run.value.get("parent_run_id")) for name, run in runs.items()}
    roots: dict[str | None, str | None] = {}
    for name, run in runs.items():
        path = {name}
        while name not in roots and (parent := parents.get(name)) and parent not in path:
            path.add(name := parent)
        roots |= dict.fromkeys(path, root := roots.get(name, name))
        yield run._replace(value=run.value | {"trace_id": _trace_id(run.value) or root})


def _id(run: Row) -> str | None:
    return word(first(run, "id", "run_id"))


def _trace_id(run: Row) -> Any:
    return run.get("trace_id") or str(run.get("dotted_order")).partition(".")[0].partition("Z")[2]


def _is_run(row: Row) -> bool:
    return "run_type" in row and _id(row) is not None


def _is_download(row: Row) -> bool:
    """The page saves one run with no id, type or time."""
    if "run_type" in row or not {"inputs", "outputs"} <= row.keys():
        return False
    return "langsmith" in row or any(key.startswith("ls_") for key in mapping(row.get("metadata")))


def read(run: Row) -> Iterator[Span]:
    """A run's own `session_id` is its project's, and no conversation's."""
    if _is_download(run):
        is_model = "ls_model_type" in mapping(run.get("metadata"))
        run = {"id": jsontext.dumps(run), "run_type": "llm" if is_model else "chain", "start_time": None} | run
    run_id, extra = _id(run), mapping(run.get("extra"))
    root_id = _trace_id(run) or run_id
    span = new_span(root_id, run_id, run.get("parent_run_id"), run.get("name"), run["start_time"], run.get("end_time"))
    metadata = mapping(extra.get("metadata") or first(run, "metadata", "custom_metadata"))
    given = run.get("inputs")
    if run["run_type"] == "tool" and mapping(given).keys() == {"input"}:  # LangChain passes the arguments as a repr.
        given = inner if type(inner := structured(mapping(given)["input"])) is dict else given
    is_model = run["run_type"] == "llm"
    span.scope = "langsmith"
    span.attributes = as_attributes(metadata, "langsmith.metadata.") | as_attributes(
        {
            "langsmith.span.kind": run["run_type"],
            "gen_ai.prompt": given,
            "gen_ai.completion": run.get("outputs"),
            "gen_ai.tool.definitions": mapping(extra.get("invocation_params")).get("tools"),
            "gen_ai.request.model": metadata.get("ls_model_name") if is_model else None,
            "gen_ai.usage.input_tokens": run.get("prompt_tokens") or None if is_model else None,
            "gen_ai.usage.output_tokens": run.get("completion_tokens") or None if is_model else None,
        }
    )
    if error := word(run.get("error")):
        span.status_code, span.status_message = STATUS_ERROR, error.partition("Traceback (most recent")[0].strip()
    yield span
    for child in listed(run.get("child_runs")):
        yield from read(child | {"trace_id": root_id, "parent_run_id": run_id})
