"""Whole requests and responses, as SDKs and frameworks serialize them."""

import re
from typing import Any

from misstep.dialects.events import CONTEXT, TEXT, USER, Item, Reading, SpanKind
from misstep.dialects.payloads import citations, streams
from misstep.dialects.payloads.arguments import passed_arguments
from misstep.dialects.payloads.messages import embedded_parts, read_message, read_messages
from misstep.dialects.payloads.parts import read_parts, unknown_item
from misstep.dialects.payloads.results import read_result
from misstep.dialects.payloads.values import count, first, is_broken_json, is_hidden, listed, mapping, structured, word
from misstep.model import jsontext

_MESSAGE_KEYS = ("messages", "contents", "input", "prompt", "inputs", "kwargs", "args")
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction", "system_prompt")
_PROVIDER_KEYS = frozenset(
    {"model", "object", "messages", "choices", "candidates", "generations", "error", "usage", "usage_metadata"}
)
_INPUT_COUNTS = ("input_tokens", "prompt_tokens", "input", "prompt_token_count", "promptTokenCount", "inputTokens")
_OUTPUT_COUNTS = ("output_tokens", "completion_tokens", "output", "candidates_token_count", "candidatesTokenCount")
_CITES = re.compile(r'"(?:annotations|citations|grounding_?[cC]hunks|search_results|sources)": ?\[\s*[{"]')
_THINKS = re.compile(r"""thought["']: ?[tT]rue|type["']: ?["'](?:thinking|reasoning)|reasoning_content["']: ?["']""")
_MAX_NESTING = 5


def fill(reading: Reading, given: Any, returned: Any) -> None:
    """Read a span's input and output as what its kind makes them."""
    if reading.kind is SpanKind.MODEL:
        fill_request(reading, given)
        fill_response(reading, returned)
    elif reading.kind is SpanKind.TOOL:
        if reading.args is None:
            reading.args = passed_arguments(given)
        if reading.result is None and returned is not None:
            result = read_result(returned)
            reading.result = None if result.text is None else result
            reading.failed |= result.failed
            reading.call_id = reading.call_id or result.call_id
    else:
        reading.given = given if reading.given is None else reading.given
        reading.returned = returned if reading.returned is None else reading.returned


def fill_request(reading: Reading, request: Any) -> None:
    if has_content(reading.inputs) or request == "null" or (request := _opened(reading, request)) is None:
        return
    items = [Item(USER, request)] if type(request) is str else request_items(request)
    if items and (reading.inputs is None or has_content(items)):
        reading.inputs = items
    if type(request) is dict:
        tools = request.get("tools") or request.get("functions") or mapping(request.get("config")).get("tools")
        fill_offered(reading, tools)
        reading.resumes = reading.resumes or word(first(request, "previous_response_id", "conversation"))
        reading.model = reading.model or word(request.get("model"))


def fill_response(reading: Reading, response: Any) -> None:
    if has_content(reading.outputs):
        if type(response) is str and ((thinks := _THINKS.search(response)) or _CITES.search(response)):
            _correct_from_raw(reading, response, thinks is not None)
        return
    if type(response) is str and streams.is_raw(response):  # Left to `unstreamed`.
        reading.outputs = [Item(TEXT, response)]
        return
    if (opened := _opened(reading, response)) is None:
        return
    items = response_items(opened)
    if items is None and opened and not (type(opened) is dict and opened.keys() & _PROVIDER_KEYS):
        # Structured output: the JSON is itself the reply.
        items = [Item(TEXT, response if type(response) is str else jsontext.dumps(response))]
    if items is not None and (reading.outputs is None or has_content(items)) and (items or opened):
        reading.outputs = items
    if type(opened) is dict:
        fill_details(reading, opened)
    elif type(opened) is list and opened and type(opened[-1]) is dict:
        fill_details(reading, opened[-1])


def _correct_from_raw(reading: Reading, response: str, thinks: bool) -> None:
    """A convention's own attributes have no place for a reply's sources, and may give its reasoning as text."""
    raw, outputs = Reading(), reading.outputs or []
    fill_response(raw, response)
    if thinks and raw.outputs is not None:
        told, meant = (
            "".join("".join((item.text or "").split()) for item in items if item.kind is TEXT)
            for items in (outputs, raw.outputs)
        )
        if len(meant) < len(told) and (told.endswith(meant) or told.startswith(meant)) and has_content(raw.outputs):
            texts = [item for item in raw.outputs if item.kind is TEXT]
            outputs = reading.outputs = texts + [item for item in outputs if item.kind is not TEXT]
    citations.attach([source for item in raw.outputs or () for source in item.sources or ()], outputs)


def unstreamed(outputs: list[Item], reading: Reading) -> list[Item]:
    """The response as one, if it was recorded as it was streamed."""
    if len(outputs) > 1:
        outputs = list(streams.with_tokens_joined(outputs))
    if len(outputs) != 1 or outputs[0].kind is not TEXT or not streams.is_raw(outputs[0].text):
        return outputs
    response, whole = streams.whole_response(outputs[0].text or ""), Reading()
    fill_response(whole, response)
    if response is None or not whole.outputs:
        return [unknown_item("stream of events")]
    fill_details(reading, response)
    whole.outputs[-1].cut |= whole.finish is None and "[DONE]" not in (outputs[0].text or "")[-20:]
    return whole.outputs


