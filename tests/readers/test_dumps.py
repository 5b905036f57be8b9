"""What tracing backends export and SDKs print."""

import json
from dataclasses import replace

import pytest

from misstep.assemble import assemble
from misstep.readers.documents import read_values
from misstep.readers.json_values import Value
from support.dumps import DUMPS, langfuse, langsmith, mlflow, phoenix, printed
from support.reading import ARGS, ASKED, FOUND, SAID, STEPS, TIME, assembled
from support.recordings import read_steps, recording, true_steps
from support.telemetry import gap_kinds


@pytest.mark.parametrize(("stack", "shape", "pack"), DUMPS.values(), ids=DUMPS)
def test_a_dump_gives_the_steps_that_its_spans_give_over_otlp(read, stack, shape, pack):
    spans, _, expected = recording(f"{stack}/tool_error")
    [trajectory] = read(pack([shape(span) for span in spans]))
    assert read_steps(trajectory) == true_steps(expected)
    assert (trajectory.conversation_id, gap_kinds(trajectory)) == (expected["session"], set())
    assert trajectory.trace_ids == [spans[0].trace_id]


def test_the_programs_own_lines_between_printed_spans_are_one_warning(read):
    spans, _, expected = recording("openinference_langgraph/tool_error")
    text = "".join(f"[INFO] working\n{json.dumps(printed(span), indent=4)}\nAgent: hello\n" for span in spans)
    assert read_steps(*read(text, warnings=1)) == true_steps(expected)


def test_spans_as_node_prints_them(read):
    text = r"""{
  resource: { attributes: { 'service.name': 'kiln' } },
  instrumentationScope: { name: 'app', version: undefined },
  traceId: '52cd631a91c97f6cb00130e6eedefb9e',
  parentSpanContext: undefined,
  traceState: TraceState { _internalState: Map(1) { 'a' => 'b => c' } },
  name: 'chat m',
  id: '882c99adfb88813a',
  kind: 2,
  timestamp: 1800000000000000,
  duration: 283.108,
  attributes: {
    'gen_ai.operation.name': 'chat',
    'gen_ai.input.messages': `[{"role":"user","content":"It's \\"hot\\": why?"}]`,
    'gen_ai.completion': 'It\'s firing.\n' +
      'Wait.'
  },
  status: { code: 0 },
  events: [ { name: 'e', attributes: { b: [Array] }, time: [ 1800000000, 946 ] } ],
  links: []
}
"""
    [trajectory] = read(text)
    assert read_steps(trajectory) == [("user", 'It\'s "hot": why?'), ("assistant", "It's firing.\nWait.")]


def test_any_agents_empty_arguments_give_way_to_those_that_the_tool_got(read):
    def span(number, name, attributes):
        ids = {"trace_id": 1, "span_id": number, "parent_span_id": 9 if number < 9 else None}
        times = {"start_time": f"2027-01-15T08:00:0{number % 9}Z", "end_time": f"2027-01-15T08:00:0{number}Z"}
        marks = {"gen_ai.operation.name": name, "any_agent.version": "1"}
        return ids | times | {"name": name, "attributes": marks | attributes}

    asked = {"gen_ai.input.messages": json.dumps([{"role": "user", "content": ASKED}])}
    spans = [
        span(1, "call_llm", asked | {"gen_ai.output": json.dumps([{"tool.name": "read", "tool.args": "{}"}])}),
        span(
            2,
            "execute_tool",
            {"gen_ai.tool.name": "read", "gen_ai.tool.args": json.dumps(ARGS), "gen_ai.output": FOUND},
        ),
        span(3, "call_llm", {"gen_ai.output": SAID}),
        span(9, "invoke_agent", {}),
    ]
    assert read_steps(*read(spans)) == STEPS


def test_a_broken_row_costs_only_itself():
    rows = [printed(span) for span in recording("openinference_langgraph/tool_error")[0]]
    values = [Value(f"f:{at}", row, 1) for at, row in enumerate([rows[0] | {"start_time": "noon"}, *rows], 1)]
    trajectories, problems = assembled(read_values("f", values))
    assert (len(trajectories), list(map(str, problems))) == (1, ["f:1: 'noon' is no time"])


