"""The names that custom functions import from letta-evals, for when it is not installed."""

import importlib.util
import sys
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from pydantic import BaseModel, Field

from misstep.suites.sample import Sample

_MODULES = (
    *("decorators", "rewards", "extractors", "extractors.utils"),
    *("models", "models.results", "models.sample", "models.specs", "models.summaries"),
)
_DECORATORS = ("grader", "extractor", "agent_factory", "suite_setup", "reward_composer")
_RECORDS = (
    *("LettaMessageUnion", "AgentState", "RewardContext", "SampleId", "SuiteSpec", "Usage", "Timing", "Error"),
    *("PerTurnGrade", "SampleResult", "TargetResult", "TargetTrace", "TurnTokenData"),
)
"""Functions name these in annotations, or fill them in."""

Trajectory = list[list[Any]]


class GradeResult(BaseModel):
    score: float = Field(ge=0, le=1)
    rationale: str | None = None
    metadata: dict[str, Any] | None = Field(default_factory=dict)


def provide() -> None:
    if "letta_evals" in sys.modules or importlib.util.find_spec("letta_evals"):
        return
    names: dict[str, Any] = dict.fromkeys(_DECORATORS, _mark) | dict.fromkeys(_RECORDS, SimpleNamespace)
    names |= {"Sample": Sample, "GradeResult": GradeResult, "RewardOutput": GradeResult}
    helpers = flatten_content, get_assistant_messages, get_last_turn_messages, get_messages_by_type, get_tool_calls
    names |= {helper.__name__: helper for helper in helpers}
    for name in ("letta_evals", *(f"letta_evals.{inner}" for inner in _MODULES)):
        module = sys.modules[name] = ModuleType(name)
        module.__spec__ = importlib.util.spec_from_loader(name, None, is_package=True)
        vars(module).update(names, __path__=[])
        parent, _, own = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], own, module)
    sys.meta_path.append(_OtherNames())


class _OtherNames:
    """Python looks for a module when a package lacks a name, so this is asked about both."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name.startswith("letta_evals."):
            raise ImportError(f"misstep has no stand-in for {name}. Remove that import, or pip install letta-evals")


def _mark(function: Callable[..., Any] | None = None, *, name: str | None = None) -> Callable[..., Any]:
    return function or _mark


def flatten_content(content: Any) -> str:
    return " ".join(part.text for part in content) if isinstance(content, list) else content or ""


def get_messages_by_type(trajectory: Trajectory, message_type: type) -> list[Any]:
    return [message for turn in trajectory for message in turn if isinstance(message, message_type)]


def get_assistant_messages(trajectory: Trajectory) -> list[Any]:
    return [message for turn in trajectory for message in turn if message.message_type == "assistant_message"]


def get_last_turn_messages(trajectory: Trajectory, message_type: type | None = None) -> list[Any]:
    last = trajectory[-1:]
    return get_messages_by_type(last, message_type) if message_type else get_assistant_messages(last)


def get_tool_calls(trajectory: Trajectory) -> list[tuple[Any, Any]]:
    """Each call with the next return in its turn, whatever their ids, as in letta-evals."""
    pairs = []
    for turn in trajectory:
        waiting = []
        for message in turn:
            if message.message_type == "tool_call_message":
                waiting.append(message)
            elif message.message_type == "tool_return_message":
                pairs += [(call, message) for call in waiting]
                waiting = []
    return pairs
