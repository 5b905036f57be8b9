"""The Anthropic SDK's own spans: the GenAI conventions, with content that loses its start past a size limit."""

from misstep.dialects.dialect import Dialect, Stack
from misstep.dialects.events import CALL, CONTEXT, TEXT, Item, Reading, SpanKind
from misstep.dialects.payloads.exchanges import fill, has_content
from misstep.dialects.payloads.values import listed, mapping, word
from misstep.model.telemetry import Span

_SCOPE = "com.anthropic.sdk"
_TRUNCATED = "anthropic.content.truncated"


def read(span: Span, reading: Reading) -> None:
    attributes = span.attributes
    truncated = attributes.get(_TRUNCATED) in (True, "true")
    if "gen_ai.operation.name" not in attributes:  # It counts tokens, or lists files.
        reading.kind = SpanKind.OTHER
    elif reading.kind is SpanKind.TOOL:
        fill(reading, None, attributes.get("anthropic.tool_result.content"))
        if reading.result and truncated:
            reading.result.cut = True
    elif reading.kind is SpanKind.MODEL:
        reading.finish = reading.finish or word(attributes.get("anthropic.message.stop_reason"))
        for item in reading.outputs or ():
            item.hosted |= item.kind is CALL and (item.call_id or "").startswith(("srvtoolu_", "mcptoolu_"))
        if truncated:
            _mark_what_was_dropped(span, reading)


def _mark_what_was_dropped(span: Span, reading: Reading) -> None:
    """The system prompt goes first, then the oldest messages' parts. The messages themselves stay, empty."""
    kept = [item for item in reading.inputs or () if has_content([item])]
    prompt = [item.text or "" for item in kept if item.kind is CONTEXT]
    messages = [item for item in kept if item.kind is not CONTEXT]
    reading.inputs = [Item(CONTEXT, "\n".join(prompt) or None, cut=True), *messages] if messages else None
    reading.first_inputs_lost = not all(
        mapping(one).get("parts") for one in listed(span.attributes.get("gen_ai.input.messages"))
    )
    reading.cut = True
    if not messages and reading.outputs and reading.outputs[0].kind is TEXT:
        reading.outputs[0].cut = True


DIALECT = Dialect(
    name="Anthropic SDK",
    read=read,
    marks=(_TRUNCATED, "anthropic.message.stop_reason", "anthropic.tool_result.content"),
    recognizes=lambda span: span.scope.startswith(_SCOPE),
    guess_scope=lambda span: _SCOPE if span.name.startswith(("anthropic.messages.", "anthropic.beta.")) else None,
    rank=95,
    stacks=(
        Stack(
            "Anthropic SDK",
            (_SCOPE,),
            content="Set ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE=content.",
            length="Raise ANTHROPIC_OPEN_TELEMETRY_TRACES_MAX_CONTENT_BYTES from 750000, and leave "
            "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT unset.",
        ),
    ),
)
