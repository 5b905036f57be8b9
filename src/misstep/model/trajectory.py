"""One conversation as the grader sees it, whatever it was rebuilt from."""

from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator

from misstep.model import jsontext


class Role(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"


class Behavior(StrEnum):
    ACT = "act"
    CLARIFY = "clarify"
    RESPOND = "respond"


class Status(StrEnum):
    OK = "ok"
    EMPTY = "empty"
    ERROR = "error"
    UNKNOWN = "unknown"


TIMES_ARE_UTC = "times_are_utc"
"""In a transcript's metadata: a machine wrote its times, which say nothing of where the user is."""
DENIED = "The call was denied."
"""How the result starts when a person or a policy did not let a call run. The reason, if any, follows."""
CITATIONS = "citations"
"""The tool of the hosted step that holds the sources which a provider attached to the next reply."""

_HAND_WRITTEN_KEYS = {"step": "position", "response_text": "text", "observation": "result"}
_ANNOTATED_VALUE_KEYS = {"value", "source", "source_detail", "compute_type", "raw_span", "fail_bucket"}


class Step(BaseModel):
    """A user message, an assistant text, or a tool call with its result.

    None in `text`, `tool`, `args` or `result` means that the trace does not hold it, never that it was empty.
    """

    model_config = ConfigDict(extra="forbid")

    position: int
    role: Role
    behavior: Behavior | None = None
    agent: str | None = None
    text: str | None = None
    tool: str | None = None
    args: dict[str, Any] | str | None = None
    """A string when the model wrote something other than a JSON object."""
    result: str | None = None
    """What the tool returned, free of framework wrappers. A structured result is JSON text."""
    status: Status | None = None
    """Tool steps only, read without a Contract."""
    flagged_error: bool = False
    """The instrumentation itself said that the call failed, whatever the result's wording."""
    hosted: bool = False
    """The provider supplied the tool, so it exists even if neither the Contract nor the offered tools name it."""
    cut: frozenset[str] = frozenset()
    """Which of "text", "args" and "result" the instrumentation cut short, or hold parts we cannot read (an image)."""
    batch: int | None = None
    """Shared by the steps that one model response produced: parallel calls never saw each other's results."""
    call_id: str | None = None
    key: str = ""
    """Names this step for good: late spans shift positions, not keys."""
    time: datetime | None = None
    trace_id: str | None = None
    span_id: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_hand_written_form(cls, data: Any) -> Any:
        """Read `{step, behavior, tool, args, response_text, observation}`."""
        if not isinstance(data, dict) or "step" not in data:
            return data
        data = {_HAND_WRITTEN_KEYS.get(key, key): value for key, value in data.items()}
        data.setdefault("role", Role.TOOL if data.get("behavior") == Behavior.ACT else Role.ASSISTANT)
        if not isinstance(data.get("result"), str | None):
            data["result"] = jsontext.dumps(data["result"])
        if isinstance(data.get("args"), dict):
            data["args"] = {name: _bare(value) for name, value in data["args"].items()}
        elif data["role"] == Role.TOOL and data.get("args") is None:
            data["args"] = {}
        return data


def _bare(value: Any) -> Any:
    annotated = isinstance(value, dict) and {"value", "source"} <= value.keys() <= _ANNOTATED_VALUE_KEYS
    return value["value"] if annotated else value


class GapKind(StrEnum):
    """What a trace lacks. A check that needs it abstains."""

    NO_CONTENT = "no_content"
    """Message text or arguments were not recorded."""
    NO_TOOL_RESULT = "no_tool_result"
    CUT_CONTENT = "cut_content"
    """A length limit cut a value."""
    DROPPED_ATTRIBUTES = "dropped_attributes"
    """A count limit dropped messages that no other span retells."""
    MISSING_HISTORY = "missing_history"
    """Earlier turns took place but are unknown or only summarized, so a value may have come from them."""
    MISSING_ROOT = "missing_root"
    """A parent span never came, so the turn may be unfinished."""
    NO_CONVERSATION_ID = "no_conversation_id"
    FRAGMENT = "fragment"
    """It looks like one piece of a run whose other pieces are in other traces."""
    PROVIDER_ERROR = "provider_error"
    """A model call failed and no retry succeeded: not the agent's decision."""
    UNKNOWN_ITEM = "unknown_item"
    """A message or part of a kind that misstep does not know. It may have been a call, a result or a reply."""
    UNREADABLE = "unreadable"
    """Assembly itself broke on these traces. The grade is an error."""


class Gap(BaseModel):
    kind: GapKind
    message: str
    position: int | None = None
    """The step that it concerns, or the last one before it. None for the whole conversation."""


class ToolDefinition(BaseModel):
    """A tool as the model was offered it."""

    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None
    read_only: bool | None = None
    """MCP's `readOnlyHint`, where the definition has annotations."""


class AgentSetup(BaseModel):
    """What one agent was told and offered. `name` matches `Step.agent`."""

    name: str | None = None
    instructions: list[str] = []
    """Its distinct system prompts, and any other text that the application rather than the user put before it."""
    tools: list[ToolDefinition] | None = None
    """None when the trace does not list them all."""


class ObservedTrajectory(BaseModel):
    """One conversation: each step once, in the order it happened, at positions from 1."""

    model_config = ConfigDict(extra="forbid")

    id: str
    steps: list[Step]
    history: list[Step] = []
    """Earlier turns, at positions up to 0. Context for the checks, never graded."""
    agents: list[AgentSetup] = []
    context: dict[str, Any] = {}
    """Facts that the application attached (span attributes, transcript metadata): a source for arguments."""
    gaps: list[Gap] = []
    conversation_id: str | None = None
    service: str | None = None
    environment: str | None = None
    version: str | None = None
    model: str | None = None
    user_id: str | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    metadata: dict[str, Any] = {}
    """`case_id` names its gold case."""
    gold: dict[str, Any] | None = None
    """The gold case that was imported with it."""
    trace_ids: list[str] = []
    stacks: list[str] = []
    """The instrumentation that recorded it, as `doctor` names it."""

    @model_validator(mode="after")
    def _positions_ascend(self) -> Self:
        positions = [step.position for step in self.steps]
        if positions != sorted(set(positions)):
            raise ValueError("steps must be in order, each at a position of its own")
        return self
