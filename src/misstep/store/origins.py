"""Which conversation each replay and stored gold case was made from. They hold its words under another id.

A stored case has its origin in its body, and a curated run in its metadata. A replay has a link, which is a row of the
settings and lasts as long as what it leads to. Where none was given, a case id that is a trajectory's stands for it.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from misstep.dialects.hints import as_id, first_id, user_keys
from misstep.model import jsontext
from misstep.model.origin import ORIGIN_KEY, Origin
from misstep.store import bulk, mask_marks, settings
from misstep.store.conversations.raw_rows import digest
from misstep.store.operation import Cursor, reads, writes

_SETTING = "case_origin"
_TRAJECTORY_ID = re.compile(r"[0-9a-f]{16}")
_LINKS = f"""
    SELECT value, value ->> 'run_id' AS run_id, value ->> 'case_id' AS case_id, value -> 'origin' AS origin,
           (value -> 'trace_ids')::VARCHAR[] AS trace_ids
    FROM (SELECT if(name = '{_SETTING}', value, NULL) AS value FROM store.settings) WHERE value IS NOT NULL
"""
# A sample that crashed may have a score and no conversation.
_PLAYED = """
    SELECT metadata ->> 'suite_run' AS run_id, metadata ->> 'case_id' AS case_id, trajectory_id,
           metadata ->> 'context' AS context
    FROM store.trajectories WHERE contains(metadata, '"suite_run"') AND (metadata ->> 'suite_run') IS NOT NULL
    UNION ALL SELECT run_id, case_id, NULL, NULL FROM store.suite_scores WHERE trajectory_id IS NULL
"""
_PLAY_KEY = "json_array('play', run_id, case_id)::VARCHAR"
_CASE_KEY = "md5(body)"


class Link(BaseModel):
    run_id: str
    case_id: str
    origin: Origin
    trace_ids: list[str] = []
    """Of every try. An agent may have sent a server the spans of one that the suite gave up."""


class Copy(NamedTuple):
    """A stored gold case, a curated run, or what one run of a suite played of one case."""

    key: str
    """For `erase`."""
    case_id: str
    origin: Origin
    trajectory_ids: Sequence[str] = ()
    trace_ids: Sequence[str] = ()


class _Row(NamedTuple):
    value: str


@reads
def of_conversations(cursor: Cursor, trajectory_ids: Collection[str]) -> dict[str, Origin]:
    """Of those that are stored. A replay's origin is that of what it replayed."""
    return _of_stored(cursor, trajectory_ids)


@reads
def by_case_id(cursor: Cursor, contexts: Mapping[str, Mapping[str, Any]]) -> dict[str, Origin]:
    """For cases that name no origin, each given with its context."""
    found = _presumed(cursor, list(contexts.items()))
    return {key: origin for key, origin in zip(contexts, found, strict=True) if origin}


@writes
def add(cursor: Cursor, links: Sequence[Link]) -> None:
    bulk.insert(
        cursor, "settings", [_Row(link.model_dump_json(exclude_defaults=True)) for link in links], name=_SETTING
    )


def copies(cursor: Cursor) -> list[Copy]:
    """All whose origin can be told."""
    rows = cursor.execute(
        f"""
        WITH played AS (
            SELECT run_id, case_id, list(trajectory_id) FILTER (trajectory_id IS NOT NULL) AS ids
            FROM ({_PLAYED}) GROUP BY ALL)
        SELECT {_PLAY_KEY}, case_id, origin, ids, trace_ids FROM ({_LINKS}) LEFT JOIN played USING (run_id, case_id)
        UNION ALL SELECT {_CASE_KEY}, case_id, body -> '{ORIGIN_KEY}', [], [] FROM store.cases
        WHERE contains(body, '"{ORIGIN_KEY}"')
        UNION ALL SELECT trajectory_id, metadata ->> 'case_id', metadata -> '{ORIGIN_KEY}', [trajectory_id], []
        FROM store.trajectories WHERE contains(metadata, '"{ORIGIN_KEY}"') AND environment = 'curated'
        """
    ).fetchall()
    read = {}
    for text in {row[2] for row in rows if row[2]}:
        with suppress(ValidationError):  # a conversation's metadata can hold anything
            read[text] = Origin.model_validate_json(text)
    named = [
        Copy(key, case, read[text], ids or (), traces or ()) for key, case, text, ids, traces in rows if text in read
    ]
    return named + [copy for _, copy in _unnamed(cursor)]


