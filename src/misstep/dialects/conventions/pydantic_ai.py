"""Pydantic AI: the GenAI conventions, its older tool attributes, and the retry prompts that it sends as the user."""

import re
from dataclasses import replace

from misstep.dialects.dialect import Dialect, Stack
from misstep.dialects.events import CONTEXT, RESULT, USER, Item, Reading, SpanKind
from misstep.dialects.payloads.exchanges import fill, fill_offered
from misstep.dialects.payloads.message_events import as_messages, fill_from_listed_events, listed_events
from misstep.dialects.payloads.values import mapping, word
from misstep.model.telemetry import Span

_MARKS = ("pydantic_ai.all_messages", "all_messages_events", "model_request_parameters", "tool_response")
_UUID_7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")
_RETRY_PROMPT = "Fix the errors and try again."


def read(span: Span, reading: Reading) -> None:
    attributes = span.attributes
    if _UUID_7.fullmatch(conversation := str(attributes.get("gen_ai.conversation.id"))):
        reading.generated_id = conversation
    if "gen_ai.tool.name" in attributes:
        reading.kind = SpanKind.TOOL
        fill(reading, attributes.get("tool_arguments"), attributes.get("tool_response"))
    elif "agent_name" in attributes:
        reading.kind = SpanKind.AGENT
        reading.agent = reading.agent or word(attributes["agent_name"])
        reading.record = attributes.get("pydantic_ai.all_messages")
        reading.record = reading.record or as_messages(listed_events(attributes.get("all_messages_events")))
        if (answer := attributes.get("final_result")) is not None:
            reading.returned = [{"role": "assistant", "content": str(answer)}]
    elif "model_request_parameters" in attributes or "events" in attributes:
        reading.kind = SpanKind.MODEL
        if "gen_ai.tool.definitions" not in attributes:
            settings = mapping(attributes.get("model_request_parameters"))
            fill_offered(reading, [settings[key] for key in ("function_tools", "output_tools") if settings.get(key)])
        fill_from_listed_events(reading, attributes.get("events"))


def reword(items: list[Item]) -> list[Item]:
    return [_reworded(item) if item.text and item.text.endswith(_RETRY_PROMPT) else item for item in items]


def _reworded(item: Item) -> Item:
    if item.kind is USER:
        return replace(item, kind=CONTEXT)
    return replace(item, failed=True) if item.kind is RESULT else item


DIALECT = Dialect(
    name="Pydantic AI",
    read=read,
    marks=_MARKS,
    recognizes=lambda span: span.scope == "pydantic-ai",
    namespaces=("pydantic_ai.", "logfire."),
    own_keys=(
        *("model_name", "agent_name", "final_result", "model_request_parameters", "events"),
        *("all_messages_events", "tool_arguments", "tool_response", "tools", "operation.cost"),
    ),
    reword=reword,
    stacks=(
        Stack(
            "Pydantic AI",
            ("pydantic-ai",),
            content="Use `InstrumentationSettings(include_content=True)`.",
            conversation="Pass `conversation_id=` to `agent.run`. "
            "In version 1, set `gen_ai.conversation.id` on a span around it.",
        ),
    ),
)
