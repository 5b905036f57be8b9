"""Assembly's books: which traces wait, what could link them, and which thread each one ended up in.

A thread is the traces of one conversation, before long silences split it into trajectories.
"""

import math
import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

import orjson

from misstep.store import bulk, settings
from misstep.store.conversations import trajectories
from misstep.store.conversations.raw import Arrival
from misstep.store.conversations.trajectory_rows import TrajectoryRows
from misstep.store.operation import Cursor, reads, writes

_MOST_SETTLE_PERIODS = 12
"""A trace that never goes quiet is assembled anyway after this many settle times."""
_TURNS_GRACE_SECONDS = 2.0
"""A trace that is quiet waits at most this much longer for the later turns of its conversation."""
_QUEUE_ROWS_A_CONVERSATION = 10

_DUE = """
    WITH hints AS (SELECT conversation_hint FROM store.pending WHERE trace_id IN (FROM head)),
    near AS (FROM head UNION SELECT trace_id FROM store.pending WHERE conversation_hint IN (FROM hints)),
    waiting AS (
        SELECT trace_id, max(conversation_hint) AS hint, min(batch) AS batch, sum(spans + logs) AS new,
               min(arrived) AS first, max(arrived) AS last
        FROM store.pending WHERE trace_id IN (FROM near) GROUP BY trace_id
    )
    SELECT hint, list(trace_id ORDER BY trace_id), sum(new) > 0 FROM waiting
    GROUP BY hint, CASE WHEN hint IS NULL THEN trace_id END
    HAVING min(batch) <= $batch
        AND ($settle = 0 OR max(last) <= $quiet OR min(last) <= $quiet - $grace OR min(first) <= $overdue)
    ORDER BY min(batch), min(trace_id) LIMIT $limit
"""


class Due(NamedTuple):
    """Traces that seem to be one conversation."""

    waiting: list[str]
    assembled_before: list[str]
    is_new: bool
    """It waits because input came, and not only to be rebuilt."""

    @property
    def trace_ids(self) -> list[str]:
        return self.waiting + self.assembled_before


class TraceRow(NamedTuple):
    trace_id: str
    thread_id: str
    trajectory_id: str | None
    conversation_id: str | None
    links: str | None


class KeyRow(NamedTuple):
    trace_id: str
    key: int
    seeks: bool


class Thread(NamedTuple):
    traces: list[TraceRow]
    keys: list[KeyRow]
    trajectories: list[TrajectoryRows]


class _RetiredRow(NamedTuple):
    trajectory_id: str
    trace_id: str


@reads
def backlog(cursor: Cursor) -> tuple[int, int]:
    """How many traces wait, and the last batch that added to them."""
    count, batch = cursor.execute("SELECT count(DISTINCT trace_id), max(batch) FROM store.pending").fetchall()[0]
    return count, batch or 0


@reads
def has_conversation(cursor: Cursor, trace_ids: Collection[str]) -> bool:
    with bulk.values(cursor, "named", trace_ids):
        return bool(cursor.execute("SELECT 1 FROM store.traces WHERE trace_id IN (FROM named) LIMIT 1").fetchall())


@reads
def due(cursor: Cursor, settle: float, up_to_batch: int, limit: int) -> list[Due]:
    """The oldest waiting conversations that nothing was added to for `settle` seconds."""
    now = time.time()
    # Only the head of the queue is grouped, so that a backlog of any length takes little memory.
    head = cursor.execute(
        "SELECT trace_id FROM store.pending WHERE batch <= ? AND arrived <= ? ORDER BY batch LIMIT ?",
        [up_to_batch, now - settle if settle else math.inf, limit * _QUEUE_ROWS_A_CONVERSATION],
    ).fetchall()
    if not head:
        return []
    with bulk.values(cursor, "head", [trace_id for (trace_id,) in head]):
        groups = cursor.execute(
            _DUE,
            {
                "batch": up_to_batch,
                "settle": settle,
                "quiet": now - settle,
                "grace": _TURNS_GRACE_SECONDS,
                "overdue": now - settle * _MOST_SETTLE_PERIODS,
                "limit": limit,
            },
        ).fetchall()
    if not groups:
        return []
    with bulk.values(cursor, "hints", [hint for hint, _, _ in groups if hint is not None]):
        known = dict(
            cursor.execute(
                "SELECT conversation_id, list(trace_id) FROM store.traces "
                "WHERE conversation_id IN (FROM hints) GROUP BY 1"
            ).fetchall()
        )
    return [Due(waiting, sorted(set(known.get(hint, ())) - set(waiting)), new) for hint, waiting, new in groups]


