"""Which conversation each replay and stored gold case was made from. They hold its words under another id.

A case that is made from a conversation has its trajectory id. A link says the same where the case was renamed, and
says whose conversation that was once it is gone. Links are rows of the settings, and last as long as what they lead to.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import BaseModel

from misstep.dialects.hints import as_id, first_id, user_keys
from misstep.model import jsontext
from misstep.model.origin import Origin
from misstep.store import bulk, mask_marks
from misstep.store.conversations.raw_rows import digest
from misstep.store.operation import Cursor, reads, writes

_SETTING = "case_origin"
_TRAJECTORY_ID = re.compile(r"[0-9a-f]{16}")
_LINKS = f"""
    SELECT value, value ->> 'case_id' AS case_id, value ->> 'run_id' AS run_id,
           value ->> '$.origin.trajectory_id' AS origin, (value -> 'trace_ids')::VARCHAR[] AS trace_ids
    FROM (SELECT if(name = '{_SETTING}', value, NULL) AS value FROM store.settings) WHERE value IS NOT NULL
"""
_REPLAYS = """
    SELECT trajectory_id, metadata ->> 'suite_run' AS run_id, metadata ->> 'case_id' AS case_id, metadata
    FROM store.trajectories WHERE contains(metadata, '"suite_run"') AND (metadata ->> 'suite_run') IS NOT NULL
"""
# Of a row `made` with a run and a case: it comes from one of the conversations in `origins`.
_IS_MADE_FROM = f"""(made.case_id IN (FROM origins) OR EXISTS (
    FROM ({_LINKS}) link WHERE origin IN (FROM origins) AND link.case_id = made.case_id
    AND (link.run_id IS NULL OR link.run_id = made.run_id)))"""
# A suite's first Contract grader has the run's grading, and the others have names of their own.
# Cases that came from a file since are no run's.
_CASES = """
    SELECT c.rowid AS place, run_id, case_id FROM store.cases c LEFT JOIN store.gradings g ON g.name = c.grading
    LEFT JOIN store.suite_runs r
    ON g.cases_reference IS NULL AND (c.grading = r.grading OR starts_with(c.grading, 'suite:' || suite || ':'))
