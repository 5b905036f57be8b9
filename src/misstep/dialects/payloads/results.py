"""A tool's result, taken out of the wrappers that frameworks put around it."""

import re
from typing import Any

from misstep.dialects.events import RESULT, Item
from misstep.dialects.payloads import media
from misstep.dialects.payloads.denials import STOCK_DENIAL, denial, is_denial
from misstep.dialects.payloads.values import decoded, first, from_repr, is_hidden, word
from misstep.model import jsontext

_WRAPPER_START = re.compile(
    r'\[?\s{0,16}\{\s{0,16}"(?:type|text|content|json|lc|graph|blocks|block_type|toolUseId|isError|is_error|_?meta|image'
    r'|denied|reason|encrypted_content)"'
)
_VERCEL_OUTPUTS = frozenset({"text", "json", "content", "error-text", "error-json"})
_BLOCK_KEYS = frozenset(
    {"type", "block_type", "text", "annotations", "_meta", "meta", "cache_control", "citations", "id", "providerData"}
)
_MCP_SIGNS = ("isError", "is_error", "structuredContent", "structured_content", "resultType", "result_type", "_meta")
_MCP_CONTENT = re.compile(r'"content": ?\[\s{0,16}(?:\]|\{\s{0,16}"(?:type|text|annotations|_?meta)")')
_MCP_PRINTED = ("meta=", "CallToolResult(", "InputRequiredResult(")
_MCP_PRINTED_FLAG = re.compile(r"\b(?:isError|is_error)=(True|False)")
_MCP_PRINTED_TEXT = re.compile(r"""TextContent\(type='text', text=(['"])((?:(?!\1)[^\\]|\\.)*+)""")
_MCP_PRINTED_DATA = re.compile(r"(?>.*?\bstructured_?[cC]ontent=)(\{.*\}),? is_?[eE]rror=")
_MCP_PRINTED_QUESTION = re.compile(r"\bresult_type='input_required',? input_requests=")
_SEARCH_RESULT_KEYS = frozenset({"type", "title", "url", "page_age", "encrypted_content"})
_MAX_WRAPPERS = 6


def read_result(value: Any, tool: str | None = None, call_id: str | None = None, failed: bool = False) -> Item:
    item = Item(RESULT, None, tool, call_id, None, failed)
    for _ in range(_MAX_WRAPPERS):
        opened = _opened(value)
        if type(opened) is str:
            inner = _from_printed(opened, item) if opened.startswith(_MCP_PRINTED) else _NOT_WRAPPED
        else:
            inner = _unwrap(opened, item)
        if inner is _NOT_WRAPPED:
            break
        value = inner
    if value is not None and not is_hidden(value):
        item.text = value if type(value) is str else jsontext.dumps(value)
        if STOCK_DENIAL.match(item.text):
            item.text, item.failed = denial(item.text), True
    return item


def as_json(text: str) -> str:
    """A result that is a Python repr, as JSON; any other as it is."""
    if text[:1] not in ("{", "[") or text.startswith(('{"', '[{"')) or type(jsontext.parsed(text)) is not str:
        return text
    value = from_repr(text)
    return text if value is text else jsontext.dumps(value)


def without_result_key(value: Any) -> Any:
    """Gemini takes only objects as results, so any other value travels as `{"result": value}`."""
    inner = jsontext.parsed(value) if type(value) is str and value.startswith('{"result"') else value
    if type(inner) is dict and len(inner) == 1 and "result" in inner and type(inner["result"]) is not dict:
        return "null" if inner["result"] is None else inner["result"]
    return value


def without_new_keys(output: Any) -> Any:
    """The `output` of the AI SDK's result part is always its envelope. Elsewhere, more keys mean a tool's record."""
    if type(output) is dict and word(output.get("type")) in _VERCEL_OUTPUTS and "value" in output:
        return {"type": output["type"], "value": output["value"]}
    return output


_NOT_WRAPPED: Any = object()


def _opened(value: Any) -> Any:
    """Parses only the texts that may be a wrapper: most results are not, and are met once per later model call."""
    if type(value) is str and (
        _WRAPPER_START.match(value)
        or '"tool_call_id"' in value[-400:]
        or '"error-' in value
        or '"input_required"' in value
        or ('"content"' in value and _MCP_CONTENT.search(value))
    ):
        return jsontext.parsed(value)
    return value


def _from_printed(printed: str, item: Item) -> Any:
    """MCP's envelope as Python prints it. One that has lost its end has lost its flag too."""
    texts = [from_repr(f"[{quote}{text}{quote}]") for quote, text in _MCP_PRINTED_TEXT.findall(printed)]
    if not texts or any(type(text) is not list for text in texts):
        item.failed |= _MCP_PRINTED_QUESTION.search(printed) is not None
        return _NOT_WRAPPED
    flags = _MCP_PRINTED_FLAG.findall(printed[-400:])
    item.failed |= flags[-1:] == ["True"]
    item.cut |= not flags
    item.opaque |= "ImageContent(type=" in printed
    data = _MCP_PRINTED_DATA.match(printed, max(0, printed.rfind(")] structured"), printed.rfind(")], structured")))
    blocks = [{"text": text[0]} for text in texts]
    return _with_data(blocks, from_repr(data[1]) if data else None, item)


