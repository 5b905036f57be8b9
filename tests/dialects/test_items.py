"""Calls, results and sources that are no plain function call."""

import json

import pytest

from misstep.assemble import assemble, assemble_transcript
from misstep.dialects.payloads.definitions import read_definitions
from misstep.dialects.payloads.results import read_result
from misstep.model.telemetry import Span, Transcript
from misstep.model.trajectory import DENIED
from support.telemetry import START, gap_kinds, reply, user

PASSAGE, PAGE = "Case PL-7 is open.", "https://example.org/leave"


def chat(*messages):
    return assemble_transcript(Transcript("c", [user("Go on."), *messages]), "c")


def says(*parts):
    return {"role": "assistant", "content": list(parts)}


def calls(trajectory):
    return [(s.tool, s.args, s.result, s.flagged_error) for s in trajectory.steps if s.role == "tool"]


def traced(**attributes):
    (trajectory,) = assemble([Span("a" * 32, "b" * 16, None, "chat", START, START + 1, attributes)])
    return trajectory


TEXT = {"type": "text", "text": "It is open."}
CITED = {
    "Anthropic": (says(TEXT | {"citations": [{"type": "char_location", "cited_text": PASSAGE}]}), {"text": PASSAGE}),
    "Responses": (says(TEXT | {"annotations": [{"type": "url_citation", "url": PAGE, "end_index": 9}]}), {"url": PAGE}),
    "Chat": (reply("It is open.") | {"annotations": [{"url_citation": {"url": PAGE}}]}, {"url": PAGE}),
    "Azure": (reply("It is open.") | {"context": {"citations": [{"content": PASSAGE}]}}, {"text": PASSAGE}),
    "AI SDK": (says(TEXT, {"type": "source-url", "sourceId": "s", "url": PAGE}), {"url": PAGE}),
    "Bedrock": (
        says({"citationsContent": {"content": [TEXT], "citations": [{"sourceContent": [{"text": PASSAGE}]}]}}),
        {"text": PASSAGE},
    ),
}


@pytest.mark.parametrize(("message", "source"), CITED.values(), ids=CITED)
def test_what_a_reply_cites_is_a_step_before_it(message, source):
    trajectory = chat(message)
    _, cited, said = trajectory.steps
    assert (cited.tool, cited.hosted, json.loads(cited.result), said.text) == (
        "citations",
        True,
        [source],
        "It is open.",
    )
    assert (bool(cited.cut), trajectory.gaps) == ("text" not in source, [])


def test_grounding_is_read_from_the_raw_response_and_the_reply_does_not_vouch_for_itself():
    grounding = {
        "groundingChunks": [{"retrievedContext": {"title": "Leave", "text": PASSAGE}}],
        "groundingSupports": [{"segment": {"text": "It is open."}}],
    }
    response = {"candidates": [{"content": {"parts": [{"text": "It is open."}]}, "groundingMetadata": grounding}]}
    flat = {"llm.output_messages.0.message.role": "model", "llm.output_messages.0.message.content": "It is open."}
    for more in ({}, flat):
        attributes = {"openinference.span.kind": "LLM", "input.value": "Is it?", "output.value": json.dumps(response)}
        cited = traced(**attributes, **more).steps[1]
        assert json.loads(cited.result) == [{"title": "Leave", "text": PASSAGE}]


def test_a_page_that_only_the_model_could_read_is_cut():
    page = {"type": "web_search_result", "url": PAGE, "title": "Leave", "encrypted_content": "Eq447120"}
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "leave"}}
    step = chat(says(search, {"type": "web_search_tool_result", "tool_use_id": "s", "content": [page]})).steps[1]
    assert (json.loads(step.result), step.cut, step.hosted) == ({"title": "Leave", "url": PAGE}, {"result"}, True)


