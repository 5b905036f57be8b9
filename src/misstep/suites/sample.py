"""One row of a dataset: what the user says, the world that the agent meets, and what should come of it."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_validator

from misstep.model import jsontext
from misstep.model.case import Case, CaseId, DatasetRow, Env
from misstep.model.origin import ORIGIN_KEY, Origin
from misstep.model.spec import mistake


def _as_text(given: Any) -> Any:
    """A number in a JSON file is text that lost its quotes."""
    if isinstance(given, list):
        return [_as_text(item) if not isinstance(item, list) else item for item in given]
    return jsontext.dumps(given) if isinstance(given, int | float) else given


Texts = Annotated[str | list[str], BeforeValidator(_as_text)]
Words = Annotated[list[str], BeforeValidator(lambda given: _as_text(given if isinstance(given, list) else [given]))]


class Sample(BaseModel):
    """Custom graders get this. Its first fields are those of letta-evals."""

    id: CaseId
    input: Texts
    ground_truth: Texts | None = None
    agent_args: dict[str, Any] | None = None
    rubric_vars: dict[str, Any] | None = None
    extra_vars: dict[str, Any] | None = None
    rubric: str | None = None

    context: dict[str, Any] = {}
    reference_time: str | None = None
    tool_results: dict[str, Any] = {}
    anchors: Words = []
    """Text that a translation keeps as it is."""
    names: Words = []
    """People's names, for `--variant-seed` to change."""
    case: Case | None = None
    misstep_origin: Origin | None = Field(None, exclude=True)
    """Only as it was loaded. It is no part of what is played, varied or translated."""

    @field_validator("reference_time")
    @classmethod
    def _is_a_time(cls, text: str) -> str | None:
        try:
            return Env(reference_time=text).reference_time
        except ValueError:
            raise mistake(f"expected a time such as 2027-03-09T14:30:00+02:00, not {text[:80]!r}") from None

    @model_validator(mode="after")
    def _truths_fit_turns(self) -> Self:
        truths = self.ground_truth
        if isinstance(truths, list) and (not isinstance(self.input, list) or len(truths) != len(self.input)):
            raise mistake("a list here needs an `input` that is a list of the same length", "ground_truth")
        return self

    @property
    def turns(self) -> list[str]:
        return self.input if isinstance(self.input, list) else [self.input] * bool(self.input)

    def turn(self, index: int) -> "Sample":
        truth = self.ground_truth[index] if isinstance(self.ground_truth, list) else self.ground_truth
        return self.model_copy(update={"input": self.turns[index], "ground_truth": truth})

    def rewritten(self, change: Callable[[str], str]) -> "Sample":
        """With every text in it changed, but for its id."""
        written = self.model_dump(mode="json", exclude_none=True)
        changed = jsontext.mapped(written, lambda it: change(it) if isinstance(it, str) else it, change) | {
            "id": self.id
        }
        if self.case:
            changed["case"] = type(self.case).model_validate(changed["case"] | {"id": self.case.id})
        return Sample.model_validate(changed)

    def with_case(self, case: Case) -> "Sample":
        """A step-by-step case also gives the turns and the world, where the row does not. They share an origin."""
        if self.misstep_origin and not case.misstep_origin:
            case = case.model_copy(update={ORIGIN_KEY: self.misstep_origin})
        changes: dict[str, Any] = {"case": case, "anchors": [*self.anchors, *case.anchors]}
        changes[ORIGIN_KEY] = self.misstep_origin or case.misstep_origin
        if isinstance(case, DatasetRow):
            scripted = {tool: outcome.returns for tool, outcome in case.env.tool_outcomes.items()}
            changes |= {
                "input": self.input or [step.user_message for step in case.expected_trajectory if step.user_message],
                "context": case.env.customer_context.model_dump() | self.context,
                "reference_time": self.reference_time or case.env.reference_time,
                "tool_results": scripted | self.tool_results,
            }
        return self.model_copy(update=changes)


def sample_of(case: Case) -> Sample:
    return Sample(id=case.id, input=[]).with_case(case)
