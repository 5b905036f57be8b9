"""Lines a request's history up with the dialogue. Only its end is compared, so trimming and summaries do no harm."""

from collections.abc import Callable
from itertools import islice

from misstep.assemble import marks
from misstep.assemble.dialogue import Dialogue, DialogueEntry, EntryKind, Recorder
from misstep.dialects.events import CALL, CONTEXT, RESULT, TEXT, USER, Item

_MAX_OPEN_IDS = 32
_MAX_SKIPPED = 500
"""A request that leaves out more entries than this after a match does not continue from it."""


def find_anchor(
    dialogue: Dialogue, inputs: list[Item], tail: int, turn: list[DialogueEntry]
) -> tuple[int, DialogueEntry | None]:
    """The last of the agent's texts and calls in a request that the dialogue has; else the turn's user message."""
    reach = len(dialogue.entries) - _MAX_SKIPPED
    for at in range(tail - 1, -1, -1) if dialogue.entries else ():
        item = inputs[at]
        if (item.kind is TEXT or item.kind is CALL) and (entry := dialogue.find(item)) and entry.index >= reach:
            return at, entry
    said = {marks.text_mark(entry.item.text): entry for entry in turn if entry.item.text}
    for at in range(tail - 1, -1, -1) if said else ():
        if inputs[at].kind is USER and (entry := said.get(marks.text_mark(inputs[at].text))):
            return at, entry
    return -1, None


def walk(
    dialogue: Dialogue,
    recorder: Recorder,
    items: list[Item],
    anchor: DialogueEntry,
    entry: Callable[[Item, EntryKind], DialogueEntry],
    main: bool,
) -> tuple[list[str], int]:
    """Enter what a request retells after its anchor: it is reworded, or its own span is blank or was lost.

    Returns the texts that fit nowhere, and the index of the first entry that the request does not reach.
    """
    ahead = dialogue.entries[anchor.index + 1 :]
    ahead = [one for one in ahead if one.standing is not EntryKind.HISTORY]
    filling: DialogueEntry | None = None
    context = []
    for item in items:
        if item.kind is RESULT:
            filling = None
            recorder.enter(entry(item, EntryKind.STEP))
        elif item.kind is USER:
            filling = None
            users = [at for at, one in enumerate(ahead) if one.item.kind is USER]
            if users:
                at = next((at for at in users if ahead[at].item.text == item.text), users[0])
                if ahead[at].item.text is None:
                    ahead[at].item = item
                ahead = ahead[at + 1 :]
            elif item.text is not None:
                ahead = []
                recorder.enter(entry(item, EntryKind.STEP if main else EntryKind.HIDDEN))
        elif item.kind is not CONTEXT and (item.text or item.tool):
            turn = ahead[: next((at for at, one in enumerate(ahead) if one.item.kind is USER), len(ahead))]
            slot = None if filling else next((one for one in turn if _is_slot_for(one, item, main)), None)
            if slot:
                ahead = ahead[ahead.index(slot) + 1 :]
                filling = slot if slot.blank and not slot.fills else None
            shown = EntryKind.STEP if main or item.kind is CALL else EntryKind.HIDDEN
            if filling:
                fill = DialogueEntry(item, shown, filling.origin, filling.moment, filling.time_ns)
                recorder.enter(fill, filling)
            elif slot:
                recorder.resume(slot)
            elif len(turn) == len(ahead):
                recorder.enter(entry(item, shown))
                ahead = []
            elif item.text:
                context.append(item.text)
    return context, ahead[0].index if ahead else len(dialogue.entries)


def _is_slot_for(entry: DialogueEntry, item: Item, main: bool) -> bool:
    if main and entry.standing is EntryKind.HIDDEN:
        return False
    if entry.blank:
        return True
    if item.kind is CALL:
        return entry.item.kind is CALL and entry.item.tool == item.tool and entry.result is None
    # The application may keep a reply in other words, or keep as text what the model gave as a call.
    return entry.item.kind is TEXT or (entry.item.kind is CALL and entry.result is None)


def pair_earlier_results(dialogue: Dialogue, inputs: list[Item], before: int) -> None:
    """Give calls that still wait the results that a request holds before its anchor."""
    waiting = dialogue.unanswered
    for call_id in list(islice(reversed(waiting), _MAX_OPEN_IDS)):
        if not any(map(_waits, waiting[call_id])):
            del waiting[call_id]
    latest = dialogue.batches[-1] if dialogue.batches else []
    if not waiting or (len(waiting) == len(latest) == 1 and latest[0].result is None):
        return
    results: dict[str, Item] = {}
    seen: set[str] = set()
    for at in range(len(inputs) - 1, -1, -1):
        item = inputs[at]
        if not item.call_id or item.call_id not in waiting or item.call_id in seen:
            continue
        if item.kind is RESULT and at < before:
            results[item.call_id] = item
        elif item.kind is CALL:
            seen.add(item.call_id)
            call = dialogue.find(item)
            if at < before and call and _waits(call) and item.call_id in results:
                call.result = results[item.call_id]


def _waits(call: DialogueEntry) -> bool:
    """A result with no text may be the stand-in for a tool that still runs."""
    return call.result is None or (call.result.text is None and not call.result.failed)
