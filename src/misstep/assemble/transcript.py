"""A chat log in, its trajectory out."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from misstep.assemble.dialogue import Dialogue, DialogueEntry, Recorder
from misstep.assemble.doubts import about_unknown, gaps_in
from misstep.assemble.pseudo_tools import PseudoTools
from misstep.assemble.speaking import stand_ins_for_unknown
from misstep.assemble.steps import as_steps, shown
from misstep.dialects.events import CALL, CONTEXT, RESULT, USER, Item, Reading
from misstep.dialects.hints import first_id
from misstep.dialects.payloads.definitions import read_definitions
from misstep.dialects.payloads.exchanges import unstreamed
from misstep.dialects.payloads.messages import read_message
from misstep.dialects.payloads.parts import unread
from misstep.dialects.payloads.values import count, first, listed, mapping, word
from misstep.model.assembly_spec import AssemblySpec
from misstep.model.telemetry import GAP_MESSAGE, Transcript
from misstep.model.times import read_time
from misstep.model.trajectory import TIMES_ARE_UTC, AgentSetup, Gap, GapKind, ObservedTrajectory, ToolDefinition

_LABELS = (
    "case_id",
    "task_id",
    "trial",
    "reward",
    "masked",
    "masked_by",
    "input_tokens",
    "output_tokens",
    TIMES_ARE_UTC,
)
"""Metadata about the run, which the agent could not have known."""
_TIME_KEYS = ("timestamp", "createdAt", "created_at")


@dataclass(slots=True)
class _Chat:
    items: list[Item] = field(default_factory=list)
    times: list[datetime | None] = field(default_factory=list)
    """For each item, the latest time that a message gave."""
    gaps: list[tuple[int, GapKind, str]] = field(default_factory=list)
    """Each with the number of items before it."""


def assemble_transcript(
    transcript: Transcript, trajectory_id: str, spec: AssemblySpec | None = None
) -> ObservedTrajectory:
    """Raises ValueError, with the cause, when the messages make no conversation."""
    chat = _read(transcript)
    items, dialogue = chat.items, Dialogue()
    recorder = Recorder(dialogue)
    for moment, item in enumerate(items):
        if item.kind is not CONTEXT:
            recorder.enter(DialogueEntry(item, moment=moment))
    if not dialogue.entries:
        raise ValueError(_why_unreadable(transcript.messages, items))
    # The OpenAI Agents SDK answers a hand-off with the name of the agent that takes over.
    takers = (item.text for item in items if item.kind is RESULT and (item.text or "").startswith('{"assistant"'))
    agents = {item.author for item in items} | {word(mapping(text).get("assistant")) for text in takers}
    pseudo = PseudoTools(spec or AssemblySpec(), agents)
    for item in items:
        if item.kind is CALL:
            pseudo.note(item)
    entries = list(shown(dialogue.entries, pseudo))
    steps = as_steps(entries)
    for position, (entry, step) in enumerate(zip(entries, steps, strict=True), 1):
        step.position, step.time = position, chat.times[entry.moment]
    context = (*(item for item in items if item.kind is CONTEXT), *recorder.orphans)
    instructions = list(dict.fromkeys(item.text for item in context if item.text))
    tools = _tools(transcript, items)
    speakers = list(dict.fromkeys(step.agent for step in steps if step.behavior)) or [None]
    metadata = transcript.metadata
    if transcript.timestamp is None and chat.times[-1] and not chat.times[-1].utcoffset():
        metadata = {TIMES_ARE_UTC: True} | metadata
    return ObservedTrajectory(
        id=trajectory_id,
        steps=steps,
        agents=[AgentSetup(name=name, instructions=instructions, tools=tools) for name in speakers],
        context={key: value for key, value in metadata.items() if key not in _LABELS},
        metadata=metadata,
        gold=transcript.gold,
        gaps=sorted(gaps_in(steps) + _placed_gaps(chat, entries), key=lambda gap: gap.position or 0),
        conversation_id=transcript.id,
        service=first_id(metadata, ("service", "service.name")),
        environment=first_id(metadata, ("environment", "deployment.environment.name")),
        version=first_id(metadata, ("version", "service.version")),
        model=first_id(metadata, ("model",)),
        user_id=first_id(metadata, ("user_id", "user.id")),
        started_at=_aware(transcript.timestamp) or next(filter(None, chat.times), None),
        ended_at=chat.times[-1],
        input_tokens=count(metadata.get("input_tokens")),
        output_tokens=count(metadata.get("output_tokens")),
    )


def _read(transcript: Transcript) -> _Chat:
    chat, time = _Chat(), _aware(transcript.timestamp)
    if system := transcript.system:
        read_message(system | {"role": "system"} if type(system) is dict else {"content": system}, chat.items, CONTEXT)
    for message in _latest_versions(transcript.messages):
        fields = message if type(message) is dict else {}
        if fields.get("type") == GAP_MESSAGE:
            chat.gaps.append((len(chat.items), GapKind(str(fields.get("kind"))), str(fields.get("message"))))
        elif not read_message(message, chat.items):
            chat.items.append(unread(message))
        elif len(chat.items) > len(chat.times):
            chat.items[-1:] = unstreamed(chat.items[-1:], Reading())
        written = first(fields, *_TIME_KEYS) or first(mapping(fields.get("metadata")), *_TIME_KEYS)
        if written is not None and (own := read_time(written)):
            zone = time.tzinfo if time and transcript.timestamp else own.tzinfo or UTC  # The row's zone is the user's.
            time = own.astimezone(zone) if own.tzinfo else own.replace(tzinfo=zone)
        chat.times += [time] * (len(chat.items) - len(chat.times))
    if any(item.stands_for for item in chat.items):
        _settle_stand_ins(chat, transcript.messages)
    return chat


def _settle_stand_ins(chat: _Chat, messages: list[Any]) -> None:
    ids = {word(one.get("id")) for one in map(mapping, messages) if one.get("type") != "item_reference"}
    lost = set(stand_ins_for_unknown(chat.items, ids))
    for at, item in enumerate(chat.items):
        if at in lost:
            chat.gaps.append((at, GapKind.MISSING_HISTORY, "A summary or a reference stands for earlier turns."))
        elif item.stands_for:  # Where the turns themselves are known, a summary must not vouch for them.
            item.text = None


def _latest_versions(messages: list[Any]) -> Iterator[Any]:
    """An application that appends the AI SDK's messages stores one again when it grows, as after an approval."""
    for message, following in zip(messages, [*messages[1:], None], strict=True):
        if not (type(message) is type(following) is dict and _grew_into(message, following)):
            yield message


