"""Hold each reply against the results before it."""

from collections.abc import Iterator

from misstep.grading.facts.calls import Call, calls_of
from misstep.grading.facts.conversation import Conversation, analysis
from misstep.grading.facts.language import pack_at
from misstep.grading.facts.misreadings.labelled import labelled
from misstep.grading.facts.misreadings.lists import miscounts, open_pages, pages_taken_for_all
from misstep.grading.facts.misreadings.records import mixed_records
from misstep.grading.facts.misreadings.reply import Misreading, ReplyOnResults
from misstep.grading.facts.misreadings.unlabelled import swapped_digits, unlabelled
from misstep.grading.facts.replies.grounding import groundings
from misstep.grading.facts.requests import Exchange, exchanges
from misstep.grading.facts.turns import together
from misstep.model.grade import Provenance
from misstep.model.trajectory import Status


@analysis
def misreadings(run: Conversation) -> dict[int, list[Misreading]]:
    """By position, for each reply that reports on a result that can be held against it."""
    found = {}
    for exchange in exchanges(run):
        latest = exchange.calls or _followed_up(exchange)
        for reply in exchange.turn.replies if latest else ():
            calls = [it for it in latest if it.position < reply.position and not together(it.step, reply)]
            answered = any(call.status in (Status.OK, Status.EMPTY) for call in calls)
            if reply.position > 0 and reply.text and answered and (pack := pack_at(run, reply)):
                reading = ReplyOnResults(run, exchange, reply, pack, calls)
                faults = [*pages_taken_for_all(reading), *miscounts(reading), *_other_values(reading)]
                if faults or reading.fields or open_pages(reading):
                    found[reply.position] = faults
    return found


def _followed_up(exchange: Exchange) -> list[Call]:
    """A further question may be answered from what the last turn looked up."""
    calls = calls_of(exchange.run, [step for turn in exchange.earlier[-1:] for step in turn.calls])
    return [] if not calls or any(call.writes for call in calls) or exchange.requests else calls


def _other_values(reading: ReplyOnResults) -> Iterator[Misreading]:
    found = [*labelled(reading), *unlabelled(reading), *mixed_records(reading)] if reading.fields else []
    found += swapped_digits(reading)
    if not found or reading.known.blind_spot(Provenance):
        return
    stated = groundings(reading.run).get(reading.reply.position)
    seen = {it.text for it in stated.unsupported if it.is_contradicted} if stated else set()
    for it in found:
        if it.said.text not in seen:
            seen.add(it.said.text or "")
            yield it