def fill_instructions(reading: Reading, instructions: Any) -> None:
    if instructions and not any(
        item.kind is CONTEXT and not (item.stands_for or item.unknown) for item in (reading.inputs or [])[:1]
    ):
        items = _instructions(_opened(reading, instructions, keep=True))
        if has_content(items):
            reading.inputs = items + (reading.inputs or [Item(USER, cut=reading.limit is not None)])


def fill_offered(reading: Reading, tools: Any) -> None:
    if reading.offered is None and tools and not is_hidden(tools):
        reading.offered = tools if type(tools) is list else [tools]


def fill_usage(reading: Reading, usage: dict[str, Any]) -> None:
    if reading.input_tokens is None:
        reading.input_tokens = count(first(usage, *_INPUT_COUNTS))
        if reading.input_tokens is not None:  # Anthropic's own count leaves out what the cache held.
            cached = (count(usage.get(key)) for key in ("cache_read_input_tokens", "cache_creation_input_tokens"))
            reading.input_tokens += sum(filter(None, cached))
    if reading.output_tokens is None:
        reading.output_tokens = count(first(usage, *_OUTPUT_COUNTS, "outputTokens"))


def has_content(items: list[Item] | None) -> bool:
    return items is not None and any(item.text is not None or item.args is not None for item in items)


def request_items(request: Any, depth: int = 0) -> list[Item] | None:
    """The messages in a request, wherever it keeps them. None when it has none."""
    if depth > _MAX_NESTING:
        return None
    if type(request) is list:
        return read_messages(request) or (request_items(request[0], depth + 1) if request else None)
    if type(request) is not dict:
        return None
    for key in _MESSAGE_KEYS:
        inner = request.get(key)
        if not inner or "role" in request:
            continue
        items = request_items(jsontext.parsed(inner), depth + 1)
        if items is None and type(inner) is str and key in ("input", "prompt", "contents"):
            items = [Item(USER, None if is_hidden(inner) else inner)]
        if items:
            system = first(request, *_SYSTEM_KEYS) or first(mapping(request.get("config")), *_SYSTEM_KEYS)
            return _instructions(system) + items
    return read_messages([request])


def response_items(response: Any, depth: int = 0) -> list[Item] | None:
    """What a model produced, wherever the response keeps it. Of several choices, the first. None if it is none."""
    items: list[Item] = []
    if type(response) is str:
        read_message({"content": response}, items, TEXT)
        return items
    if depth > _MAX_NESTING:
        return None
    if type(response) is list:
        if (messages := read_messages(response)) is not None:
            return messages
        if response and all("toolCallId" in mapping(call) and "type" not in call for call in response):
            return response_items({"tool_calls": response})  # The AI SDK's calls, as a backend keeps them
        if len(response) == 1 and type(response[0]) in (dict, list):
            return response_items(response[0], depth + 1)
        read_parts([part for part in response if type(part) is dict and "type" in part], TEXT, items)
        return items if any(not item.unknown for item in items) else None
    if type(response) is not dict:
        return None
    if read_message(response, items):
        return items
    for key in ("choices", "candidates", "generations"):
        if type(choices := response.get(key)) is list and choices:
            choice = choices[0][0] if type(choices[0]) is list and choices[0] else choices[0]
            inner = first(mapping(choice), "message", "content", "delta", "text")
            if type(inner) is dict:
                read_message(inner, items, TEXT)
                return items
            return response_items(inner, depth + 1)
    for key in ("output", "message", "content", "messages", "outputs"):
        if type(inner := response.get(key)) in (dict, list) and (found := response_items(inner, depth + 1)) is not None:
            return found
    if response.get("tool_calls") or response.keys() in ({"content"}, {"text"}):
        read_message(response, items, TEXT)
        return items
    if response.keys() == {"output"} and type(response["output"]) is str and not depth:
        return response_items(response["output"])
    return None


def fill_sources(reading: Reading, response: dict[str, Any]) -> None:
    """Gemini and others list their sources beside the message."""
    for holder in (response, *map(mapping, listed(response.get("candidates"))[:1])):
        citations.attach(citations.cited_in(holder), reading.outputs or [])


def fill_details(reading: Reading, response: dict[str, Any]) -> None:
    choices = response.get("choices")
    choice = mapping(choices[0]) if type(choices) is list and choices else response
    reading.finish = reading.finish or word(first(choice, "finish_reason", "stop_reason"))
    fill_sources(reading, response)
    if usage := first(response, "usage", "usage_metadata", "usageMetadata"):
        fill_usage(reading, mapping(usage))
        reading.response_id = reading.response_id or word(response.get("id"))
    reading.resumes = reading.resumes or word(response.get("previous_response_id"))


def _opened(reading: Reading, value: Any, keep: bool = False) -> Any:
    """A payload's value, or None if it is hidden or broke off. With `keep`, an object stays the text it was."""
    if type(value) is not str:
        return value
    if not value or is_hidden(value):
        return None
    opened = structured(value)
    if type(opened) is str and is_broken_json(value):
        reading.limit = len(value)
        return None
    return value if keep and type(opened) is dict else opened


def _instructions(value: Any) -> list[Item]:
    items: list[Item] = []
    if type(value) is dict:
        value = first(value, "parts", "content", "text")
    if type(value) is str:
        value = embedded_parts(value)
    if value:
        read_parts(value if type(value) is list else [value], CONTEXT, items)
    return items