def test_a_span_after_a_loggers_prefix_or_an_escaped_line_end_is_read(read):
    spans, _, expected = recording("openinference_langgraph/tool_error")
    prefixed = "".join(f"INFO:app:{json.dumps(printed(span), indent=4)}\n" for span in spans)
    assert read_steps(*read(prefixed, warnings=1)) == true_steps(expected)
    assert read_steps(*read("\\n".join(json.dumps(printed(span)) for span in spans))) == true_steps(expected)


def flat_metadata(attributes):
    inner = {f"metadata.{key}": value for key, value in json.loads(attributes.get("metadata", "{}")).items()}
    return {key: value for key, value in attributes.items() if key != "metadata"} | inner


def test_phoenix_takes_metadata_apart_and_the_agents_are_still_known(read):
    spans = recording("openinference_langgraph/handoff")[0]
    [trajectory] = read([phoenix(span) | {"attributes": flat_metadata(span.attributes)} for span in spans])
    assert trajectory.agents == assemble(spans, [])[0].agents
    assert len(trajectory.agents) == 2


def test_phoenix_gives_otlp_spans_with_every_field_named(read):
    def as_otlp(span):
        values = {key: value for key, value in span.attributes.items() if isinstance(value, str)}
        pairs = [{"key": key, "value": {"array_value": None, "string_value": value}} for key, value in values.items()]
        ids = {"trace_id": span.trace_id, "span_id": span.span_id, "parent_span_id": span.parent_span_id}
        times = {"start_time_unix_nano": span.start_ns, "end_time_unix_nano": span.end_ns}
        return (
            ids | times | {"name": span.name, "attributes": pairs, "events": None, "status": {"code": span.status_code}}
        )

    spans, _, expected = recording("openinference_langgraph/tool_error")
    assert read_steps(*read([{"data": list(map(as_otlp, spans))}])) == true_steps(expected)


@pytest.mark.parametrize("stack", ["openllmetry", "openinference_llamaindex", "mlflow_openai"])
def test_mlflow_saves_what_it_was_sent_as_json_and_adds_its_own_attributes(read, stack):
    def saved(span):
        is_tool = "tool" in span.name.lower() and "LLM" not in span.attributes.values()
        added = {"mlflow.traceRequestId": "tr-1"} | (
            {"mlflow.spanType": "TOOL"} if is_tool and "llama" not in stack else {}
        )
        return mlflow(span) | {
            "attributes": {key: json.dumps(value) for key, value in (added | span.attributes).items()}
        }

    spans, _, expected = recording(f"{stack}/tool_error")
    assert read_steps(*read([{"info": {}, "data": {"spans": list(map(saved, spans))}}])) == true_steps(expected)


def without(row, *keys):
    return {key: value for key, value in row.items() if key not in keys}


def started(run):
    return without(run, "outputs", "end_time", "error")


def ended(run):
    return without(run, "inputs", "run_type", "start_time")


def downloaded(run):
    return {"inputs": run["inputs"], "outputs": run["outputs"], "metadata": run["extra"]["metadata"], "langsmith": {}}


LANGSMITH = {
    "the API's empty messages": lambda runs: [{"runs": [run | {"messages": None} for run in runs]}],
    "no trace ids": lambda runs: [without(run, "trace_id") for run in runs],
    "in halves": lambda runs: (
        [started(run) | {"operation": "post"} for run in runs] + [ended(run) | {"operation": "patch"} for run in runs]
    ),
    "in batches": lambda runs: [{"post": list(map(started, runs))}, {"patch": list(map(ended, runs))}],
    "the root alone": lambda runs: [run for run in runs if not run["parent_run_id"]],
    "the page's download": lambda runs: [downloaded(run) for run in runs if not run["parent_run_id"]],
}


