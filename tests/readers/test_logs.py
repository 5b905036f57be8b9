"""Agents' logs, each in the shape that its writer gives it."""

import io
import json
import random
import zipfile

import pytest

import misstep
from misstep.model.compression import zstd
from misstep.model.trajectory import DENIED
from misstep.readers.documents import read_values
from misstep.readers.json_values import Value
from misstep.readers.records import InputProblem
from support.dumps import DUMPS
from support.reading import ARGS, ASKED, FOUND, SAID, STEPS, TIME, assembled
from support.recordings import read_steps, recording
from support.telemetry import gap_kinds


def claude(*lines, **shared):
    return [
        {"sessionId": "s", "uuid": f"u{at}", "parentUuid": f"u{at - 1}", "timestamp": TIME} | shared | line
        for at, line in enumerate(lines)
    ]


def said(role, content, **more):
    return {"type": role, "message": {"role": role, "content": content}} | more


USE = said("assistant", [{"type": "tool_use", "id": "a", "name": "read", "input": ARGS}])
RESULT = {"type": "tool_result", "tool_use_id": "a", "content": FOUND}
CLAUDE_TURN = [said("user", ASKED), USE, said("user", [RESULT]), said("assistant", [{"type": "text", "text": SAID}])]


def test_claude_code_keeps_the_programs_own_words_out_of_the_users(read):
    lines = claude(
        said("user", "Caveat: local commands ran.", isMeta=True),
        said("user", "<command-name>/model</command-name>\n<command-args></command-args>"),
        said("user", "<local-command-stdout>Model set.</local-command-stdout>"),
        said("user", f"<system-reminder>Kiln KL-2.</system-reminder>{ASKED}"),
        {"type": "attachment", "attachment": {"type": "date"}, "rendered": [{"content": "It is Friday."}]},
        *CLAUDE_TURN[1:],
        said("user", "The glaze is tenmoku.", isCompactSummary=True),
        said("user", "<command-message>fire</command-message><command-name>/fire</command-name><command-args>2"),
        said("assistant", "Firing."),
    )
    copy_of_a_request = {"type": "api-request-blob", "sessionId": "s", "message": {"role": "user", "content": "Hi"}}
    [trajectory] = read([{"type": "summary", "leafUuid": "u"}, *lines, lines[3], copy_of_a_request, {"type": "new"}])
    assert read_steps(trajectory) == [*STEPS, ("user", "/fire 2"), ("assistant", "Firing.")]
    known = " ".join(trajectory.agents[0].instructions)
    assert ("KL-2" in known, "Friday" in known, "tenmoku" in known) == (True, True, False)
    assert (trajectory.conversation_id, trajectory.service, trajectory.gaps) == ("s", "claude-code", [])


def test_claude_code_tells_a_denial_and_a_providers_error_from_the_agents_words(read):
    denied = said("user", [RESULT | {"content": "Not granted.", "is_error": True}], toolDenialKind="user-rejected")
    error = said("assistant", "API Error: 529", isApiErrorMessage=True)
    [trajectory] = read(claude(said("user", ASKED), error, USE, denied, error))
    assert [step.result for step in trajectory.steps] == [None, f"{DENIED} Not granted."]
    assert [(gap.kind, gap.position) for gap in trajectory.gaps] == [("provider_error", 2)]


def test_a_sub_agent_adds_its_calls_to_its_parents_file_and_stands_alone_in_its_own(read):
    inner = [line | {"isSidechain": True, "agentId": "x"} for line in CLAUDE_TURN]
    [merged] = read(claude(said("user", "Find out."), *inner, said("assistant", "Done.")))
    assert read_steps(merged) == [("user", "Find out."), STEPS[1], ("assistant", "Done.")]
    [alone] = read(claude(*inner), "agent-x.jsonl")
    assert (alone.conversation_id, read_steps(alone)) == ("s/agent-x", STEPS)


def test_sessions_in_one_stream_stay_apart_and_a_line_being_written_is_a_warning(read):
    other = [line | {"sessionId": "t", "uuid": f"v{at}", "parentUuid": None} for at, line in enumerate(CLAUDE_TURN)]
    text = "".join(f"{json.dumps(line)}\n" for line in (*claude(*CLAUDE_TURN), *other)) + '{"parentUuid":"v3","ty'
    assert [(one.conversation_id, read_steps(one)) for one in read(text, warnings=1)] == [("s", STEPS), ("t", STEPS)]


