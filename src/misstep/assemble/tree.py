"""One trace's spans as a tree, each read once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from misstep.dialects.events import Reading
from misstep.dialects.reader import read_span, with_logs, with_scope
from misstep.model.assembly_spec import AssemblySpec
from misstep.model.telemetry import LogRecord, Span

_CLOCK_SLACK_NS = 5_000_000
"""Some SDKs round start times to the millisecond."""


@dataclass(slots=True, eq=False)
class Node:
    span: Span
    reading: Reading
    longest_left_out: int = 0
    """The length of the longest attribute that was taken off the span once it was read."""
    parent: "Node | None" = None
    children: list["Node"] = field(default_factory=list)
    shift: int = 0
    """What to add to its times to put them on the root's clock."""


def read_spans(spans: Iterable[Span], logs: Iterable[LogRecord], spec: AssemblySpec) -> Iterator[Node]:
    """Each span by itself, with the log records that name it."""
    logs_by_span: dict[str | None, list[LogRecord]] = defaultdict(list)
    for log in logs:
        logs_by_span[log.span_id].append(log)
    for span in _each_once(spans):
        span = span if span.scope else with_scope(span)
        if span.span_id in logs_by_span:
            span = with_logs(span, logs_by_span[span.span_id])
        yield Node(span, read_span(span, spec))


def as_tree(read: Iterable[Node]) -> list[Node]:
    """Every span, parents before children and siblings by time. The first is the root, or what stands in for it."""
    by_time = sorted(read, key=lambda node: (node.span.start_ns, node.span.end_ns, node.span.span_id))
    nodes = {node.span.span_id: node for node in by_time}
    tops: list[Node] = []
    for node in nodes.values():
        parent = nodes.get(node.span.parent_span_id or "")
        (parent.children if parent else tops).append(node)
    tops.sort(key=lambda node: bool(node.span.parent_span_id))
    ordered: list[Node] = []
    seen: set[Node] = set()
    for top in (*tops, *nodes.values()):  # What no top reaches has a loop among its parents.
        pending = [] if top in seen else [top]
        seen.add(top)
        while pending:
            node = pending.pop()
            ordered.append(node)
            node.children = [child for child in node.children if child not in seen]
            _adopt(node)
            seen.update(node.children)
            pending += reversed(node.children)
    return ordered


def _each_once(spans: Iterable[Span]) -> list[Span]:
    by_id: dict[str, Span] = {}
    for span in spans:
        other = by_id.setdefault(span.span_id, span)
        if other is not span and other != span:
            by_id[span.span_id] = max(other, span, key=lambda one: (one.end_ns, len(one.attributes), repr(one)))
    return list(by_id.values())


def _adopt(parent: Node) -> None:
    """A child from another process that lies outside its parent was timed by another clock: move it to the start."""
    own, shifts = parent.span, dict[str, int]()
    for child in parent.children:
        child.parent, child.shift = parent, parent.shift
        span = child.span
        if not own.start_ns - _CLOCK_SLACK_NS <= span.start_ns <= own.end_ns and span.resource != own.resource:
            child.shift += shifts.setdefault(repr(span.resource), own.start_ns - span.start_ns)