@pytest.mark.parametrize(
    "output",
    [
        {"type": "execution-denied"},
        {"type": "execution-denied", "reason": "Too dear."},
        {"denied": True, "reason": "Too dear."},
        "Tool execution was not approved.",
        {"error": "This tool call is rejected."},
    ],
)
def test_a_denied_call_failed_and_says_so(output):
    for value in (output, output if isinstance(output, str) else json.dumps(output)):
        result = read_result(value)
        assert (result.failed, result.text.startswith(DENIED)) == (True, True)
        assert ("Too dear." in result.text) == ("reason" in output)
        assert read_result(result.text).text == result.text


@pytest.mark.parametrize("new", [{"resultType": "complete"}, {"resultType": "complete", "nextYear": {"a": 1}}])
def test_an_mcp_envelope_may_gain_keys(new):
    envelope = new | {"content": [{"type": "text", "text": "No such room", "language": "en"}], "isError": True}
    for value in (envelope, json.dumps(envelope), json.dumps(envelope, sort_keys=True, indent=2)):
        assert (read_result(value).text, read_result(value).failed) == ("No such room", True)
    assert read_result(new | {"content": [], "structuredContent": {"rooms": 2}}).text == '{"rooms":2}'
    article = '{"title": "News", "content": [{"type": "text", "text": "Rain."}]}'
    assert read_result(article).text == article


def test_an_mcp_envelope_as_python_prints_it():
    printed = "meta=None content=[TextContent(type='text', text='It\\'s full.\\n', annotations=None)] isError=True"
    assert (read_result(printed).text, read_result(printed).failed) == ("It's full.\n", True)
    assert (read_result(printed[:55]).text, read_result(printed[:55]).cut) == ("It's", True)


def test_a_refused_approval_is_the_calls_result():
    made = {"type": "tool-call", "toolCallId": "a", "toolName": "book", "input": {}}
    refusal = {"type": "tool-approval-response", "approvalId": "p", "approved": False}
    asked = says(made, {"type": "tool-approval-request", "approvalId": "p", "toolCallId": "a"})
    assert calls(chat(asked, {"role": "tool", "content": [refusal]})) == [("book", {}, DENIED, True)]


def test_a_built_in_tool_that_is_not_yet_known_is_a_call():
    items = (
        {"type": "teleport_call", "id": "t", "to": "pier"},
        {"type": "teleport_call_output", "call_id": "t", "output": "There."},
    )
    assert calls(chat(*items)) == [("teleport", {"to": "pier"}, "There.", False)]


def test_a_result_whose_role_is_its_tools_name():
    made = {"type": "tool_use", "id": "a", "name": "book", "input": {}}
    assert calls(chat(says(made), {"role": "book", "content": "Booked."})) == [("book", {}, "Booked.", False)]


def test_mcp_annotations_say_whether_a_tool_only_reads():
    tools = [
        {"name": "find", "inputSchema": {}, "annotations": {"readOnlyHint": True}},
        {"type": "function", "function": {"name": "book"}, "annotations": {"read_only_hint": False}},
        {"name": "list", "metadata": {"annotations": {"readOnlyHint": True}}},
        {"name": "other", "annotations": {"title": "Other"}},
    ]
    assert [tool.read_only for tool in read_definitions(tools)] == [True, False, True, None]


def as_js(item):
    return {"type": "hosted_tool_call", "name": item["type"], "status": "completed", "providerData": item}


@pytest.mark.parametrize("shape", [dict, as_js])
def test_a_hosted_mcp_call_and_its_approval_are_one_step(shape):
    call = {"name": "book", "arguments": '{"room":2}', "server_label": "rooms"}
    listing = {"type": "mcp_list_tools", "id": "l", "tools": [{"name": "book", "annotations": {"read_only": False}}]}
    asked = call | {"type": "mcp_approval_request", "id": "r"}
    answer = {"type": "mcp_approval_response", "approval_request_id": "r"}
    ran = call | {"type": "mcp_call", "id": "m", "approval_request_id": "r", "output": "Booked."}
    approved = chat(*map(shape, (listing, asked, answer | {"approve": True}, ran)))
    assert (calls(approved), approved.gaps) == ([("book", {"room": 2}, "Booked.", False)], [])
    assert [tool.read_only for tool in approved.agents[0].tools] == [False]
    refused = chat(*map(shape, (asked, answer | {"approve": False, "reason": "No."})))
    assert calls(refused) == [("book", {"room": 2}, f"{DENIED} No.", True)]


