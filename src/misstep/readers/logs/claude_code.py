"""Claude Code's session files, and its `stream-json` output: a content block a line, among bookkeeping."""

import re
from collections.abc import Iterator
from typing import Any

from misstep.dialects.payloads.denials import denial
from misstep.dialects.payloads.results import read_result
from misstep.dialects.payloads.values import count, first, listed, mapping, word
from misstep.model import jsontext
from misstep.readers.logs import rows
from misstep.readers.logs.rows import Row

_HARNESS_TAGS = (
    r"system-reminder|local-command-\w+|bash-(?:input|stdout|stderr)|ide_\w+|task-notification|user-prompt-submit-hook"
)
_HARNESS_NOTE = re.compile(rf"<({_HARNESS_TAGS})>.*?(?:</\1>|\Z)", re.DOTALL)
_COMMAND = re.compile(r"<command-(name|args)>(.*?)(?:</command-\1>|\Z)", re.DOTALL)
_READ = ("user", "assistant", "attachment", "system", "result")
_RETELLINGS = ("progress", "tool_progress", "tool_use_summary", "stream_event", "control_", "api-request")
"""How the types start whose lines repeat a call or a message that has a line of its own."""
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def claims(line: Row) -> bool:
    kind = line.get("type")
    named = "sessionId" in line or ("session_id" in line and "uuid" in line)
    opens = kind == "file-history-snapshot" or (kind == "system" and "subtype" in line)
    return kind is not None and (named or opens or "leafUuid" in line)


def read(lines: list[Row]) -> Iterator[Row]:
    for session in _sessions([{"type": None} | line for line in lines]):
        yield from rows.of_branches(_branches(session), _conversation)


def _conversation(session: list[Row]) -> Iterator[Row]:
    # A sub-agent in its parent's file adds its calls. In a file of its own, it is a conversation.
    is_sub_agent = all(map(_is_delegated, session))
    messages = _messages(session, is_sub_agent)
    spoken = [one for one in messages if one.get("role") in ("user", "assistant")]
    if not spoken or (is_sub_agent and spoken[0]["content"] == [_text("Warmup")]):
        return
    if spoken[0]["role"] == "assistant":  # `stream-json` leaves it out.
        messages.insert(0, rows.missing_request())
    if rows.awaits_the_model(messages) and session[-1]["type"] != "result":
        messages.append(rows.unfinished())
    last = next(line for line in reversed(session) if "message" in line)
    name = next(filter(None, map(_name, [last, *reversed(session)])), None)
    if is_sub_agent:
        name = f"{name}/agent-{last.get('agentId') or session[0].get('uuid')}"
    replies = [mapping(line.get("message")) for line in session if line["type"] == "assistant"]
    models = [reply.get("model") for reply in replies if reply.get("model") != "<synthetic>"]
    usages = [mapping(usage) for usage in {word(reply.get("id")): reply.get("usage") for reply in replies}.values()]
    yield rows.row(
        name,
        messages,
        "claude-code",
        last.get("version"),
        model=models[-1] if models else None,
        cwd=last.get("cwd"),
        git_branch=last.get("gitBranch"),
        input_tokens=sum(count(usage.get(key)) or 0 for usage in usages for key in _INPUT_COUNTS) or None,
        output_tokens=sum(count(usage.get("output_tokens")) or 0 for usage in usages) or None,
    )


def _branches(session: list[Row]) -> list[list[Row]]:
    """What is left after every rewind, then what each took back. The new prompt has the same parent as the old one."""
    branches: list[list[Row]] = [[]]
    prompts = [line for line in session if _is_prompt(line) and word(line.get("parentUuid"))]
    latest = {line["parentUuid"]: line for line in prompts}
    by_uuid = {word(line.get("uuid")): line for line in session}
    ancestor = session[-1] if prompts else None
    while ancestor:  # Where the session went on is kept, whichever prompt came last.
        parent = _parent(ancestor)
        if parent in latest and _is_prompt(ancestor):
            latest[parent] = ancestor
        ancestor = by_uuid.pop(parent, None) if parent else None
    replaced = {id(line) for line in prompts if latest[line["parentUuid"]] is not line}
    branch_of: dict[str | None, list[Row]] = {}
    for line in session:
        if id(line) in replaced:
            branches.append(branch := [])
        else:
            branch = branch_of.get(_parent(line), branches[0])
        branch.append(line)
        if uuid := word(line.get("uuid")):
            branch_of[uuid] = branch
    return [branch for branch in branches if branch]


def _parent(line: Row) -> str | None:
    """A compaction starts a new chain, and names the old one's end apart."""
    return word(line.get("parentUuid") or line.get("logicalParentUuid"))


def _is_prompt(line: Row) -> bool:
    is_own = line["type"] == "user" and not (_is_delegated(line) or first(line, "isMeta", "isCompactSummary"))
    return is_own and not any(block.get("type") == "tool_result" for block in _blocks(line))


def _sessions(lines: list[Row]) -> list[list[Row]]:
    """A resumed session may open with the lines of the earlier one, under that one's id."""
    by_name: dict[str | None, list[Row]] = {}
    by_uuid: dict[str | None, list[Row]] = {}
    seen: set[str] = set()
    name = next(filter(None, map(_name, lines)), None)
    for line in lines:
        uuid, name = word(line.get("uuid")), _name(line) or name
        mark = repr([uuid, *([block.get("type"), first(block, "id", "tool_use_id")] for block in _blocks(line))])
        if (uuid and mark in seen) or not (uuid or line["type"] in ("user", "assistant") or _is_unread_step(line)):
            continue
        seen.add(mark)
        session = by_name.setdefault(name, by_uuid.get(word(line.get("parentUuid")), []))
        session.append(line)
        if uuid:
            by_uuid[uuid] = session
    return list({id(session): session for session in by_name.values()}.values())