@pytest.mark.parametrize("pack", LANGSMITH.values(), ids=LANGSMITH)
def test_langsmiths_runs_in_each_of_their_shapes(read, pack):
    spans, _, expected = recording("langsmith_langgraph/tool_error")
    [trajectory] = read(pack(list(map(langsmith, spans))))
    assert (read_steps(trajectory), gap_kinds(trajectory)) == (true_steps(expected), set())
    assert (trajectory.conversation_id, len(trajectory.trace_ids)) == (expected["session"], 1)


def test_runs_that_are_each_others_parents_are_read(read):
    runs = [langsmith(span) for span in recording("langsmith_langgraph/tool_error")[0]]
    looped = [without(run, "trace_id") | {"parent_run_id": run["parent_run_id"] or runs[0]["id"]} for run in runs]
    assert [len(one.trace_ids) for one in read(looped)] == [1]


def test_a_root_run_alone_gives_hand_offs_no_steps_and_keeps_a_reply_that_repeats_another(read):
    def handoff(author, taker):
        tool = f"transfer_to_{taker}"
        asked = {"type": "ai", "name": author, "content": "", "tool_calls": [{"id": tool, "name": tool, "args": {}}]}
        return [asked, {"type": "tool", "name": tool, "tool_call_id": tool, "content": "Done"}]

    request, answer = {"type": "human", "content": ASKED}, {"type": "ai", "content": SAID}
    record = [request, *handoff("desk", "potter"), answer, *handoff("potter", "desk"), answer]
    [trajectory] = read([{"inputs": {"messages": [request]}, "outputs": {"messages": record}, "langsmith": {}}])
    assert read_steps(trajectory) == [("user", ASKED), ("assistant", SAID), ("assistant", SAID)]


def test_langfuse_keeps_another_librarys_message_events_as_input_and_output(read):
    def observation(span):
        events = [(event.name.split(".")[1], event.attributes) for event in span.events if "gen_ai" in event.name]
        prompt = [fields["content"] for role, fields in events if role == "system" and span.name.startswith("invoke")]
        own = span.attributes | ({"system_prompt": prompt[0]} if prompt else {})
        return langfuse(replace(span, attributes={"langfuse.observation.type": "generation"})) | {
            "input": [{"role": role} | fields for role, fields in events if role not in ("choice", "system")],
            "output": dict(events).get("choice"),
            "level": "ERROR" if span.status_code == 2 else "DEFAULT",
            "metadata": {"attributes": own, "scope": {"name": span.scope}},
        }

    spans, _, expected = recording("strands/tool_error")
    [trajectory] = read(list(map(observation, spans)))
    assert read_steps(trajectory) == true_steps(expected)
    assert trajectory.agents[0].instructions == assemble(spans, [])[0].agents[0].instructions != []


def test_a_short_sentence_that_only_the_root_run_returned_is_the_reply(read):
    def run(name, kind, second, inputs, outputs):
        times = {
            "start_time": f"2027-01-15T08:00:0{second}",
            "end_time": f"2027-01-15T08:00:0{second + 1 if second else 9}",
        }
        ids = {"id": name, "trace_id": "root", "parent_run_id": "root" if second else None}
        return ids | times | {"name": name, "run_type": kind, "inputs": inputs, "outputs": outputs}

    asks = {"role": "assistant", "tool_calls": [{"id": "a", "name": "read", "args": ARGS}]}
    steps = [
        run("model", "llm", 1, {"messages": [{"role": "user", "content": ASKED}]}, asks),
        run("read", "tool", 3, ARGS, {"output": FOUND}),
    ]
    for returned, replies in (("It's celadon.", [("assistant", "It's celadon.")]), ("all done", [])):
        [trajectory] = read([run("root", "chain", 0, {"input": ASKED}, {"output": returned, "steps": 1}), *steps])
        assert read_steps(trajectory) == [*STEPS[:2], *replies]


def test_a_prompt_of_null_is_no_words_of_the_users(read):
    ids = {"trace_id": 1, "span_id": 1, "name": "chat", "start_time": TIME}
    [trajectory] = read([ids | {"attributes": {"gen_ai.prompt": "null", "gen_ai.completion": SAID}}])
    assert read_steps(trajectory) == [("user", None), ("assistant", SAID)]
