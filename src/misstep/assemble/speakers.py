"""Which model calls speak with the user, and which are a sub-agent's, a router's or a discarded attempt."""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

from misstep.assemble import marks
from misstep.assemble.activity import ModelCall, SpanActivity, ToolRun
from misstep.assemble.pseudo_tools import PseudoTools
from misstep.dialects.events import RESULT, TEXT, Item
from misstep.dialects.payloads.definitions import read_definitions
from misstep.model.assembly_spec import AssemblySpec

UNBOUNDED = ""
"""The one scope of all traces whose borders say nothing about turns."""
_MIN_QUOTE_CHARS = 20
_MAX_SIDE_TRACES = 4
MACHINE_PAUSE_NS = 2 * 10**9
"""No person reads a reply and answers within this time."""
_MAX_LOOK_BACK = 200


class Speaker(Enum):
    MAIN = auto()
    DELEGATE = auto()
    """Works for a tool call: its own calls are steps, but its prompt and its answer are not."""
    ASIDE = auto()
    """A router, guardrail, summarizer or superseded attempt: only its tokens count."""


@dataclass(slots=True)
class OrderedActivities:
    """A thread's activities in order, with what is known of each one's part in it."""

    activities: list[SpanActivity]
    scopes: dict[str, str]
    """By trace id. A scope is the trace of one turn, with the traces that copy it."""
    pseudo: PseudoTools
    speakers: dict[ModelCall, Speaker]


def find_speakers(activities: list[SpanActivity], scopes: dict[str, str], spec: AssemblySpec) -> OrderedActivities:
    script = OrderedActivities(activities, scopes, _find_pseudo_tools(activities, spec), {})
    by_scope: dict[str, list[SpanActivity]] = defaultdict(list)
    for activity in activities:
        by_scope[scopes[activity.trace_id]].append(activity)
    for own in by_scope.values():
        _mark_delegates(own, script)
        _mark_superseded(own, script)
    turns = [turn for scope, own in by_scope.items() for turn in _turns(scope, own, script)]
    every_call = [call for calls in turns for call in calls]
    retold = {call.follows for call in every_call if call.follows}
    ran = {activity.tool for activity in activities if isinstance(activity, ToolRun)}
    evident = {call for call in every_call if _is_evidently_main(call, retold, ran, script.pseudo)}
    for calls in turns:
        if len({call.envelope for call in calls}) == 1:
            evident.update(filter(_is_returned, calls))
        for call, following in pairwise(calls):  # A request that lost its start cannot show whose calls it answers.
            if following.first_inputs_lost and not following.follows and marks.calls_in(call.outputs):
                evident.add(call)
    personas = {call.persona for call in evident if call.persona}
    for calls in turns:
        main = _main_calls(calls, evident, personas, script) if len(calls) > 1 else set(calls)
        script.speakers |= {call: Speaker.MAIN if call in main else Speaker.ASIDE for call in calls}
    _mark_side_traces(sorted(turns, key=lambda calls: calls[0].at), script, retold)
    return script


def _turns(scope: str, activities: list[SpanActivity], script: OrderedActivities) -> list[list[ModelCall]]:
    """A scope's calls that have no speaker yet. Where traces do not mark turns, the pauses do."""
    turns: list[list[ModelCall]] = [[]]
    ended = activities[0].end_ns
    for activity in activities:
        if scope == UNBOUNDED and activity.start_ns - ended > MACHINE_PAUSE_NS:
            turns.append([])
        ended = max(ended, activity.end_ns)
        if isinstance(activity, ModelCall) and activity not in script.speakers:
            turns[-1].append(activity)
    return [calls for calls in turns if calls]


