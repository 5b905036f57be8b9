"""The parts of one message: OpenTelemetry's, OpenAI's, Anthropic's, Bedrock's, Gemini's, Vercel's, LlamaIndex's."""

from typing import Any

from misstep.dialects.events import CALL, CONTEXT, EARLIER_TURNS, RESULT, TEXT, Item, ItemKind
from misstep.dialects.payloads import citations, media, streams
from misstep.dialects.payloads.built_in_tools import is_built_in, read_built_in, unhosted
from misstep.dialects.payloads.denials import denied_result, read_approval
from misstep.dialects.payloads.invocations import is_invocation, read_invocation
from misstep.dialects.payloads.results import read_result, without_new_keys, without_result_key
from misstep.dialects.payloads.values import first, is_hidden, listed, mapping, word

_TEXTS = frozenset({"text", "input_text", "output_text", "refusal", "text-delta"})
_HOSTED_CALLS = frozenset({"server_tool_call", "server_tool_use", "mcp_tool_use", "builtin-tool-call"})
_CALLS = _HOSTED_CALLS | {
    *("tool_call", "tool-call", "tool_use", "function_call", "function", "custom_tool_call", "invalid_tool_call"),
}
_RESULTS = frozenset(
    {
        *("tool_call_response", "tool_result", "tool-result", "tool-error", "function_result", "function_response"),
        *("function_call_output", "custom_tool_call_output", "server_tool_call_response", "server_tool_result"),
        *("function_call_result", "tool-output-denied"),
    }
)
_THOUGHTS = ("reasoning", "thinking", "redacted_thinking")
_SILENT = frozenset(
    {
        *(*_THOUGHTS, "redacted-reasoning", "reasoning_text", "reasoning_content", "reasoning-file", "summary_text"),
        *("step-start", "cache_point", "cache-point", "cache_control", "cache_breakpoint", "remove", "fallback"),
        *("compaction_trigger", "configuration_update", "reasoning_deadline"),
        *("mcp_list_tools", "mcp_tool_listing", "additional_tools", "tool_addition", "tool_removal", "tool_reference"),
    }
)
"""They tell nothing of what was said or done."""
_STAND_INS = ("compaction", "item_reference")
_SILENT_KEYS = frozenset(
    {"reasoningContent", "cachePoint", "cache_control", "thought", "thoughtSignature", "thought_signature", "index"}
)
"""In a part that has no type, these tell nothing either."""
_THOUGHT_KEYS = ("summary", "thinking", "signature", "data", "reasoning")
_RESULT_KEYS = ("response", "result", "output", "content", "error", "server_tool_call_response")
_ARGUMENT_KEYS = ("arguments", "args", "input", "tool_kwargs", "server_tool_call")
_ID_KEYS = ("call_id", "callId", "tool_use_id", "toolCallId", "toolUseId", "tool_call_id", "id")


def is_tool_part(kind: Any) -> bool:
    return type(kind) is str and (kind in _CALLS or kind in _RESULTS)


def is_item(kind: Any) -> bool:
    """Whether it is one of the things that the Responses API lists beside the messages."""
    return type(kind) is str and (
        is_tool_part(kind) or is_built_in(kind) or kind in _SILENT or kind in (*_STAND_INS, "current_time_reminder")
    )


def unknown_item(name: str) -> Item:
    return Item(CONTEXT, unknown=name[:60])


def unread(value: Any) -> Item:
    """An unknown item, named for its role, its type or its keys, and never for what it says."""
    if type(value) is dict:
        return unknown_item(word(first(value, "role", "type")) or ", ".join(map(str, value)) or "{}")
    return unknown_item("null" if value is None else type(value).__name__)


