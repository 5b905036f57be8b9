"""The openai target on the Responses API, and answers that were cut short on either API."""

import json

import pytest
from openai.types.responses import FunctionTool, Response, ResponseFunctionToolCall, ResponseOutputMessage
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from openai.types.responses.response_input_item import FunctionCallOutput

from misstep.suites.targets.openai_apis import Responses
from support.suites import CONTAINS, completion, serving

CONTRACT = {"role_description": "You cancel orders.", "tools": {"cancel": {"args": {"order": {}}}}}
GRADERS = {"g": CONTAINS, "layers": {"kind": "contract", "contract": "contract.yaml"}}
ROW = {"input": ["Hello", "Cancel W-12"], "ground_truth": "cancelled", "tool_results": {"cancel": {"ok": True}}}
THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
REFUSAL = {"error": {"message": f"{'Tools do not go with reasoning here. ' * 10}Use /v1/responses."}}


def said(text, **more):
    part = {"type": "output_text", "text": text, "annotations": []}
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]} | more


def called(arguments='{"order": "W-12"}'):
    return {"type": "function_call", "id": "fc_1", "call_id": "call_9", "name": "cancel", "arguments": arguments}


def response(*output, **more):
    body = {"id": "r", "object": "response", "created_at": 0, "model": "m", "status": "completed", "output": output}
    body |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []} | more
    Response.model_validate(body)
    return body | {"usage": {"input_tokens": 10, "output_tokens": 16}}


def reasoning_model(request):
    if request.path != "/v1/responses":
        return 400, REFUSAL
    last = request.json["input"][-1]
    if last.get("type") == "function_call_output":
        return response(said("Reading the result.", phase="commentary"), said("W-12 is cancelled."))
    return response(THOUGHT, called()) if "W-12" in last["content"] else response(said("Which order is it?"))


def play(bench, answer, rows=(ROW,), path="/v1", **target):
    bench.write("contract.yaml", CONTRACT)
    with serving(answer) as server:
        bench.suite(
            rows, target={"kind": "openai", "model": "m", "base_url": server.url + path} | target, graders=GRADERS
        )
        return bench.run(concurrency=1), server.requests


@pytest.mark.parametrize("choice", [{"api": "responses"}, {"path": "/v1/responses/"}])
def test_the_tool_loop_is_played_with_the_reasoning_handed_back(bench, choice):
    result, requests = play(bench, reasoning_model, **choice)
    assert result.passed and result.samples[0].scores["g"].submission == "W-12 is cancelled."
    assert [role for role, _ in bench.steps(result.samples[0])] == ["user", "assistant", "user", "cancel", "assistant"]
    assert bench.sql("SELECT input_tokens, output_tokens FROM trajectories") == [(30, 48)]
    sent = requests[2].json
    assert sent.keys() <= ResponseCreateParamsNonStreaming.__annotations__.keys() and sent["store"] is False
    system, _, reply, _, thought, call, output = sent["input"]
    assert (system, thought) == ({"role": "system", "content": "You cancel orders."}, THOUGHT)
    assert ResponseOutputMessage(**reply).content[0].text == "Which order is it?"
    assert ResponseFunctionToolCall(**call).call_id == FunctionCallOutput(**output).call_id == "call_9"
    assert json.loads(output["output"]) == {"ok": True}
    tool = FunctionTool(**sent["tools"][0])
    assert (tool.name, tool.strict, tool.parameters["required"]) == ("cancel", False, ["order"])


def test_a_refusal_that_names_the_responses_api_moves_the_run_there(bench):
    result, requests = play(bench, reasoning_model, [ROW, ROW], params={"reasoning_effort": "high"})
    assert result.passed
    assert [request.path for request in requests] == ["/v1/chat/completions", *["/v1/responses"] * 6]
    assert requests[-1].json["reasoning"] == {"effort": "high"}
    assert bench.sql("SELECT count(*) FROM steps WHERE role = 'user'") == [(4,)]


def test_a_suite_that_names_its_api_stays_on_it(bench):
    result, requests = play(bench, reasoning_model, api="chat_completions")
    assert "answered 400" in result.samples[0].error and len(requests) == 1


def test_params_written_for_chat_completions_keep_their_meaning():
    params = {
        "max_tokens": 50,
        "temperature": 0,
        "reasoning_effort": "low",
        "reasoning": {"summary": "auto"},
        "verbosity": "low",
        "response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": {}}},
        "tool_choice": {"type": "function", "function": {"name": "cancel"}},
        "store": True,
    }
    assert Responses("").request(params, []) == {
        "max_output_tokens": 50,
        "temperature": 0,
        "reasoning": {"effort": "low", "summary": "auto"},
        "text": {"verbosity": "low", "format": {"type": "json_schema", "name": "n", "schema": {}}},
        "tool_choice": {"type": "function", "name": "cancel"},
        "store": True,
        "input": [],
    }