def _find_pseudo_tools(activities: list[SpanActivity], spec: AssemblySpec) -> PseudoTools:
    inferred = (activity for activity in activities if isinstance(activity, ModelCall) and activity.inferred)
    authors = {item.author for call in inferred for item in call.outputs or ()}
    pseudo = PseudoTools(spec, authors | {activity.agent for activity in activities})
    following: ModelCall | None = None
    for activity in reversed(activities):
        near = following if following and following.trace_id == activity.trace_id else None
        if isinstance(activity, ToolRun):
            if activity.hands_off:
                pseudo.declare_handoff(activity.tool)
            pseudo.note(Item(TEXT, tool=activity.tool, args=activity.args), bool(near and near.agent != activity.agent))
        elif isinstance(activity, ModelCall):
            for call in marks.calls_in(activity.outputs):
                pseudo.note(call, bool(following and following.follows and is_another(activity, following)))
            for call in marks.calls_in((activity.inputs or [])[-2:]):
                pseudo.note(call)
            following = activity
    ran = {activity.tool for activity in activities if isinstance(activity, ToolRun)}
    for envelope in {activity.envelope for activity in activities}:
        for item in envelope.returned.items if envelope else ():
            if item.kind is RESULT and item.tool not in ran:
                pseudo.note_receipt(item)
    return pseudo


def is_another(call: ModelCall, other: ModelCall) -> bool:
    return call.agent != other.agent or call.persona != other.persona


def _mark_delegates(activities: list[SpanActivity], script: OrderedActivities) -> None:
    calls = [activity for activity in activities if isinstance(activity, ModelCall)]
    delegated = [call for call in calls if _is_under_real_tool(call, script.pseudo)]
    if len(delegated) < len(calls):  # Else the whole agent is served as a tool, and its caller is its user.
        script.speakers |= dict.fromkeys(delegated, Speaker.DELEGATE)
    script.speakers |= {call: Speaker.ASIDE for call in calls if call.guarded}
    # With no tool span, a sub-agent shows as other calls between a request for a tool and the use of its result.
    asking: dict[str | None, int] = {}
    for index, call in enumerate(calls):
        # Some instrumentors leave the calls out of a history, and keep only their results.
        taken_up = (call.follows, *(item.call_id for item in (call.inputs or [])[-1:] if item.kind is RESULT))
        start = max((asking[sign] for sign in taken_up if sign in asking), default=None)
        if start is not None and index - start <= _MAX_LOOK_BACK and not is_another(calls[start], call):
            for between in calls[start + 1 : index]:
                if is_another(call, between) and (between.follows is None or between.follows != call.follows):
                    script.speakers.setdefault(between, Speaker.DELEGATE)
            for sign in taken_up:
                asking.pop(sign, None)
        if asked := marks.calls_in(call.outputs):
            asking |= dict.fromkeys(filter(None, (call.produces, *(item.call_id for item in asked))), index)


def _is_under_real_tool(activity: SpanActivity, pseudo: PseudoTools) -> bool:
    run = activity.within
    while run and pseudo.is_handoff(run.tool):
        run = run.within
    return run is not None


def _mark_superseded(activities: list[SpanActivity], script: OrderedActivities) -> None:
    """A call that is made again at once with the same input was an attempt, whatever it gave."""
    opening = True
    for call, again in pairwise(activities):
        if not isinstance(call, ModelCall) or not isinstance(again, ModelCall):
            continue
        if call.inputs and call.inputs == again.inputs and call.agent == again.agent and marks.last_said(call.inputs):
            # Bare new messages may well repeat: a user can say "yes" twice.
            if call.failed or not call.outputs or call.follows or (opening and call.trace_id == again.trace_id):
                script.speakers[call] = Speaker.ASIDE
        else:
            opening = False