def _grew_into(message: dict[str, Any], following: dict[str, Any]) -> bool:
    if not word(message.get("id")) or any(message.get(key) != following.get(key) for key in ("id", "role")):
        return False
    earlier, later = (
        [(part.get("type"), first(part, "toolCallId", "text")) for part in map(mapping, listed(one.get("parts")))]
        for one in (message, following)
    )
    return any(call_id for kind, call_id in earlier if kind != "text") and later[: len(earlier)] == earlier


def _tools(transcript: Transcript, items: list[Item]) -> list[ToolDefinition] | None:
    """A hosted MCP server lists its tools among the messages. Alone, they count only if no other tool was called."""
    fields = (mapping(one.get("providerData")) or one for one in transcript.messages if type(one) is dict)
    served = [one.get("tools") or [] for one in fields if one.get("type") == "mcp_list_tools"]
    if transcript.tools or (served and all(item.hosted for item in items if item.kind is CALL)):
        return read_definitions([*transcript.tools, *served]) or None
    return None


def _why_unreadable(messages: list[Any], items: list[Item]) -> str:
    for number, message in enumerate(messages, 1):
        if not first(mapping(message), "role", "type") and not read_message(message, []):
            return f"message {number} {'has no role' if type(message) is dict else 'is not an object'}"
    unknown = next((f": {item.unknown!r} is no known role or type" for item in items if item.unknown), "")
    return f"it has no message from a user or an assistant{unknown}"


def _placed_gaps(chat: _Chat, entries: list[DialogueEntry]) -> list[Gap]:
    unknown = [
        (at, GapKind.UNKNOWN_ITEM, about_unknown(one.unknown)) for at, one in enumerate(chat.items) if one.unknown
    ]
    moments = [entry.moment for entry in entries]
    places = dict.fromkeys((bisect_right(moments, at - 1), kind, text) for at, kind, text in (*chat.gaps, *unknown))
    return [
        Gap(kind=kind, message=text, position=position or None)
        for position, kind, text in places
        # If the agent went on, a retry succeeded.
        if kind is not GapKind.PROVIDER_ERROR or position == len(entries) or entries[position].item.kind is USER
    ]


def _aware(time: datetime | None) -> datetime | None:
    return time.replace(tzinfo=UTC) if time and time.tzinfo is None else time
