"""Langfuse's SDK: the wrapped library's whole input and output, on every observation."""

from typing import Any

from misstep.dialects.dialect import Dialect, Stack
from misstep.dialects.events import Reading, SpanKind
from misstep.dialects.payloads import langchain
from misstep.dialects.payloads.exchanges import fill, fill_offered, fill_usage
from misstep.dialects.payloads.values import first, mapping, unquoted, word
from misstep.model import jsontext
from misstep.model.telemetry import Span

_OWN = "langfuse.observation."
_FACTS = ("langfuse.trace.metadata.", f"{_OWN}metadata.")
_KINDS = {
    "generation": SpanKind.MODEL,
    "tool": SpanKind.TOOL,
    "agent": SpanKind.AGENT,
    "guardrail": SpanKind.GUARD,
    "evaluator": SpanKind.GUARD,
    **dict.fromkeys(("embedding", "retriever", "event"), SpanKind.OTHER),
}


def read(span: Span, reading: Reading) -> None:
    attributes = span.attributes
    reading.kind = reading.kind or _KINDS.get(str(attributes.get(f"{_OWN}type")).lower())
    reading.environment = word(attributes.get("langfuse.environment") or span.resource.get("langfuse.environment"))
    reading.version = word(
        first(attributes, "langfuse.release", "langfuse.version") or span.resource.get("langfuse.release")
    )
    reading.failed |= attributes.get(f"{_OWN}level") == "ERROR"
    reading.error = word(attributes.get(f"{_OWN}status_message"))
    langchain.read_flat_metadata(attributes, f"{_OWN}metadata.", reading)
    given = first(attributes, f"{_OWN}input", "langfuse.trace.input")
    returned = first(attributes, f"{_OWN}output", "langfuse.trace.output")
    if given == returned and span.scope.startswith("langfuse") and " " not in str(given):  # A mask of the user's own.
        given = returned = None
    if reading.kind is SpanKind.TOOL:
        reading.tool = reading.tool or word(attributes.get("gen_ai.tool.name")) or span.name
    elif reading.kind is SpanKind.AGENT:
        reading.agent = reading.agent or word(attributes.get("gen_ai.agent.name")) or span.name
    elif reading.kind is SpanKind.MODEL:
        reading.model = reading.model or word(attributes.get(f"{_OWN}model.name"))
        fill_usage(reading, _usage(mapping(attributes.get(f"{_OWN}usage_details"))))
        given = _without_definitions(given, reading)
    elif reading.kind is None and len(reading.dialects) == 1 and "gen_ai.operation.name" not in attributes:
        reading.kind = SpanKind.STEP
    if reading.kind is not None:
        fill(reading, given, unquoted(returned))


def _usage(details: dict[str, Any]) -> dict[str, Any]:
    """Langfuse takes cached and reasoning tokens out of `input` and `output`, into keys that start the same."""
    if "input" not in details:
        return details
    counts = {key: value for key, value in details.items() if type(value) is int}
    return {side: sum(value for key, value in counts.items() if key.startswith(side)) for side in ("input", "output")}


def _without_definitions(request: Any, reading: Reading) -> Any:
    """The LangChain callback appends the offered tools to the prompt, as messages."""
    messages = jsontext.parsed(request)
    if type(messages) is not list:
        return messages
    offered = [message["content"] for message in messages if _is_definition(message)]
    fill_offered(reading, offered)
    return [message for message in messages if not _is_definition(message)]


def _is_definition(message: Any) -> bool:
    return (
        type(message) is dict
        and message.keys() == {"role", "content"}
        and message["role"] == "tool"
        and type(message["content"]) is dict
        and not message["content"].keys().isdisjoint(("function", "input_schema", "parameters"))
    )


DIALECT = Dialect(
    name="Langfuse",
    read=read,
    marks=(f"{_OWN}type", f"{_OWN}input", f"{_OWN}output", "langfuse.trace.input"),
    rank=60,
    namespaces=("langfuse.", "langfuse_", *langchain.OWN_METADATA),
    own_keys=("tags", "is_langchain_root", "finish_reason"),
    fact_prefixes=_FACTS,
    conversation_keys=("langfuse.session.id", *(f"{prefix}thread_id" for prefix in _FACTS)),
    user_keys=("langfuse.user.id",),
    stacks=(
        Stack(
            "Langfuse",
            ("langfuse-sdk",),
            content="Create the client with no `mask`, and leave `capture_input` and `capture_output` on.",
            conversation="Wrap each turn in `with langfuse.propagate_attributes(session_id=conversation_id):`.",
            tools='Decorate each tool with `@observe(as_type="tool")`.',
        ),
    ),
)