def test_built_in_calls_are_paired_with_their_outputs():
    run = {"stdout": "", "stderr": "no", "outcome": {"type": "exit", "exitCode": 1}}
    trajectory = chat(
        {"type": "shell_call", "id": "x", "callId": "a", "action": {"commands": ["rm a"]}},
        {"type": "apply_patch_call", "call_id": "b", "operation": {"type": "delete_file", "path": "a"}},
        {"type": "apply_patch_call_output", "call_id": "b", "status": "failed"},
        {"type": "shell_call_output", "callId": "a", "output": [run]},
        {"type": "computer_call", "call_id": "c", "action": {"type": "wait"}, "pending_safety_checks": []},
        {"type": "computer_call_output", "call_id": "c", "output": {"type": "computer_screenshot", "file_id": "f"}},
        {"type": "image_generation_call", "id": "d", "result": "iVBOR", "revised_prompt": "A cat"},
    )
    assert calls(trajectory) == [
        ("shell", {"commands": ["rm a"]}, '{"stdout":"","stderr":"no","exit_code":1}', False),
        ("apply_patch", {"type": "delete_file", "path": "a"}, "failed", True),
        ("computer", {"type": "wait"}, "[image]", False),
        ("image_generation", {"revised_prompt": "A cat"}, "[image]", False),
    ]


@pytest.mark.parametrize(
    ("state", "result", "failed"),
    [
        ({"state": "output-available", "output": {"ok": True}}, '{"ok":true}', False),
        ({"state": "result", "result": "Done."}, "Done.", False),
        ({"state": "output-error", "errorText": "Timed out"}, "Timed out", True),
        ({"state": "output-denied", "approval": {"approved": False}}, DENIED, True),
        ({"state": "approval-requested"}, None, False),
    ],
)
def test_a_call_and_its_result_in_one_part(state, result, failed):
    fields = {"toolCallId": "a", "input": {"room": 2}} | state
    named = fields | {"toolName": "book"}
    mastra = {"format": 2, "parts": [{"type": "tool-invocation", "toolInvocation": named}], "toolInvocations": [named]}
    for message in (
        {"parts": [{"type": "step-start"}, fields | {"type": "tool-book"}, {"type": "data-progress", "data": 1}]},
        {"parts": [named | {"type": "dynamic-tool"}]},
        {"content": "", "toolInvocations": [named]},
        {"content": mastra},
        {"content": json.dumps(mastra)},
    ):
        trajectory = chat(message | {"role": "assistant"})
        assert (calls(trajectory), len(trajectory.steps)) == ([("book", {"room": 2}, result, failed)], 2)
        assert "unknown_item" not in gap_kinds(trajectory)


@pytest.mark.parametrize(
    "item", [{"type": "hologram"}, {"role": "hologram", "content": "?"}, says({"type": "hologram"})]
)
def test_an_unknown_item_is_a_gap(item):
    trajectory = chat(item, reply("Done."))
    assert [step.text for step in trajectory.steps] == ["Go on.", "Done."]
    assert [(gap.kind, gap.position, "hologram" in gap.message) for gap in trajectory.gaps] == [
        ("unknown_item", 1, True)
    ]
    messages = {"gen_ai.input.messages": [user("Go on.")], "gen_ai.output.messages": [item, reply("Done.")]}
    assert "unknown_item" in gap_kinds(traced(**messages))


ROOMS = {"rooms": [{"id": "R-2"}]}


