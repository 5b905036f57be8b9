"""Gold cases: what should have happened, by its outcome alone or step by step."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    field_validator,
    model_validator,
)

from misstep.model import jsontext
from misstep.model.grade import Provenance
from misstep.model.origin import Origin
from misstep.model.spec import Spec, mistake
from misstep.model.trajectory import Behavior

MAX_STEPS = 200


def case_key(value: Any) -> Any:
    """An id as text, so that 7, 7.0 and " 7" name one case."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip() if isinstance(value, str | int | float) else value


def named_case(value: Any) -> str | None:
    """The case that a trajectory's `metadata.case_id` names."""
    key = case_key(value)
    return key if isinstance(key, str) and key else None


def _not_blank(phrase: str) -> str:
    if not phrase.strip():
        raise mistake("this text is blank, so it would check nothing. Leave it out")
    return phrase


CaseId = Annotated[str, StringConstraints(min_length=1), BeforeValidator(case_key)]
ToolName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Phrases = Annotated[
    list[Annotated[str, AfterValidator(_not_blank)]],
    BeforeValidator(lambda given: [given] if isinstance(given, int | float) else given),
]


class ExpectedCall(Spec):
    """A call that must have succeeded."""

    tool: ToolName
    """The tool's name."""
    args: Annotated[dict[str, Any], BeforeValidator(jsontext.parsed)] = {}
    """Its arguments. Any other is a difference, unless it is blank, the Contract's `default`, or `free_text`."""


class OutcomeCase(Spec):
    """What must have happened, by whatever route."""

    id: CaseId
    """The id by which a conversation names this case."""
    expected_calls: Annotated[list[ExpectedCall], Field(max_length=MAX_STEPS)] = []
    """Look-ups may be listed too, but only calls to terminal tools are held against a run."""
    must_reflect: Phrases = []
    """Facts that some reply must state."""
    anchors: list[str] = []
    """Text that a suite's translations keep as it is."""
    misstep_origin: Origin | None = Field(None, exclude=True)
    """The conversation that misstep made it from, so that erasing finds it. Grading does not read it."""

    @property
    def is_about_facts_only(self) -> bool:
        """An empty `expected_calls` demands that nothing change. Left out, it demands nothing."""
        return bool(self.must_reflect) and "expected_calls" not in self.model_fields_set


class ArgSpec(Spec):
    """One expected argument, with where its value comes from."""

    value: Any = None
    """The right value."""
    source: Provenance
    """Where it comes from. A case may not say `fabricated`, and a `missing` argument has no value."""
    source_detail: str | None = None
    """A note for readers."""
    compute_type: str | None = None
    """How it is worked out, such as `relative_time`. A computed argument needs it, and no other may have it."""
    raw_span: str | None = None
    """The user's words for it."""
    fail_bucket: str | None = None
    """The bucket for a wrong value, in place of the Contract's."""

    @model_validator(mode="after")
    def _source_fits(self) -> Self:
        if self.source is Provenance.COMPUTED and self.compute_type is None:
            raise mistake("a computed argument needs a `compute_type`, such as relative_time")
        if self.source is not Provenance.COMPUTED and self.compute_type is not None:
            raise mistake(f"only a computed argument has a `compute_type`, and this is {self.source}", "compute_type")
        if self.source is Provenance.MISSING and self.value not in (None, ""):
            raise mistake("a missing argument has no value", "value")
        if self.source is Provenance.FABRICATED:
            raise mistake("a case shows what is right, so none of its arguments is fabricated", "source")
        return self


class Forbidden(Spec):
    """What must not be done at one step."""

    tools: list[str] = []
    """Tools that must not be called."""
    args: list[str] = []
    """Arguments that must not be given."""
    behaviors: list[Behavior] = []
    """Behaviors that are wrong here."""
    args_values: dict[str, list[Any]] = {}
    """By argument, values that must not be given."""
    reason: str = ""
    """Why, for the finding's message."""


class ResponseCheck(Spec):
    """What one reply must and must not say."""

    speech_act: str = ""
    """A note for readers."""
    language: str | None = None
    """The reply's language. Unset, the Contract's."""
    expected_status: Literal["ok", "empty", "error"] | None = None
    """The status of the result that the reply reacts to."""
    must_reflect: Phrases = []
    """Facts that the reply must state."""
    must_not_contain: Phrases = []
    """Phrases that it must not hold."""
    grounding: str | None = None
    """Prose for a judge, on what the reply must rest on."""
    faithfulness: str | None = None
    """Prose for a judge, on what the reply must not distort."""
    screens_for: list[str] = []
    """Buckets to use in place of the built-in ones. Each starts with `omitted_`, `wrong_`, `hallucinated`,
    `invented` or `ungrounded`.
    """


class _Step(Spec):
    step: int
    """Its number, from 1 and with no gaps."""
    user_message: str | None = None
    """The user's turn that prompts this step."""
    gloss: str | None = None
    """A note for readers."""
    reacts_to: str | None = None
    """A note for readers."""
    forbidden: Forbidden | None = None
    """What must not be done here."""


class ActStep(_Step):
    """The agent calls a tool."""

    behavior: Literal[Behavior.ACT] = Behavior.ACT
    tool: ToolName
    """The tool's name."""
    args: dict[str, ArgSpec] = {}
    """Its arguments, by name."""


