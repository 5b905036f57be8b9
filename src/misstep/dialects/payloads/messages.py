"""One message, in the shape of any provider or framework."""

from typing import Any

from misstep.dialects.events import CALL, CONTEXT, RESULT, TEXT, USER, Item, ItemKind
from misstep.dialects.payloads import citations
from misstep.dialects.payloads.invocations import read_invocation
from misstep.dialects.payloads.parts import is_item, is_tool_part, keep_space, read_call, read_parts, unread
from misstep.dialects.payloads.results import read_result
from misstep.dialects.payloads.values import first, is_hidden, mapping, word
from misstep.model import jsontext

SPEAKERS: dict[str, ItemKind] = {
    **dict.fromkeys(("system", "developer"), CONTEXT),
    **dict.fromkeys(("user", "human"), USER),
    **dict.fromkeys(("assistant", "ai", "model", "chatbot", "agent", "bot", "tool-call"), TEXT),
    **dict.fromkeys(("tool", "function", "ipython", "tool-response"), RESULT),
}
_MAX_PARALLEL = 64
_CALL_ID_KEYS = ("tool_call_id", "toolCallId", "call_id")
_PART_SIGNS = ('"type"', '"text"', '"toolUse"', '"toolResult"')
_PART_TYPES = frozenset(
    {"text", "input_text", "output_text", "image", "image_url", "input_image", "thinking", "reasoning"}
)


def speaker_of(role: Any) -> ItemKind | None:
    """Reads "user", "MessageRole.USER" and "HumanMessageChunk" alike."""
    if type(role) is dict:
        role = role.get("value")
    if type(role) is not str:
        return None
    if role in SPEAKERS:
        return SPEAKERS[role]
    bare = role.rpartition(".")[2].strip().lower().removesuffix("chunk").removesuffix("message")
    return SPEAKERS.get(bare.replace("_", "-"))


def read_message(message: Any, into: list[Item], default: ItemKind | None = None) -> bool:
    """Append a message's items. False when it is no message: it has no role, and `default` gives none."""
    if type(message) is list and len(message) == 2 and speaker_of(message[0]):
        message = {"role": message[0], "content": message[1]}
    if type(message) is not dict:
        return False
    speaker = speaker_of(message.get("role"))
    if speaker is None:
        if is_item(message.get("type")):
            read_parts([message], TEXT, into)
            return True
        if (role := word(message.get("role"))) and any(item.tool == role for item in into[-_MAX_PARALLEL:]):
            into.append(read_result(message.get("content"), role))  # Langfuse's handler names it for its tool.
            return True
        speaker, message = _langchain(message)
        speaker = speaker or default
        if speaker is None:
            return False
    start = len(into)
    content = first(message, "parts", "content", "blocks", "contents", "text")
    if type(content) is str and content.startswith('{"format":'):  # Mastra's column, as its database gives it
        content = jsontext.parsed(content)
    if type(content) is dict and "parts" in content:
        message, content = message | content, content["parts"] or content.get("content")
    if speaker is RESULT:
        _read_tool_message(message, content, into)
        return True
    if type(content) is str:
        content = embedded_parts(content)
    if type(content) is str:
        if speaker is not TEXT or content.strip():
            into.append(Item(speaker, None if is_hidden(content) else content))
        else:
            keep_space(content, into)
    elif content is not None:
        read_parts(content if type(content) is list else [content], speaker, into)
        if type(content) is not list and "type" not in mapping(content) and into[start:] == [unread(content)]:
            into[start:] = [Item(speaker, jsontext.dumps(content))]  # Structured input or output
    if speaker is TEXT:
        if len(message) > 2 or content is None:
            _read_assistant_fields(message, into, start)
    elif len(into) == start and message.get("type") != "additional_tools":
        into.append(Item(speaker))
    return True


def read_messages(messages: list[Any], default: ItemKind | None = None) -> list[Item] | None:
    """The items of a list of messages. None when it holds no message."""
    items: list[Item] = []
    found = False
    for message in messages:
        if _read_single_part(message, items) or read_message(message, items, default):
            found = True
        else:
            items.append(unread(message))
    return items if found else None


