"""OpenTelemetry's GenAI conventions, in all three generations: prompt events, an event per message, message lists."""

import re
from typing import Any

from misstep.dialects.dialect import Dialect, Stack
from misstep.dialects.events import CALL, RESULT, TEXT, Item, ItemKind, Reading, SpanKind
from misstep.dialects.payloads.exchanges import fill, fill_instructions, fill_offered, fill_request, fill_response
from misstep.dialects.payloads.message_events import fill_from_events
from misstep.dialects.payloads.messages import read_messages
from misstep.dialects.payloads.values import count, first, word
from misstep.model import jsontext
from misstep.model.telemetry import Attributes, Span

_KINDS = {
    **dict.fromkeys(("chat", "generate_content", "text_completion", "completion", "responses"), SpanKind.MODEL),
    **dict.fromkeys(("invoke_agent", "invoke_swarm", "invoke_graph"), SpanKind.AGENT),
    **dict.fromkeys(("embeddings", "embedding", "retrieval", "create_agent", "rerank"), SpanKind.OTHER),
    **dict.fromkeys(("guardrail", "run_guardrail", "apply_guardrail", "guardrail_check", "evaluate"), SpanKind.GUARD),
    "execute_tool": SpanKind.TOOL,
}
_CHOICE = "gen_ai.choice"
_NO_TEXTS = re.compile(r'\[""(?:, ?"")*\]')
"""A list of the texts of a response that has only calls."""
_INPUT_KEYS = ("gen_ai.input.messages", "gen_ai.prompt", "gen_ai.content.prompt")
_OUTPUT_KEYS = ("gen_ai.output.messages", "gen_ai.completion", "gen_ai.content.completion")
_MODEL_SIGNS = (
    "gen_ai.request.model",
    "gen_ai.response.model",
    "gen_ai.usage.input_tokens",
    *_INPUT_KEYS,
    *_OUTPUT_KEYS,
)


def read(span: Span, reading: Reading) -> None:
    attributes = span.attributes
    for event in span.events:
        if event.name.startswith(("gen_ai.client.inference", "gen_ai.content.")):
            attributes = event.attributes | attributes
            reading.facts |= {
                key: attributes[key] for key in ("gen_ai.conversation.id", "user.id") if key in attributes
            }
    reading.kind = reading.kind or _kind(span, attributes)
    reading.agent = reading.agent or word(attributes.get("gen_ai.agent.name"))
    if reading.kind is SpanKind.TOOL:
        _read_tool(span, attributes, reading)
        return
    if reading.input_tokens is None:
        reading.input_tokens = count(first(attributes, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"))
    if reading.output_tokens is None:
        reading.output_tokens = count(first(attributes, "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"))
    if reading.kind is SpanKind.MODEL:
        _read_model(attributes, reading)
    else:
        fill(reading, first(attributes, *_INPUT_KEYS), first(attributes, *_OUTPUT_KEYS))
        reading.instructions = reading.instructions or attributes.get("gen_ai.system_instructions")
    if span.events:
        fill_from_events(reading, [(event.name, event.attributes) for event in span.events])
    if reading.kind is SpanKind.MODEL:
        fill_instructions(reading, attributes.get("gen_ai.system_instructions"))


def _kind(span: Span, attributes: Attributes) -> SpanKind:
    if operation := word(attributes.get("gen_ai.operation.name")):
        return _KINDS.get(operation, SpanKind.STEP)
    if (named := _KINDS.get(span.name.partition(" ")[0])) is not None:
        return named
    if not attributes.keys().isdisjoint(_MODEL_SIGNS) or any(event.name == _CHOICE for event in span.events):
        return SpanKind.OTHER if "embed" in span.name.lower() else SpanKind.MODEL
    return SpanKind.TOOL if "gen_ai.tool.name" in attributes else SpanKind.STEP


def _read_model(attributes: Attributes, reading: Reading) -> None:
    reading.model = word(first(attributes, "gen_ai.response.model", "gen_ai.request.model")) or reading.model
    reading.response_id = reading.response_id or word(attributes.get("gen_ai.response.id"))
    reasons = jsontext.parsed(attributes.get("gen_ai.response.finish_reasons"))
    reading.finish = reading.finish or word(reasons[0] if type(reasons) is list and reasons else reasons)
    fill_offered(reading, attributes.get("gen_ai.tool.definitions"))
    fill_request(reading, first(attributes, *_INPUT_KEYS))
    output = first(attributes, *_OUTPUT_KEYS)
    if (count(attributes.get("gen_ai.request.choice.count")) or 1) > 1 and type(jsontext.parsed(output)) is list:
        output = jsontext.parsed(output)[:1]
    if type(output) is not str or not _NO_TEXTS.fullmatch(output):
        fill_response(reading, output)


def _read_tool(span: Span, attributes: Attributes, reading: Reading) -> None:
    named = span.name.removeprefix("execute_tool ") if span.name.startswith("execute_tool ") else None
    reading.tool = reading.tool or word(attributes.get("gen_ai.tool.name")) or named
    reading.call_id = reading.call_id or word(attributes.get("gen_ai.tool.call.id"))
    reading.failed |= attributes.get("gen_ai.tool.status") in ("error", "failed", "failure")
    fill(reading, attributes.get("gen_ai.tool.call.arguments"), attributes.get("gen_ai.tool.call.result"))
    if call := _only(attributes.get("gen_ai.input.messages"), CALL):
        fill(reading, call.args, None)
    if result := _only(attributes.get("gen_ai.output.messages"), RESULT):
        fill(reading, None, result.text)


def _only(messages: Any, kind: ItemKind) -> Item | None:
    messages = jsontext.parsed(messages)
    items = read_messages(messages, TEXT) if type(messages) is list else None
    return next((item for item in items or () if item.kind is kind), None)


def _has_events(span: Span) -> bool:
    return bool(span.events) and any(event.name.startswith("gen_ai.") for event in span.events)


_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

DIALECT = Dialect(
    name="OpenTelemetry GenAI",
    read=read,
    marks=("gen_ai.operation.name", "gen_ai.tool.name", "gen_ai.agent.name", "gen_ai.system", *_MODEL_SIGNS),
    recognizes=_has_events,
    rank=90,
    namespaces=("gen_ai.",),
    stacks=(
        Stack(
            "OpenTelemetry GenAI",
            content=f"Set OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental and {_CAPTURE}=span_only. "
            f"Older instrumentations take {_CAPTURE}=true and send content as logs, so export logs here too.",
        ),
    ),
)
