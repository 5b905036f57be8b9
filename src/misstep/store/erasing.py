"""Delete conversations with all that was made from them. `Store.compact` then removes the text from the file.

Every table with a `trajectory_id` or `trace_id` column is covered. One that holds people's words under another key
needs a line in `erase`.
"""

import time
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from misstep.store import bulk, origins, schema, settings
from misstep.store.feedback import outcomes, risks
from misstep.store.operation import Cursor, reads, writes

_CLOCK_SLACK_SECONDS = 3600
_ENVIRONMENT = """coalesce(
    resource ->> '$."deployment.environment.name"', resource ->> '$."deployment.environment"',
    attributes ->> '$."deployment.environment.name"', attributes ->> '$."deployment.environment"')"""

# Format 1 kept no times of arrival, but its input came before the file was upgraded.
_ARRIVALS = """
    SELECT batch, trace_id,
           coalesce(nullif(arrived, 0), (SELECT epoch(max(applied_at)) FROM store.migrations)) AS arrived
    FROM (FROM store.arrivals UNION ALL BY NAME FROM store.pending WHERE spans + logs > 0)
"""
# Nothing took place after it arrived, so a later time says nothing.
_TRACE_TIMES = f"""
    WITH times AS (
        SELECT batch, trace_id, unnest([start_ns, end_ns]) / 1e9 AS time FROM store.spans
        UNION ALL SELECT batch, trace_id, time_ns / 1e9 FROM store.logs WHERE trace_id IS NOT NULL
    )
    SELECT trace_id, max(time) FILTER (time <= arrived + {_CLOCK_SLACK_SECONDS}) AS time, max(arrived) AS arrived
    FROM times JOIN ({_ARRIVALS}) USING (batch, trace_id) GROUP BY 1
"""
_VERSION_TIMES = f"""
    SELECT trajectory_id, digest, batch = max(batch) OVER (PARTITION BY trajectory_id) AS is_current,
           if(epoch(dated) <= epoch(imported_at) + {_CLOCK_SLACK_SECONDS}, dated, imported_at) AS time
    FROM (SELECT * EXCLUDE (body), TRY_CAST(body ->> '$.timestamp' AS TIMESTAMPTZ) AS dated FROM store.transcripts)
"""
# A sample that crashed may have no conversation, and its error may quote the input.
_OLD_LOOSE_SCORES = """
    FROM store.suite_scores WHERE trajectory_id IS NULL
    AND run_id IN (SELECT run_id FROM store.suite_runs WHERE finished_at < ?::TIMESTAMPTZ)
"""


class ToErase(NamedTuple):
    trajectory_ids: Sequence[str] = ()
    trace_ids: Sequence[str] = ()
    loose_logs: Sequence[str] = ()
    """Digests of log records that belong to no trace."""
    versions: Sequence[str] = ()
    """Digests of transcripts."""
    names: Sequence[str] = ()
    """The erased conversations' own ids, as they are stored."""
    copies: Sequence[str] = ()
    """Keys of the gold cases and replays that were made from it."""
    before: datetime | None = None
    """The cutoff, if something goes for its age in every service."""


class ErasureScope(NamedTuple):
    """Empty means all. "" is what has no such name."""

    services: Sequence[str] = ()
    environments: Sequence[str] = ()

    def holds(self, service: str | None, environment: str | None) -> bool:
        return all(not names or (name or "") in names for names, name in zip(self, (service, environment), strict=True))

    def of_trajectories(self, cursor: Cursor, keys: Collection[str]) -> list[str]:
        return self._within(cursor, keys, "SELECT trajectory_id AS key, service, environment FROM store.trajectories")

    def of_traces(self, cursor: Cursor, keys: Collection[str]) -> list[str]:
        """A trace that is part of a conversation lies where that does."""
        placed = """
            WITH own AS (
                SELECT trace_id AS key, service, environment
                FROM store.traces JOIN store.trajectories USING (trajectory_id))
            FROM own UNION ALL SELECT trace_id, service, {} FROM (
                SELECT trace_id, service, resource, attributes FROM store.spans
                UNION ALL SELECT trace_id, service, resource, attributes FROM store.logs)
            WHERE trace_id NOT IN (SELECT key FROM own)
        """
        return self._within(cursor, keys, placed.format(_ENVIRONMENT))

    def of_logs(self, cursor: Cursor, keys: Collection[str]) -> list[str]:
        return self._within(
            cursor, keys, f"SELECT digest AS key, service, {_ENVIRONMENT} AS environment FROM store.logs"
        )

    def _within(self, cursor: Cursor, keys: Collection[str], rows: str) -> list[str]:
        chosen = {name: values for name, values in zip(("service", "environment"), self, strict=True) if values}
        if not (chosen and keys):
            return list(keys)
        conditions = "".join(f" AND coalesce({name}, '') IN ?" for name in chosen)
        with bulk.values(cursor, "offered", keys):
            query = f"SELECT DISTINCT key FROM ({rows}) WHERE key IN (FROM offered){conditions}"
            return column(cursor, query, *map(list, chosen.values()))


