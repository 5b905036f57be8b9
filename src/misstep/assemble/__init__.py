"""Spans and transcripts in, conversations out. Pure functions: order, batching and duplicates change nothing."""

from collections import defaultdict
from collections.abc import Iterable

from misstep.assemble.activity import Trace
from misstep.assemble.grouping import group_traces
from misstep.assemble.thread import assemble_thread
from misstep.assemble.trace import read_trace
from misstep.assemble.transcript import assemble_transcript
from misstep.dialects.hints import conversation_hint
from misstep.model.assembly_spec import AssemblySpec
from misstep.model.telemetry import LogRecord, Span
from misstep.model.trajectory import ObservedTrajectory

__all__ = [
    "ASSEMBLER_VERSION",
    "Trace",
    "assemble",
    "assemble_thread",
    "assemble_transcript",
    "conversation_hint",
    "group_traces",
    "read_trace",
]

ASSEMBLER_VERSION = 3
"""Raise it when the same spans would give other links or trajectories: stores then rebuild theirs."""


def assemble(
    spans: Iterable[Span], logs: Iterable[LogRecord] = (), spec: AssemblySpec | None = None
) -> list[ObservedTrajectory]:
    """Every conversation in these spans, the earliest thread first."""
    spec = spec or AssemblySpec()
    spans_by_trace: dict[str, list[Span]] = defaultdict(list)
    logs_by_trace: dict[str | None, list[LogRecord]] = defaultdict(list)
    for span in spans:
        spans_by_trace[span.trace_id].append(span)
    for log in logs:
        logs_by_trace[log.trace_id].append(log)
    read = (read_trace(own, logs_by_trace.get(trace_id, ()), spec) for trace_id, own in spans_by_trace.items())
    traces = {trace.links.trace_id: trace for trace in read if trace}
    threads = group_traces([trace.links for trace in traces.values()], spec)
    return [found for ids in threads for found in assemble_thread([traces[trace_id] for trace_id in ids], spec)]
