"""Goes through a thread's model calls in order, and enters what each one adds to the conversation."""

from collections import defaultdict
from dataclasses import replace

from misstep.assemble import doubts, marks, speaking
from misstep.assemble.activity import Envelope, ModelCall, ToolRun
from misstep.assemble.dialogue import Dialogue, DialogueEntry, EntryKind, Pairing, Recorder
from misstep.assemble.doubts import Doubt
from misstep.assemble.retelling import find_anchor, pair_earlier_results, walk
from misstep.assemble.speakers import UNBOUNDED, OrderedActivities, Speaker
from misstep.assemble.turns import Turns
from misstep.dialects.events import CALL, CONTEXT, RESULT, TEXT, USER, Item
from misstep.model.trajectory import GapKind


class Replay:
    def __init__(self, script: OrderedActivities, anonymous: bool) -> None:
        self.dialogue = Dialogue()
        self.context: dict[ModelCall, list[str]] = defaultdict(list)
        """What the application put before each call, beside the conversation."""
        self.doubts: list[Doubt] = []
        self._script, self._anonymous = script, anonymous
        self._turns = Turns(script, self.dialogue)
        self._failure: list[Doubt] = []
        """Counts once the turn is over with no successful retry."""
        self._told: set[str] = set()
        self._unknown: set[str] = set()
        self._last_batch: dict[bool, int | None] = {False: None, True: None}
        self._run()

    def _run(self) -> None:
        script, turns = self._script, self._turns
        closing = {activity.envelope: moment for moment, activity in enumerate(script.activities)}
        starts: dict[str, int] = {}
        for moment, activity in enumerate(script.activities):
            scope = script.scopes[activity.trace_id]
            starts.setdefault(scope, moment)
            if isinstance(activity, ToolRun) and not activity.within:
                turns.answered = script.pseudo.is_answer(activity.tool)
            elif isinstance(activity, ModelCall):
                # The user spoke before anything in the trace, even a tool that ran ahead of the first model call.
                opening = scope != UNBOUNDED and scope not in turns.opened
                self._take(activity, moment, starts[scope] if opening else moment)
            if activity.envelope and closing[activity.envelope] == moment:
                later = script.activities[moment + 1 : moment + 2]
                # What follows within its time is its own too, under a span that has not arrived.
                if not any(
                    one.trace_id == activity.trace_id and one.start_ns < activity.envelope.end_ns for one in later
                ):
                    self._close(activity.envelope, moment)
        self.doubts += self._failure

    def _take(self, call: ModelCall, moment: int, asked_at: int) -> None:
        speaker = self._script.speakers[call]
        if speaker is Speaker.ASIDE:
            self._turns.overhear(call)
            return
        main = speaker is Speaker.MAIN
        if main:
            self._drop_unspoken(call)
        self._read_inputs(call, asked_at if main else moment, main)
        self._read_outputs(call, moment, main)
        for name in call.unknown:
            if name not in self._unknown:  # Later requests retell it.
                self._unknown.add(name)
                self.doubts.append(Doubt(GapKind.UNKNOWN_ITEM, doubts.about_unknown(name), moment))
        if main:
            self._turns.spoke(call)
            failed = call.failed and not marks.calls_in(call.outputs)
            self._failure = [doubts.about_failure(call, moment)] if failed else []

    def _drop_unspoken(self, call: ModelCall) -> None:
        """A caller may speak on before the model answers. Then the next request shows that it said nothing."""
        last, previous = next(reversed(self.dialogue.entries), None), self._turns.previous
        if last and last.blank and previous and last.origin is previous and previous.inputs and call.inputs:
            added = call.inputs[len(previous.inputs) :]
            if (
                added
                and all(item.kind is USER and item.text for item in added)
                and call.inputs[: -len(added)] == previous.inputs
            ):
                last.standing, last.blank, self._turns.answered = EntryKind.HIDDEN, False, True

    def _read_inputs(self, call: ModelCall, moment: int, main: bool) -> None:
        inputs, dialogue, context = call.inputs or [], self.dialogue, self.context[call]
        context += [item.text for item in inputs if item.kind is CONTEXT and item.text]
        tail = marks.last_from_agent(inputs) + 1
        at, anchor = find_anchor(dialogue, inputs, tail, self._turns.current if main else [])

        def entry(item: Item, standing: EntryKind) -> DialogueEntry:
            return DialogueEntry(item, standing, call, moment, call.start_ns)

        recorder = Recorder(dialogue, Pairing(dialogue, anchor.batch if anchor else self._last_batch[main]))
        prompted = [item for item in inputs[tail:] if item.kind is USER]
        reached = None
        if anchor:
            pair_earlier_results(dialogue, inputs, at)
            strays, reached = walk(dialogue, recorder, inputs[at + 1 : tail], anchor, entry, main)
            context += strays
        elif main:
            self._read_unknown_past(call, inputs[:tail], bool(prompted), recorder, moment)
        for item in inputs[tail:]:
            if item.kind is RESULT:
                recorder.enter(entry(item, EntryKind.STEP))
        context += [item.text for item in (*recorder.orphans, *(() if main else prompted)) if item.text]
        if main:
            if new := self._turns.new_messages(call, prompted, reached):
                self._hear(call, new, anchor, moment)
            self.doubts += doubts.about_request(call, moment, tied_in=anchor is not None and at == tail - 1)

    def _read_unknown_past(
        self, call: ModelCall, past: list[Item], asked: bool, recorder: Recorder, moment: int
    ) -> None:
        """Messages that tie in with nothing recorded are history, except for the turn that this trace is in."""
        turns, scope = self._turns, self._script.scopes[call.trace_id]
        first = turns.previous is None
        turn_start = len(past)
        # With neither an id nor a parent, the turn's start may well be counted in another trajectory.
        if not asked and scope not in turns.opened and not (self._anonymous and scope == UNBOUNDED):
            turn_start = max((at for at, item in enumerate(past) if item.kind is USER), default=turn_start)
        fresh = []
        for item in past[:turn_start]:
            mark = marks.item_mark(item)
            if item.kind is not CONTEXT and (first or (mark and mark not in self._told and mark not in turns.heard)):
                fresh.append(mark)
                recorder.enter(DialogueEntry(item, EntryKind.HISTORY, call, moment, call.start_ns))
        self._told.update(fresh)
        for item in past[turn_start:]:
            if item.kind is not CONTEXT:
                recorder.enter(entry := DialogueEntry(item, EntryKind.STEP, call, moment, call.start_ns))
            if item.kind is USER:
                turns.begin()
                turns.add(entry)
        if first:
            self.doubts += doubts.about_first_request(call, moment)

    def _hear(self, call: ModelCall, new: list[Item], anchor: DialogueEntry | None, moment: int) -> None:
        turns = self._turns
        if new[0].interrupts or turns.opens(call, anchor):
            heard = turns.own_words(call, new)
            turns.begin()
            self.doubts += self._failure
            latest = self.dialogue.batches[-1] if self.dialogue.batches else []
            if new[0].interrupts and any(entry.result and entry.result.text is None for entry in latest):
                self.doubts.append(Doubt(GapKind.MISSING_ROOT, "The user spoke while a call ran.", moment, whole=False))
            if new[-1].text is None and heard[-1].text is not None and not call.failed:
                self.doubts.append(Doubt(GapKind.MISSING_HISTORY, "A model call's input was not recorded.", moment))
        else:
            heard = [replace(item, kind=CONTEXT) for item in new]
        for item in heard:
            if item.kind is USER:
                entry = DialogueEntry(item, EntryKind.STEP, call, moment, call.start_ns)
            else:
                entry = DialogueEntry(replace(item, kind=USER), EntryKind.HIDDEN, call, moment, call.start_ns)
                self.context[call] += filter(None, [item.text])
            turns.add(self.dialogue.add(entry))

    def _read_outputs(self, call: ModelCall, moment: int, main: bool) -> None:
        following = self._script.activities[moment + 1 : moment + 2]
        # A span may stay open while the tools that it asked for run.
        ended = min([call.end_ns, *(one.start_ns for one in following if one.start_ns >= call.start_ns)])
        spoken = EntryKind.STEP if main else EntryKind.HIDDEN
        outputs, is_answer = call.outputs, self._script.pseudo.is_answer
        if outputs is None or (outputs and not any(item.text or item.kind is CALL for item in outputs)):
            if not call.failed:
                self.dialogue.add(DialogueEntry(Item(TEXT, cut=call.cut), spoken, call, moment, ended, blank=True))
            if main:
                self._turns.answered = not call.failed and not call.asks_for_tools
            return
        recorder = Recorder(self.dialogue)
        for item in outputs:
            if item.kind is CALL:
                recorder.enter(
                    entry := DialogueEntry(
                        item, spoken if is_answer(item.tool) else EntryKind.STEP, call, moment, ended
                    )
                )
                self._last_batch[main] = entry.batch
            elif item.kind is TEXT or item.kind is RESULT:
                broke_off = call.failed and item is outputs[-1]
                recorder.enter(
                    DialogueEntry(replace(item, cut=True) if broke_off else item, spoken, call, moment, ended)
                )
        if main:
            calls = marks.calls_in(outputs)
            # A provider that runs tools itself gives calls, results and the reply in one response.
            waits = len(calls) > sum(item.kind is RESULT for item in outputs)
            replied = bool(outputs) and outputs[-1].kind is TEXT and not waits and not call.inferred
            self._turns.answered = replied or any(is_answer(item.tool) for item in calls)

    def _close(self, envelope: Envelope, moment: int) -> None:
        """Take the reply from the span around the turn, if no model call holds it."""
        turns, call = self._turns, self._turns.previous
        reply = next(reversed(envelope.returned.items), None)
        if not reply or reply.kind is not TEXT or not reply.text or not call or call.envelope is not envelope:
            return
        last = next(reversed(self.dialogue.entries), None)
        fewest_spaces = 1 if reply.text.endswith((".", "!", "?")) else 3
        is_a_sentence = reply.text.count(" ") >= fewest_spaces and reply.text[0].isalpha()  # No status, such as "done"
        if turns.answered:
            if last and last.blank and last.origin is call:
                last.item, last.blank = reply, False
            elif last and last.origin is call and speaking.replaces(envelope, reply, last.item, call.end_ns):
                last.standing = EntryKind.HIDDEN
                # A guardrail's notice tells the user nothing of the agent's work, so checks must not read it.
                self._add_reply(
                    replace(reply, opaque=True) if speaking.is_notice(reply.text) else reply, call, envelope, moment
                )
        elif (envelope.returned.certain or envelope.is_agent or call.inferred or is_a_sentence) and not call.failed:
            known = self.dialogue.find(reply)
            for entry in self.dialogue.entries[turns.current[0].index :] if turns.current and not known else ():
                if entry.item.kind is TEXT and entry.item.text:  # A streamed run may give all its texts as one.
                    reply = replace(reply, text=(reply.text or "").removeprefix(entry.item.text).lstrip() or reply.text)
            if known is None or call.inferred or (turns.current and known.index < turns.current[0].index):
                self._add_reply(reply, call, envelope, moment)
                turns.answered = True

    def _add_reply(self, reply: Item, call: ModelCall, envelope: Envelope, moment: int) -> None:
        origin = replace(call, span_id=envelope.span_id)
        Recorder(self.dialogue).enter(
            DialogueEntry(reply, EntryKind.STEP, origin, moment, envelope.end_ns, closes=True)
        )
