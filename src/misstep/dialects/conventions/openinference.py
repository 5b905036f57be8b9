"""OpenInference: Arize's instrumentors for provider SDKs, LangChain, the OpenAI Agents SDK, LlamaIndex and others."""

import re
from typing import Any

from misstep.dialects.dialect import Dialect, Stack
from misstep.dialects.events import CALL, RESULT, TEXT, Item, Reading, SpanKind
from misstep.dialects.payloads import langchain
from misstep.dialects.payloads.arguments import passed_arguments
from misstep.dialects.payloads.exchanges import fill, fill_details, fill_offered, request_items, response_items
from misstep.dialects.payloads.flat import Rows, in_order, indexed
from misstep.dialects.payloads.messages import SPEAKERS, read_message, speaker_of
from misstep.dialects.payloads.results import read_result
from misstep.dialects.payloads.values import count, first, is_broken_json, is_hidden, mapping, word
from misstep.model import jsontext
from misstep.model.telemetry import Attributes, Span

_KINDS = {
    "LLM": SpanKind.MODEL,
    "TOOL": SpanKind.TOOL,
    "AGENT": SpanKind.AGENT,
    "GUARDRAIL": SpanKind.GUARD,
    "EVALUATOR": SpanKind.GUARD,
    **dict.fromkeys(("EMBEDDING", "RETRIEVER", "RERANKER", "PROMPT"), SpanKind.OTHER),
}
_CALL_ID, _CALL_NAME, _CALL_ARGUMENTS = (
    f"message.tool_calls.0.tool_call.{field}" for field in ("id", "function.name", "function.arguments")
)
_CALL_ROW = {"message.role", _CALL_ID, _CALL_NAME, _CALL_ARGUMENTS}
_RESULT_ROW = {"message.role", "message.content", "message.tool_call_id"}
_RESPONSES_OBJECT = re.compile(r'\{"id": ?"resp_')
_ERROR_FLAGS = ('is_error"', '"status": "error"')


def read(span: Span, reading: Reading) -> None:
    attributes = span.attributes
    reading.kind = reading.kind or _kind(attributes)
    reading.agent = reading.agent or word(attributes.get("agent.name"))
    if metadata := mapping(attributes.get("metadata")):
        langchain.read_metadata(metadata, reading)
    given, returned = attributes.get("input.value"), attributes.get("output.value")
    for value, mime_key in ((given, "input.mime_type"), (returned, "output.mime_type")):
        is_payload = reading.kind is not SpanKind.TOOL and attributes.get(mime_key) != "text/plain"
        if is_payload and type(value) is str and _broke_off(value):
            reading.limit = len(value)
    if reading.kind is SpanKind.MODEL:
        _read_model(span, reading)
    elif reading.kind is SpanKind.TOOL:
        reading.hands_off = "tool.name" not in attributes and span.name.startswith("handoff")
        reading.tool = reading.tool or word(first(attributes, "tool.name", "tool_call.function.name")) or span.name
        reading.call_id = reading.call_id or word(first(attributes, "tool.id", "tool_call.id"))
        if reading.args is None:
            given = first(attributes, "input.value", "tool_call.function.arguments")
            reading.args = passed_arguments(given, attributes.get("tool.parameters"))
    elif reading.kind is SpanKind.AGENT and not metadata:
        reading.agent = reading.agent or word(attributes.get("graph.node.name"))
    if reading.input_tokens is None:
        reading.input_tokens = count(attributes.get("llm.token_count.prompt"))
    if reading.output_tokens is None:
        reading.output_tokens = count(attributes.get("llm.token_count.completion"))
    fill(reading, given, returned)


def _kind(attributes: Attributes) -> SpanKind | None:
    declared = str(attributes.get("openinference.span.kind", "")).upper()
    # LangChain's instrumentor calls every run with "agent" in its name an agent, tools included.
    if "tool.name" in attributes and declared in ("", "AGENT"):
        return SpanKind.TOOL
    if declared:
        return _KINDS.get(declared, SpanKind.STEP)
    return SpanKind.MODEL if _has_messages(attributes) or "llm.model_name" in attributes else None