def _read_single_part(message: Any, into: list[Item]) -> bool:
    """A short cut for the commonest messages of the GenAI conventions, since every call repeats the whole history."""
    try:
        (part,), speaker = message["parts"], SPEAKERS[message["role"]]
        kind = part["type"]
        if len(message) > 2:
            return False
        if kind == "text" and speaker is not RESULT and word(part["content"].strip()):
            into.append(Item(speaker, part["content"]))
        elif kind == "tool_call" and type(part["arguments"]) is dict:
            into.append(Item(CALL, None, word(part["name"]), word(part["id"]), part["arguments"]))
        elif kind == "tool_call_response" and len(part) == 3:
            into.append(read_result(part["response"], None, word(part["id"])))
        else:
            return False
    except (KeyError, TypeError, ValueError, AttributeError):
        return False
    return True


def embedded_parts(content: str) -> Any:
    """The parts that an instrumentor wrote as JSON where text belongs; any other text as it is."""
    if content.startswith("[{") and any(map(content[:200].__contains__, _PART_SIGNS)):
        parts = jsontext.parsed(content)
        if type(parts) is list and all(map(_is_part, parts)):
            return parts
    return content


def _is_part(part: Any) -> bool:
    if type(part) is not dict:
        return False
    if type(kind := part.get("type")) is str:
        return kind in _PART_TYPES or is_tool_part(kind)
    return len(part) == 1 and not part.keys().isdisjoint(("text", "toolUse", "toolResult", "image", "reasoningContent"))


def _langchain(message: dict[str, Any]) -> tuple[ItemKind | None, dict[str, Any]]:
    """LangChain names the role as a type or a class, and may keep the fields under `data` or `kwargs`."""
    kind, path = message.get("type"), message.get("id")
    if kind == "constructor" and type(path) is list and path:
        kind = path[-1]
    fields = first(message, "kwargs", "data")
    if fields is None and kind in ("user", "assistant"):  # The Claude Agent SDK's envelope is much the same.
        fields = message.get("message")
    if type(fields) is dict and "content" in fields:
        message = fields
    return speaker_of(kind) or speaker_of(message.get("role")), message


def _read_tool_message(message: dict[str, Any], content: Any, into: list[Item]) -> None:
    parts = embedded_parts(content) if type(content) is str else content
    call_id = first(message, *_CALL_ID_KEYS)
    if type(parts) is list and any(_is_result_part(part, call_id) for part in parts):
        read_parts(parts, RESULT, into)
        return
    call_id = call_id or mapping(message.get("additional_kwargs")).get("tool_call_id") or message.get("id")
    failed = message.get("status") == "error" or first(message, "is_error", "tool_call_error") is True
    into.append(read_result(content, word(first(message, "name", "tool_name")), word(call_id), failed))


def _is_result_part(part: Any, call_id: Any) -> bool:
    """Where the parts name their calls and the message does not, they are no data of the tool's."""
    return type(part) is dict and (
        is_tool_part(part.get("type"))
        or (not call_id and str(part.get("type")).startswith("tool") and not part.keys().isdisjoint(_CALL_ID_KEYS))
        or part.get("type") in ("tool-approval-response", "tool_approval_response")
        or bool(first(part, "toolResult", "function_response", "functionResponse"))
    )


def _read_assistant_fields(message: dict[str, Any], into: list[Item], start: int) -> None:
    if len(into) == start:
        said = message.get("refusal") or mapping(message.get("audio")).get("transcript")
        if type(said) is str:
            into.append(Item(TEXT, said))
    calls = _listed(first(message, "tool_calls", "toolCalls")) + _listed(message.get("invalid_tool_calls"))
    calls = calls or _listed(message.get("function_call"))
    if not calls and type(extra := message.get("additional_kwargs")) is dict:
        calls = _listed(first(extra, "tool_calls", "function_call"))
    if calls:
        # A call may be listed both as a part and beside the parts. The second list is the complete one.
        listed = [read_call(call) for call in calls]
        ids = {None, *(call.call_id for call in listed)}
        into[start:] = [item for item in into[start:] if item.kind is not CALL or item.call_id not in ids]
        into.extend(listed)
    if invocations := message.get("toolInvocations"):  # Before it had parts, the AI SDK listed them apart.
        told = {item.call_id for item in into[start:]}
        earlier: list[Item] = []
        for invocation in _listed(invocations):
            if word(invocation.get("toolCallId")) not in told:
                read_invocation(invocation, earlier)
        into[start:start] = earlier
    citations.attach(citations.cited_in(message), into[start:])
    if author := word(message.get("name")):
        for item in into[start:]:
            item.author = author


def _listed(calls: Any) -> list[dict[str, Any]]:
    if not calls:
        return []
    calls = jsontext.parsed(calls)
    return [call for call in map(mapping, calls if type(calls) is list else [calls]) if call]