@pytest.mark.parametrize(
    ("texts", "data", "kept"),
    [
        (["One is free."], ROOMS, {"text": "One is free."} | ROOMS),
        (["Sent."], {"text": "Hi"}, {"text": "Sent.", "structuredContent": {"text": "Hi"}}),
        ([""], ROOMS, ROOMS),
        ([json.dumps(ROOMS, indent=2)], ROOMS, None),
        (["R-2"], {"result": "R-2"}, None),
        (["2"], {"result": 2}, None),
        (["R-2", "R-3"], {"result": ["R-2", "R-3"]}, None),
        (['{"id": 2}', '{"id": 3}'], {"result": [{"id": 2}, {"id": 3}]}, None),
    ],
)
def test_mcps_structured_content_is_kept_unless_the_text_repeats_it(texts, data, kept):
    envelope = {"content": [{"type": "text", "text": text} for text in texts], "structuredContent": data}
    blocks = ", ".join(f"TextContent(type='text', text={text!r}, meta=None)" for text in texts)
    printed = f"meta=None content=[{blocks}] structured_content={data!r} is_error=False"
    for value in (envelope, json.dumps(envelope), printed):
        text = read_result(value).text
        assert (json.loads(text) == kept) if kept else (text == "\n".join(texts))


def test_an_mcp_call_that_asks_for_input_did_not_run():
    asking = {"requestState": "s", "resultType": "input_required"}
    printed = "meta=None result_type='input_required' input_requests=None request_state='s'"
    assert [read_result(value).failed for value in (asking, json.dumps(asking), printed)] == [True] * 3
    assert not read_result({"resultType": "vector", "result": [1]}).failed


BOOK = says({"type": "tool-call", "toolCallId": "a", "toolName": "book", "input": {}})


@pytest.mark.parametrize("kind", ["text", "json", "error-text", "error-json"])
def test_the_ai_sdks_envelope_may_gain_keys(kind):
    output = {"nextYear": 1, "type": kind, "value": "Room 2"}
    answer = {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "a", "output": output}]}
    assert calls(chat(BOOK, answer)) == [("book", {}, "Room 2", "error" in kind)]
    alone = read_result(json.dumps(output))
    assert (alone.text, alone.failed) == (("Room 2", True) if "error" in kind else (json.dumps(output), False))


def test_a_tools_records_that_have_a_type_and_a_call_id_are_its_result():
    records = [{"type": "inbound", "call_id": "K-9"}]
    assert json.loads(chat(BOOK, {"role": "tool", "content": records}).steps[1].result) == records


def test_an_unknown_part_of_a_tool_message_is_no_result():
    parts = [{"type": "tool-postponed", "toolCallId": "a"}]
    trajectory = chat(BOOK, {"role": "tool", "content": parts})
    assert (trajectory.steps[1].status, gap_kinds(trajectory)) == ("unknown", {"unknown_item", "no_tool_result"})
    assert json.loads(chat(BOOK, {"role": "tool", "tool_call_id": "a", "content": parts}).steps[1].result) == parts


def test_anthropics_result_may_be_running_and_then_failed():
    running, failed = (
        user([{"type": "tool_result", "tool_use_id": "a", "content": text, "status": status}])
        for text, status in (("Half way", "running"), ("Room 2 is gone", "failed"))
    )
    assert calls(chat(BOOK, running, failed)) == [("book", {}, "Room 2 is gone", True)]


@pytest.mark.parametrize(
    ("item", "name"),
    [
        ({"kind": "note", "content": "Secret"}, "kind, content"),
        (None, "null"),
        ("Secret", "str"),
        (says({"hologram": "Secret"}), "hologram"),
        (says(["Secret"]), "list"),
    ],
)
def test_an_item_with_no_type_is_a_gap_too(item, name):
    messages = {"gen_ai.input.messages": [item, user("Go on.")], "gen_ai.output.messages": [reply("Done.")]}
    for trajectory in (chat(item, reply("Done.")), traced(**messages)):
        assert [step.text for step in trajectory.steps] == ["Go on.", "Done."]
        assert [
            (gap.kind, repr(name) in gap.message) for gap in trajectory.gaps if gap.kind != "no_conversation_id"
        ] == [("unknown_item", True)]


