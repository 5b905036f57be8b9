"""From a trace's tree to its model calls and tool runs."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from misstep.assemble.activity import Envelope, ModelCall, SpanActivity, ToolRun
from misstep.assemble.copies import is_same_call, merged
from misstep.assemble.limits import mark_cuts
from misstep.assemble.tree import Node
from misstep.dialects.events import CALL, TEXT, USER, Item, SpanKind
from misstep.dialects.payloads import react
from misstep.dialects.payloads.exchanges import fill_instructions, has_content
from misstep.dialects.payloads.turns import Said, read_given, read_returned, split_record
from misstep.dialects.registry import all_dialects


@dataclass(slots=True)
class _Place:
    """What a span takes over from those above it."""

    agent: str | None = None
    envelope: Envelope | None = None
    instructions: Any = None
    guarded: bool = False
    within: ToolRun | None = None
    wrapper: SpanActivity | None = None
    """The model call or tool run above it, with no agent in between."""


def extract(nodes: list[Node]) -> list[SpanActivity]:
    limit = mark_cuts(nodes)
    present = {name for node in nodes for name in node.reading.dialects}
    rewordings = [dialect.reword for dialect in all_dialects() if dialect.reword and dialect.name in present]
    if any(react.is_react(node.reading.outputs) for node in nodes):
        rewordings.append(react.reword)
    places: dict[Node | None, _Place] = {None: _Place()}
    activities: list[SpanActivity] = []
    nested: dict[SpanActivity, list[SpanActivity]] = {}
    envelopes: dict[Envelope, tuple[Node, _Place]] = {}
    for node in nodes:
        place, reading = places[node.parent], node.reading
        if reading.agent and reading.agent != place.agent:
            place = replace(place, agent=reading.agent)
        if reading.kind is SpanKind.MODEL or reading.kind is SpanKind.TOOL:
            activity = (
                _model_call(node, place, rewordings) if reading.kind is SpanKind.MODEL else _run(node, place, limit)
            )
            activities.append(activity)
            if place.wrapper and _may_repeat(place.wrapper, activity):
                nested.setdefault(place.wrapper, []).append(activity)
            if node.children:
                within = activity if isinstance(activity, ToolRun) else place.within
                place = replace(place, wrapper=activity, within=within, instructions=None)
        elif reading.kind is SpanKind.GUARD:
            place = replace(place, guarded=True)
            if place.envelope:
                place.envelope.guarded_until = max(place.envelope.guarded_until, node.span.end_ns)
        elif reading.kind is not SpanKind.OTHER:
            if reading.kind is SpanKind.AGENT:
                place = replace(place, wrapper=None, instructions=reading.instructions)
            if envelope := _envelope(node, place, limit, rewordings):
                place = replace(place, envelope=envelope)
                envelopes[envelope] = node, place
        places[node] = place
    is_mcp_alone = all(isinstance(one, ToolRun) and one.protocol_only for one in activities if not one.within)
    activities = _without_nested(activities, nested)
    _give_what_was_heard(nodes, activities)
    under: dict[Envelope | None, list[SpanActivity]] = defaultdict(list)
    for one in activities:
        under[one.envelope].append(one)
    any_call = any(isinstance(activity, ModelCall) for activity in activities)
    for envelope, where in envelopes.items():
        calls = [one for one in under[envelope] if isinstance(one, ModelCall) and not one.within]
        if _tells_more(envelope, calls) if calls else not any_call and _is_turn(envelope, bool(under[envelope])):
            activities.append(_inferred_call(envelope, *where, rewordings))
            for call in calls:
                call.guarded = True
        elif calls and calls[0].failed and not calls[0].inputs and envelope.complete:
            calls[0].inputs = envelope.given.items
            calls[0].remark()
    if is_mcp_alone and not any(isinstance(one, ModelCall) and not one.within for one in activities):
        # No agent is around the tool calls. One inside them has a conversation of its own.
        inner = [one for one in activities if not (isinstance(one, ToolRun) and one.protocol_only)]
        return inner if any_call else []
    return activities


def _give_what_was_heard(nodes: list[Node], activities: list[SpanActivity]) -> None:
    """A model that takes speech has no input on its span. The user's words are on the spans that transcribed them."""
    heard = deque(sorted((node.span.start_ns, node.reading.heard) for node in nodes if node.reading.heard))
    answered: list[Item] = []
    for call in sorted(activities, key=lambda activity: activity.start_ns) if heard else ():
        if isinstance(call, ModelCall):
            words = []
            while heard and heard[0][0] < call.end_ns:
                words.append(heard.popleft()[1])
            if words and not has_content(call.inputs):
                call.inputs = [*answered, Item(USER, " ".join(words))]
                call.remark()
            answered = call.outputs or answered


Rewordings = list[Callable[[list[Item]], list[Item]]]


def _common(node: Node, place: _Place) -> dict[str, Any]:
    span, reading = node.span, node.reading
    return {
        "trace_id": span.trace_id,
        "span_id": span.span_id,
        "start_ns": span.start_ns,
        "end_ns": max(span.end_ns, span.start_ns),
        "at": span.start_ns + node.shift,
        "source": f"{span.scope} {reading.dialects[0] if reading.dialects else ''}",
        "agent": place.agent,
        "failed": reading.failed,
        "error": reading.error,
        "within": place.within,
        "guarded": place.guarded,
        "envelope": place.envelope,
    }


def _reworded(items: list[Item] | None, rewordings: Rewordings) -> list[Item] | None:
    if items and any(item.unknown for item in items):
        items = [item for item in items if not item.unknown] or None
    for reword in rewordings:
        items = items and reword(items)
    return items


