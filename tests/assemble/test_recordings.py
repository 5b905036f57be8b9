import copy
import random
from dataclasses import replace

import pytest

from misstep.assemble import assemble
from misstep.assemble.advice import advise
from misstep.dialects.registry import all_stacks
from misstep.model.trajectory import GapKind
from support.recordings import NAMES, read_steps, recording, true_steps
from support.telemetry import gap_kinds

LOST_BY_THE_LIBRARY = {"openllmetry_anthropic/reasoning_image": {"missing_history"}}
"""It records no input for a request with an image."""


@pytest.mark.parametrize("name", NAMES)
def test_a_recording_gives_the_steps_of_its_script(name):
    spans, logs, expected = recording(name)
    [trajectory] = assemble(spans, logs)
    assert read_steps(trajectory) == true_steps(expected)
    assert trajectory.conversation_id == expected["session"]
    assert trajectory.history == []
    gaps = gap_kinds(trajectory)
    assert ("no_conversation_id" in gaps) == (expected["session"] is None)
    if expected["content"]:
        assert gaps - {"no_conversation_id"} == LOST_BY_THE_LIBRARY.get(name, set())
    else:
        assert "no_content" in gaps


@pytest.mark.parametrize("name", NAMES)
def test_order_and_duplicates_do_not_change_a_recording(name):
    spans, logs, _ = recording(name)
    shuffle = random.Random(name)
    assert assemble(*(shuffle.sample(own * 2, len(own) * 2) for own in (spans, logs))) == assemble(spans, logs)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "openinference_agno/no_content"])
def test_a_recording_reads_the_same_from_a_file_that_lost_its_scopes(name):
    """Only the scope tells that Agno's `tool.parameters` holds the arguments that were to be hidden."""
    spans, logs, expected = recording(name)
    [trajectory] = assemble([replace(span, scope="") for span in spans], logs)
    assert read_steps(trajectory) == true_steps(expected)


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith("/tool_error")])
def test_tokens_are_counted_once_and_the_prompt_is_known(name):
    [trajectory] = assemble(*recording(name)[:2])
    assert (trajectory.input_tokens, trajectory.output_tokens) == (2 * 120, 2 * 24)
    assert any("front desk of Juniper Nails" in text for agent in trajectory.agents for text in agent.instructions)
    assert trajectory.model
    assert not [fact for fact in trajectory.context.values() if "Dana" in str(fact)]


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith("/no_content")])
def test_missing_content_is_met_with_the_setting_of_that_stack(name):
    [trajectory] = assemble(*recording(name)[:2])
    assert all_stacks()[trajectory.stacks[0]].content in advise(trajectory.stacks, GapKind.NO_CONTENT)


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith("/handoff")])
def test_a_step_after_a_handoff_knows_its_agent(name):
    [trajectory] = assemble(*recording(name)[:2])
    assert [step.agent for step in trajectory.steps[-2:]] == ["booking_agent", "booking_agent"]


def without_id(records, session):
    def strip(value):
        return value.replace(session, "") if session and type(value) is str else value

    return [replace(one, attributes={key: strip(value) for key, value in one.attributes.items()}) for one in records]


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith(("/multi_turn", "/previous_response_id"))])
def test_turns_with_no_id_are_joined_where_a_request_retells_or_resumes_the_last(name):
    spans, logs, expected = recording(name)
    found = assemble(without_id(spans, expected["session"]), without_id(logs, expected["session"]))
    assert [step for trajectory in found for step in read_steps(trajectory)] == true_steps(expected)
    # A code agent's history holds code, and its replies only as that code's output.
    assert [one.conversation_id for one in found] == [None] * (3 if "smolagents_code" in name else 1)


@pytest.mark.parametrize("limit", [256, 1024])
@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith("/multi_turn")])
def test_under_a_length_limit_a_step_is_right_or_says_that_it_is_not_whole(name, limit):
    spans, logs, expected = recording(name)
    spans = copy.deepcopy(spans)
    for fields in (fields for span in spans for fields in (span.attributes, *(e.attributes for e in span.events))):
        fields |= {key: value[:limit] for key, value in fields.items() if type(value) is str}
    found = assemble(spans, logs)
    steps = [step for trajectory in found for step in zip(trajectory.steps, read_steps(trajectory), strict=True)]
    for (step, read), true in zip(steps, true_steps(expected), strict=True):
        assert step.cut or all(fact in (None, fact_in_script) for fact, fact_in_script in zip(read, true, strict=True))


@pytest.mark.parametrize("name", ["openinference_langgraph/multi_turn", "openinference_smolagents/multi_turn"])
def test_no_step_is_repeated_while_any_one_span_is_still_to_come(name):
    spans, logs, expected = recording(name)
    for late in spans:
        [trajectory] = assemble([span for span in spans if span is not late], logs)
        assert read_steps(trajectory) == true_steps(expected)
