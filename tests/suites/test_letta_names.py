"""What functions written for letta-evals import, where it is not installed."""

import pytest

from misstep.model.errors import MisstepError
from support.suites import completion, serving

HOOKS = """
from letta_client.types.agents import ToolCallMessage
from letta_evals import extractor, grader, reward_composer, suite_setup
from letta_evals.extractors.utils import (
    flatten_content, get_assistant_messages, get_last_turn_messages, get_messages_by_type, get_tool_calls
)
from letta_evals.models import GradeResult, PerTurnGrade, RewardOutput, SampleResult, SuiteSpec, Usage
from letta_evals.models.sample import Sample, SampleId
from letta_evals.rewards import RewardContext

def describe(suite: SuiteSpec, result: SampleResult | None, key: SampleId, usage: Usage): ...

@suite_setup
def prepare(): ...

@extractor
def told(trajectory, config):
    replies = [flatten_content(one.content) for one in get_assistant_messages(trajectory)]
    [(call, returned)], [last] = get_tool_calls(trajectory), get_last_turn_messages(trajectory)
    assert get_messages_by_type(trajectory, ToolCallMessage) == [call]
    return " ".join([*replies, call.tool_call.name, returned.tool_return, last.content])

@grader
def weighed(sample: Sample, submission: str) -> GradeResult:
    result = GradeResult(score=1, per_turn_grades=[PerTurnGrade(turn=0, score=1, submission=submission)])
    result.metadata["weight"] = 0.5
    return result

@reward_composer
def reward(ctx: RewardContext) -> RewardOutput:
    return RewardOutput(score=ctx.grades["g"].metadata["weight"])
"""


def run(bench, hooks):
    bench.write("hooks.py", hooks)
    answers = iter([completion(fire="{}"), completion("Fired."), completion("Bye.")])
    with serving(lambda _: next(answers)) as server:
        bench.suite(
            [{"input": ["Fire it.", "Thanks."], "tool_results": {"fire": "hot"}}],
            target={"kind": "openai", "model": "m", "base_url": server.url},
            graders={"g": {"kind": "tool", "function": "hooks.py:weighed", "extractor": "hooks.py:told"}},
            reward={"kind": "custom", "function": "hooks.py:reward"},
            setup_script="hooks.py:prepare",
        )
        return bench.run()


def test_a_suites_functions_find_the_names_that_they_import(bench):
    scores = run(bench, HOOKS).samples[0].scores
    assert (scores["g"].submission, scores["reward"].score) == ("Fired. Bye. fire hot Bye.", 0.5)


@pytest.mark.parametrize(
    ("line", "name"),
    [("from letta_evals import Runner", "Runner"), ("from letta_evals.sandbox.modal import X", "sandbox")],
)
def test_any_other_name_is_refused_with_its_place_and_a_remedy(bench, line, name):
    with pytest.raises(MisstepError, match=rf"no stand-in for letta_evals\.{name}\..*pip install.*hooks\.py:1"):
        run(bench, line + HOOKS)