def test_a_broken_line_leaves_a_gap_in_its_session():
    lines = [Value("f", line, 1) for line in claude(*CLAUDE_TURN)]
    [trajectory], problems = assembled(read_values("f", [lines[0], InputProblem("f:2", "not JSON"), *lines[2:]]))
    assert (gap_kinds(trajectory), len(problems)) == ({"unknown_item"}, 1)


def test_claude_codes_stream_may_name_its_session_on_some_lines_only(read):
    opening = {"type": "system", "subtype": "hook_started"}
    lines = [line | {"session_id": "s"} if line["type"] == "assistant" else line for line in CLAUDE_TURN]
    [trajectory] = read([opening, *lines])
    assert (trajectory.conversation_id, read_steps(trajectory), trajectory.gaps) == ("s", STEPS, [])


def test_claude_code_drops_a_repeated_line_but_not_another_under_the_same_id(read):
    lines = claude(*CLAUDE_TURN)
    lines[3]["uuid"] = lines[1]["uuid"]
    [trajectory] = read(lines + lines[:2])
    assert read_steps(trajectory) == STEPS


def test_claude_code_may_write_a_result_before_its_call(read):
    [trajectory] = read(claude(*(CLAUDE_TURN[at] for at in (0, 2, 1, 3))))
    assert (read_steps(trajectory), trajectory.gaps) == (STEPS, [])


def test_each_rewind_of_claude_code_sets_its_turns_apart(read):
    taken_back = [said("user", "Fire it."), said("assistant", "Firing."), said("user", "Stop.", parentUuid="u3")]
    final = [said("user", "Cool it.", parentUuid="u3"), said("assistant", "Cooling.")]
    kept, first, second = read(claude(*CLAUDE_TURN, *taken_back, *final))
    assert (read_steps(kept), kept.gaps) == ([*STEPS, ("user", "Cool it."), ("assistant", "Cooling.")], [])
    assert (first.conversation_id, read_steps(first)) == (
        "s/rewound-1",
        [("user", "Fire it."), ("assistant", "Firing.")],
    )
    assert (gap_kinds(first), gap_kinds(second)) == ({"missing_history"}, {"missing_history", "missing_root"})
    assert misstep.grade(None, second).findings == []


def test_the_branch_on_which_a_session_goes_on_is_kept(read):
    aside = said("user", "Never mind.", parentUuid="u3")
    lines = [said("user", "Fire it."), said("assistant", "Firing."), aside, said("user", "Thanks.", parentUuid="u5")]
    kept, apart = read(claude(*CLAUDE_TURN, *lines))
    assert ([step.text for step in kept.steps[3:]], len(apart.steps)) == (["Fire it.", "Firing.", "Thanks."], 1)


def test_results_with_one_parent_are_no_rewind(read):
    second = said("assistant", [USE["message"]["content"][0] | {"id": "b"}])
    results = [said("user", [RESULT | {"tool_use_id": name}], parentUuid="u2") for name in "ab"]
    [trajectory] = read(claude(*CLAUDE_TURN[:2], second, *results, CLAUDE_TURN[3]))
    assert read_steps(trajectory) == [*STEPS[:2], *STEPS[1:]]


