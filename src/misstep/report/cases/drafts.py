"""A gold case that expects what one conversation did."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from misstep.grading.contract_choice import contract_for
from misstep.grading.facts.calls import call_of
from misstep.grading.facts.clock import clock
from misstep.grading.facts.questions import behavior_of
from misstep.grading.gold.effects import is_expected_effect
from misstep.grading.gold.expectation import GoldRun
from misstep.grading.gold.values import top_level
from misstep.model import jsontext
from misstep.model.case import MAX_STEPS, named_case
from misstep.model.contract import Contract
from misstep.model.errors import MisstepError
from misstep.model.grade import ArgumentSource, GradeReport, Provenance
from misstep.model.trajectory import Behavior, ObservedTrajectory, Role, Status, Step
from misstep.report.cases.replay import replay_of
from misstep.store import origins
from misstep.store.operation import Store
from misstep.store.results import grades

_NO_SOURCE = {"source": Provenance.FROM_CONTEXT.value, "source_detail": "none was found in the conversation"}


class Draft(NamedTuple):
    case: dict[str, Any]
    cautions: list[str]
    """What its author should look at before trusting it."""


def case_from(
    store: Store, grading: str, trajectory: ObservedTrajectory, grade: GradeReport | None, by_steps: bool = False
) -> Draft:
    """Its id is the one under which grading looks for this conversation's case."""
    kept = store.run(grades.load_grading, grading)
    contracts = [Contract.model_validate_json(each.json) for each in (kept.contracts if kept else ()) if each.json]
    run = GoldRun(trajectory, contract_for(trajectory, contracts), hand_written=False)
    sources = {(each.position, top_level(each.argument)): each for each in reversed(grade.arguments if grade else [])}
    items = list(_steps(run, sources) if by_steps else _effects(run))
    if len(items) > MAX_STEPS or (by_steps and not items):
        raise MisstepError(f"a case has 1 to {MAX_STEPS} steps, and {trajectory.id} would give {len(items):,}")
    body = (
        {"env": _env(run), "expected_trajectory": items} if by_steps else {"expected_calls": items, "must_reflect": []}
    )
    if not by_steps and "input" in (to_play := replay_of(trajectory, clock(run))):
        body |= to_play
    case = {"id": named_case(trajectory.metadata.get("case_id")) or trajectory.id, **body}
    if origin := store.run(origins.of_conversations, [trajectory.id]).get(trajectory.id):
        case |= origin.as_field()
    cautions = [
        f"step {finding.position} has the finding {finding.bucket}: {finding.message} "
        "The case expects what the agent did, so correct it where that was wrong."
        for finding in (grade.findings if grade else ())
        if finding.is_root and finding.fails
    ]
    if run.may_be_unfinished():
        cautions.append("the trace may not hold all of the conversation, so the case may lack a call.")
    return Draft(case, cautions)


def _effects(run: GoldRun) -> Iterator[dict[str, Any]]:
    for call in run.calls:
        if (call.tool is None or is_expected_effect(run, call.tool)) and not call_of(run, call).failed:
            yield {"tool": call.tool, "args": _arguments(run, call)}


def _steps(run: GoldRun, sources: dict[tuple[int, str], ArgumentSource]) -> Iterator[dict[str, Any]]:
    said: list[str] = []
    last_call, number = None, 0
    for step, following in zip(run.steps, [*run.steps[1:], None], strict=False):
        if step.role is Role.USER:
            said.append(step.text or "")
            last_call = None
            continue
        if following and following.role is Role.TOOL and (step.role is Role.ASSISTANT or call_of(run, step).failed):
            continue  # a remark on the way to a call, or an attempt that the agent got past
        number += 1
        written: dict[str, Any] = {"step": number, "behavior": behavior_of(step).value}
        if said:
            written["user_message"], said = "\n".join(said), []
        if step.role is Role.TOOL:
            last_call = step
            args = _arguments(run, step).items()
            written |= {
                "tool": step.tool,
                "args": {name: {"value": value} | _source(sources.get((step.position, name))) for name, value in args},
            }
        else:
            status = call_of(run, last_call).status if last_call else Status.UNKNOWN
            written["response_check"] = {} if status is Status.UNKNOWN else {"expected_status": status.value}
            if behavior_of(step) is Behavior.CLARIFY:
                written["clarify_target"] = _asked_for(run, step, sources)
        yield written


def _arguments(run: GoldRun, call: Step) -> dict[str, Any]:
    if call.tool is None or not isinstance(call.args, dict) or "args" in call.cut:
        raise MisstepError(
            f"the call at step {call.position} of {run.trajectory.id} lacks its name or whole arguments, "
            "so a case cannot say what it should be. `misstep doctor` says what the traces lack."
        )
    return call.args


def _source(source: ArgumentSource | None) -> dict[str, str]:
    if source is None or source.provenance in (None, Provenance.FABRICATED, Provenance.MISSING):
        return _NO_SOURCE
    written = {"source": str(source.provenance)}
    if source.provenance is Provenance.COMPUTED:
        written["compute_type"] = "resolved"
    if source.quote and source.provenance in (Provenance.FROM_USER, Provenance.COMPUTED):
        written["raw_span"] = source.quote
    return written


def _asked_for(run: GoldRun, question: Step, sources: dict[tuple[int, str], ArgumentSource]) -> str:
    """The first argument that the user's answer supplied."""
    answer = question.position + 1
    supplied = sorted(key for key, source in sources.items() if source.source_position == answer)
    return supplied[0][1] if supplied and run.at(answer).role is Role.USER else "what to do"


def _env(run: GoldRun) -> dict[str, Any]:
    now = clock(run)
    results: dict[str, set[str | None]] = {}
    for call in run.calls:
        results.setdefault(call.tool or "", set()).add(call.result)
    # A case scripts one result for a tool, so a tool that gave several is left to run as it does.
    steady = {tool: given.pop() for tool, given in results.items() if len(given) == 1 and None not in given}
    env = {
        "reference_time": now and now.isoformat(timespec="seconds"),
        "customer_context": run.trajectory.context,
        "tool_outcomes": {tool: {"returns": jsontext.parsed(result)} for tool, result in steady.items()},
    }
    return {name: value for name, value in env.items() if value}
