"""The latest stored conversations, within a bound on the work. As in a report, traffic comes before test runs."""

from collections.abc import Collection
from dataclasses import replace
from itertools import accumulate

from misstep.model.selection import DEFAULT_GRADING, Selection
from misstep.model.trajectory import ObservedTrajectory
from misstep.store.conversations import trajectories
from misstep.store.operation import Store
from misstep.store.querying.queries import select
from misstep.store.querying.selecting import condition, without_test_runs

_STEPS_EACH = 100
"""On average. Past that, fewer conversations are read."""
_MOST_STEPS = 2_000
_AT_ONCE = 100


def services(store: Store, selection: Selection) -> dict[str | None, int]:
    """How many conversations each has, the busiest first."""
    return _counted(store, store.run(without_test_runs, DEFAULT_GRADING, selection))


def named_first(store: Store, selection: Selection, named: Collection[str]) -> list[str | None]:
    """The services to read for Contracts that name these. One that is named counts even if only suites played it."""
    own = (name for name in _counted(store, selection) if name in named)
    return list(dict.fromkeys([*own, *services(store, selection)]))


def latest(store: Store, selection: Selection, service: str | None, limit: int) -> list[ObservedTrajectory]:
    where, parameters = condition(store.run(without_test_runs, DEFAULT_GRADING, replace(selection, service=service)))
    query = f"""
        SELECT trajectory_id, step_count FROM store.trajectories
        WHERE {where} AND service IS NOT DISTINCT FROM $own AND step_count BETWEEN 1 AND {_MOST_STEPS}
        ORDER BY started_at DESC NULLS LAST, trajectory_id LIMIT $most
    """
    rows = store.run(select, query, parameters | {"own": service, "most": limit})
    budget = max(limit * _STEPS_EACH, _MOST_STEPS)
    totals = accumulate(row["step_count"] for row in rows)
    ids = [row["trajectory_id"] for row, total in zip(rows, totals, strict=True) if total <= budget]
    return [
        stored.restore()
        for start in range(0, len(ids), _AT_ONCE)
        for stored in store.run(trajectories.load, ids[start : start + _AT_ONCE])
    ]


def _counted(store: Store, selection: Selection) -> dict[str | None, int]:
    where, parameters = condition(selection)
    query = f"SELECT service, count(*) AS n FROM store.trajectories WHERE {where} GROUP BY ALL ORDER BY n DESC, service"
    return {row["service"]: row["n"] for row in store.run(select, query, parameters)}