def finished(reason, body):
    body["choices"][0]["finish_reason"] = reason
    return body


def incomplete(reason, *output):
    return response(*output, status="incomplete", incomplete_details={"reason": reason})


@pytest.mark.parametrize(
    ("api", "answer", "cause"),
    [
        ("chat_completions", finished("length", completion("It is canc")), "(length) at 2 tokens, after 'It is canc'"),
        ("chat_completions", finished("length", completion(cancel='{"ord')), """after '{"ord'"""),
        ("chat_completions", finished("content_filter", completion()), "stopped the model (content_filter)"),
        ("responses", incomplete("max_output_tokens", THOUGHT), "(length) at 16 tokens, before it wrote anything"),
        ("responses", incomplete("content_filter", said("It")), "stopped the model (content_filter) after 'It'"),
        ("responses", response(status="failed", error={"code": "server_error", "message": "oops"}), "'failed': oops"),
        ("responses", completion("Hi"), "the answer is no Responses API answer"),
    ],
)
def test_an_unfinished_answer_is_an_error_with_its_cause_and_no_score(bench, api, answer, cause):
    result, _ = play(bench, lambda _: answer, api=api)
    (sample,) = result.samples
    assert cause in sample.error and not result.passed
    assert [(score.status, score.score) for score in sample.scores.values()] == [("error", None)] * 2


@pytest.mark.parametrize(("limit", "is_cut"), [(16, True), (17, False)])
def test_an_answer_that_used_up_the_limit_is_cut_whatever_its_status(bench, limit, is_cut):
    result, _ = play(bench, lambda _: response(said("It is")), api="responses", params={"max_tokens": limit})
    assert ("cut by the token limit" in (result.samples[0].error or "")) == is_cut


def test_a_models_refusal_is_its_reply(bench):
    refusal = said("", content=[{"type": "refusal", "refusal": "I will not."}])
    result, _ = play(bench, lambda _: response(refusal), api="responses")
    assert result.samples[0].scores["g"].submission == "I will not."


HOSTED = {"type": "mcp_call", "id": "m", "server_label": "s", "name": "void", "arguments": '{"order": "W-12"}'}
SEARCH = {"type": "web_search_call", "id": "w", "status": "completed", "action": {"type": "search", "query": "W-12"}}
CANCEL = {"input": ["Cancel order W-12.", "Thanks"], "ground_truth": "Bye", "tool_results": {"cancel": {"ok": True}}}
DONE = said("Order W-12 has been cancelled.")


def play_hosted(bench, *answers, **target):
    left = iter([*answers, [said("Bye.")]])
    return play(bench, lambda _: {"output": next(left)}, [CANCEL], api="responses", **target)


def test_each_hosted_call_is_one_step_in_its_place(bench):
    search = {"type": "web_search"}
    answers = [said("Looking."), SEARCH, called()], [THOUGHT, HOSTED | {"output": "voided"}, DONE]
    result, requests = play_hosted(bench, *answers, params={"tools": [search]})
    names = [name for name, _ in bench.steps(result.samples[0])]
    assert names == ["user", "assistant", "web_search", "cancel", "void", "assistant", "user", "assistant"]
    assert bench.sql("SELECT result FROM steps WHERE tool = 'void'") == [("voided",)]
    assert bench.sql("SELECT kind FROM gaps WHERE kind <> 'no_tool_result'") == []
    assert result.passed and [tool["type"] for tool in requests[0].json["tools"]] == ["function", "web_search"]


@pytest.mark.parametrize(
    ("item", "gaps", "is_blamed"),
    [
        (HOSTED | {"name": "cancel_order", "output": '{"status": "cancelled"}'}, [], False),
        (HOSTED | {"name": "cancel_order", "error": "The server is down."}, [], True),
        ({"type": "hologram"}, [("unknown_item",)], False),
    ],
)
def test_a_claim_is_held_against_what_the_provider_did(bench, item, gaps, is_blamed):
    play_hosted(bench, [item, DONE])
    assert bench.sql("SELECT kind FROM gaps") == gaps
    assert bool(bench.sql("SELECT bucket FROM findings WHERE severity = 'error'")) == is_blamed


def test_an_extractor_sees_a_hosted_call(bench):
    grader = CONTAINS | {"extractor": "tool_output", "extractor_config": {"tool_name": "void"}}
    with serving(lambda _: response(HOSTED | {"output": "voided"}, DONE)) as server:
        target = {"kind": "openai", "model": "m", "base_url": server.url, "api": "responses"}
        bench.suite([{"input": "Cancel W-12", "ground_truth": "voided"}], target=target, graders={"g": grader})
        assert bench.run().samples[0].scores["g"].submission == "voided"
