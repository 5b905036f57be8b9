"""The mark that masking left on a record, which says what stand-ins it has. "" is none."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from misstep.store import bulk
from misstep.store.operation import Cursor, reads

_MARK = """coalesce({0} ->> '$."{1}masked_by"', {0} ->> '$."{1}masked"', '')"""
OF_A_RESOURCE, _OF_METADATA = _MARK.format("resource", "misstep."), _MARK.format("metadata", "")


@reads
def in_use(cursor: Cursor) -> set[str]:
    query = f"""
        SELECT {OF_A_RESOURCE} FROM (SELECT DISTINCT resource FROM store.spans)
        UNION SELECT {_OF_METADATA} FROM store.trajectories WHERE metadata ->> '$.masked' IN ('values', 'attributes')
    """
    return {mark for (mark,) in cursor.execute(query).fetchall()}


def of_metadata(metadata: Mapping[str, Any]) -> str:
    return str(metadata.get("masked_by", metadata.get("masked", "")))


def of_trajectories(cursor: Cursor, trajectory_ids: Collection[str]) -> dict[str, list[str]]:
    with bulk.values(cursor, "marked", trajectory_ids):
        rows = cursor.execute(
            f"""
            WITH own AS (SELECT trajectory_id, trace_id FROM store.traces WHERE trajectory_id IN (FROM marked)),
            marks AS (
                SELECT DISTINCT trajectory_id, {OF_A_RESOURCE} AS mark FROM store.spans JOIN own USING (trace_id))
            SELECT trajectory_id, coalesce(mark, {_OF_METADATA})
            FROM store.trajectories LEFT JOIN marks USING (trajectory_id)
            WHERE trajectory_id IN (FROM marked) ORDER BY ALL
            """
        ).fetchall()
    marks = defaultdict(list)
    for key, mark in rows:
        marks[key].append(mark)
    return marks