EVERYWHERE = ErasureScope()


@reads
def older_than(cursor: Cursor, cutoff: datetime, scope: ErasureScope = EVERYWHERE) -> ToErase:
    """A conversation goes whole, once its end is that old. A transcript with no time is as old as its import."""
    seconds = cutoff.timestamp()
    rows = cursor.execute(
        f"""
        WITH timed AS (
            SELECT trace_id, trajectory_id, coalesce(trajectory_id, trace_id) AS whole, time, arrived
            FROM ({_TRACE_TIMES}) LEFT JOIN store.traces USING (trace_id))
        SELECT trace_id, trajectory_id FROM timed
        QUALIFY coalesce(max(time) OVER (PARTITION BY whole), max(arrived) OVER (PARTITION BY whole)) < ?
        """,
        [seconds],
    ).fetchall()
    versions = cursor.execute(f"FROM ({_VERSION_TIMES}) WHERE time < ?", [cutoff]).fetchall()
    without_input = column(
        cursor,
        """
        SELECT trajectory_id FROM store.trajectories ANTI JOIN store.transcripts USING (trajectory_id)
        ANTI JOIN store.traces USING (trajectory_id) WHERE coalesce(ended_at, started_at) < ?
        """,
        cutoff,
    )
    whole = {key for _, key in rows if key}.union(without_input, (key for key, _, current, _ in versions if current))
    old = scope.of_trajectories(cursor, whole)
    with_replaced = set(scope.of_trajectories(cursor, {key for key, *_ in versions}))
    # A log record has no arrival of its own, but it came before any later batch.
    loose = column(
        cursor,
        f"""
        SELECT digest FROM store.logs WHERE trace_id IS NULL AND (time_ns / 1e9 < $1 OR batch <= (
            SELECT max(batch) FROM ({_ARRIVALS}) WHERE arrived + {_CLOCK_SLACK_SECONDS} < $1))
        """,
        seconds,
    )
    to_erase = ToErase(
        old,
        scope.of_traces(cursor, [key for key, _ in rows]),
        scope.of_logs(cursor, loose),
        sorted({digest for key, digest, *_ in versions if key in with_replaced}.union(_versions(cursor, old))),
    )
    is_due = any(to_erase) or has_waiting_outcome(cursor, "stored_at < ?", cutoff)
    is_due = is_due or bool(column(cursor, f"SELECT run_id {_OLD_LOOSE_SCORES} LIMIT 1", cutoff))
    return to_erase._replace(before=cutoff) if is_due and not any(scope) else to_erase


@reads
def of_trajectories(cursor: Cursor, trajectory_ids: Sequence[str]) -> ToErase:
    return whole_threads(cursor, trajectory_ids, (), [])


@reads
def transcripts_without_trajectory(cursor: Cursor) -> list[str]:
    return column(
        cursor, "SELECT trajectory_id FROM store.transcripts EXCEPT SELECT trajectory_id FROM store.trajectories"
    )


def together(parts: Sequence[ToErase]) -> ToErase:
    keys: list[Any] = [sorted(set().union(*lists)) for lists in zip(*(part[:-1] for part in parts), strict=True)]
    return ToErase(*keys)._replace(before=max(filter(None, (part.before for part in parts)), default=None))


