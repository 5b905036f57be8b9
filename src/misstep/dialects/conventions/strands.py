"""Strands Agents: the GenAI conventions, except that a tool span's message events are its arguments and result."""

from misstep.dialects.dialect import Dialect, Stack
from misstep.dialects.events import Reading, SpanKind
from misstep.dialects.payloads.exchanges import fill
from misstep.model.telemetry import Span


def read(span: Span, reading: Reading) -> None:
    if span.attributes.get("gen_ai.operation.name") == "execute_tool" or "gen_ai.tool.status" in span.attributes:
        reading.kind = SpanKind.TOOL
        events = {event.name: event.attributes for event in span.events}
        arguments = events.get("gen_ai.tool.message", {}).get("content")
        fill(reading, arguments, events.get("gen_ai.choice", {}).get("message"))
    elif "event_loop.cycle_id" in span.attributes:
        reading.kind = SpanKind.OTHER
    else:
        reading.instructions = span.attributes.get("system_prompt")


DIALECT = Dialect(
    name="Strands",
    read=read,
    marks=("gen_ai.event.start_time", "event_loop.cycle_id"),
    namespaces=("event_loop.",),
    own_keys=("system_prompt",),
    stacks=(
        Stack(
            "Strands",
            ("strands",),
            content="Remove `gen_ai_unredacted_attributes=` from OTEL_SEMCONV_STABILITY_OPT_IN.",
            conversation='Create the agent with `trace_attributes={"session.id": conversation_id}`.',
        ),
    ),
)