def test_parts_that_are_named_by_their_key():
    found = {"searchResult": {"source": PAGE, "title": "Cases", "content": [{"text": PASSAGE}]}}
    guarded = [{"guardContent": {"text": {"text": "Is it?"}}}, {"guardContent": {"image": {"format": "png"}}}]
    silent = [{"reasoningContent": {"reasoningText": {"text": "Hm."}}}, {"thought_signature": "c2ln", "text": None}]
    trajectory = chat(user([found, *guarded, {"cachePoint": {"type": "default"}}]), says(*silent, {"text": "Yes."}))
    assert ([step.text for step in trajectory.steps[1:]], trajectory.gaps) == (["Is it?\n[image]", "Yes."], [])
    assert PASSAGE in trajectory.agents[0].instructions[0]


@pytest.mark.parametrize(("content", "text"), [({"answer": "Open."}, '{"answer":"Open."}'), (7, "7")])
def test_content_that_is_no_part_is_structured_output(content, text):
    trajectory = chat(reply(content))
    assert (trajectory.steps[1].text, trajectory.gaps) == (text, [])


SEALED = {"type": "compaction", "id": "cmp_1", "encrypted_content": "gAAA"}
SUMMARY = says({"type": "compaction", "content": PASSAGE})
STAND_INS = [SEALED, SUMMARY, says({"type": "anthropic_compaction"}), {"type": "item_reference", "id": "msg_1"}]


def request(number, sent, *received):
    attributes = {"gen_ai.input.messages": sent, "gen_ai.output.messages": list(received), "session.id": "c"}
    start = START + number * 60 * 10**9
    attributes["gen_ai.system_instructions"] = "Be brief."
    return Span(f"{number:032x}", f"{number:016x}", None, "chat", start, start + 1, attributes)


@pytest.mark.parametrize("stand_in", STAND_INS)
def test_what_stands_for_unknown_turns_is_a_gap(stand_in):
    sent = [stand_in, user("Close it.")]
    logged = assemble_transcript(Transcript("c", [*sent, reply("Closed.")], system="Be brief."), "c")
    for trajectory in (logged, *assemble([request(1, sent, reply("Closed."))])):
        assert [step.text for step in trajectory.steps] == ["Close it.", "Closed."]
        assert gap_kinds(trajectory) == {"missing_history"}
        assert trajectory.agents[0].instructions == ["Be brief.", *[PASSAGE] * (stand_in is SUMMARY)]


@pytest.mark.parametrize("stand_in", STAND_INS)
def test_what_stands_for_recorded_turns_is_no_gap(stand_in):
    earlier, sent = reply("It is open.") | {"id": "msg_1"}, [stand_in, user("Close it.")]
    logged = chat(earlier, *sent, reply("Closed."))
    spans = [request(1, [user("Go on.")], earlier, SEALED), request(2, sent, reply("Closed."))]
    for trajectory in (logged, *assemble(spans)):
        assert [step.text for step in trajectory.steps] == ["Go on.", "It is open.", "Close it.", "Closed."]
        assert trajectory.gaps == []
    assert logged.agents[0].instructions == []


def test_which_stand_ins_hide_something_after_the_users_first_message():
    harmless = {"type": "item_reference", "id": "rs_1"}, says({"type": "compaction", "content": None}), SUMMARY
    assert chat(*harmless, reply("Done.")).gaps == []
    assert gap_kinds(chat(SEALED, reply("Done."))) == {"missing_history"}
    assert gap_kinds(chat(reply("Done."), {"type": "item_reference", "id": "fc_9"})) == {"missing_history"}