@writes
def erase(cursor: Cursor, to_erase: ToErase) -> None:
    if not any(to_erase):
        return
    outcomes.erase(cursor, to_erase.trajectory_ids, to_erase.names, to_erase.before)
    risks.erase(cursor, to_erase.trajectory_ids, to_erase.trace_ids)
    origins.erase(cursor, to_erase.copies)
    origins.remember(cursor)
    cursor.execute(f"DELETE {_OLD_LOOSE_SCORES}", [to_erase.before])
    with bulk.values(cursor, "going", to_erase.trace_ids):
        # What stays of a thread holds the erased turns as context until it is assembled again.
        cursor.execute(
            """
            INSERT INTO store.pending BY NAME
            SELECT ? AS batch, trace_id, conversation_id AS conversation_hint, 0 AS bytes, 0 AS arrived
            FROM store.traces WHERE trace_id NOT IN (FROM going)
            AND thread_id IN (SELECT thread_id FROM store.traces WHERE trace_id IN (FROM going))
            """,
            [bulk.next_batch(cursor)],
        )
        # Assembly broke on some, and a merge retired the ids of others.
        other_ids = column(
            cursor,
            """
            SELECT trajectory_id FROM store.traces WHERE links IS NULL AND trace_id IN (FROM going)
            UNION SELECT trajectory_id FROM store.retired_ids ANTI JOIN store.trajectories USING (trajectory_id)
            WHERE trace_id IN (FROM going)
            """,
        )
    by_trace = [table for table in schema.tables(cursor, with_column="trace_id") if table != "steps"]
    bulk.delete(cursor, by_trace, "trace_id", to_erase.trace_ids)
    by_trajectory = [table for table in schema.tables(cursor, with_column="trajectory_id") if table != "transcripts"]
    bulk.delete(cursor, by_trajectory, "trajectory_id", [*to_erase.trajectory_ids, *other_ids])
    bulk.delete(cursor, ("logs",), "digest", to_erase.loose_logs)
    bulk.delete(cursor, ("transcripts",), "digest", to_erase.versions)
    origins.drop_unused(cursor, to_erase.before)
    settings.put.function(cursor, settings.ERASED, str(time.time_ns()))


def whole_threads(
    cursor: Cursor, trajectory_ids: Collection[str], trace_ids: Collection[str], loose: list[str]
) -> ToErase:
    """Later turns retell earlier ones, so none of a thread can stay."""
    with bulk.values(cursor, "found", trajectory_ids), bulk.values(cursor, "carrying", trace_ids):
        threads = cursor.execute(
            """
            SELECT trajectory_id, trace_id FROM store.traces WHERE thread_id IN (
                SELECT thread_id FROM store.traces WHERE trajectory_id IN (FROM found) OR trace_id IN (FROM carrying))
            """
        ).fetchall()
    going = sorted({key for key, _ in threads if key}.union(trajectory_ids))
    with bulk.values(cursor, "found", going):
        query = "SELECT DISTINCT conversation_id FROM store.trajectories WHERE trajectory_id IN (FROM found)"
        names = column(cursor, f"{query} AND conversation_id IS NOT NULL")
    return ToErase(going, sorted({key for _, key in threads}.union(trace_ids)), loose, _versions(cursor, going), names)


def has_waiting_outcome(cursor: Cursor, condition: str, *parameters: Any) -> bool:
    """One whose conversation never came. Its note may hold a person's words all the same."""
    query = f"SELECT report_id FROM outcome_reports WHERE trajectory_id IS NULL AND {condition} LIMIT 1"
    return bool(column(cursor, query, *parameters))


def column(cursor: Cursor, sql: str, *parameters: Any) -> list[str]:
    return [value for (value,) in cursor.execute(sql, parameters).fetchall()]


def _versions(cursor: Cursor, trajectory_ids: Collection[str]) -> list[str]:
    with bulk.values(cursor, "found", trajectory_ids):
        return column(cursor, "SELECT DISTINCT digest FROM store.transcripts WHERE trajectory_id IN (FROM found)")