class ClarifyStep(_Step):
    """The agent asks the user."""

    behavior: Literal[Behavior.CLARIFY] = Behavior.CLARIFY
    tool: None = None
    clarify_target: str
    """What it asks for. This is not checked."""
    response_check: ResponseCheck | None = None
    """What the question must and must not say."""


class RespondStep(_Step):
    """The agent answers."""

    behavior: Literal[Behavior.RESPOND] = Behavior.RESPOND
    tool: None = None
    response_check: ResponseCheck
    """What the answer must and must not say."""


def _form_of_step(step: Any) -> str:
    behavior = step.get("behavior") if isinstance(step, dict) else getattr(step, "behavior", None)
    return f"step[{getattr(behavior, 'value', behavior)}]"


GoldStep = Annotated[
    Annotated[ActStep, Tag("step[act]")]
    | Annotated[ClarifyStep, Tag("step[clarify]")]
    | Annotated[RespondStep, Tag("step[respond]")],
    Discriminator(
        _form_of_step,
        custom_error_type="behavior",
        custom_error_message="every step needs a `behavior`: act, clarify or respond",
    ),
]


class CustomerContext(BaseModel):
    """What the application knows of the user, under any keys."""

    model_config = ConfigDict(extra="allow")


class ToolOutcome(Spec):
    returns: Any
    """The tool's result."""


class Env(Spec):
    """The world that the agent meets."""

    reference_time: str | None = None
    """The clock, in ISO 8601. A `relative_time` argument needs it."""
    customer_context: CustomerContext = CustomerContext()
    """What the application knows of the user, under any keys."""
    tool_outcomes: dict[str, ToolOutcome] = {}
    """By tool, `{returns: RESULT}`."""

    @field_validator("reference_time", mode="before")
    @classmethod
    def _is_a_time(cls, given: Any) -> str | None:
        text = given.isoformat() if isinstance(given, datetime) else str(given).strip()
        try:
            return text if text and datetime.fromisoformat(text) else None
        except ValueError:
            raise mistake(f"expected a time such as 2027-03-09T14:30:00+02:00, not {text[:80]!r}") from None

    @property
    def now(self) -> datetime | None:
        return datetime.fromisoformat(self.reference_time) if self.reference_time else None


class OutcomeCheck(Spec):
    """What must be true at the end."""

    final_state: str = ""
    """A note for readers."""
    expected_effect: dict[str, Any] | None = None
    """Arguments that the terminal call must have had."""
    must_not_happen: list[str] = []
    """Outcome predicates, by name."""


class DatasetRow(Spec):
    """A conversation as it should go, step by step."""

    id: CaseId
    """The id by which a conversation names this case."""
    intent: str = ""
    """A note for readers."""
    turn_pattern: str = ""
    """A note for readers."""
    env: Env = Env()
    """The clock, the context and the tools' results."""
    expected_trajectory: Annotated[list[GoldStep], Field(min_length=1, max_length=MAX_STEPS)]
    """The agent's steps. Each has a `behavior`: `act`, `clarify` or `respond`."""
    outcome_check: OutcomeCheck = OutcomeCheck()
    """What must be true at the end."""
    anchors: list[str] = []
    """Text that a suite's translations keep as it is."""
    misstep_origin: Origin | None = Field(None, exclude=True)
    """The conversation that misstep made it from, so that erasing finds it. Grading does not read it."""

    @model_validator(mode="after")
    def _steps_hold_together(self) -> Self:
        for index, step in enumerate(self.expected_trajectory):
            here = ("expected_trajectory", index)
            if step.step != index + 1:
                raise mistake(f"steps are numbered from 1 with no gaps, so this is {index + 1}", *here, "step")
            for name, argument in step.args.items() if isinstance(step, ActStep) else ():
                if argument.compute_type == "relative_time" and not self.env.reference_time:
                    raise mistake("a relative_time argument needs `env.reference_time`", *here, "args", name)
        return self


Case = DatasetRow | OutcomeCase

_TO_PLAY_IT = ("input", "context", "reference_time", "tool_results")
"""With these, an outcome-only case is a suite's row too. Grading does not read them."""
_ROW_KEYS = DatasetRow.model_fields.keys() - OutcomeCase.model_fields.keys()


def read_case(given: Any) -> Case:
    """A case of either form, told apart by its keys. Raises pydantic's ValidationError."""
    if isinstance(given, DatasetRow | OutcomeCase):
        return given
    is_row = isinstance(given, dict) and not _ROW_KEYS.isdisjoint(given) and "expected_calls" not in given
    if isinstance(given, dict) and not is_row and "input" in given:
        given = {key: value for key, value in given.items() if key not in _TO_PLAY_IT}
    return DatasetRow.model_validate(given) if is_row else OutcomeCase.model_validate(given)


def tools_expected(case: Case) -> list[str]:
    steps = case.expected_calls if isinstance(case, OutcomeCase) else case.expected_trajectory
    return [step.tool for step in steps if step.tool]


def case_json(case: Case) -> str:
    """JSON that `read_case` reads back as the same case, but for its origin."""
    unsaid = {"expected_calls"} if isinstance(case, OutcomeCase) and case.is_about_facts_only else None
    return jsontext.dumps(case.model_dump(mode="json", exclude=unsaid, exclude_none=True, fallback=str))