def remember(cursor: Cursor) -> None:
    """Before conversations go, write down the origins that only they can tell."""
    unnamed = _unnamed(cursor)
    add.function(cursor, [Link(run_id=run, case_id=it.case_id, origin=it.origin) for run, it in unnamed if run])
    if cases := {it.key: it.origin for run, it in unnamed if not run}:
        with bulk.values(cursor, "unnamed", cases):
            query = f"DELETE FROM store.cases WHERE {_CASE_KEY} IN (FROM unnamed) RETURNING *, {_CASE_KEY}"
            rows = cursor.execute(query).fetchall()
        named = [_StoredCase(grading, case_id, cases[key].added_to(body)) for grading, case_id, body, key in rows]
        bulk.insert(cursor, "cases", named)


def erase(cursor: Cursor, keys: Collection[str]) -> None:
    """The part of these copies that has no trajectory: the score of a crash, a gold case, and the links."""
    with bulk.values(cursor, "copies", keys):
        cursor.execute(f"DELETE FROM store.suite_scores WHERE trajectory_id IS NULL AND {_PLAY_KEY} IN (FROM copies)")
        cursor.execute(f"DELETE FROM store.cases WHERE {_CASE_KEY} IN (FROM copies)")
        _drop(cursor, f"{_PLAY_KEY} IN (FROM copies)")


def drop_unused(cursor: Cursor, before: datetime | None) -> None:
    """The links that lead to nothing. A run that may be under way keeps its own, since they come first."""
    _drop(
        cursor,
        f"""
        NOT EXISTS (FROM ({_PLAYED}) played WHERE played.run_id = link.run_id AND played.case_id = link.case_id)
        AND value NOT IN (
            SELECT value FROM (SELECT value, unnest(trace_ids) AS trace_id FROM ({_LINKS}))
            SEMI JOIN store.traces USING (trace_id))
        AND NOT EXISTS (
            FROM store.suite_runs r WHERE r.run_id = link.run_id AND finished_at IS NULL
            AND NOT coalesce(started_at < ?::TIMESTAMPTZ, false))
        """,
        before,
    )


class _StoredCase(NamedTuple):
    grading: str
    case_id: str
    body: str


def _drop(cursor: Cursor, condition: str, *parameters: Any) -> None:
    chosen = f"SELECT value FROM ({_LINKS}) link WHERE {condition}"
    cursor.execute(f"DELETE FROM store.settings WHERE name = '{_SETTING}' AND value IN ({chosen})", parameters)


def _unnamed(cursor: Cursor) -> list[tuple[str | None, Copy]]:
    """The copies that were stored with no origin and whose case id tells it, each with its run if it was played."""
    rows = cursor.execute(
        f"""
        FROM (
            SELECT run_id, {_PLAY_KEY}, case_id, any_value(context),
                   list(trajectory_id) FILTER (trajectory_id IS NOT NULL)
            FROM ({_PLAYED}) ANTI JOIN ({_LINKS}) USING (run_id, case_id) GROUP BY run_id, case_id
            UNION ALL SELECT NULL, {_CASE_KEY}, case_id, body ->> '$.env.customer_context', []
            FROM store.cases WHERE (body -> '{ORIGIN_KEY}') IS NULL)
        WHERE regexp_full_match(case_id, ?)
        """,
        [_TRAJECTORY_ID.pattern],
    ).fetchall()
    contexts = [(case_id, jsontext.parsed(context)) for _, _, case_id, context, _ in rows]
    found = _presumed(cursor, [(key, context if isinstance(context, dict) else {}) for key, context in contexts])
    return [
        (run_id, Copy(key, case_id, origin, ids or ()))
        for (run_id, key, case_id, _, ids), origin in zip(rows, found, strict=True)
        if origin
    ]