def _has_messages(attributes: Attributes) -> bool:
    return any(key.startswith(("llm.input_messages.", "llm.output_messages.")) for key in attributes)


def _broke_off(value: str) -> bool:
    """Avoids parsing: a cut seldom falls on a closing bracket, and then only at a round length."""
    return (value[-1:] not in ("}", "]") or len(value) % 100 == 0 or len(value) % 128 == 0) and is_broken_json(value)


def _read_model(span: Span, reading: Reading) -> None:
    attributes = span.attributes
    lists = indexed(attributes)
    reading.model = reading.model or word(attributes.get("llm.model_name"))
    reading.finish = reading.finish or word(attributes.get("llm.finish_reason"))
    if span.name == "Response" and reading.finish == "stop":  # A Responses call that asks for tools stops too.
        reading.finish = None
    if (tools := lists.get("llm.tools")) and not span.dropped_attributes:
        fill_offered(reading, [tool.get("tool.json_schema") for tool in in_order(tools)])
    settings = attributes.get("llm.invocation_parameters")
    settings = mapping(settings) if type(settings) is str and ('"n"' in settings or "previous_" in settings) else {}
    reading.resumes = reading.resumes or word(settings.get("previous_response_id"))
    if type(response := attributes.get("output.value")) is str and _RESPONSES_OBJECT.match(response):
        fill_details(reading, mapping(response))
    if reading.inputs is None and (sent := lists.get("llm.input_messages")):
        reading.first_inputs_lost = "message.role" not in sent.get(0, ()) and len(sent) > 1
        # Some SDKs drop the oldest attributes and some the newest, among which are the usage or the span's kind.
        ends_whole = "llm.token_count.prompt" in attributes and "openinference.span.kind" in attributes
        if span.dropped_attributes and not ends_whole:
            reading.inputs = request_items(jsontext.parsed(attributes.get("input.value")))
            reading.outputs = reading.outputs or response_items(mapping(response))
            reading.partial = not (reading.inputs and reading.outputs)
        reading.partial |= reading.first_inputs_lost
        reading.inputs = reading.inputs or _items(sent, None) or None
        _flag_errors(reading.inputs or [], attributes.get("input.value"))
    if reading.outputs is None and (received := lists.get("llm.output_messages")):
        several_choices = (count(settings.get("n")) or 1) > 1
        reading.outputs = _items({0: received.get(0, {})} if several_choices else received, "assistant") or None
    if reading.partial and not reading.first_inputs_lost:
        for last in (*(reading.inputs or [])[-1:], *(reading.outputs or [])[-1:]):  # Empty here means dropped.
            last.args, last.text = last.args or None, last.text or None


def _items(rows: Rows, default_role: str | None) -> list[Item]:
    """Every call repeats the whole history, so the three commonest rows are read without a search."""
    items: list[Item] = []
    for row in in_order(rows):
        role, content = row.get("message.role", default_role), row.get("message.content")
        speaker = SPEAKERS.get(role) if type(role) is str else None
        plain = len(row) == 2 and type(content) is str and content[:1] not in "[_" and not content.isspace()
        if plain and speaker is not None and speaker is not RESULT:
            items.append(Item(speaker, content))
        elif speaker is RESULT and row.keys() == _RESULT_ROW:
            items.append(read_result(content, None, word(row["message.tool_call_id"])))
        elif speaker is TEXT and row.keys() == _CALL_ROW:
            items.append(_call(row[_CALL_NAME], row[_CALL_ID], row[_CALL_ARGUMENTS]))
        elif speaker or speaker_of(role):
            _read_row(row, role, content, items)
    return items


