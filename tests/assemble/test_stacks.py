"""What particular libraries do to a conversation's spans."""

import json

import pytest

import misstep
from misstep.assemble import assemble
from misstep.assemble.advice import advise
from misstep.model.trajectory import DENIED, GapKind
from support.telemetry import SECOND, Turn, asks, call, gap_kinds, only, reply, result, spans_of, system, told, user

ASKED = [system(), user("When does FE-310 leave?")]
ANSWER = "Ferry FE-310 leaves at dawn.\nSee you."
TOKENS = ["Ferry", " FE", "-31", "0", " ", "leaves", " at dawn", ".", "\n", "See", " you."]


def answered(output, **attributes):
    turn = Turn(dialect="openinference")
    turn.model(
        ASKED, attributes={"output.value": output if isinstance(output, str) else json.dumps(output)} | attributes
    )
    return only(turn)


def events(*frames):
    return "".join(f"event: message\ndata: {json.dumps(frame)}\n\n" for frame in frames)


def chunk(finish=None, **delta):
    return {"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


STREAMS = {
    "a message for each token": [reply(token) for token in TOKENS],
    "a part for each token": {"role": "assistant", "content": [{"type": "text", "text": token} for token in TOKENS]},
    "chat events": events(*(chunk(content=token) for token in TOKENS), chunk("stop")) + "data: [DONE]\n\n",
    "longer pieces": [reply(ANSWER[:11]), reply(ANSWER[11:])],
    "after a thought": f"<think>Noon?</think>\n\n{ANSWER}",
    "a chunk a line": "\n".join(map(json.dumps, [*(chunk(content=token) for token in TOKENS), chunk("stop")])),
    "a list of chunks": [*(chunk(content=token) for token in TOKENS), chunk("stop")],
    "Anthropic": events(
        {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": "Hm."}},
        {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 1, "delta": {"text": token}} for token in TOKENS),
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
    ),
    "Responses": events({"type": "response.completed", "response": {"status": "completed", "output": [reply(ANSWER)]}}),
    "Gemini": events(
        *({"candidates": [{"content": {"parts": [{"text": token}]}}]} for token in TOKENS),
        {"candidates": [{"finishReason": "STOP"}]},
    ),
}


@pytest.mark.parametrize("output", STREAMS.values(), ids=STREAMS)
def test_a_streamed_reply_is_one_step(output):
    trajectory = answered(output)
    assert ([step.text for step in trajectory.steps[1:]], trajectory.gaps) == ([ANSWER], [])


def test_long_pieces_that_split_a_number_are_one_text():
    pieces = ["The fare for the whole group is €2,", "400 with the cabin."]
    for output in (list(map(reply, pieces)), reply([{"type": "text", "text": piece} for piece in pieces])):
        assert [step.text for step in answered(output).steps[1:]] == ["".join(pieces)]


def test_a_number_after_a_full_stop_starts_something_new():
    pieces = ["The fare for a single seat is €24.", "50 seats are still free."]
    for output in (list(map(reply, pieces)), reply([{"type": "text", "text": piece} for piece in pieces])):
        assert "24.50" not in " ".join(step.text for step in answered(output).steps)


@pytest.mark.parametrize(
    "pieces",
    [
        ["The ferry that you asked for is FE-", "310, and it leaves at dawn."],
        ["Паром отправляется завтра на рас", "свете от второго причала."],
        ["The ferry leaves at dawn.", "\nHave a pleasant crossing."],
    ],
)
def test_long_pieces_that_run_on_are_one_step(pieces):
    assert [step.text for step in answered(list(map(reply, pieces))).steps[1:]] == ["".join(pieces)]


def test_tokens_that_the_next_request_retells_are_the_same_reply():
    first, second = Turn(), Turn(60)
    first.model(ASKED, reply(ANSWER))
    second.model([*ASKED, *map(reply, TOKENS), user("Thanks.")], reply("Bye."))
    assert [step.text for step in only(first, second).steps[1:]] == [ANSWER, "Thanks.", "Bye."]


def test_a_reply_in_json_is_no_stream():
    text = '[{"job": "Pilot", "candidates": [{"name": "Ada"}]}]'
    assert answered(text).steps[1].text == text


def test_whole_messages_in_one_response_stay_apart():
    texts = ["Let me look.", "It leaves at dawn."]
    assert [step.text for step in answered(list(map(reply, texts))).steps[1:]] == texts


def test_a_streamed_call_is_put_together_and_a_broken_stream_says_so():
    pieces = [{"id": "a", "function": {"name": "find", "arguments": '{"ferry"'}}, {"function": {"arguments": ": 1}"}}]
    frames = [chunk(tool_calls=[piece | {"index": 0}]) for piece in pieces]
    assert answered(events(*frames, chunk("tool_calls"))).steps[1].args == {"ferry": 1}
    assert answered(events(chunk(content="Ferry FE-3"))).steps[1].cut == {"text"}
    unknown = answered(events({"token": "Ferry"}))
    assert (unknown.steps[1].text, "unknown_item" in gap_kinds(unknown)) == (None, True)


@pytest.mark.parametrize(
    "thought", [{"text": "I could say noon.", "thought": True}, {"type": "thinking", "thinking": "I could say noon."}]
)
def test_reasoning_that_was_flattened_as_text_is_left_out(thought):
    flat = {"llm.output_messages.0.message.content": f"I could say noon.{ANSWER}"}
    assert answered({"role": "model", "parts": [thought, {"text": ANSWER}]}, **flat).steps[1].text == ANSWER


@pytest.mark.parametrize(
    ("returned", "guarded", "shown"),
    [
        ("Sorry, I cannot say.", False, "Sorry, I cannot say."),
        ("[blocked]", True, "[blocked]"),
        ("Call [number].", True, "Call [number]."),
        ("Call 555-0100. This is no advice.", True, "Call 555-0100. This is no advice."),
        ("assistant: Call 555-0100.", False, "Call 555-0100."),
        ("RunResult(agent=desk, items=2)", True, "Call 555-0100."),
        ("Checked(output=1, blocked=False)", True, "Call 555-0100."),
        ("completed", True, "Call 555-0100."),
    ],
)
def test_the_reply_is_what_the_user_was_shown(returned, guarded, shown):
    root = {"openinference.span.kind": "AGENT", "input.value": ASKED[1]["content"], "output.value": returned}
    turn = Turn(dialect="openinference", root=root)
    turn.model(ASKED, reply("Call 555-0100."))
    if guarded:
        turn.span("check", {"openinference.span.kind": "GUARDRAIL"})
    later = Turn(60, dialect="openinference")
    later.model([*ASKED, reply(shown), user("Thanks.")], reply("Bye."))
    assert [step.text for step in only(turn, later).steps[1:]] == [shown, "Thanks.", "Bye."]


TASK, FINDING = "Look up the ferry FE-310.", "It is listed for dawn."


def delegating(conversation, tool_span=True):
    turn = Turn(conversation=conversation)
    asking = asks(call("ask_clerk", "a", task=TASK))
    turn.model(ASKED, asking)
    if tool_span:
        turn.tool("ask_clerk", {"task": TASK}, FINDING, "a", seconds=10)
    turn.now += 0 if tool_span else 10 * SECOND
    turn.model([*ASKED, asking, result("a", FINDING)], reply(ANSWER))
    return turn


@pytest.mark.parametrize("tool_span", [True, False])
@pytest.mark.parametrize("ids", [("c1", "c1"), ("c1", None), (None, None)])
def test_a_sub_agent_in_a_trace_of_its_own_adds_only_its_calls(ids, tool_span):
    inner, told_it = Turn(2, conversation=ids[1]), [system("You are the clerk."), user(TASK)]
    inner.model(told_it, asks(call("timetable", "b", ferry="FE-310")))
    inner.tool("timetable", {"ferry": "FE-310"}, "dawn", "b")
    inner.model([*told_it, asks(call("timetable", "b", ferry="FE-310")), result("b", "dawn")], reply(FINDING))
    steps = only(delegating(ids[0], tool_span), inner).steps
    assert [step.text or step.tool for step in steps] == [ASKED[1]["content"], "ask_clerk", "timetable", ANSWER]


def test_a_span_link_ties_a_sub_agent_whose_task_was_reworded():
    outer, inner = delegating("c1"), Turn(2, conversation=None)
    inner.model([system("You are the clerk."), user("Task: FE-310")], reply("Dawn."))
    assert len(assemble(spans_of(outer, inner))) == 2
    inner.root.links = [{"trace_id": outer.trace_id, "span_id": outer.root.span_id}]
    assert [step.role for step in only(outer, inner).steps] == ["user", "tool", "assistant"]


def test_a_sub_agent_may_outlast_the_turn_that_started_it():
    inner = Turn(2)
    inner.model([system("You are the clerk."), user(TASK)], reply("Dawn."), seconds=60)
    assert [step.role for step in only(delegating("c1"), inner).steps] == ["user", "tool", "assistant"]


def test_a_user_who_writes_while_a_tool_runs_is_no_sub_agent():
    impatient = Turn(2)
    impatient.model([system(), user("Are you still there?")], reply("One moment."))
    assert "Are you still there?" in [
        step.text for step in only(delegating("c1"), impatient).steps if step.role == "user"
    ]


def test_the_same_task_at_another_time_is_another_conversation():
    other = Turn(30, conversation=None)
    other.model([system("You are the clerk."), user(TASK)], reply(FINDING))
    assert len(assemble(spans_of(delegating(None), other))) == 2


def test_parallel_runs_find_their_calls_when_the_tracer_wraps_their_arguments():
    turn = Turn()
    turn.model(ASKED, asks(call("find", ferry=1), call("find", ferry=2)))
    for ferry in (2, 1):
        turn.tool("find", {"input": {"ferry": ferry}}, f"pier {ferry}")
    assert told(only(turn).steps)[1:] == [("find", {"ferry": 1}, "pier 1"), ("find", {"ferry": 2}, "pier 2")]


def test_mcp_spans_with_no_agent_around_them_are_no_conversation():
    served = []
    for method in ("tools/list", "tools/call"):
        served.append(Turn(2, conversation=None, rooted=False, service="ferries"))
        outer = served[-1].tool("timetable", attributes={"mcp.method.name": method})
        served[-1].tool("read_row", {"id": 1}, "dawn", parent=outer)
    assert len(assemble(spans_of(delegating("c1"), served[1]))) == 1
    turn = Turn()
    turn.model(ASKED, asks(call("timetable", "a")))
    turn.tool("timetable", attributes={"mcp.method.name": "tools/call", "error.type": "tool_error"})
    assert [(step.tool, step.flagged_error) for step in only(turn).steps[1:]] == [("timetable", True)]


@pytest.mark.parametrize("emptied", [0, 2, 3])
def test_what_the_anthropic_sdk_dropped_is_a_gap_that_names_its_setting(emptied):
    texts = [("user", "Hi."), ("assistant", "Hello."), ("user", "When?")]
    sent = [
        {"role": role, "parts": [{"type": "text", "content": text}] * (at >= emptied)}
        for at, (role, text) in enumerate(texts)
    ]
    own = {"anthropic.content.truncated": True, "gen_ai.system_instructions": "[]"}
    turn = Turn()
    turn.model(
        [],
        reply(ANSWER),
        attributes=own | {"gen_ai.input.messages": json.dumps(sent)},
        scope="com.anthropic.sdk.python",
    )
    trajectory = only(turn)
    assert [step.text for step in trajectory.steps] == ["When?" if emptied < 3 else None, ANSWER]
    assert any(gap.kind == "cut_content" and gap.position is None for gap in trajectory.gaps)
    assert ("missing_history" in gap_kinds(trajectory)) == bool(emptied)
    assert "MAX_CONTENT_BYTES" in advise(trajectory.stacks, GapKind.CUT_CONTENT)
    assert "TRACES_CONTENT_MODE=content" in advise(trajectory.stacks, GapKind.NO_CONTENT)


def test_a_result_that_is_too_long_for_the_anthropic_sdk_costs_no_earlier_step():
    turn, sdk = Turn(), {"scope": "com.anthropic.sdk.python"}
    emptied = json.dumps([{"role": role, "parts": []} for role in ("user", "assistant", "user")])
    turn.model(ASKED, asks(call("timetable", "a")), **sdk)
    turn.model(
        [], reply(ANSWER), attributes={"anthropic.content.truncated": True, "gen_ai.input.messages": emptied}, **sdk
    )
    trajectory = only(turn)
    assert told(trajectory.steps) == [ASKED[1]["content"], ("timetable", {}, None), ANSWER]
    assert gap_kinds(trajectory) == {"cut_content", "no_tool_result"}


def test_a_caller_who_speaks_on_before_the_answer_leaves_no_empty_step():
    turn, said = Turn(dialect="pipecat"), [user("When does"), user("the ferry leave?")]
    shared = {"gen_ai.operation.name": "chat", "tools": '[{"name": "timetable"}]'}
    turn.span("llm", shared | {"input": json.dumps(said[:1])})
    turn.span("llm", shared | {"input": json.dumps(said), "output": ANSWER})
    turn.span("tts", {"gen_ai.operation.name": "tts", "gen_ai.request.model": "voice", "text": "Ferry FE-310 leaves"})
    trajectory = only(turn)
    assert [step.text for step in trajectory.steps] == ["When does", "the ferry leave?", ANSWER]
    assert (trajectory.gaps, trajectory.context) == ([], {})


def test_a_speech_to_speech_model_gets_the_users_words_from_the_transcript():
    turn = Turn(dialect="pipecat")
    for said, answer in (("When?", "At dawn."), ("Thanks.", "Bye.")):
        turn.span("stt", {"gen_ai.operation.name": "stt", "transcript": said[:2], "is_final": False})
        turn.span("stt", {"gen_ai.operation.name": "stt", "transcript": said, "is_final": True})
        turn.span("llm_response", {"gen_ai.operation.name": "llm_response", "output": answer})
    assert [step.text for step in only(turn).steps] == ["When?", "At dawn.", "Thanks.", "Bye."]


def test_livekits_speech_is_no_model_call():
    turn = Turn(dialect="livekit-agents")
    history = {"items": [{"type": "agent_handoff"}, {"type": "message", "role": "user", "content": ["When?"]}]}
    turn.span("user_turn", {"gen_ai.request.model": "ear", "lk.user_transcript": "When?"})
    turn.span("llm_node", {"lk.chat_ctx": json.dumps(history), "lk.response.text": ANSWER})
    turn.span("tts_node", {"gen_ai.request.model": "voice"})
    trajectory = only(turn)
    assert ([step.text for step in trajectory.steps], trajectory.gaps) == (["When?", ANSWER], [])


@pytest.mark.parametrize("no_text", [None, '[""]', '["", ""]'])
def test_spring_ais_texts_without_roles(no_text):
    turn, chat = Turn(dialect="org.springframework.boot"), {"gen_ai.operation.name": "chat"}
    tool = {
        "kind": "tool_call",
        "tool.definition.name": "find",
        "tool.call.arguments": "{}",
        "tool.call.result": '"dawn"',
    }
    turn.span("chat", chat | {"gen_ai.prompt": '["Be brief.", "When is "FE-310"?"]', "gen_ai.completion": no_text})
    turn.span("tool_call find", {f"spring.ai.{key}": value for key, value in tool.items()})
    turn.span(
        "chat", chat | {"gen_ai.prompt": '["Be brief.", "When is "FE-310"?", "", ""]', "gen_ai.completion": '["Dawn."]'}
    )
    assert [step.text or step.result for step in only(turn).steps] == ['When is "FE-310"?', "dawn", "Dawn."]


def test_beeais_events_are_one_call_each():
    turn = Turn(dialect="openinference")
    action = 'Thought: Look.\nFunction Name: find\nFunction Input: {"id": 1}'
    rounds = [
        (ASKED, action),
        ([*ASKED, reply(f"{action}\nFunction Output: dawn")], f"Thought: Ok.\nFinal Answer: {ANSWER}"),
    ]
    for sent, received in rounds:
        for event, inputs, output in (("start", sent, None), ("success", [], reply(received)), ("finish", [], None)):
            turn.model(inputs, output, attributes={"target": "backend", "name": event}, scope="openinference.beeai")
        update = {"target": "agent", "name": "update", "openinference.span.kind": "AGENT", "tool.name": "find"}
        turn.span("update", update, scope="openinference.beeai")
    assert told(only(turn).steps)[1] == ("find", {"id": 1}, "dawn")
    assert [step.text for step in only(turn).steps[2:]] == [ANSWER]


SEAT = asks(call("reserve_seat", "a", ferry="FE-310"))
NO_RESULT = "The function `reserve_seat` failed and returned no result."


def async_note(status, outcome=None):
    return json.dumps({"type": "async_tool", "status": status, "tool_call_id": "a", "result": outcome})


def voiced(*rounds):
    return voice_call(*rounds).steps


def voice_call(*rounds):
    """Each round is what Pipecat's history gained, and what the model then said."""
    turn, history = Turn(dialect="pipecat"), []
    for added, said in rounds:
        history += added
        shared = {"gen_ai.operation.name": "chat", "tools": '[{"name": "reserve_seat"}]'}
        turn.span("llm", shared | {"input": json.dumps(history), "output": said})
    return only(turn)


@pytest.mark.parametrize(
    ("content", "status"),
    [
        ("CANCELLED", "error"),
        (json.dumps(NO_RESULT), "error"),
        (json.dumps({"value": NO_RESULT}), "error"),
        ('"The function `reserve_seat` is not currently available."', "error"),
        ("IN_PROGRESS", "unknown"),
        ('{"value": "IN_PROGRESS"}', "unknown"),
        (async_note("running"), "unknown"),
        ("COMPLETED", "ok"),
        ('"CANCELLED"', "ok"),
    ],
)
def test_what_pipecat_says_in_place_of_a_result(content, status):
    assert voiced((ASKED, None), ([SEAT, result("a", content)], "Reserved."))[1].status == status
    turn = Turn(dialect="pipecat")
    own = {"tool.function_name": "reserve_seat", "tool.result": content}
    turn.span("llm_tool_result", own | {"gen_ai.operation.name": "llm_tool_result"})
    assert only(turn).steps[0].status == status


@pytest.mark.parametrize("role", ["developer", "user"])
@pytest.mark.parametrize("talks_on", [False, True])
@pytest.mark.parametrize(
    ("outcome", "status"),
    [('{"seat": "4A"}', "ok"), ("CANCELLED: this tool call was cancelled before it returned a result", "error")],
)
def test_a_later_message_settles_a_call_that_pipecat_ran_in_the_background(role, talks_on, outcome, status):
    started = [SEAT, result("a", async_note("running")), reply("One moment.")]
    notes = [{"role": role, "content": async_note(*one)} for one in (("running", "50"), ("finished", outcome))]
    small_talk = [([*started, user("Is it windy?")], "No."), ([reply("No."), *notes], "Reserved.")]
    steps = voiced((ASKED, "One moment."), *(small_talk if talks_on else [([*started, *notes], "Reserved.")]))
    between = ["Is it windy?", "No."] * talks_on
    assert [step.text or step.result for step in steps[1:]] == ["One moment.", outcome, *between, "Reserved."]
    assert steps[2].status == status


def test_a_caller_who_speaks_while_a_background_call_runs_was_not_left_waiting():
    started = [reply("One moment."), SEAT, result("a", async_note("running")), user("Is it windy?")]
    finished = [reply("No."), {"role": "developer", "content": async_note("finished", "4A")}]
    trajectory = voice_call((ASKED, "One moment."), (started, "No."), (finished, "Seat 4A."))
    assert misstep.grade(None, trajectory).findings == []


def test_a_late_result_is_told_from_the_users_words_in_the_same_message():
    both = user([{"type": "text", "text": text} for text in (async_note("finished", "4A"), "Well?")])
    steps = voiced((ASKED, "Wait."), ([reply("Wait."), SEAT, result("a", async_note("running")), both], "Seat 4A."))
    assert [step.text or step.result for step in steps[2:]] == ["4A", "Well?", "Seat 4A."]


def test_words_that_pipecat_lists_after_the_result_came_with_the_call():
    steps = voiced(
        (ASKED, "One moment."),
        ([SEAT, result("a", "4A"), reply("One moment.")], "Seat 4A."),
        ([reply("Seat 4A."), user("Thanks.")], "Bye."),
    )
    assert [step.text or step.result for step in steps[1:]] == ["One moment.", "4A", "Seat 4A.", "Thanks.", "Bye."]


@pytest.mark.parametrize(
    ("returned", "is_read"),
    [
        *((notice, False) for notice in ("Blocked.", "Gesperrt!", "FILTERED", "[Text deleted by a rule]")),
        ("This response was removed by our content policy.", False),
        ("Your seat was removed.", True),
    ],
)
def test_a_guardrails_notice_is_shown_but_claims_nothing(returned, is_read):
    root = {"openinference.span.kind": "AGENT", "input.value": ASKED[1]["content"], "output.value": returned}
    turn = Turn(dialect="openinference", root=root)
    turn.model(ASKED, SEAT)
    turn.model([*ASKED, SEAT, result("a", "Error: full")], reply("Your seat is reserved."))
    turn.span("check", {"openinference.span.kind": "GUARDRAIL"})
    trajectory = only(turn)
    assert ([(step.text, not step.cut) for step in trajectory.steps[2:]], trajectory.gaps) == (
        [(returned, is_read)],
        [],
    )


@pytest.mark.parametrize(
    ("content", "outcome"), [("CANCELLED", f"{DENIED} The user interrupted it."), (async_note("running"), None)]
)
def test_a_caller_who_speaks_while_a_tool_runs_opens_a_turn(content, outcome):
    steps = voiced((ASKED, None), ([SEAT, result("a", content), user("Wait."), user("Is it windy?")], "No."))
    assert [step.text or step.result for step in steps[1:]] == [outcome, "Wait.", "Is it windy?", "No."]
