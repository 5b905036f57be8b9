"""The Agent Trajectory Interchange Format, which Harbor writes: a step holds its calls and their results."""

import re
from collections.abc import Iterator

from misstep.dialects.payloads.messages import speaker_of
from misstep.dialects.payloads.values import first, listed, mapping, word
from misstep.readers.logs import claude_code, codex, rows
from misstep.readers.logs.rows import Row

_ERROR_FLAGS = ("is_error", "tool_result_is_error")
# Harbor passes on what these programs say in the user's and the model's roles.
_IS_NOTE = {"claude-code": claude_code.is_note, "codex": codex.is_note}
_SUMMARY = "This session is being continued from a previous conversation"
# What Harbor appends to Claude Code's results. The model never saw it.
_APPENDED = re.compile(
    r"(?:\A|\n\n)\[(?:stdout\]\n|stderr\]\n|metadata\] \{"
    r"|(?:exit_code|interrupted|is_image)\] \w|error\] tool reported failure\Z)"
)
_FAILURE = "[error] tool reported failure"


def claims(document: Row) -> bool:
    return "schema_version" in document and any("source" in mapping(step) for step in listed(document.get("steps")))


def read(document: Row, name: str) -> Iterator[Row]:
    agent, totals = mapping(document.get("agent")), mapping(document.get("final_metrics"))
    yield rows.row(
        first(document, "trajectory_id", "session_id"),
        list(_messages(list(map(mapping, listed(document["steps"]))), word(agent.get("name")))),
        agent.get("name"),
        agent.get("version"),
        model=first(agent, "model_name", "model"),
        input_tokens=totals.get("total_prompt_tokens"),
        output_tokens=totals.get("total_completion_tokens"),
    ) | {"tools": agent.get("tool_definitions")}
    for delegated in filter(claims, map(mapping, listed(document.get("subagent_trajectories")))):
        yield from read(delegated, name)


def _messages(steps: list[Row], agent: str | None) -> Iterator[Row]:
    called: set[str | None] = set()
    has_spoken, has_parent = False, not all(map(_is_delegated, steps))
    for step in steps:
        role, text = str(step.get("source")), word(step.get("message")) or ""
        calls = [mapping(call) for call in listed(step.get("tool_calls"))]
        parts = listed(step["message"]) if type(step.get("message")) is list else [step.get("message")]
        if step.get("is_copied_context"):  # Another file has these steps; here they are only what the agent knew.
            role, calls = "system", []
        elif _is_delegated(step) and has_parent:
            parts = []
        elif role == "user" and agent in _IS_NOTE and text and _IS_NOTE[agent](text):
            role = "system"
        elif role == "user" and agent == "claude-code" and text.startswith(_SUMMARY):
            role, parts = "system", [] if has_spoken else parts
            yield rows.BREAK if has_spoken else rows.summarized_start()
        elif role == "agent" and agent == "claude-code" and text.startswith("API Error:"):
            parts = []
            yield rows.provider_error(text)
        has_spoken |= role == "agent"
        ids = [word(first(call, "tool_call_id", "id")) for call in calls]
        called.update(filter(None, ids))
        for call_id, call in zip(ids, calls, strict=True):
            parts = [*parts, rows.call(call_id, first(call, "function_name", "name"), call.get("arguments"))]
        if parts := list(filter(None, parts)):
            yield rows.message(role, parts, step.get("timestamp"))
        elif not (speaker_of(role) or step.get("observation")):
            yield rows.unknown(step.get("source"))
        yield from _results(step, ids, called, agent)


def _is_delegated(step: Row) -> bool:
    return bool(mapping(step.get("extra")).get("is_sidechain"))


def _results(step: Row, ids: list[str | None], called: set[str | None], agent: str | None) -> Iterator[Row]:
    observation = step.get("observation")
    results = [mapping(result) for result in listed(mapping(observation).get("results"))]
    if observation and "results" not in mapping(observation):
        results = [{"content": mapping(observation).get("content", observation)}]
    named = [word(result.get("source_call_id")) for result in results]
    # One screen may answer several commands, and then belongs to the last.
    waiting = [call_id for call_id in ids if call_id is None or call_id not in named][-named.count(None) :]
    for call_id, result in zip(named, results, strict=True):
        content = result.get("content")
        if call_id in called or (ids and (call_id or waiting)):
            extras = [mapping(one) for one in (result, result.get("extra"), len(results) == 1 and step.get("extra"))]
            failed = any(first(extra, *_ERROR_FLAGS) is True for extra in extras)
            if agent == "codex":
                content, failed = codex.read_output(content), failed or codex.is_refusal(content)
            elif agent == "claude-code" and type(content) is str:
                content, failed = _APPENDED.split(content, maxsplit=1)[0], failed or content.endswith(_FAILURE)
            shown = mapping(mapping(extras[1].get("tool_result_metadata")).get("raw_tool_result"))
            content = shown.get("content", content)
            yield rows.result(call_id or waiting.pop(0), content, failed)
        elif content:
            yield rows.message("system", content)