@reads
def neighbourhood(cursor: Cursor, keys: Sequence[KeyRow], trace_ids: Collection[str]) -> list[TraceRow]:
    """Every stored trace that a chain of matching keys or a shared thread connects to these keys or traces."""
    found: dict[str, TraceRow] = {}
    followed: set[tuple[int, bool]] = set()
    fresh_keys, fresh_traces = {(row.key, row.seeks) for row in keys}, set(trace_ids)
    while fresh_keys or fresh_traces:
        followed |= fresh_keys
        with bulk.values(cursor, "keys", {key for key, _ in fresh_keys}, int):
            holders = cursor.execute("SELECT trace_id, key, seeks FROM store.trace_keys WHERE key IN (FROM keys)")
            fresh_traces.update(holder for holder, key, seeks in holders.fetchall() if (key, not seeks) in fresh_keys)
        with bulk.values(cursor, "named", fresh_traces):
            rows = _traces(cursor, "thread_id IN (SELECT thread_id FROM store.traces WHERE trace_id IN (FROM named))")
        new = {row.trace_id: row for row in rows if row.trace_id not in found}
        found |= new
        fresh_keys, fresh_traces = {key for row in new.values() for key in _keys_of(row)} - followed, set()
    return list(found.values())


@writes
def save_threads(cursor: Cursor, threads: Sequence[Thread], done: Collection[str], up_to_batch: int) -> list[str]:
    """Replace all that was made from these threads' traces, and from the `done` ones, which leave the queue.

    Returns the ids of the trajectories that changed.
    """
    traces = [row for thread in threads for row in thread.traces]
    with bulk.values(cursor, "touched", {row.trace_id for row in traces}.union(done)):
        before = _traces(cursor, "trace_id IN (FROM touched)")
        waiting = cursor.execute("SELECT trace_id FROM store.pending WHERE trace_id IN (FROM touched)").fetchall()
    if {row.trace_id for row in traces}.difference(row[0] for row in (*before, *waiting)):
        # It was erased during assembly, and must not come back. The rest stays in the queue for another try.
        return []
    made = [rows for thread in threads for rows in thread.trajectories]
    # A new turn leaves the earlier ones as they are, and a trace's keys are all in its links.
    same = {row.trace_id for row in set(before).intersection(traces)}
    bulk.delete(cursor, ("traces", "trace_keys"), "trace_id", {row.trace_id for row in before} - same)
    bulk.insert(cursor, "traces", [row for row in traces if row.trace_id not in same])
    bulk.insert(cursor, "trace_keys", [row for thread in threads for row in thread.keys if row.trace_id not in same])

    kept = {rows.head.trajectory_id for rows in made}
    retired = {row.trajectory_id: row.trace_id for row in before if row.trajectory_id and row.trajectory_id not in kept}
    trajectories.remove(cursor, retired)
    bulk.delete(cursor, ("retired_ids",), "trajectory_id", retired)
    bulk.insert(cursor, "retired_ids", [_RetiredRow(*pair) for pair in retired.items()])

    with bulk.values(cursor, "done", done):
        taken = "FROM store.pending WHERE batch <= ? AND trace_id IN (FROM done)"
        columns = ", ".join(Arrival._fields)
        cursor.execute(
            f"INSERT INTO store.arrivals BY NAME SELECT {columns} {taken} AND spans + logs > 0", [up_to_batch]
        )
        cursor.execute(f"DELETE {taken}", [up_to_batch])
    return trajectories.save(cursor, made)


def _traces(cursor: Cursor, where: str) -> list[TraceRow]:
    """In two steps. In one, DuckDB decompresses the links of nearly every stored trace."""
    if not (places := [at for (at,) in cursor.execute(f"SELECT rowid FROM store.traces WHERE {where}").fetchall()]):
        return []
    query = f"SELECT {', '.join(TraceRow._fields)} FROM store.traces WHERE {bulk.among('rowid', places)}"
    return list(map(TraceRow._make, cursor.execute(query).fetchall()))


def _keys_of(row: TraceRow) -> list[tuple[int, bool]]:
    links = orjson.loads(row.links or "{}")
    return [(key, side == "seeks") for side in ("offers", "seeks") for key in links.get(side, ())]


@writes
def requeue_all(cursor: Cursor, setting: tuple[str, str]) -> None:
    """Queue every trace, and in the same transaction remember the setting that calls for it."""
    settings.put.function(cursor, *setting)
    cursor.execute(
        """
        INSERT INTO store.pending BY NAME
        SELECT ? AS batch, trace_id, any_value(conversation_id) AS conversation_hint, 0 AS bytes, 0 AS arrived
        FROM (SELECT trace_id FROM store.arrivals UNION SELECT trace_id FROM store.pending)
        LEFT JOIN store.traces USING (trace_id)
        GROUP BY trace_id
        """,
        [bulk.next_batch(cursor)],
    )