def read_parts(parts: list[Any], speaker: ItemKind, into: list[Item]) -> None:
    """Append a message's items. Neighbouring texts and media make one item; reasoning makes none."""
    spoken: list[str | None] = []
    sources: list[citations.Source] = []
    opaque, start = False, len(into)
    for part in parts:
        if type(part) is str:
            spoken.append(part)
            continue
        if type(part) is not dict:
            into.extend([unread(part)] * (part is not None))
            continue
        kind = part.get("type") or part.get("block_type") or part.get("kind")
        if kind == "hosted_tool_call":
            part = unhosted(part | {"type": kind})
            kind = part["type"]
        elif type(kind) is str and kind.startswith("anthropic_"):  # All that the SDK's spans keep of other blocks.
            kind = kind.removeprefix("anthropic_")
            part = {"type": "file" if kind in ("search_result", "container_upload") else kind}
        elif type(kind) is not str:
            kind, part = _named_by_key(part)
        if kind in _TEXTS:
            text = first(part, "content", "text", "refusal")
            if len(part) > 2 or type(text) is dict:
                sources += citations.cited_in(text if type(text) is dict else part)
            text = text.get("value") if type(text) is dict else text
            if speaker is not TEXT or not _is_serialized_block(text):
                spoken.append(text if text is None or type(text) is str else str(text))
        elif is_tool_part(kind) or kind.endswith("_tool_result") or is_built_in(kind) or is_invocation(kind, part):
            if spoken:
                _speak(spoken, opaque, speaker, into)
                spoken, opaque = [], False
            _tool_part(kind, part, into)
        elif kind.startswith(("tool-approval-", "tool_approval_")):
            read_approval(part, into)
        elif kind in citations.SOURCE_PARTS:
            sources += filter(None, [citations.read_source(part)])
        elif kind in ("document", "search_result") and (text := media.document_text(part)):
            into.append(Item(CONTEXT, text))
        elif kind in _STAND_INS:
            into += _stand_in(kind, part)
        elif kind == "current_time_reminder":
            into.append(Item(CONTEXT, word(part.get("current_time"))))
        elif kind.endswith("audio") and type(part.get("transcript")) is str:
            spoken.append(part["transcript"])
        elif name := media.placeholder(part):
            spoken.append(name)
            opaque = True
        elif kind and kind not in _SILENT and not kind.startswith("data-"):  # The AI SDK's data is for the page alone.
            into.append(unknown_item(kind))
        elif not kind and any(value is not None and key not in _SILENT_KEYS for key, value in part.items()):
            into.append(unread(part))
    if spoken:
        _speak(spoken, opaque, speaker, into)
    if sources:
        citations.attach(sources, into[start:])


def read_call(call: dict[str, Any]) -> Item:
    call_id = word(first(call, *_ID_KEYS))
    inner = call.get("function") or call.get("custom")
    if type(inner) is dict:
        call = inner
    args = first(call, *_ARGUMENT_KEYS)
    name = word(first(call, "name", "toolName", "tool_name"))
    return Item(CALL, None, name, call_id, None if is_hidden(args) else args)


def _stand_in(kind: str, part: dict[str, Any]) -> list[Item]:
    """A reference to reasoning hides nothing, nor does a compaction that failed and so has null as its summary."""
    if kind == "item_reference":
        target = word(part.get("id")) or kind
        return [] if target.startswith("rs_") else [Item(CONTEXT, stands_for=target)]
    summary = part.get("content", "")
    return [] if summary is None else [Item(CONTEXT, word(summary), stands_for=EARLIER_TURNS)]


def _is_serialized_block(text: Any) -> bool:
    """Some instrumentors write a block that they do not know as a text part: reasoning, or a call they also list."""
    if type(text) is not str or not text.startswith('{"') or '"type"' not in text:
        return False
    block = mapping(text)
    kind = word(block.get("type"))
    return (kind in _THOUGHTS and not block.keys().isdisjoint(_THOUGHT_KEYS)) or (kind in _CALLS and "id" in block)


