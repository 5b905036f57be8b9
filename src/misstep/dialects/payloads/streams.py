"""A streamed response that was recorded in pieces: as raw frames, or as a message for each token."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

from misstep.dialects.events import CALL, TEXT, USER, Item
from misstep.dialects.payloads.values import first, listed, mapping, word

_EVENTS = re.compile(r"\s*(?:(?:event|id|retry|):.*\n\s*){0,8}data: ?\{")
_CHUNKS = re.compile(
    r'\[\s*\{.{0,400}?"(?:chat\.completion\.chunk"|message_start"|response\.created"|candidates":\s*\[\s*\{\s*"content")',
    re.DOTALL,
)
_CHUNK_LINES = re.compile(r'\{[^\n]{0,400}?"chat\.completion\.chunk"[^\n]*+\n\s*\{')
_LONGEST_MEAN_TOKEN = 12
_SPLIT_THOUSANDS = re.compile(r"\d,\d{3}")
Frame = dict[str, Any]


def is_raw(text: str | None) -> bool:
    return text is not None and (_EVENTS.match(text) or _CHUNKS.match(text) or _CHUNK_LINES.match(text)) is not None


def whole_response(text: str) -> Frame | None:
    """What the provider would have answered without streaming. None if the frames are of no known API."""
    lines = (line.lstrip().removeprefix("data:") for line in text.split("\n"))
    frames = [frame for frame in map(mapping, listed(text) or lines) if frame]
    for assemble in (_chat, _anthropic, _responses, _gemini):
        if response := assemble(frames):
            return response
    return None


def _chat(frames: list[Frame]) -> Frame | None:
    choices = [one for frame in frames for one in map(mapping, listed(frame.get("choices"))) if not one.get("index")]
    deltas = [mapping(choice.get("delta")) for choice in choices]
    calls: list[Frame] = []
    by_index: dict[str | None, Frame] = {}
    for piece in (mapping(piece) for delta in deltas for piece in listed(delta.get("tool_calls"))):
        index, function = word(piece.get("index")), mapping(piece.get("function"))
        if index not in by_index or piece.get("id") not in (None, "", by_index[index]["id"]):
            calls.append({"id": piece.get("id"), "name": None, "arguments": ""})
            by_index[index] = calls[-1]
        by_index[index]["name"] = by_index[index]["name"] or function.get("name")
        by_index[index]["arguments"] += word(function.get("arguments")) or ""
    message = {"role": "assistant", "content": _joined(deltas, "content", "refusal"), "tool_calls": calls}
    ending = {"finish_reason": _last(choices, "finish_reason"), "usage": _last(frames, "usage")}
    return {"message": message} | ending if any(deltas) else None


def _anthropic(frames: list[Frame]) -> Frame | None:
    blocks = []
    deltas: dict[str | None, list[Frame]] = {}
    for frame in frames:
        if frame.get("type") in ("content_block_start", "content_block_delta"):
            deltas.setdefault(word(frame.get("index")), []).append(mapping(first(frame, "content_block", "delta")))
    for pieces in deltas.values():
        block = pieces[0] | ({"type": "text"} if pieces[0].get("type") == "text_delta" else {})
        cited = [piece["citation"] for piece in pieces if "citation" in piece]
        arguments = _joined(pieces, "partial_json") or block.get("input")
        blocks.append(block | {"text": _joined(pieces, "text"), "input": arguments, "citations": cited})
    reason = _last([mapping(frame.get("delta")) for frame in frames], "stop_reason")
    return {"role": "assistant", "content": blocks, "stop_reason": reason} if blocks else None


def _responses(frames: list[Frame]) -> Frame | None:
    response = mapping(_last(frames, "response"))
    done = [frame.get("item") for frame in frames if frame.get("type") == "response.output_item.done"]
    text = _joined([frame for frame in frames if frame.get("type") == "response.output_text.delta"], "delta")
    output = response.get("output") or done or ([{"role": "assistant", "content": text}] if text else None)
    ended = "stop" if response.get("status") == "completed" else None
    return response | {"output": output, "stop_reason": ended} if output else None


def _gemini(frames: list[Frame]) -> Frame | None:
    candidates = [mapping(one) for frame in frames for one in listed(frame.get("candidates"))[:1]]
    parts = [mapping(part) for one in candidates for part in listed(mapping(one.get("content")).get("parts"))]
    text = _joined([part for part in parts if not part.get("thought")], "text")
    content = {"parts": [{"text": text}, *(part for part in parts if "text" not in part)]}
    ending = {"stop_reason": _last(candidates, "finishReason", "finish_reason")}
    return {"candidates": [candidates[-1] | {"content": content}]} | ending if parts else None


def _joined(pieces: list[Frame], *keys: str) -> str:
    return "".join(text for piece in pieces if type(text := first(piece, *keys)) is str)


def _last(frames: list[Frame], *keys: str) -> Any:
    return next(filter(None, (first(frame, *keys) for frame in reversed(frames))), None)


def are_short(pieces: list[str]) -> bool:
    return sum(map(len, pieces)) < _LONGEST_MEAN_TOKEN * len(pieces)


def split_a_number(pieces: list[str]) -> bool:
    """After a point, a digit may as well start the next sentence."""
    return any(_SPLIT_THOUSANDS.fullmatch(one[-2:] + other[:3]) for one, other in pairwise(pieces))


def with_tokens_joined(outputs: list[Item]) -> Iterator[Item]:
    for kind, neighbours in groupby(outputs, key=lambda item: item.kind):
        items = list(neighbours)
        pieces = [item.text or "" for item in items]
        if kind is TEXT and len(items) > 1 and all(pieces) and _are_tokens(pieces):
            sources = [source for item in items for source in item.sources or ()]
            yield replace(items[0], text="".join(pieces), cut=any(item.cut for item in items), sources=sources or None)
        else:
            yield from _with_arguments_joined(items) if kind is CALL else items


def with_last_reply_joined(inputs: list[Item]) -> list[Item]:
    """A history may keep a reply as the tokens that it came in. Only the last one is looked at."""
    at = len(inputs) - 1
    while at > 0 and inputs[at].kind is USER:
        at -= 1
    return list(with_tokens_joined(inputs)) if at > 0 and inputs[at].kind is inputs[at - 1].kind is TEXT else inputs


def _are_tokens(pieces: list[str]) -> bool:
    """Whole messages neither start nor end in the middle of a sentence."""
    runs_on = any(
        one[-1] in " ,-(/$€£"
        or other[0] in " \n.,;:!?)"
        or (one[-1].isalnum() and (other[0] == "-" or (other[0].isalnum() and not other[0].isupper())))
        for one, other in pairwise(pieces)
    )
    return runs_on or (are_short(pieces) and not all(piece.rstrip()[-1:] in ".!?。！？" for piece in pieces))


def _with_arguments_joined(calls: list[Item]) -> list[Item]:
    joined: list[Item] = []
    for call in calls:
        last = joined[-1] if joined else None
        if last and call.tool is None and call.call_id in (None, last.call_id) and type(call.args) is str:
            joined[-1] = replace(last, args=(last.args if type(last.args) is str else "") + call.args)
        else:
            joined.append(call)
    return joined
