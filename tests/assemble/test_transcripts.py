from datetime import UTC, datetime

import pytest

from misstep.assemble import assemble_transcript
from misstep.model.telemetry import Transcript
from support.telemetry import CHAT, CHAT_STEPS, asks, call, reply, result, told, user

ARGS = {"day": "monday"}
SHAPES = {
    "Anthropic": [
        {"role": "user", "content": [{"type": "text", "text": "Monday?"}]},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm."},
                {"type": "tool_use", "id": "a", "name": "check", "input": ARGS},
            ],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "free"}]}],
        },
        {"role": "assistant", "content": [{"type": "text", "text": "It is "}, {"type": "text", "text": "free."}]},
    ],
    "Gemini": [
        {"role": "user", "parts": [{"text": "Monday?"}]},
        {
            "role": "model",
            "parts": [{"text": "Hm.", "thought": True}, {"functionCall": {"name": "check", "args": ARGS}}],
        },
        {"role": "user", "parts": [{"functionResponse": {"name": "check", "response": {"result": "free"}}}]},
        {"role": "model", "parts": [{"text": "It is free."}]},
    ],
    "Bedrock": [
        {"role": "user", "content": [{"text": "Monday?"}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "check", "input": ARGS}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "a", "content": [{"text": "free"}]}}]},
        {"role": "assistant", "content": [{"text": "It is free."}]},
    ],
    "LangChain": [
        {"type": "human", "data": {"content": "Monday?"}},
        {"type": "ai", "content": "", "tool_calls": [{"name": "check", "args": ARGS, "id": "a"}]},
        {
            "lc": 1,
            "type": "constructor",
            "id": ["langchain", "ToolMessage"],
            "kwargs": {"content": "free", "tool_call_id": "a"},
        },
        ["ai", "It is free."],
    ],
    "Responses": [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Monday?"}]},
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "check", "arguments": '{"day": "monday"}'},
        {"type": "function_call_output", "call_id": "a", "output": "free"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "It is free."}]},
    ],
    "OpenAI functions": [
        user("Monday?"),
        {"role": "assistant", "content": None, "function_call": {"name": "check", "arguments": '{"day": "monday"}'}},
        {"role": "function", "name": "check", "content": "free"},
        {"role": " Assistant ", "content": "It is free."},
    ],
}


def read(messages, **fields):
    return assemble_transcript(Transcript("c1", messages, **fields), "t1")


@pytest.mark.parametrize("shape", SHAPES)
def test_every_providers_messages_give_the_same_steps(shape):
    assert told(read(SHAPES[shape]).steps) == ["Monday?", ("check", ARGS, "free"), "It is free."]


def test_a_transcript_keeps_its_prompt_tools_time_and_metadata():
    metadata = {"service": "salon", "user_id": 7, "case_id": "k1"}
    tools = [{"name": "check", "input_schema": {"type": "object"}}]
    trajectory = read(CHAT[1:], system="Be brief.", tools=tools, timestamp=datetime(2027, 3, 1), metadata=metadata)
    assert told(trajectory.steps) == CHAT_STEPS
    assert [step.behavior for step in trajectory.steps[:3]] == [None, "act", "clarify"]
    assert (trajectory.service, trajectory.user_id, trajectory.metadata["case_id"]) == ("salon", "7", "k1")
    assert trajectory.started_at == datetime(2027, 3, 1, tzinfo=UTC)
    assert (trajectory.agents[0].instructions, trajectory.agents[0].tools[0].name) == (["Be brief."], "check")


def test_a_result_that_comes_late_finds_its_call():
    messages = [user("Both."), asks(call("check", "a")), asks(call("book", "b")), result("b", "B7"), reply("Booked.")]
    steps = read([*messages, result("a", "free")]).steps
    assert [step.result for step in steps[1:3]] == ["free", "B7"]


def test_a_search_that_the_provider_ran_is_a_call_whose_result_is_unknown():
    trajectory = read([user("Open today?"), {"type": "web_search_call", "id": "w", "action": {"query": "hours"}}])
    assert (trajectory.steps[1].tool, [gap.kind for gap in trajectory.gaps]) == ("web_search", ["no_tool_result"])


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([*CHAT[:1], {"content": "?"}], "message 2 has no role"),
        ([{"role": "narrator", "content": "?"}], "'narrator' is no known role"),
        (["Hi"], "message 1 is not an object"),
        (CHAT[:1], "no message from a user or an assistant"),
    ],
)
def test_messages_that_make_no_conversation_are_refused_with_the_cause(messages, cause):
    with pytest.raises(ValueError, match=cause):
        read(messages)