def _presumed(cursor: Cursor, cases: Sequence[tuple[str, Mapping[str, Any]]]) -> Iterator[Origin | None]:
    """By each case's id and context. Where several users have had that id, the context says which."""
    had = _all_who_had(cursor, {key for key, _ in cases if _TRAJECTORY_ID.fullmatch(key)})
    for key, context in cases:
        users = _users([], context)
        if candidates := had.get(key):
            yield next((origin for origin in candidates if set(users) & set(origin.users)), candidates[0])
        else:
            yield _of_labels(key, context) if users and _TRAJECTORY_ID.fullmatch(key) else None


def _all_who_had(cursor: Cursor, ids: Collection[str]) -> dict[str, list[Origin]]:
    """The conversation that has the id now, the transcripts that it replaced, and what links remember."""
    if not ids:
        return {}
    had = defaultdict(list, {key: [origin] for key, origin in _of_stored(cursor, ids).items()})
    with bulk.values(cursor, "wanted", ids):
        query = "SELECT trajectory_id, body -> '$.metadata' FROM store.transcripts WHERE trajectory_id IN (FROM wanted)"
        for key, written in cursor.execute(query).fetchall():
            if key in had:
                metadata = jsontext.load_stored(written)
                own = {"users": _users([], metadata), "marks": [mask_marks.of_metadata(metadata)]}
                had[key].append(had[key][0].model_copy(update=own))
        query = f"""
            SELECT case_id, origin FROM ({_LINKS}) WHERE case_id IN (FROM wanted)
            GROUP BY ALL ORDER BY max(run_id) DESC
        """
        for key, written in cursor.execute(query).fetchall():
            had[key].append(Origin.model_validate_json(written))
    return had


def _of_labels(trajectory_id: str, labels: Mapping[str, Any]) -> Origin:
    return Origin(
        trajectory_id=trajectory_id,
        service=first_id(labels, ("service", "service.name")),
        environment=first_id(labels, ("environment", "deployment.environment.name")),
        users=_users([], labels),
        marks=[mask_marks.of_metadata(labels)],
    )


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
    mask_key = settings.get.function(cursor, settings.MASK_KEY) or settings.get.function(cursor, settings.LAST_MASK_KEY)
    found = {}
    for key, trajectory_id, service, environment, conversation_id, users, written in rows:
        metadata = jsontext.load_stored(written)
        found[key] = _replayed(cursor, metadata, seen | {key}) or Origin(
            trajectory_id=key,
            service=service,
            environment=environment,
            conversation=conversation_id and digest(conversation_id),
            users=_users(users, metadata),
            marks=marks[trajectory_id],
            masked_with=mask_key if any(marks[trajectory_id]) else None,
        )
    return found


def _replayed(cursor: Cursor, metadata: Mapping[str, Any], seen: frozenset[str]) -> Origin | None:
    run_id, case_id = as_id(metadata.get("suite_run")), as_id(metadata.get("case_id"))
    if not (run_id and case_id) or case_id in seen:
        return None
    query = f"SELECT origin FROM ({_LINKS}) WHERE case_id = ? AND run_id = ? LIMIT 1"
    links = cursor.execute(query, [case_id, run_id]).fetchall()
    return Origin.model_validate_json(links[0][0]) if links else _of_stored(cursor, [case_id], seen).get(case_id)


def _users(named: Iterable[str | None], metadata: Mapping[str, Any]) -> list[str]:
    return sorted({digest(name) for name in (*named, *(as_id(metadata.get(key)) for key in user_keys())) if name})
