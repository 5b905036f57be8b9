"""Logfire's instrumentation of provider SDKs and of the OpenAI Agents SDK, where it is not in the GenAI conventions."""

from typing import Any

from misstep.dialects.dialect import Dialect, Stack
from misstep.dialects.events import CALL, TEXT, Item, Reading, SpanKind
from misstep.dialects.payloads.exchanges import fill, fill_instructions, fill_offered, fill_response, fill_usage
from misstep.dialects.payloads.message_events import fill_from_listed_events
from misstep.dialects.payloads.values import mapping, word
from misstep.model import jsontext
from misstep.model.telemetry import Attributes, Span

_AGENTS_SDK = "logfire.openai_agents"
_AGENTS_SDK_KINDS = {
    "Agent run": SpanKind.AGENT,
    "Function:": SpanKind.TOOL,
    "Handoff:": SpanKind.TOOL,
    "Guardrail": SpanKind.GUARD,
    "Responses API": SpanKind.MODEL,
    "Chat completion": SpanKind.MODEL,
}


def read(span: Span, reading: Reading) -> None:
    attributes = span.attributes
    template = str(attributes.get("logfire.msg_template") or span.name)
    if span.scope == _AGENTS_SDK:
        kind = next((kind for start, kind in _AGENTS_SDK_KINDS.items() if template.startswith(start)), SpanKind.STEP)
        reading.kind = reading.kind or kind
        _read_agents_sdk(attributes, reading)
    elif template.startswith(("Embedding", "Image")):
        reading.kind = SpanKind.OTHER
    else:
        reading.kind = reading.kind or SpanKind.MODEL
        reading.completes = template.startswith("streaming response")
        if "gen_ai.input.messages" not in attributes:
            _read_provider_call(attributes, reading)


def _read_agents_sdk(attributes: Attributes, reading: Reading) -> None:
    given, returned = _set(attributes.get("input")), _set(attributes.get("output"))
    if group := word(_set(attributes.get("group_id"))):
        reading.facts["conversation_id"] = group
    if reading.kind is SpanKind.AGENT:
        reading.agent = word(attributes.get("name"))
    elif reading.kind is SpanKind.TOOL:
        reading.hands_off = "to_agent" in attributes
        reading.tool = word(attributes.get("name")) or "handoff"
        fill(reading, given, returned)
    elif reading.kind is SpanKind.MODEL:
        response = mapping(attributes.get("response"))
        fill(reading, attributes.get("raw_input") or given, response or returned)
        fill_instructions(reading, response.get("instructions"))
        fill_offered(reading, response.get("tools"))
        fill_usage(reading, mapping(attributes.get("usage")))


def _guess_scope(span: Span) -> str | None:
    """Logfire's OpenAI instrumentation names its Responses spans the same, and has `request_data` on them."""
    template = str(span.attributes.get("logfire.msg_template"))
    is_own = template.startswith((*_AGENTS_SDK_KINDS, "OpenAI Agents trace")) and "gen_ai.system" in span.attributes
    return _AGENTS_SDK if is_own and "request_data" not in span.attributes else None


def _set(value: Any) -> Any:
    return None if value == "null" else value


def _read_provider_call(attributes: Attributes, reading: Reading) -> None:
    fill_from_listed_events(reading, attributes.get("events"), answered=True)
    response = jsontext.parsed(attributes.get("response_data"))
    if type(response) is dict and "combined_chunk_content" in response:
        text = word(response["combined_chunk_content"])
        reading.outputs, response = [Item(TEXT, text)] if text else None, None
    fill(reading, attributes.get("request_data"), None)
    fill_response(reading, response)
    if str(attributes.get("logfire.msg_template")).startswith("Message with"):
        for call in reading.outputs or ():  # An Anthropic call's arguments are left inside their block.
            if call.kind is CALL and (arguments := mapping(call.args)).keys() == {"input"}:
                call.args = arguments["input"]


DIALECT = Dialect(
    name="Logfire",
    read=read,
    marks=("request_data", "response_data"),
    recognizes=lambda span: span.scope.startswith(("logfire.openai", "logfire.anthropic")),
    guess_scope=_guess_scope,
    namespaces=("logfire.",),
    own_keys=(
        *("request_data", "response_data", "events", "async", "duration", "response", "raw_input", "response_id"),
        *("name", "type", "input", "output", "usage", "tools", "handoffs", "output_type", "model_settings"),
        *("model_config", "turn", "agent_name", "sdk_span_type", "agent_trace_id", "tracing", "metadata", "group_id"),
    ),
    stacks=(
        Stack(
            "Logfire",
            ("logfire",),
            content="Leave `RunConfig.trace_include_sensitive_data` on, and exempt messages from scrubbing.",
            conversation='Wrap each turn in `logfire.set_baggage(**{"gen_ai.conversation.id": conversation_id}):`.',
        ),
    ),
)