def codex(output, *more):
    items = [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
        for text in ("<environment_context>\n<cwd>/kiln</cwd>\n</environment_context>", ASKED)
    ]
    items.append({"type": "function_call", "name": "read", "arguments": json.dumps(ARGS), "call_id": "a"})
    items.append({"type": "function_call_output", "call_id": "a", "output": output})
    return [*items, *more, {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": SAID}]}]


def rollout(items):
    events = [{"type": "event_msg", "payload": {"type": "user_message", "message": ASKED}}]
    header = {"type": "session_meta", "payload": {"id": "r", "base_instructions": {"text": "Be brief."}}}
    return [header, *events, *({"timestamp": TIME, "type": "response_item", "payload": item} for item in items)]


@pytest.mark.parametrize(
    "output",
    [
        "Chunk ID: 3f\nWall time: 0.1 seconds\nProcess exited with code 2\nOriginal token count: 4\nOutput:\nno file",
        "Exit code: 2\nWall time: 0 seconds\nOutput:\nno file",
        json.dumps({"output": "no file", "metadata": {"exit_code": 2, "duration_seconds": 0.1}}),
    ],
)
def test_codex_gives_a_commands_exit_code_in_each_of_its_wordings(read, output):
    [trajectory] = read(rollout(codex(output)))
    assert json.loads(trajectory.steps[1].result) == {"exit_code": 2, "output": "no file"}


@pytest.mark.parametrize("turns", [1, 2])
def test_turns_that_codex_rolled_back_are_set_apart(read, turns):
    def turn(asked, answer):
        return rollout([{"role": "user", "content": [{"type": "input_text", "text": asked}]}, *codex(answer)[2:]])[2:]

    rollback = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": turns}}
    kept, taken_back = read([*rollout(codex(FOUND)), *turn("2?", "b"), *turn("3?", "c"), rollback, *turn("4?", "d")])
    asked = [[step.text for step in one.steps if step.role == "user"] for one in (kept, taken_back)]
    assert asked == ([[ASKED, "2?", "4?"], ["3?"]] if turns == 1 else [[ASKED, "4?"], ["2?", "3?"]])
    assert (kept.gaps, taken_back.conversation_id) == ([], "r/rewound-1")


def test_an_item_that_codex_adds_is_a_gap(read):
    [trajectory] = read(rollout(codex(FOUND, {"type": "ghost_snapshot"}, {"type": "hologram"})))
    assert (read_steps(trajectory), [gap.position for gap in trajectory.gaps]) == (STEPS, [2])


@pytest.mark.parametrize(
    ("output", "event", "failed"),
    [
        ("apply_patch verification failed: no such lines", {}, True),
        ("failed to parse function arguments: missing field", {}, True),
        ("The log says: exec_command failed", {}, False),
        ("No kiln.", {"call_id": "a", "result": {"Ok": {"isError": True}}}, True),
        ("No kiln.", {"call_id": "a", "result": {"Err": "closed"}}, True),
        ("No kiln.", {"call_id": "a", "success": False}, True),
        ("No kiln.", {"item": {"type": "McpToolCall", "id": "a", "status": "failed"}}, True),
        ("No kiln.", {"call_id": "another", "result": {"Err": "closed"}}, False),
    ],
)
def test_codex_tells_a_failed_call_in_words_or_in_an_event(read, output, event, failed):
    [trajectory] = read([*rollout(codex(output)), {"type": "event_msg", "payload": event}])
    assert (trajectory.steps[1].result, trajectory.steps[1].flagged_error) == (output, failed)


@pytest.mark.parametrize(
    ("lines", "ending"),
    [
        (claude(*CLAUDE_TURN[:3]), {"type": "result", "subtype": "error_max_turns", "uuid": "end", "session_id": "s"}),
        (rollout(codex(FOUND)[:-1]), {"type": "event_msg", "payload": {"type": "task_complete"}}),
    ],
)
def test_a_session_that_is_still_at_work_has_not_stopped_early(read, lines, ending):
    [running], [ended] = read(lines), read([*lines, ending])
    assert (gap_kinds(running), misstep.grade(None, running).findings) == ({"missing_root"}, [])
    assert [finding.bucket for finding in misstep.grade(None, ended).findings] == ["premature_stop"]


SUMMARY = said("user", "This session is being continued from a previous conversation.", isCompactSummary=True)
AGAIN = "And for the bowls?"
TYPED_MEANWHILE = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": AGAIN}}
STEERED = rollout(codex(FOUND, {"role": "user", "content": [{"type": "input_text", "text": AGAIN}]}))
COMPLETED = {"type": "event_msg", "payload": {"type": "task_complete"}}


@pytest.mark.parametrize(
    ("lines", "gaps", "findings"),
    [
        (claude(*CLAUDE_TURN[:3], SUMMARY, said("user", AGAIN), CLAUDE_TURN[3]), {"missing_root"}, []),
        (claude(*CLAUDE_TURN[:3], TYPED_MEANWHILE, CLAUDE_TURN[3]), {"missing_root"}, []),
        (claude(*CLAUDE_TURN[:3], SUMMARY), {"missing_root"}, []),
        (claude(said("user", AGAIN)), {"missing_root"}, []),
        (claude(*CLAUDE_TURN[:3], SUMMARY, CLAUDE_TURN[3]), set(), []),
        (claude(*CLAUDE_TURN[:3], said("user", AGAIN), CLAUDE_TURN[3]), set(), ["premature_stop"]),
        (STEERED, {"missing_root"}, []),
        ([*STEERED[:-2], COMPLETED, *STEERED[-2:]], set(), ["premature_stop"]),
    ],
)
def test_a_turn_that_the_program_broke_off_has_not_stopped_early(read, lines, gaps, findings):
    [trajectory] = read(lines)
    assert (gap_kinds(trajectory), [one.bucket for one in misstep.grade(None, trajectory).findings]) == (gaps, findings)


@pytest.mark.parametrize(
    ("lines", "steps"),
    [
        ([{"record_type": "state"}, *codex(FOUND)[2:]], STEPS[1:]),
        (rollout(codex(FOUND))[2:], STEPS),
        ([{"type": "world_state", "payload": {}}, *rollout(codex(FOUND))[4:-1]], STEPS[1:2]),
    ],
)
def test_the_tail_of_a_codex_log_is_read_and_lacks_its_history(read, lines, steps):
    [trajectory] = read(lines)
    assert (read_steps(trajectory), trajectory.gaps[0].kind) == (steps, "missing_history")


def codex_exec(*items, ending=({"type": "turn.completed", "usage": {"input_tokens": 9}},)):
    lines = [{"type": "thread.started", "thread_id": "x"}, {"type": "turn.started"}]
    for at, item in enumerate(items):
        item = item | {"id": f"item_{at}"}
        lines.append({"type": "item.started", "item": item | {"status": "in_progress"}})
        lines.append({"type": "item.completed", "item": item})
    return [*lines, *ending]


EXEC_TURN = codex_exec(
    {"type": "reasoning", "text": "Hm."},
    {"type": "mcp_tool_call", "tool": "read", "arguments": ARGS, "result": {"content": [{"text": FOUND}]}},
    {"type": "agent_message", "text": SAID},
)


def test_what_codex_exec_prints_has_each_item_once_and_no_request(read):
    [trajectory] = read(EXEC_TURN * 2)
    assert (trajectory.conversation_id, read_steps(trajectory)) == ("x", STEPS[1:] * 2)
    assert [(gap.kind, gap.position) for gap in trajectory.gaps] == [("missing_history", None), ("missing_history", 2)]


def test_what_went_wrong_in_codex_exec(read):
    command = {"type": "command_execution", "command": "fire", "aggregated_output": "cold"}
    lines = codex_exec(
        {"type": "hologram"},
        command | {"exit_code": 1, "status": "failed"},
        command | {"exit_code": -1, "status": "declined"},
        {"type": "file_change", "changes": [ARGS], "status": "failed"},
        {"type": "mcp_tool_call", "tool": "read", "error": {"message": "closed"}, "status": "failed"},
        ending=[{"type": "turn.failed", "error": {"message": "overloaded"}}],
    )
    [trajectory] = read(lines)
    assert [(step.tool, step.result, step.flagged_error) for step in trajectory.steps] == [
        ("shell", '{"exit_code":1,"output":"cold"}', False),
        ("shell", DENIED, True),
        ("apply_patch", '{"status":"failed"}', True),
        ("read", "closed", True),
    ]
    assert gap_kinds(trajectory) == {"missing_history", "unknown_item", "provider_error"}
    assert gap_kinds(*read(EXEC_TURN[:-1])) == {"missing_history", "missing_root"}


ITEMS = codex(FOUND)[1:]
RESPONSE = {"id": "resp_1", "object": "response", "status": "completed", "output": ITEMS[1:]}
SAVED_RUN = {
    "$schemaVersion": "1.0",
    "originalInput": ASKED,
    "currentStep": {"type": "next_step_final_output"},
    "generatedItems": [
        {"type": "tool_approval_item", "rawItem": ITEMS[1]},
        *({"type": "some_item", "rawItem": item} for item in ITEMS[1:]),
    ],
}


@pytest.mark.parametrize(
    ("document", "steps", "gaps"),
    [
        (RESPONSE, STEPS[1:], {"missing_history"}),
        (RESPONSE | {"input": ASKED, "previous_response_id": "resp_0"}, STEPS, {"missing_history"}),
        (RESPONSE | {"input": ASKED, "status": "incomplete"}, STEPS, {"missing_root"}),
        (RESPONSE | {"input": ASKED, "output": [], "error": {"message": "down"}}, STEPS[:1], {"provider_error"}),
        ({"model": "m", "input": ITEMS[:-1]}, STEPS[:-1], {"missing_root"}),
        (SAVED_RUN | {"currentStep": {"type": "next_step_run_again"}}, STEPS, {"missing_root"}),
    ],
)
def test_what_a_response_a_request_or_a_saved_run_lacks_is_a_gap(read, document, steps, gaps):
    [trajectory] = read([document])
    assert (read_steps(trajectory), gap_kinds(trajectory)) == (steps, gaps)


def atif(*results, calls=("a",)):
    made = [{"tool_call_id": name, "function_name": "read", "arguments": ARGS} for name in calls]
    steps = [
        {"source": "user", "message": [{"type": "text", "text": ASKED}]},
        {"source": "agent", "message": "", "tool_calls": made, "observation": {"results": list(results)}},
        {"source": "agent", "message": SAID, "reasoning_content": "Hm."},
    ]
    return {"schema_version": "ATIF-v1.7", "session_id": "s", "agent": {"name": "demo"}, "steps": steps}


def test_one_screen_after_several_commands_is_the_last_ones_result(read):
    [trajectory] = read([atif({"content": FOUND, "extra": {"is_error": True}}, calls="ab")])
    assert [(step.result, step.flagged_error) for step in trajectory.steps[1:3]] == [(None, False), (FOUND, True)]


def test_what_claude_code_wrote_in_others_roles_is_no_ones_words_in_atif(read):
    document = atif({"source_call_id": "c", "content": FOUND}, calls="c") | {"agent": {"name": "claude-code"}}
    document["steps"] += [
        {"source": "user", "message": "<command-name>/compact</command-name>"},
        {"source": "user", "message": "This session is being continued from a previous conversation. It was tenmoku."},
        {"source": "user", "message": "<local-command-stdout>Compacted</local-command-stdout>"},
        {"source": "user", "message": "List the files.", "extra": {"is_sidechain": True}},
        {"source": "user", "message": "Again?"},
        {"source": "agent", "message": "API Error: 529"},
    ]
    [trajectory] = read([document])
    assert (read_steps(trajectory), gap_kinds(trajectory)) == ([*STEPS, ("user", "Again?")], {"provider_error"})
    assert "tenmoku" not in repr(trajectory)


@pytest.mark.parametrize(
    ("appended", "failed"),
    [
        ('[metadata] {"kiln": 7}', False),
        (f"[stdout]\n{FOUND}\n[exit_code] 2\n\n[error] tool reported failure", True),
        ("[error] tool reported failure", True),
    ],
)
def test_what_harbor_appends_to_a_result_is_no_part_of_it(read, appended, failed):
    own = f"{FOUND}\n\n[error] is the name of a section"
    [trajectory] = read([atif({"content": f"{own}\n\n{appended}"}) | {"agent": {"name": "claude-code"}}])
    assert (trajectory.steps[1].result, trajectory.steps[1].flagged_error) == (own, failed)


def test_codexs_notes_and_exit_codes_are_read_in_atif(read):
    document = atif({"content": "Wall time: 1 seconds\nProcess exited with code 2\nOutput:\nno"}, calls="c")
    document["steps"].insert(0, {"source": "user", "message": "<environment_context>/kiln</environment_context>"})
    [trajectory] = read([document | {"agent": {"name": "codex"}}])
    assert [step[0] for step in read_steps(trajectory)] == ["user", "tool", "assistant"]
    assert json.loads(trajectory.steps[1].result) == {"exit_code": 2, "output": "no"}


@pytest.mark.parametrize(
    ("own", "later"), [({"content": FOUND}, None), (None, {"results": [{"source_call_id": "c", "content": FOUND}]})]
)
def test_an_atif_result_is_found_where_other_writers_put_it(read, own, later):
    document = atif()
    document["steps"][1:2] = [
        {"source": "agent", "tool_calls": [{"id": "c", "name": "read", "arguments": ARGS}], "observation": own},
        {"source": "system", "observation": later},
    ]
    [trajectory] = read([document])
    assert read_steps(trajectory) == STEPS


def test_swe_agents_commands_are_calls_and_the_last_has_its_output(read):
    history = [
        {"role": "user", "content": "An example.", "is_demo": True},
        {"role": "user", "content": ASKED},
        {"role": "assistant", "content": "Look.\n```\nls\n```", "thought": "Look.\n", "action": "ls\n"},
        {"role": "user", "content": "kiln.toml\nbash-$"},
        {"role": "assistant", "content": "```\nsubmit\n```", "thought": "", "action": "submit\n"},
    ]
    steps = [{"action": "ls\n", "observation": "kiln.toml"}, {"action": "submit\n", "observation": "diff"}]
    [trajectory] = read([{"environment": "main", "trajectory": steps, "history": history}], "kiln-1.traj")
    assert read_steps(trajectory) == [
        ("user", ASKED),
        ("assistant", "Look."),
        ("tool", "bash", {"command": "ls"}, "kiln.toml", False),
        ("tool", "submit", {"command": "submit"}, "diff", False),
    ]
    assert (trajectory.conversation_id, trajectory.environment, trajectory.gaps) == ("kiln-1", None, [])


def test_an_edit_that_swe_agent_refused_failed_though_the_calls_share_an_id(read):
    call = {"id": "a", "type": "function", "function": {"name": "edit", "arguments": "{}"}}
    outputs = ["Your edit was not applied (file not modified): no such text.", "Text replaced."]
    history = [{"role": "user", "content": ASKED}]
    for output in outputs:
        history += {"role": "assistant", "action": "edit", "tool_calls": [call]}, {"role": "tool", "content": output}
    steps = [{"action": "edit", "observation": output} for output in outputs]
    [trajectory] = read([{"trajectory": steps, "history": history}])
    assert [(step.result, step.flagged_error) for step in trajectory.steps[1:]] == [
        *zip(outputs, (True, False), strict=True)
    ]


def test_mini_swe_agents_responses_and_interruptions(read):
    call = {"type": "function_call", "call_id": "c", "name": "read", "arguments": json.dumps(ARGS)}
    messages = [
        {"role": "user", "content": ASKED},
        {"role": "user", "content": "No tool call was found.", "extra": {"interrupt_type": "FormatError"}},
        {"object": "response", "output": [call]},
        {"type": "function_call_output", "call_id": "c", "output": FOUND},
        {"object": "response", "output": [{"type": "message", "content": [{"type": "output_text", "text": SAID}]}]},
        {"role": "user", "content": "Again?", "extra": {"interrupt_type": "UserNewTask"}},
    ]
    [trajectory] = read([{"trajectory_format": "mini-swe-agent-1.1", "messages": messages}])
    assert (read_steps(trajectory), trajectory.gaps) == ([*STEPS, ("user", "Again?")], [])


def test_the_command_that_submits_to_mini_swe_agent_did_not_fail(read):
    messages = [
        {"role": "user", "content": ASKED},
        {"role": "assistant", "content": "```bash\nsubmit\n```"},
        {"role": "tool", "extra": {"returncode": -1, "exception_info": "action was not executed"}},
        {"role": "exit", "content": SAID},
    ]
    info = {"exit_status": "Submitted"}
    [trajectory] = read([{"trajectory_format": "mini-swe-agent-1.1", "messages": messages, "info": info}])
    assert read_steps(trajectory)[1:] == [("tool", "submit", {"command": "submit"}, SAID, False)]


def test_mini_swe_agents_output_is_no_users_message(read):
    messages = [
        {"role": "user", "content": ASKED},
        {"role": "assistant", "content": "```bash\nls\n```"},
        {"role": "user", "content": "<returncode>0</returncode>\n<output>\nkiln.toml</output>"},
        {"role": "exit", "content": ""},
    ]
    [trajectory] = read([{"trajectory_format": "mini-swe-agent-1", "messages": messages}])
    assert read_steps(trajectory)[1:] == [
        ("tool", "bash", {"command": "ls"}, {"exit_code": 0, "output": "kiln.toml"}, False)
    ]


HEADER = {"eval": {"task": "kiln", "task_id": "k", "model": "m"}}
SAMPLE = {
    "id": 1,
    "epoch": 1,
    "target": "the answer key",
    "scores": {"match": {"value": "C"}},
    "attachments": {"f0": FOUND},
    "messages": [
        {"role": "user", "content": ASKED},
        {"role": "assistant", "content": "", "tool_calls": [{"id": "a", "function": "read", "arguments": ARGS}]},
        {"role": "tool", "tool_call_id": "a", "function": "read", "content": "attachment://f0"},
        {"role": "assistant", "content": [{"type": "reasoning", "reasoning": "Hm."}, {"type": "text", "text": SAID}]},
    ],
}


def eval_file(method):
    """zipfile cannot write zstd before Python 3.14, so that form is stored and then relabelled."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED if method == "deflate" else zipfile.ZIP_STORED) as archive:
        for name, value in {"header.json": HEADER, "samples/1_epoch_1.json": SAMPLE}.items():
            text = json.dumps(value).encode()
            archive.writestr(name, zstd.compress(text) if method == "zstd" else text)
            if method == "zstd":
                archive.getinfo(name).compress_type, archive.getinfo(name).file_size = 93, len(text)
    return data.getvalue()


def stored(thread):
    invocation = {"toolCallId": "a", "toolName": "read", "args": ARGS, "state": "result", "result": FOUND}
    parts = [{"type": "tool-invocation", "toolInvocation": invocation}, {"type": "text", "text": SAID}]
    return [
        {"threadId": thread, "role": "assistant", "content": {"format": 2, "parts": parts}, "createdAt": 1800000009},
        {"threadId": thread, "role": "user", "content": ASKED, "createdAt": 1800000000},
    ]


LOGS = {
    "Claude Code": claude(*CLAUDE_TURN),
    "Codex": rollout(codex(FOUND)),
    "early Codex": [{"id": "r", "timestamp": TIME, "instructions": None}, {"record_type": "state"}, *codex(FOUND)],
    "ATIF": [atif({"source_call_id": "a", "content": FOUND})],
    "Inspect": [HEADER | {"samples": [SAMPLE]}],
    "Mastra": stored("t"),
    "an application's chats": [{"chats": [{"id": "c", "title": "Glaze", "messages": stored("t")[::-1]}]}],
    "Responses items, one a line": ITEMS,
    "Claude Agent SDK": [{"messages": CLAUDE_TURN}],
    "Responses items": [{"items": ITEMS}],
    "a response with its input": [RESPONSE | {"input": ITEMS[:1]}],
    "Agents SDK's saved run": [SAVED_RUN],
}


@pytest.mark.parametrize(
    "content", [*LOGS.values(), eval_file("deflate"), eval_file("zstd")], ids=[*LOGS, "zip", "zstd"]
)
def test_a_log_is_one_conversation(read, content):
    [trajectory] = read(content, "run.eval" if isinstance(content, bytes) else "run.jsonl")
    assert (read_steps(trajectory), trajectory.gaps) == (STEPS, [])
    assert "answer key" not in trajectory.model_dump_json()
    assert "reward" not in trajectory.context


def with_item(item):
    """Each log, with this after its call's result."""
    steps = atif({"content": FOUND})
    steps["steps"].insert(2, item)
    lines = rollout(codex(FOUND))
    messages, saved = SAMPLE["messages"], SAVED_RUN["generatedItems"]
    return {
        "Claude Code": claude(*CLAUDE_TURN[:3], item, CLAUDE_TURN[3]),
        "Claude Code, with no id": [*claude(*CLAUDE_TURN)[:3], item, claude(*CLAUDE_TURN)[3]],
        "Codex": [*lines[:-1], {"type": item.get("type"), "payload": item}, lines[-1]],
        "Codex item": rollout(codex(FOUND, item)),
        "codex exec": [*EXEC_TURN[:6], item, *EXEC_TURN[6:]],
        "ATIF": [steps],
        "Inspect": [HEADER | {"samples": [SAMPLE | {"messages": [*messages[:3], item, messages[3]]}]}],
        "response": [RESPONSE | {"input": ASKED, "output": [*ITEMS[1:3], item, ITEMS[3]]}],
        "saved run": [SAVED_RUN | {"generatedItems": [*saved[:3], item, saved[3]]}],
        "mini-swe-agent": [{"trajectory_format": "mini-swe-agent-1", "messages": mini_responses(item)}],
    }


def mini_responses(item):
    return [ITEMS[0], {"output": ITEMS[1:2]}, ITEMS[2], {"output": [item, ITEMS[3]]}]


@pytest.mark.parametrize("log", with_item({}))
@pytest.mark.parametrize(
    "item",
    [
        {"type": "hologram", "tool": "fire", "arguments": ARGS},
        {"type": "hologram", "source": "kiln", "role": None, "content": "Fired."},
        {"content": "Fired.", "tool": "fire"},
    ],
)
def test_an_item_that_cannot_be_read_is_a_gap_and_costs_nothing_else(read, log, item):
    [trajectory] = read(with_item(item)[log])
    assert read_steps(trajectory)[-2:] == STEPS[1:]
    assert [gap.kind for gap in trajectory.gaps].count("unknown_item") == 1


@pytest.mark.parametrize("log", ["Claude Code", "Claude Code, with no id", "Codex", "codex exec"])
def test_a_new_kind_of_bookkeeping_is_no_gap(read, log):
    [trajectory] = read(with_item({"type": "cost-note", "tool_use_id": "a", "usage": {"input_tokens": 9}})[log])
    assert "unknown_item" not in gap_kinds(trajectory)


def test_a_line_that_retells_a_call_is_no_gap(read):
    [trajectory] = read(with_item({"type": "progress", "data": {"output": "glaze ="}})["Claude Code"])
    assert (read_steps(trajectory), trajectory.gaps) == (STEPS, [])


def test_a_hosted_call_in_mini_swe_agents_response_is_a_step(read):
    hosted = {"type": "mcp_call", "id": "m", "name": "fire", "arguments": "{}", "output": "hot"}
    [trajectory] = read(with_item(hosted)["mini-swe-agent"])
    assert (read_steps(trajectory), trajectory.gaps) == ([*STEPS[:2], ("tool", "fire", {}, "hot", False), STEPS[2]], [])


@pytest.mark.parametrize(
    ("bad", "kept", "reported"),
    [
        (SAMPLE | {"messages": [7, *SAMPLE["messages"]]}, 2, 0),
        (SAMPLE | {"scores": {"match": {"value": 10**400}}}, 2, 0),
        (SAMPLE | {"messages": "lost"}, 1, 1),
        (None, 1, 1),
    ],
)
def test_a_bad_sample_costs_only_itself(bad, kept, reported):
    trajectories, problems = assembled(read_values("f", [Value("f", HEADER | {"samples": [bad, SAMPLE]}, 1)]))
    assert ([read_steps(one) for one in trajectories], len(problems)) == ([STEPS] * kept, reported)


def test_a_table_of_messages_is_split_by_thread_and_put_in_order(read):
    found = read(json.dumps([*stored("a"), *stored("b")]))
    assert [(one.conversation_id, read_steps(one)) for one in found] == [("a", STEPS), ("b", STEPS)]
    assert [step.time.second for step in found[0].steps] == [0, 9, 9]


@pytest.mark.parametrize("later_call", ["a", "b"])
def test_a_message_that_was_stored_again_when_it_grew_counts_once(read, later_call):
    waiting = {"type": "tool-read", "toolCallId": "a", "input": ARGS, "state": "approval-requested"}
    grown = [
        waiting | {"toolCallId": later_call, "state": "output-available", "output": FOUND},
        {"type": "text", "text": SAID},
    ]
    asked = {"role": "user", "content": ASKED, "metadata": {"createdAt": 1_800_000_000_000}}
    [trajectory] = read([asked, *({"id": "m", "role": "assistant", "parts": parts} for parts in ([waiting], grown))])
    assert read_steps(trajectory) == [
        STEPS[0],
        *[("tool", "read", ARGS, None, False)] * (later_call == "b"),
        *STEPS[1:],
    ]
    assert trajectory.started_at.isoformat() == "2027-01-15T08:00:00+00:00"


def test_messages_that_name_no_thread_are_one_conversation(read):
    [trajectory] = read([{key: value for key, value in one.items() if key != "threadId"} for one in stored("t")])
    assert read_steps(trajectory) == STEPS


def places(value, path=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [path] * bool(path) + [place for key, one in inner for place in places(one, (*path, key))]


def test_a_field_of_the_wrong_type_is_a_problem_at_worst():
    dumps = [pack([shape(recording(f"{stack}/tool_error")[0][0])]) for stack, shape, pack in DUMPS.values()]
    draw = random.Random(0).choice
    for sample in [*LOGS.values(), EXEC_TURN, *dumps] * 60:
        holder = lines = json.loads(json.dumps(sample))
        *path, last = draw(places(lines))
        for key in path:
            holder = holder[key]
        holder[last] = draw([None, True, -1, 1e300, "", "x", [], [[]], [{}], {}, {"type": []}])
        for found in read_values("f", [Value("f", line, 1) for line in lines]):
            try:
                assembled([found])
            except ValueError as error:
                assert "message" in str(error)
