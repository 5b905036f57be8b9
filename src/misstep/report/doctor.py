"""What each service's traces lack, and the setting that mends it."""

from collections.abc import Collection, Iterator

from pydantic import BaseModel
from rich.text import Text

from misstep.assemble.advice import advise
from misstep.model.trajectory import GapKind
from misstep.report.safe_text import one_line
from misstep.report.wording import counted
from misstep.store.operation import Store
from misstep.store.querying.queries import select

# In the order of their harm. A provider's failure is left out: no setting of the instrumentation mends it.
_LACKS = {
    GapKind.UNREADABLE: "assembly broke",
    GapKind.NO_CONTENT: "message content is missing",
    GapKind.FRAGMENT: "the run is in fragments, spread over traces that nothing ties together",
    GapKind.NO_TOOL_RESULT: "tool results are missing",
    GapKind.DROPPED_ATTRIBUTES: "attributes were dropped at a count limit",
    GapKind.CUT_CONTENT: "content was cut at a length limit",
    GapKind.UNKNOWN_ITEM: "an item is of a kind that misstep does not know",
    GapKind.NO_CONVERSATION_ID: "there is no conversation id",
    GapKind.MISSING_HISTORY: "earlier turns are missing",
    GapKind.MISSING_ROOT: "a turn is unfinished, or a parent span never arrived",
}
_MEND_THEMSELVES = (GapKind.MISSING_ROOT, GapKind.NO_TOOL_RESULT, GapKind.MISSING_HISTORY)
"""Usual while a conversation is still under way, so no cause for a hint from the server."""

_NO_AGENT = (
    "None of its spans is a model or tool call in a convention that misstep knows. If this service is an agent, "
    "add its framework's instrumentation (docs/stacks.md), or name your attributes under `spans:` (docs/traces.md)."
)
_NOT_IN_FILE = "The imported file does not hold it. Log every message, call and result in full, and import it again."


class Lack(BaseModel):
    kind: GapKind
    problem: str
    conversations: int
    example: str
    mend: str


class ServiceHealth(BaseModel):
    service: str | None
    spans: int
    conversations: int
    transcripts: int
    """Those of the conversations that were imported as such, and not rebuilt from spans."""
    stacks: list[str]
    lacks: list[Lack]


def diagnose(store: Store) -> list[ServiceHealth]:
    services = store.run(
        select,
        f"""
        SELECT coalesce(s.service, t.service) AS service, coalesce(spans, 0) AS spans,
               coalesce(conversations, 0) AS conversations, coalesce(transcripts, 0) AS transcripts,
               coalesce(stacks, []) AS stacks
        FROM (SELECT service, count(*) AS spans FROM spans GROUP BY 1) s
        FULL JOIN (
            SELECT service, count(*) AS conversations, count(*) FILTER ({_IS_TRANSCRIPT}) AS transcripts,
                   list_sort(list_distinct(flatten(list(DISTINCT stacks)))) AS stacks
            FROM trajectories GROUP BY 1
        ) t ON s.service IS NOT DISTINCT FROM t.service
        ORDER BY conversations DESC, spans DESC, service
        """,
    )
    lacks = _lacks(store, None)
    return [
        ServiceHealth(**row, lacks=[lack for service, lack in lacks if service == row["service"]]) for row in services
    ]


def first_hint(store: Store, trajectory_ids: Collection[str]) -> str | None:
    for service, lack in _lacks(store, trajectory_ids):
        if lack.kind not in _MEND_THEMSELVES:
            return f"In traces from {service or 'a service with no name'}, {lack.problem}. {lack.mend}"
    return None


def diagnosis_lines(services: Collection[ServiceHealth]) -> Iterator[Text]:
    if not services:
        yield Text(
            "No spans yet. Run `misstep serve`, and start your agent with "
            "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4318. Or `misstep import` its logs."
        )
    for number, health in enumerate(services):
        if number:
            yield Text()
        name = one_line(health.service or "(no service name)")
        amounts = {"span": health.spans, "transcript": health.transcripts}
        received = ", ".join(counted(amount, noun) for noun, amount in amounts.items() if amount) or "no spans"
        yield Text.assemble((name, "bold"), f": {received}, {counted(health.conversations, 'conversation')}")
        if not health.conversations:
            yield Text(f"  {_NO_AGENT}", "dim")
            continue
        formats = [*health.stacks, *["imported transcripts"] * bool(health.transcripts)]
        yield Text(f"  read as: {one_line(', '.join(formats)) or 'unknown'}")
        if not health.lacks:
            yield Text("  nothing is missing", "green")
        for lack in health.lacks:
            share = f"in {lack.conversations:,} of {health.conversations:,}, such as {lack.example}"
            yield Text.assemble("  ", (lack.problem, "yellow"), f" ({share})")
            yield Text(f"    mend: {one_line(lack.mend)}")


_IS_TRANSCRIPT = "(trajectory_id NOT IN (SELECT trajectory_id FROM store.traces WHERE trajectory_id IS NOT NULL))"


def _lacks(store: Store, among: Collection[str] | None) -> list[tuple[str | None, Lack]]:
    rows = store.run(
        select,
        f"""
        SELECT service, kind, stacks, {_IS_TRANSCRIPT} AS imported,
               count(DISTINCT trajectory_id) AS conversations, min(trajectory_id) AS example
        FROM gaps JOIN trajectories USING (trajectory_id)
        WHERE {"true" if among is None else "trajectory_id IN (SELECT unnest($among))"}
        GROUP BY ALL ORDER BY conversations DESC, example
        """,
        None if among is None else {"among": list(among)},
    )
    return [
        (
            row["service"],
            Lack(
                kind=kind,
                problem=problem,
                conversations=row["conversations"],
                example=row["example"],
                mend=_NOT_IN_FILE
                if row["imported"] and kind is not GapKind.UNKNOWN_ITEM
                else advise(row["stacks"], kind),
            ),
        )
        for kind, problem in _LACKS.items()
        for row in rows
        if row["kind"] == kind
    ]
