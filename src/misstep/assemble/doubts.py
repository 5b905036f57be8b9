"""What the spans leave open, as gaps on which the checks abstain."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from misstep.assemble import speaking
from misstep.assemble.activity import ModelCall, SpanActivity, ToolRun, Trace
from misstep.dialects.events import CALL, CONTEXT, RESULT
from misstep.dialects.payloads.media import PLACEHOLDERS
from misstep.model.trajectory import Gap, GapKind, ObservedTrajectory, Role, Step


@dataclass(slots=True)
class Doubt:
    """A gap whose position is not yet known."""

    kind: GapKind
    message: str
    moment: int
    whole: bool = True
    """It concerns the whole conversation, not the step at that moment."""


def about_request(call: ModelCall, moment: int, tied_in: bool) -> Iterator[Doubt]:
    """`tied_in`: the request takes up a recorded response, so other spans hold the messages before it."""
    if call.dropped and not (call.first_inputs_lost and tied_in and call.outputs):
        message = "A limit on the number of attributes dropped messages from a model call."
        yield Doubt(GapKind.DROPPED_ATTRIBUTES, message, moment)
    elif call.cut:
        yield Doubt(GapKind.CUT_CONTENT, "A length limit made a model call's messages unreadable.", moment)
    if any(item.kind is CONTEXT and item.cut for item in (call.inputs or [])[:2]):
        yield Doubt(GapKind.CUT_CONTENT, "A length limit cut the system prompt.", moment)


def about_unknown(name: str) -> str:
    return f"An item of the unknown kind {name!r} was not read."


def about_first_request(call: ModelCall, moment: int) -> Iterator[Doubt]:
    inputs = call.inputs or []
    opening = next((item.kind for item in inputs if item.kind is not CONTEXT), None)
    lost = (call.first_inputs_lost and not call.dropped) or bool(list(speaking.stand_ins_for_unknown(inputs)))
    if lost or call.resumes or opening in (CALL, RESULT) or any(map(speaking.is_summary, inputs[:-1][:3])):
        yield Doubt(GapKind.MISSING_HISTORY, "Earlier turns took place that no span holds in full.", moment)


def about_failure(call: ModelCall, moment: int) -> Doubt:
    cause = f": {call.error[:200]}" if call.error else "."
    return Doubt(GapKind.PROVIDER_ERROR, f"A model call failed and no retry succeeded{cause}", moment, whole=False)


def about_roots(activities: list[SpanActivity], traces: dict[str, Trace]) -> Iterator[Doubt]:
    message = "A parent span has not arrived, so the turn may be unfinished."
    for trace_id, moment in {activity.trace_id: moment for moment, activity in enumerate(activities)}.items():
        if traces[trace_id].rootless:
            yield Doubt(GapKind.MISSING_ROOT, message, moment, whole=False)


def gaps_of(trajectory: ObservedTrajectory, doubts: list[Doubt], moments: list[int], traces: list[Trace]) -> list[Gap]:
    """`moments` has the moment of each step."""
    found = dict.fromkeys(
        (doubt.kind, doubt.message, None if doubt.whole else bisect_right(moments, doubt.moment) or None)
        for doubt in doubts
    )
    activities = [activity for trace in traces for activity in trace.activities]
    if not any(isinstance(activity, ModelCall) for activity in activities):
        found[GapKind.NO_CONTENT, "No span holds a model call or what the user said.", None] = None
    elif all(isinstance(one, ModelCall) and one.inferred and not one.outputs for one in activities):
        message = "Only the span around each turn was recorded, so any tool calls are unknown."
        found[GapKind.MISSING_HISTORY, message, None] = None
    if trajectory.conversation_id is None:
        found[GapKind.NO_CONVERSATION_ID, "No span names the conversation.", None] = None
        if _looks_fragmented(trajectory.steps, traces):
            found[GapKind.FRAGMENT, "The run looks fragmented: its spans have no common parent.", None] = None
    gaps = [Gap(kind=kind, message=message, position=position) for kind, message, position in found]
    return sorted(gaps + gaps_in(trajectory.steps), key=lambda gap: gap.position or 0)


def gaps_in(steps: list[Step]) -> list[Gap]:
    return [Gap(kind=kind, message=message, position=step.position) for step in steps for kind, message in _lacks(step)]


def _lacks(step: Step) -> Iterator[tuple[GapKind, str]]:
    is_call = step.role is Role.TOOL
    absent = step.args is None if is_call else step.text is None
    # An image is unreadable too, as are a guardrail's notice and a page that the provider keeps. No setting helps.
    is_opaque = step.cut and (step.hosted or (step.role is Role.ASSISTANT and speaking.is_notice(step.text)))
    if step.cut and not is_opaque and not any(name in (step.text or step.result or "") for name in PLACEHOLDERS):
        yield GapKind.CUT_CONTENT, f"Only part of the {' and '.join(sorted(step.cut))} can be read."
    elif absent:
        yield GapKind.NO_CONTENT, f"The {'arguments were' if is_call else 'text was'} not recorded."
    if is_call and step.result is None and not absent and not step.flagged_error:
        yield GapKind.NO_TOOL_RESULT, "The result was not recorded."


def _looks_fragmented(steps: list[Step], traces: list[Trace]) -> bool:
    """A tool span with no parent, or parentless model calls that start or stop in the middle of a turn."""
    if any(trace.bare and isinstance(trace.activities[0], ToolRun) for trace in traces):
        return True
    if not steps or not all(trace.bare for trace in traces):
        return False
    return steps[0].role is not Role.USER or (steps[-1].role is Role.TOOL and steps[-1].result is None)