def _speak(spoken: list[str | None], opaque: bool, speaker: ItemKind, into: list[Item]) -> None:
    known = [text for text in spoken if text is not None and not is_hidden(text)]
    is_streamed = (
        speaker is TEXT
        and not opaque
        and ((len(known) > 2 and streams.are_short(known)) or streams.split_a_number(known))
    )
    text = "".join(known) if is_streamed else media.join_texts(known) if known else None
    if speaker is not TEXT or text is None or text.strip():
        into.append(Item(speaker, text, cut=0 < len(known) < len(spoken), opaque=opaque))
    else:
        keep_space(text, into)


def keep_space(space: str, into: list[Item]) -> None:
    """A message of nothing but space is none, but may be a token between two others."""
    if space and into and into[-1].kind is TEXT and into[-1].text:
        into[-1].text += space


def _tool_part(kind: str, part: dict[str, Any], into: list[Item]) -> None:
    if is_invocation(kind, part):
        read_invocation(part, into)
    elif kind in _CALLS:
        into.append(call := read_call(part))
        call.hosted = kind in _HOSTED_CALLS or first(part, "providerExecuted", "builtin") is True
    elif kind in _RESULTS or kind.endswith("_tool_result"):
        into.append(_result_part(kind, part))
    else:
        read_built_in(kind, part, into)


def _result_part(kind: str, part: dict[str, Any]) -> Item:
    call_id, name = word(first(part, *_ID_KEYS)), word(first(part, "name", "toolName"))
    failed = (
        first(part, "is_error", "isError") is True or part.get("status") in ("error", "failed") or kind == "tool-error"
    )
    failed |= kind == "function_call_result" and part.get("status") == "incomplete"
    value = first(part, *_RESULT_KEYS)
    if kind == "tool-output-denied" or part.get("outcome") == "denied":
        return denied_result(value, name, call_id)
    if kind == "tool_result" and part.get("status") == "running":  # A later result ends the call.
        return Item(RESULT, None, name, call_id)
    if kind == "tool-result" and "result" not in part:
        value = without_new_keys(value)
    if value is None and kind == "tool_result":
        return Item(RESULT, "", name, call_id, failed=failed)
    return read_result(without_result_key(value) if kind == "function_response" else value, name, call_id, failed)


def _named_by_key(part: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Gemini and Bedrock parts have no type: the key that is set tells."""
    if call := first(part, "function_call", "functionCall", "toolUse"):
        call = mapping(call)
        return "tool_call", call if first(call, *_ARGUMENT_KEYS) is not None else call | {"args": {}}
    if response := first(part, "function_response", "functionResponse"):
        return "function_response", mapping(response)
    if result := part.get("toolResult"):
        return "tool_result", mapping(result)
    if part.get("text") is not None:
        return "thinking" if part.get("thought") else "text", part
    if found := mapping(part.get("searchResult")):
        return "search_result", found
    if guarded := mapping(part.get("guardContent")):
        return ("text", text) if (text := mapping(guarded.get("text"))) else ("", guarded)
    if cited := mapping(part.get("citationsContent")):
        texts = [word(mapping(block).get("text")) or "" for block in listed(cited.get("content"))]
        return "text", {"type": "text", "text": "".join(texts), "citations": cited.get("citations")}
    if code := first(part, "executable_code", "executableCode"):
        return "server_tool_use", {"name": "code_execution", "input": {"code": mapping(code).get("code")}}
    if ran := mapping(first(part, "code_execution_result", "codeExecutionResult")):
        failed = not str(ran.get("outcome") or "OK").endswith("OK")
        return "tool_result", {"name": "code_execution", "output": ran.get("output"), "is_error": failed}
    if call := mapping(first(part, "tool_call", "toolCall")):
        name = word(first(call, "tool_name", "toolName", "name", "tool_type", "toolType"))
        return "server_tool_use", {"args": {}} | call | {"name": name}
    if response := first(part, "tool_response", "toolResponse"):
        return "server_tool_result", mapping(response)
    return "", part