def _read_row(row: dict[str, Any], role: Any, content: Any, into: list[Item]) -> None:
    lists = indexed(row)
    parts = [_part(part) for part in in_order(lists.get("message.contents"))]
    if any(part.get("text") for part in parts) or (parts and not content):
        content = parts
    elif parts:
        content = [content, *parts]
    call_id, name = word(row.get("message.tool_call_id")), word(row.get("message.name"))
    if (call_id and speaker_of(role) is not TEXT) or (role == "tool" and content is None):
        # Empty attributes are left out, so a result with no content was empty.
        into.append(read_result("" if content is None else content, name, call_id))
        return
    if content is not None or speaker_of(role) is not TEXT:
        read_message({"role": role, "content": content, "name": name}, into)
    for call in in_order(lists.get("message.tool_calls")):
        into.append(
            _call(
                call.get("tool_call.function.name"), call.get("tool_call.id"), call.get("tool_call.function.arguments")
            )
        )
    if "message.function_call_name" in row:
        into.append(_call(row["message.function_call_name"], None, row.get("message.function_call_arguments_json")))


def _call(name: Any, call_id: Any, arguments: Any) -> Item:
    return Item(CALL, None, word(name), word(call_id), None if is_hidden(arguments) else arguments or {})


def _part(part: dict[str, Any]) -> dict[str, Any]:
    kind = part.get("message_content.type") or ("text" if "message_content.text" in part else "image")
    if kind == "tool_use" or "tool_call.id" in part:  # It repeats a call in `tool_calls`.
        return {}
    return {"type": kind, "text": part.get("message_content.text")} if kind == "text" else {"type": kind}


def _flag_errors(items: list[Item], request: Any) -> None:
    """A result's error flag is only in the raw request, which is parsed only if it has one."""
    if not items or items[-1].kind is not RESULT or type(request) is not str:
        return
    if any(map(request.__contains__, _ERROR_FLAGS)):
        raw = request_items(jsontext.parsed(request)) or []
        failed = {item.call_id: item.failed for item in raw if item.kind is RESULT and item.call_id}
        for item in reversed(items):
            if item.kind is not RESULT:
                break
            item.failed |= failed.get(item.call_id or "", False)


def _lost_its_kind(span: Span) -> bool:
    return span.dropped_attributes > 0 and _has_messages(span.attributes)


def _guess_scope(span: Span) -> str | None:
    """So that its copy of a model call is told from that of the provider's instrumentor."""
    is_own = "openinference.span.kind" in span.attributes and "ls_provider" in mapping(span.attributes.get("metadata"))
    return f"{_SCOPE}.langchain" if is_own else None


_CONTENT = "Unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and the other OPENINFERENCE_HIDE_* variables."
_SESSION = "Wrap each turn in `with openinference.instrumentation.using_session(conversation_id):`."
_SCOPE = "openinference.instrumentation"

DIALECT = Dialect(
    name="OpenInference",
    read=read,
    marks=("openinference.span.kind", "llm.model_name", "llm.input_messages.0.message.role"),
    recognizes=_lost_its_kind,
    guess_scope=_guess_scope,
    rank=40,
    namespaces=(
        *("openinference.", "llm.", "input.", "output.", "tool.", "tool_call.", "agent.", "graph."),
        *("embedding.", "retrieval.", "reranker.", *langchain.OWN_METADATA),
    ),
    own_keys=("metadata",),
    fact_prefixes=("metadata.",),
    stacks=(
        Stack("OpenInference", (), _CONTENT, _SESSION, "Decorate each tool with OpenInference's `@tracer.tool`."),
        Stack(
            "OpenInference LangChain",
            (f"{_SCOPE}.langchain",),
            _CONTENT,
            'Invoke the graph with `config={"configurable": {"thread_id": conversation_id}}`.',
        ),
        Stack(
            "OpenInference OpenAI Agents",
            (f"{_SCOPE}.openai_agents",),
            f"{_CONTENT} Leave `RunConfig.trace_include_sensitive_data` on.",
            _SESSION,
        ),
        Stack("OpenInference LlamaIndex", (f"{_SCOPE}.llama_index",), _CONTENT, _SESSION),
        Stack("OpenInference smolagents", (f"{_SCOPE}.smolagents",), _CONTENT, _SESSION),
    ),
)
