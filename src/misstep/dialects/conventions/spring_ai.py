"""Spring AI: the GenAI conventions for model calls, and attributes of its own for tools and the conversation."""

from misstep.dialects.dialect import Dialect, Stack
from misstep.dialects.events import CONTEXT, TEXT, USER, Item, Reading, SpanKind
from misstep.dialects.payloads.exchanges import fill, fill_offered
from misstep.dialects.payloads.values import listed, unquoted, word
from misstep.model.telemetry import Span

_OWN = "spring.ai."
_SCOPE = "org.springframework"


def read(span: Span, reading: Reading) -> None:
    attributes = span.attributes
    if attributes.get(f"{_OWN}kind") == "tool_call":
        reading.kind = SpanKind.TOOL
        reading.tool = word(attributes.get(f"{_OWN}tool.definition.name"))
        reading.call_id = word(attributes.get(f"{_OWN}tool.call.id"))
        fill(reading, attributes.get(f"{_OWN}tool.call.arguments"), unquoted(attributes.get(f"{_OWN}tool.call.result")))
    elif attributes.get("gen_ai.operation.name") == "chat":
        reading.kind = SpanKind.MODEL
        if "gen_ai.tool.definitions" not in attributes:
            fill_offered(
                reading, [{"name": name} for name in listed(attributes.get(f"{_OWN}model.request.tool.names"))]
            )
        _read_bare_texts(_texts(attributes.get("gen_ai.prompt")), _texts(attributes.get("gen_ai.completion")), reading)


def _texts(value: object) -> list[str]:
    """Spring's helper for observation filters quotes each text and escapes nothing."""
    return value[2:-2].split('", "') if type(value) is str and value.startswith('["') and value.endswith('"]') else []


def _read_bare_texts(sent: list[str], received: list[str], reading: Reading) -> None:
    """They have no roles. The last is the user's, unless it is empty, as calls and results are."""
    if sent:
        context = [Item(CONTEXT, text) for text in sent[:-1] if text]
        reading.inputs = [*context, Item(USER, sent[-1])] if sent[-1] else context
    if any(received):
        reading.outputs = [Item(TEXT, next(filter(None, received)))]


DIALECT = Dialect(
    name="Spring AI",
    read=read,
    marks=(f"{_OWN}kind", f"{_OWN}model.request.tool.names"),
    recognizes=lambda span: span.scope.startswith(_SCOPE) and "gen_ai.operation.name" in span.attributes,
    namespaces=(_OWN,),
    conversation_keys=(f"{_OWN}chat.client.conversation.id",),
    stacks=(
        Stack(
            "Spring AI",
            (_SCOPE,),
            content="Set spring.ai.tools.observations.include-content=true, and add the ObservationFilter of "
            "docs/stacks.md, since Spring AI itself only logs the messages.",
            conversation="Pass `.advisors(a -> a.param(ChatMemory.CONVERSATION_ID, id))` with each prompt.",
        ),
    ),
)
