"""Grades in the order they were made, each with the spans that it is about."""

from collections import defaultdict
from datetime import datetime
from typing import Any, NamedTuple

from misstep.model.selection import DEFAULT_GRADING
from misstep.store import bulk
from misstep.store.copies.exporting import ExportScope
from misstep.store.operation import Cursor, reads
from misstep.store.querying.queries import select
from misstep.store.querying.selecting import PLAYED

Row = dict[str, Any]


class Evaluated(NamedTuple):
    grade: Row
    layers: list[Row]
    """Those that passed or failed."""
    faults: list[Row]
    """The findings that fail the run, by themselves or through a symptom. Roots come first."""
    spans: dict[int, tuple[str, str]]
    """The trace and span ids of the agent's steps, by position."""


@reads
def graded_between(cursor: Cursor, scope: ExportScope, after: datetime, up_to: datetime, about: int) -> list[Evaluated]:
    """The oldest `about` of them and any more of that same moment, so the last one's time can be the next `after`."""
    conversations, parameters = scope.conversations()
    grading = {"grading": scope.grading or DEFAULT_GRADING}
    chosen = "" if scope.takes_every_conversation else f"AND trajectory_id IN ({conversations})"
    grades = select.function(
        cursor,
        f"""
        WITH due AS (
            SELECT grading, trajectory_id, verdict, reason, root_finding_id, case_id, fingerprint, graded_at,
                   verified, unverified
            FROM store.grades WHERE grading = $grading AND graded_at > $after AND graded_at <= $up_to {chosen}
        )
        SELECT due.*, batch, conversation_id, service, environment, version, model, {PLAYED} AS played
        FROM due JOIN store.trajectories USING (trajectory_id)
        WHERE graded_at <= (SELECT max(graded_at) FROM (SELECT graded_at FROM due ORDER BY 1 LIMIT $about))
        ORDER BY graded_at, trajectory_id
        """,
        parameters | grading | {"after": after, "up_to": up_to, "about": about},
    )
    if not grades:
        return []
    with bulk.values(cursor, "wanted", [grade["trajectory_id"] for grade in grades]):
        layers, faults = (_by_trajectory(select.function(cursor, sql, grading)) for sql in (_LAYERS, _FAULTS))
        steps = _by_trajectory(
            select.function(cursor, f"{_STEPS} AND {bulk.in_batches([grade['batch'] for grade in grades])}")
        )
    return [
        Evaluated(
            grade,
            layers[key := grade["trajectory_id"]],
            faults[key],
            {step["position"]: (step["trace_id"], step["span_id"]) for step in steps[key]},
        )
        for grade in grades
    ]


@reads
def count_graded_after(cursor: Cursor, after: datetime) -> int:
    query = "SELECT count(*) FROM store.grades WHERE grading = ? AND graded_at > ?"
    return int(cursor.execute(query, [DEFAULT_GRADING, after]).fetchall()[0][0])


def _by_trajectory(rows: list[Row]) -> dict[str, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["trajectory_id"]].append(row)
    return grouped


_LAYERS = """
    SELECT trajectory_id, layer, verdict, applicable, clean FROM store.layer_grades
    WHERE grading = $grading AND trajectory_id IN (FROM wanted) AND verdict IN ('pass', 'fail')
"""

_FAULTS = """
    SELECT trajectory_id, finding_id, position, layer, bucket, tool, argument, message, check_name, basis
    FROM store.findings
    WHERE grading = $grading AND trajectory_id IN (FROM wanted)
    QUALIFY NOT dismissed AND bool_or(severity = 'error' AND NOT recovered AND NOT dismissed)
        OVER (PARTITION BY coalesce(caused_by, finding_id))
    ORDER BY caused_by IS NOT NULL, (severity = 'error' AND NOT recovered) DESC, rank
"""

_STEPS = """
    SELECT trajectory_id, position, trace_id, span_id FROM store.steps
    WHERE trajectory_id IN (FROM wanted) AND role <> 'user' AND trace_id IS NOT NULL AND span_id IS NOT NULL
"""