"""


class Link(BaseModel):
    case_id: str
    origin: Origin
    run_id: str | None = None
    """None holds for every run."""
    trace_ids: list[str] = []
    """Of every try. An agent may have sent a server the spans of one that the suite gave up."""


class _Row(NamedTuple):
    value: str


@reads
def of_cases(cursor: Cursor, case_ids: Collection[str]) -> dict[str, Origin]:
    """For those that are, or were, a trajectory's id. A replay's origin is that of what it replayed."""
    wanted = {key for key in case_ids if _TRAJECTORY_ID.fullmatch(key)}
    if not wanted:
        return {}
    with bulk.values(cursor, "wanted", wanted):
        query = f"SELECT value FROM ({_LINKS}) WHERE case_id IN (FROM wanted) AND (run_id IS NULL OR origin = case_id)"
        known = {link.case_id: link.origin for link in _links(cursor, query)}
    return known | _of_stored(cursor, wanted)


@writes
def add(cursor: Cursor, links: Sequence[Link]) -> None:
    bulk.insert(cursor, "settings", [_Row(link.model_dump_json()) for link in links], name=_SETTING)


def known(cursor: Cursor) -> Iterator[Origin]:
    """All that a link names. A replay with no link may still have the user in the context that it was played with."""
    yield from (link.origin for link in _links(cursor, f"SELECT value FROM ({_LINKS})"))
    rows = cursor.execute(
        f"""
        SELECT trajectory_id, case_id, metadata ->> 'context' FROM ({_REPLAYS})
        WHERE regexp_full_match(case_id, ?) AND case_id NOT IN (
            SELECT case_id FROM ({_LINKS}) UNION SELECT trajectory_id FROM store.trajectories)
        """,
        [_TRAJECTORY_ID.pattern],
    ).fetchall()
    marks = mask_marks.of_trajectories(cursor, [key for key, *_ in rows]) if rows else {}
    for key, case_id, written in rows:
        if isinstance(context := jsontext.parsed(written), dict):
            yield Origin(
                trajectory_id=case_id,
                service=first_id(context, ("service", "service.name")),
                environment=first_id(context, ("environment", "deployment.environment.name")),
                users=_users([], context),
                marks=marks[key],
            )


def replays_of(cursor: Cursor, origins: Collection[str]) -> tuple[list[str], list[str]]:
    """Their trajectories and their traces."""
    with bulk.values(cursor, "origins", origins):
        replays = cursor.execute(f"SELECT trajectory_id FROM ({_REPLAYS}) made WHERE {_IS_MADE_FROM}").fetchall()
        traces = cursor.execute(
            f"""
            SELECT unnest(trace_ids) FROM ({_LINKS}) WHERE origin IN (FROM origins)
            INTERSECT SELECT trace_id FROM (FROM store.arrivals UNION ALL BY NAME FROM store.pending)
            """
        ).fetchall()
    return [key for (key,) in replays], [key for (key,) in traces]


def remember(cursor: Cursor, trajectory_ids: Collection[str]) -> None:
    """Before these conversations go, link what was made from them and has no link yet."""
    with bulk.values(cursor, "leaving", trajectory_ids):
        rows = cursor.execute(
            f"""
            SELECT case_id FROM (
                SELECT case_id FROM ({_REPLAYS}) UNION SELECT case_id FROM store.suite_scores
                UNION SELECT case_id FROM store.cases)
            WHERE case_id IN (
                FROM leaving UNION SELECT old.trajectory_id FROM store.retired_ids old
                JOIN store.traces t USING (trace_id) WHERE t.trajectory_id IN (FROM leaving))
            EXCEPT SELECT case_id FROM ({_LINKS}) WHERE run_id IS NULL
            """
        ).fetchall()
    found = of_cases.function(cursor, [key for (key,) in rows])
    add.function(cursor, [Link(case_id=key, origin=origin) for key, origin in found.items()])


def erase(cursor: Cursor, origins: Collection[str]) -> None:
    """What was made from them and has no trajectory: the score of a crash, a gold case, and the links."""
    with bulk.values(cursor, "origins", origins):
        cursor.execute(f"DELETE FROM store.suite_scores made WHERE trajectory_id IS NULL AND {_IS_MADE_FROM}")
        cursor.execute(
            f"DELETE FROM store.cases WHERE rowid IN (SELECT place FROM ({_CASES}) made WHERE {_IS_MADE_FROM})"
        )
        _drop(cursor, "origin IN (FROM origins)")


def drop_unused(cursor: Cursor, before: datetime | None) -> None:
    """The links that lead to nothing. A run that may be under way keeps its own, since they come first."""
    _drop(
        cursor,
        f"""
        NOT EXISTS (
            FROM (
                SELECT run_id, case_id FROM ({_REPLAYS}) UNION SELECT run_id, case_id FROM store.suite_scores
                UNION SELECT run_id, case_id FROM ({_CASES})) made
            WHERE made.case_id = link.case_id AND (link.run_id IS NULL OR link.run_id = made.run_id))
        AND value NOT IN (
            SELECT value FROM (SELECT value, unnest(trace_ids) AS trace_id FROM ({_LINKS}))
            SEMI JOIN store.traces USING (trace_id))
        AND NOT EXISTS (
            FROM store.suite_runs r WHERE r.run_id = link.run_id AND finished_at IS NULL
            AND NOT coalesce(started_at < ?::TIMESTAMPTZ, false))
        """,
        before,
    )


def _drop(cursor: Cursor, condition: str, *parameters: Any) -> None:
    chosen = f"SELECT value FROM ({_LINKS}) link WHERE {condition}"
    cursor.execute(f"DELETE FROM store.settings WHERE name = '{_SETTING}' AND value IN ({chosen})", parameters)


def _links(cursor: Cursor, query: str, *parameters: Any) -> list[Link]:
    return [Link.model_validate_json(value) for (value,) in cursor.execute(query, parameters).fetchall()]


def _of_stored(cursor: Cursor, ids: Collection[str], seen: frozenset[str] = frozenset()) -> dict[str, Origin]:
    with bulk.values(cursor, "wanted", ids):
        rows = cursor.execute(
            """
            WITH named AS (
                SELECT item AS id, item AS trajectory_id FROM wanted
                UNION SELECT old.trajectory_id, t.trajectory_id FROM store.retired_ids old
                JOIN store.traces t USING (trace_id) WHERE old.trajectory_id IN (FROM wanted)
            ), own AS (
                SELECT DISTINCT trajectory_id, thread_id FROM store.traces SEMI JOIN named USING (trajectory_id)
            ), threads AS (
                -- A turn retells the earlier ones of its thread, whichever of them named the user.
                SELECT own.trajectory_id, list(DISTINCT user_id) AS users FROM own
                JOIN store.traces t USING (thread_id) JOIN store.trajectories o ON o.trajectory_id = t.trajectory_id
                GROUP BY 1
            )
            SELECT id, trajectory_id, service, environment, conversation_id, coalesce(users, [user_id]), metadata
            FROM named JOIN store.trajectories USING (trajectory_id) LEFT JOIN threads USING (trajectory_id)
            """
        ).fetchall()
    marks = mask_marks.of_trajectories(cursor, [row[1] for row in rows]) if rows else {}
    found = {}
    for key, trajectory_id, service, environment, conversation_id, users, written in rows:
        metadata = jsontext.loads(written, max_depth=4 * jsontext.MAX_DEPTH)
        found[key] = _replayed(cursor, metadata, seen | {key}) or Origin(
            trajectory_id=key,
            service=service,
            environment=environment,
            conversation=conversation_id and digest(conversation_id),
            users=_users(users, metadata),
            marks=marks[trajectory_id],
        )
    return found


def _replayed(cursor: Cursor, metadata: Mapping[str, Any], seen: frozenset[str]) -> Origin | None:
    run_id, case_id = as_id(metadata.get("suite_run")), as_id(metadata.get("case_id"))
    if not (run_id and case_id) or case_id in seen:
        return None
    query = f"SELECT value FROM ({_LINKS}) WHERE case_id = ? AND (run_id IS NULL OR run_id = ?) LIMIT 1"
    links = _links(cursor, query, case_id, run_id)
    return links[0].origin if links else _of_stored(cursor, [case_id], seen).get(case_id)


def _users(named: Iterable[str | None], metadata: Mapping[str, Any]) -> list[str]:
    return sorted({digest(name) for name in (*named, *(as_id(metadata.get(key)) for key in user_keys())) if name})
