"""Pipecat's voice agents. A model span has no tool calls, so the next request tells them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from misstep.dialects.dialect import Dialect, Stack
from misstep.dialects.events import CALL, CONTEXT, RESULT, TEXT, USER, Item, Reading, SpanKind
from misstep.dialects.payloads.denials import denial
from misstep.dialects.payloads.exchanges import fill, fill_instructions, fill_offered
from misstep.dialects.payloads.results import read_result
from misstep.dialects.payloads.values import first, mapping, word
from misstep.model.telemetry import Span

_RESPONSES = ("chat", "llm_response", "llm_tool_call")
"""The last two are those of speech-to-speech models."""
# What Pipecat tells the model in place of a result, with no flag. A function's own text has JSON's quotes around it.
# Gemini gets either as {"value": text}, so there "CANCELLED" may be both, and counts as unknown.
_FAILED = re.compile(
    r'CANCELLED$|(?:"|\{"value": ?")?(?:CANCELLED: this tool call was cancelled'
    r"|The function `[^`]+` (?:failed and returned no result|is not currently available))"
)
_UNKNOWN = re.compile(r'IN_PROGRESS$|\{"value": ?"(?:IN_PROGRESS|CANCELLED)"\}$|\{"type": ?"async_tool"')
_ASYNC_NOTE = re.compile(r'(\{"type": ?"async_tool".*\})')


def read(span: Span, reading: Reading) -> None:
    attributes = span.attributes
    operation = attributes.get("gen_ai.operation.name")
    tool, call_id = word(attributes.get("tool.function_name")), word(attributes.get("tool.call_id"))
    if operation in _RESPONSES:
        reading.kind = SpanKind.MODEL
        calls = attributes.get("function_calls")
        calls = [{"name": tool, "id": call_id, "arguments": attributes.get("tool.arguments")}] if tool else calls
        said = {"role": "assistant", "content": attributes.get("output"), "tool_calls": calls}
        fill(reading, attributes.get("input"), [said] if calls or said["content"] else None)
        fill_instructions(reading, first(attributes, "system", "system_instructions") if reading.inputs else None)
        if operation == "chat" and "tools" in attributes and not reading.outputs:
            reading.finish = "tool_calls"
        fill_offered(reading, attributes.get("tools"))
    elif operation == "llm_tool_result":
        reading.kind, reading.tool, reading.call_id = SpanKind.TOOL, tool, call_id
        reading.failed |= attributes.get("tool.result_status") == "error"
        fill(reading, None, attributes.get("tool.result"))
        reading.result = reading.result and _as_meant(reading.result)
        reading.failed |= bool(reading.result and reading.result.failed)
    elif operation not in (None, "execute_tool"):
        reading.kind = SpanKind.OTHER
        reading.heard = (
            word(attributes.get("transcript")) if attributes.get("is_final") not in (False, "false") else None
        )


def reword(items: list[Item]) -> list[Item]:
    items = _with_fillers_first([_as_meant(one) for item in items for one in _with_late_results(item)])
    stopped: list[int] = []
    for at, item in enumerate(items):
        if item.kind is RESULT and item.text in (None, "CANCELLED"):
            stopped.append(at)
        elif item.kind is USER and stopped:  # No reply came between, so the caller spoke while the tools ran.
            items[at] = replace(item, interrupts=True)
            for place in stopped:
                if items[place].text:
                    items[place] = replace(items[place], text=denial("The user interrupted it."))
        if item.kind in (USER, TEXT):
            stopped = []
    return items


def _as_meant(item: Item) -> Item:
    if item.kind is not RESULT or not item.text:
        return item
    if _FAILED.match(item.text):
        return replace(item, failed=True)
    return replace(item, text=None) if _UNKNOWN.match(item.text) else item


def _with_late_results(item: Item) -> Iterator[Item]:
    """A call that runs in the background reports in developer messages. Some providers get those among the user's."""
    if item.kind not in (CONTEXT, USER) or not item.text or '"async_tool"' not in item.text:
        yield item
        return
    for piece in filter(None, map(str.strip, _ASYNC_NOTE.split(item.text))):
        note = mapping(piece)
        if note.get("type") != "async_tool":
            yield replace(item, text=piece)
        elif note.get("status") == "finished":
            yield read_result(note.get("result"), None, word(note.get("tool_call_id")))
        else:
            yield Item(CONTEXT, piece)


def _with_fillers_first(items: list[Item]) -> list[Item]:
    """Words that came with a call are listed once they are spoken, so after its result.

    They are no reply to the result if there is none yet, or if the model is asked again with nothing new.
    """
    ordered: list[Item] = []
    start = 0  # of the calls and results at the end of `ordered`
    for at, item in enumerate(items):
        is_filler = item.kind is TEXT and start < len(ordered) and (at == len(items) - 1 or ordered[-1].text is None)
        if is_filler and (ordered[start].kind, ordered[-1].kind) == (CALL, RESULT):
            ordered.insert(start, item)
        else:
            ordered.append(item)
        if item.kind not in (CALL, RESULT):
            start = len(ordered)
    return ordered


DIALECT = Dialect(
    name="Pipecat",
    read=read,
    marks=("turn.was_interrupted", "vad_enabled", "metrics.character_count"),
    recognizes=lambda span: (
        span.scope.startswith("pipecat") or (span.name == "llm" and {"input", "stream"} <= span.attributes.keys())
    ),
    own_keys=(
        *("input", "output", "text", "transcript", "context_messages", "function_calls", "tools", "system"),
        *("stream", "tool_count", "tool_choice", "is_final", "vad_enabled", "voice_id", "output_modality"),
        *("conversation.type", "turn.number", "turn.type", "turn.duration_seconds", "turn.was_interrupted"),
        *("metrics.ttfb", "metrics.character_count", "tool.arguments", "tool.result"),
    ),
    reword=reword,
    stacks=(
        Stack(
            "Pipecat",
            ("pipecat",),
            content="Pass `enable_tracing=True` to `PipelineTask`. Speech-to-speech also needs input transcription.",
            conversation="Pass `conversation_id=` to `PipelineTask`.",
        ),
    ),
)