def _mark_side_traces(turns: list[list[ModelCall]], script: OrderedActivities, retold: set[str]) -> None:
    """A guardrail or title writer in a trace of its own: one plain call about the turn just before or after."""
    spoken = [[call for call in calls if script.speakers[call] is Speaker.MAIN] for calls in turns]

    def is_plain(calls: list[ModelCall]) -> bool:
        call = calls[0]
        acts = any(not script.pseudo.is_answer(item.tool) for item in marks.calls_in(call.outputs))
        has_tools = bool(call.offered) and not marks.calls_in(call.outputs)
        return len(calls) == 1 and call.produces not in retold and not acts and not has_tools

    speaking_agents = {(call.agent, call.persona) for calls in spoken if not is_plain(calls) for call in calls}
    before: list[ModelCall] = []
    for at, calls in enumerate(spoken):
        call = calls[0]
        if is_plain(calls) and (call.agent, call.persona) not in speaking_agents:
            after = [other[0] for other in spoken[at + 1 : at + 1 + _MAX_SIDE_TRACES]]
            if any(_screens(call, other) for other in after) or (before and _reviews(call, before)):
                script.speakers[call] = Speaker.ASIDE
                continue
        before = calls


def _screens(call: ModelCall, main: ModelCall) -> bool:
    said = marks.last_said(main.inputs or [])
    at_once = main.start_ns - call.end_ns <= MACHINE_PAUSE_NS
    return at_once and bool(said) and is_another(call, main) and said in marks.last_said(call.inputs or [])


def _reviews(call: ModelCall, turn: list[ModelCall]) -> bool:
    prompt, reply, said = (
        marks.last_said(call.inputs or []),
        turn[-1].produces or "",
        marks.last_said(turn[0].inputs or []),
    )
    if any(not is_another(call, main) for main in turn):
        return False
    at_once = call.start_ns - turn[-1].end_ns <= MACHINE_PAUSE_NS
    beside = call.start_ns < turn[-1].end_ns or len(said) >= _MIN_QUOTE_CHARS
    return (len(reply) >= _MIN_QUOTE_CHARS and reply in prompt) or (
        at_once and beside and bool(said) and said in prompt
    )


def _is_evidently_main(call: ModelCall, retold: set[str], ran: set[str | None], pseudo: PseudoTools) -> bool:
    if not marks.last_said(call.inputs or []) or call.produces in retold or marks.ends_on_result(call.inputs):
        return True
    if not call.produces:
        return bool(call.offered)
    if asked := marks.calls_in(call.outputs):  # A call that nothing runs is how some routers get structured output.
        chose = len(read_definitions(call.offered or []) or ()) > 1
        return chose or any(one.tool in ran or pseudo.is_handoff(one.tool) for one in asked)
    return bool(call.offered)


def _is_returned(call: ModelCall) -> bool:
    return call.envelope is not None and marks.last_word(call.envelope.returned.items) == call.produces


def _main_calls(
    calls: list[ModelCall], evident: set[ModelCall], personas: set[str], script: OrderedActivities
) -> set[ModelCall]:
    main = {call for call in calls if call in evident or call.persona in personas}
    if not main:
        main.add(_likeliest_speaker(calls))
    own_personas = {call.persona for call in main if call.persona or script.scopes[call.trace_id] == UNBOUNDED}
    produced: dict[str | None, ModelCall] = {}
    for call in calls:
        earlier = produced.get(call.follows) if call.follows else None
        if call.persona in own_personas or (earlier and not is_another(earlier, call)):
            main.add(call)
        if call in main:
            produced[call.produces] = call
    last = max(index for index, call in enumerate(calls) if call in main)
    acts = any(not script.pseudo.is_answer(item.tool) for item in marks.calls_in(calls[last].outputs))
    if acts and last + 1 < len(calls):  # Someone else words the reply.
        main.add(_likeliest_speaker(calls[last + 1 :]))
    return main


def _likeliest_speaker(calls: list[ModelCall]) -> ModelCall:
    """The last call with history, else the last that is not a review of what an earlier one wrote."""
    for call in reversed(calls):
        if call.follows and call.inputs and marks.last_from_agent(call.inputs) < len(call.inputs) - 1:
            return call
    for earlier, call in reversed(list(pairwise(calls))):
        draft = earlier.produces or ""
        if len(draft) < _MIN_QUOTE_CHARS or not any(draft in (item.text or "") for item in call.inputs or ()):
            return call
    return calls[0]