def _model_call(node: Node, place: _Place, rewordings: Rewordings) -> ModelCall:
    span, reading = node.span, node.reading
    if place.instructions and not place.guarded and has_content(reading.inputs):
        fill_instructions(reading, place.instructions)
    whole = has_content(reading.inputs) and has_content(reading.outputs)
    return ModelCall(
        **_common(node, place),
        inputs=_reworded(reading.inputs, rewordings),
        outputs=_reworded(reading.outputs and [one for one in reading.outputs if not one.stands_for], rewordings),
        offered=reading.offered,
        model=reading.model,
        response_id=reading.response_id,
        finish=reading.finish,
        input_tokens=reading.input_tokens,
        output_tokens=reading.output_tokens,
        resumes=reading.resumes,
        completes=reading.completes,
        first_inputs_lost=reading.first_inputs_lost,
        dropped=reading.partial or span.dropped_events > 0 or (span.dropped_attributes > 0 and not whole),
        cut=(reading.cut or reading.limit is not None) and not whole,
        unknown=_unknown(reading.inputs, reading.outputs),
    )


def _unknown(*lists: list[Item] | None) -> tuple[str, ...]:
    return tuple(item.unknown for items in lists for item in items or () if item.unknown)


def _run(node: Node, place: _Place, limit: int | None) -> ToolRun:
    reading = node.reading
    return ToolRun(
        **_common(node, place),
        tool=reading.tool,
        call_id=reading.call_id,
        args=reading.args,
        result=reading.result,
        hands_off=reading.hands_off,
        cut=type(reading.args) is str and len(reading.args) == limit,
        inner=isinstance(place.wrapper, ToolRun),
        protocol_only=reading.protocol_only,
    )


def _envelope(node: Node, place: _Place, limit: int | None, rewordings: Rewordings) -> Envelope | None:
    reading, outer = node.reading, place.envelope
    if (outer and outer.given.items) or place.within or place.guarded:
        return None
    if reading.given is None and reading.returned is None and not reading.record:
        return None
    given, returned = read_given(reading.given), Said() if outer else read_returned(reading.returned)
    if reading.record and has_content(record := _reworded(read_given(reading.record).items, rewordings)):
        answer = returned.items
        given, returned = split_record(record or [])
        if not returned.items or returned.items[-1].kind is not TEXT:
            returned.items += answer
    if not has_content(given.items):
        given = Said()
    if not given.items and (outer or not has_content(returned.items)):
        return None
    for item in (*given.items, *returned.items) if limit else ():
        item.cut = len(item.text or "") == limit
    is_agent = reading.kind is SpanKind.AGENT
    complete = bool(reading.record) or any(item.kind is CALL for item in returned.items)
    return Envelope(
        node.span.span_id, node.span.end_ns, given, outer.returned if outer else returned, is_agent, complete
    )


def _is_turn(envelope: Envelope, has_tool_runs: bool) -> bool:
    """Whether a span with no model call under it is a turn of a conversation, and not just any function."""
    is_chat = envelope.given.certain and envelope.returned.certain
    return bool(envelope.given.items) and (envelope.is_agent or has_tool_runs or is_chat)


def _tells_more(envelope: Envelope, calls: list[ModelCall]) -> bool:
    """Whether the messages are all on the agent's span, and none on its model calls."""
    whole = envelope.complete and envelope.given.certain and has_content(envelope.returned.items)
    return whole and bool(envelope.given.items) and not any(has_content(c.inputs) or c.produces for c in calls)


def _inferred_call(envelope: Envelope, node: Node, place: _Place, rewordings: Rewordings) -> ModelCall:
    outputs = envelope.returned.items
    # The last text is left to the envelope, which gives it after the tool runs.
    outputs = outputs[:-1] if outputs and outputs[-1].kind is TEXT else outputs
    inputs = _reworded(envelope.given.items, rewordings)
    call = ModelCall(**_common(node, place), inputs=inputs, outputs=outputs, inferred=True)
    call.at -= 1
    call.unknown = _unknown(envelope.given.items, outputs)
    return call


def _may_repeat(outer: SpanActivity, inner: SpanActivity) -> bool:
    if isinstance(outer, ToolRun) and isinstance(inner, ToolRun):
        return outer.tool is None or inner.tool is None or outer.tool.endswith(inner.tool)
    return isinstance(outer, ModelCall) and isinstance(inner, ModelCall)


def _without_nested(
    activities: list[SpanActivity], nested: dict[SpanActivity, list[SpanActivity]]
) -> list[SpanActivity]:
    """A span around the same call merges with it. A model span around several different calls only groups them."""
    became: dict[SpanActivity, list[SpanActivity]] = {}
    for outer in reversed(activities) if nested else ():
        if outer in nested:
            inner = [one for child in nested[outer] for one in became.pop(child, [child])]
            became[outer] = _fold(outer, inner)
    absorbed = {child for children in nested.values() for child in children}
    return [one for activity in activities if activity not in absorbed for one in became.get(activity, [activity])]


def _fold(outer: SpanActivity, inner: list[SpanActivity]) -> list[SpanActivity]:
    last = inner[-1]
    if isinstance(outer, ModelCall) and isinstance(last, ModelCall):
        answered = [call for call in inner if isinstance(call, ModelCall) and call.produces]
        if len(answered) > 1 or (len(inner) > 1 and not outer.outputs and not all(a.failed for a in inner[:-1])):
            return inner
        if answered and not is_same_call(outer, answered[0]):
            # Under other instructions, the inner call is a check that a hook of the outer one made.
            return [outer, *inner] if outer.produces and outer.persona != answered[0].persona else inner
    return [merged(outer, last)]