def _is_unread_step(line: Row) -> bool:
    return line["type"] not in _READ and not str(line["type"]).startswith(_RETELLINGS) and rows.may_be_a_step(line)


def _name(line: Row) -> str | None:
    return word(first(line, "sessionId", "session_id"))


def _blocks(line: Row) -> list[Row]:
    content = mapping(line.get("message")).get("content")
    return [_text(content)] if type(content) is str else list(map(mapping, listed(content)))


def _is_delegated(line: Row) -> bool:
    return bool(line.get("isSidechain") or line.get("parent_tool_use_id"))


def _messages(session: list[Row], is_sub_agent: bool) -> list[Row]:
    messages: list[Row] = []
    command: Row | None = None
    for line in session:
        kind, time, inner = line["type"], line.get("timestamp"), mapping(line.get("message"))
        content, blocks = inner.get("content"), _blocks(line)
        delegated = _is_delegated(line) and not is_sub_agent
        if kind == "attachment":
            messages += _attachment(line)
        elif line.get("isApiErrorMessage"):
            messages.append(rows.provider_error(read_result(content).text))
        elif kind == "assistant" and inner.get("model") != "<synthetic>":
            if command:  # Had the program answered it itself, it would have been no request.
                command["role"], command = "user", None
            if delegated:
                calls = [block for block in blocks if block.get("type") != "text"]
                messages.append(rows.message("assistant", calls, time) | {"name": line.get("agentId") or "sub-agent"})
            else:
                messages.append(rows.message("assistant", blocks, time))
        elif line.get("isCompactSummary"):  # Where the turns themselves are known, it must not vouch for them.
            messages.append(rows.BREAK)
            if not any(one.get("role") == "assistant" for one in messages):
                messages += rows.summarized_start(), rows.message("system", blocks)
        elif kind == "user" and type(content) is str and content.lstrip().startswith("<command-"):
            fields = dict(_COMMAND.findall(content))
            command = rows.message("system", f"{fields.get('name', '')} {fields.get('args', '')}".strip(), time)
            messages.append(command)
        elif kind == "user":
            read = list(_user_line(line, blocks, is_harness=delegated or bool(first(line, "isMeta", "isSynthetic"))))
            if any(one["role"] == "user" for one in read) or str(content).startswith("<local-command-std"):
                command = None
            messages += read
        elif kind == "system" and line.get("subtype") == "local_command":
            messages.append(rows.message("system", line.get("content")))
            command = None
        elif (inner and kind != "assistant") or _is_unread_step(line):
            messages.append(rows.unknown(kind))
    return _without_repeated_notes(_results_after_calls(messages))


def _results_after_calls(messages: list[Row]) -> list[Row]:
    """A quick tool's result may be written before its call is."""
    called_at = {
        word(block.get("id")): at
        for at, one in reversed(list(enumerate(messages)))
        if one.get("role") == "assistant"
        for block in one["content"]
        if block.get("id")
    }
    places = [max(at, called_at.get(word(one.get("tool_call_id")), 0) + 0.5) for at, one in enumerate(messages)]
    return [messages[at] for at in sorted(range(len(messages)), key=places.__getitem__)]


def _without_repeated_notes(messages: list[Row]) -> list[Row]:
    """The same reminder may come with every step, and would count against the limit on messages."""
    once = {
        jsontext.dumps(one["content"]) if one.get("role") == "system" else at: one for at, one in enumerate(messages)
    }
    return list(once.values())


def _user_line(line: Row, blocks: list[Row], is_harness: bool) -> Iterator[Row]:
    """The user's role also carries results and the program's own notes."""
    said = []
    for block in blocks:
        if block.get("type") == "tool_result":
            content = block.get("content") or ""
            if line.get("toolDenialKind"):
                content = denial(read_result(content).text)
            yield rows.result(block.get("tool_use_id"), content, block.get("is_error") is True)
        elif type(text := block.get("text")) is str:
            yield from (rows.message("system", note[0]) for note in _HARNESS_NOTE.finditer(text))
            said += [_text(own)] if (own := _HARNESS_NOTE.sub("", text).strip()) else []
        else:
            said.append(block)
    if said:
        yield rows.message("system" if is_harness else "user", said, line.get("timestamp"))


def is_note(text: str) -> bool:
    return text.lstrip().startswith("<command-") or not _HARNESS_NOTE.sub("", text).strip()


def _attachment(line: Row) -> Iterator[Row]:
    """What the program put before the model, or what the user typed while it worked."""
    attachment = mapping(line.get("attachment"))
    if attachment.get("type") == "queued_command":
        yield rows.BREAK
        prompt = attachment.get("prompt")
        blocks = [_text(prompt)] if type(prompt) is str else list(map(mapping, listed(prompt)))
        yield from _user_line(line, blocks, is_harness=attachment.get("commandMode", "prompt") != "prompt")
    elif attachment.get("type") == "prompt_snapshot":
        yield rows.message("system", attachment.get("systemPrompt"))
    elif "rendered" in line:
        yield from (rows.message("system", mapping(one).get("content")) for one in listed(line["rendered"]))
    else:
        yield rows.message("system", jsontext.dumps(attachment))


def _text(text: Any) -> Row:
    return {"type": "text", "text": text}