def _unwrap(value: Any, item: Item) -> Any:
    if type(value) is list:
        return _blocks(value, item)
    if type(value) is not dict:
        return _NOT_WRAPPED
    kind = word(value.get("type"))
    if kind == "tool" and type(value.get("data")) is dict and "content" in value["data"]:
        return value["data"]
    if kind == "constructor" and "lc" in value and type(value.get("kwargs")) is dict:
        return value["kwargs"]
    if "content" in value and ("tool_call_id" in value or "toolUseId" in value):  # LangChain, Bedrock
        item.call_id = item.call_id or word(first(value, "tool_call_id", "toolUseId"))
        item.failed |= value.get("status") == "error"
        return value["content"]
    if "update" in value and "goto" in value and type(value["update"]) is dict:  # A LangGraph Command
        messages = value["update"].get("messages")
        return messages[-1] if type(messages) is list and messages else _NOT_WRAPPED
    if is_denial(value):
        item.failed = True
        return denial(value.get("reason"))
    if kind and kind.endswith("_tool_result_error"):  # Anthropic's server tools
        item.failed = True
    if first(value, "resultType", "result_type") == "input_required":  # MCP: it did not run, and must be made again.
        item.failed = True
    if kind in ("error-text", "error-json") and "value" in value:
        item.failed, value = True, without_new_keys(value)
    if kind == "computer_screenshot" or (kind in ("image", "input_image") and _holds_bytes(value)):
        return _blocks([value | {"image": None}], item)
    if kind in _VERCEL_OUTPUTS and "value" in value and value.keys() <= {"type", "value", "providerOptions"}:
        return "null" if value["value"] is None else value["value"]
    if kind == "function_result" and "call_id" in value:  # Agent Framework
        item.failed |= bool(value.get("exception"))
        return first(value, "result", "exception")
    if "raw_output" in value and "tool_name" in value:  # LlamaIndex
        item.failed |= value.get("is_error") is True
        return first(value, "blocks", "content", "raw_output")
    if type(value.get("content")) is list and (
        value.keys() <= {"content", "meta"} or not value.keys().isdisjoint(_MCP_SIGNS)
    ):
        return _mcp_result(value, item)
    if kind == "text" and type(value.get("text")) is str and value.keys() <= _BLOCK_KEYS - {"id"}:
        return value["text"]
    return _NOT_WRAPPED


def _mcp_result(envelope: dict[str, Any], item: Item) -> Any:
    """Known by the keys that it has, so that the protocol can add others, to it or to its blocks."""
    blocks, structured = envelope["content"], first(envelope, "structuredContent", "structured_content")
    if not envelope.keys().isdisjoint(_MCP_SIGNS):
        item.failed |= first(envelope, "isError", "is_error") is True
        if not blocks:
            return "" if structured is None else structured
        blocks = list(map(_mcp_block, blocks))
    return _with_data(blocks, structured, item)


def _with_data(blocks: list[Any], data: Any, item: Item) -> Any:
    """MCP's text and its structured content as one result, unless the text repeats the other."""
    text = _blocks(blocks, item)
    if text is _NOT_WRAPPED or data is None or data == {}:
        return text
    # The Python SDK puts a value that is no object under "result", and writes a block for each item of a list.
    bare = data["result"] if type(data) is dict and data.keys() == {"result"} else data
    texts = [block.get("text") for block in blocks]
    if data == decoded(text) or bare in (text, decoded(text), texts, list(map(decoded, texts))):
        return text
    if not text.strip():
        return data
    return {"text": text} | (data if type(data) is dict and "text" not in data else {"structuredContent": data})


def _mcp_block(block: Any) -> Any:
    kind = block.get("type") if type(block) is dict else None
    if kind == "resource" and type(resource := block.get("resource")) is dict:
        return {"text": resource["text"]} if "text" in resource else {"type": "file", "data": None}
    if kind == "resource_link":
        return {"json": block}
    return {"text": block["text"]} if kind == "text" and "text" in block else block


def _blocks(blocks: list[Any], item: Item) -> Any:
    """The text of a list of content blocks. A list of the tool's own records is left alone."""
    texts: list[str] = []
    opaque = False
    for block in blocks:
        if type(block) is not dict:
            return _NOT_WRAPPED
        kind = word(first(block, "type", "block_type"))
        if type(block.get("text")) is str and (
            len(block) == 1 or (kind in ("text", "input_text", "output_text") and block.keys() <= _BLOCK_KEYS)
        ):
            texts.append(block["text"])
        elif kind == "text" and block.keys() == {"type", "content"} and type(block["content"]) is str:
            texts.append(block["content"])
        elif block.keys() == {"json"}:
            texts.append(jsontext.dumps(block["json"]))
        elif kind == "web_search_result" and block.keys() <= _SEARCH_RESULT_KEYS:  # Only the model can read the page.
            texts.append(jsontext.dumps({key: block[key] for key in ("title", "url", "page_age") if block.get(key)}))
            item.cut = True
        elif kind == "document" and (text := media.document_text(block)):
            texts.append(text)
        elif _holds_bytes(block) and (name := media.placeholder(block)):
            texts.append(name)
            opaque = True
        else:
            return _NOT_WRAPPED
    item.opaque |= opaque
    return media.join_texts(texts) if texts else _NOT_WRAPPED


def _holds_bytes(block: dict[str, Any]) -> bool:
    """Tells a media block from a record that merely has `"type": "file"`."""
    return len(block) == 1 or any(
        key in block for key in ("source", "data", "image_url", "base64", "image", "modality")
    )
